PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench pins

demo: .venv/installed
	$(BIN)/sitemon demo

test: .venv/installed
	$(BIN)/pytest -q -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peer gets an environment of its own, so that its dependencies cannot move ours.
bench: .venv/installed .venv/peer/installed
	$(BIN)/python -m bench --peer .venv/peer/bin/python $(ONLY)

# Move constraints.txt to the newest versions that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear .venv/pins
	.venv/pins/bin/pip install --quiet ".[chat,postgres,dev]"
	.venv/pins/bin/pip freeze --exclude sitemon > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[chat,postgres,dev]"
	touch $@

.venv/peer/installed:
	$(PYTHON) -m venv .venv/peer
	.venv/peer/bin/pip install --quiet advertools
	touch $@
