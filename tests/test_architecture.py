"""docs/architecture.md names what exists, and all of the packages and tables."""

import pkgutil
import re
from pathlib import Path

from sitemon.store.schema import metadata

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "sitemon"
NAMES = set(re.findall(r"`([\w./]+)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8")))
TOP_LEVEL = {module.name: module.ispkg for module in pkgutil.iter_modules([SOURCE]) if module.name[0] != "_"}


def test_its_files_exist():
    paths = {name for name in NAMES if name.endswith((".py", "/")) and "what_it_does" not in name}
    assert paths
    assert [path for path in paths if not (SOURCE / path).exists() and not (ROOT / path).exists()] == []


def test_its_functions_exist():
    dotted = [name for name in NAMES if re.fullmatch(rf"({'|'.join(TOP_LEVEL)})(\.\w+)+(?<!\.py)", name)]
    assert dotted
    for name in dotted:
        assert callable(pkgutil.resolve_name(f"sitemon.{name}")), name


def test_it_names_every_package_and_table():
    packages = {f"{name}/" if is_package else f"{name}.py" for name, is_package in TOP_LEVEL.items()}
    assert {*packages, *metadata.tables} - NAMES == set()
