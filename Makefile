PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
QUICK_TESTS := tests/model tests/parse tests/config tests/store/test_commit.py tests/notify/test_email.py \
	tests/web/test_pages.py tests/cli/test_check.py tests/test_python.py tests/test_docs.py
# Many tests only wait for a server or a schedule, and others can use the core meanwhile.
WORKERS ?= $(shell expr $$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 2)
# Thousands of kept folders would fill gigabytes, and pytest lists them all to name the next.
PYTEST := $(BIN)/pytest -q -n $(WORKERS) --dist worksteal -o tmp_path_retention_policy=failed

# Tests start the command hundreds of times, and each start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick-test lint docs bench pins

demo: $(VENV)/installed
	$(BIN)/sitemon demo

test: $(VENV)/installed
	$(PYTEST)

# A part that needs no browser or database server. The variable reaches the commands that tests start.
quick-test: $(VENV)/installed
	PYTHONWARNINGS=error::DeprecationWarning $(PYTEST) -k "not postgres" $(QUICK_TESTS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	$(BIN)/python docs/generate_reference.py

# The peer gets an environment of its own, so that its dependencies cannot move ours.
bench: $(VENV)/installed .venv/peer/installed
	$(BIN)/python -m bench --peer .venv/peer/bin/python $(ONLY)

# Move constraints.txt to the newest versions that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear .venv/pins
	.venv/pins/bin/pip install --quiet ".[chat,postgres,dev]"
	.venv/pins/bin/pip freeze --exclude sitemon > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[chat,postgres,dev]"
	touch $@

.venv/peer/installed:
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/pip install --quiet advertools
	touch $@
