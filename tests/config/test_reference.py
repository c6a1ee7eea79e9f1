import re
import tomllib
from pathlib import Path

from sitemon.config.load import load_config
from sitemon.config.settings import SiteOptions
from sitemon.config.validate import KEYS

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "config.example.toml"
PAGE = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")


def test_the_example_loads_with_no_variable_set_and_shows_the_true_defaults():
    config = load_config(EXAMPLE)
    assert config.site_names == ("shop", "staging")
    assert config.defaults.values == {key: getattr(SiteOptions(), key) for key in config.defaults.values}


def test_the_example_uses_every_key():
    text = EXAMPLE.read_text(encoding="utf-8")
    example = tomllib.loads(re.sub(r'(?m)^# (\w+ = ".*")$', r"\1", text))  # some keys exclude each other
    tables = {
        "": [example],
        "sites": [example["defaults"], *example["sites"].values()],
        "channels": example["channels"].values(),
        "smtp": [example["smtp"]],
        "dashboard": [example["dashboard"]],
    }
    for kind, found in tables.items():
        assert {key for table in found for key in table} == set(KEYS[kind])


def test_the_page_has_a_row_for_every_key():
    sections = dict(section.split("\n", 1) for section in PAGE.split("\n## "))
    headings = {"": "Top level", "sites": "Sites", "smtp": "Mail server"}
    for kind in KEYS.keys() - {"defaults"}:
        section = sections[headings.get(kind, kind.title())].partition("\n### ")[0]
        first_cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
        tables = KEYS.keys() if kind == "" else set()
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(KEYS[kind]) - tables


def test_the_page_s_examples_load(load):
    examples = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    assert [load(example).site_names for example in examples] == [("shop",), ("shop",), ("staging",)]
