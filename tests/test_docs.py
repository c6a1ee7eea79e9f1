"""The manual names what exists."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from sitemon.cli.app import app
from sitemon.config.load import load_config
from sitemon.model.alert import Rule
from sitemon.model.change import Kind, Verdict
from sitemon.model.problem import ProblemKind

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def commands(group=None, prefix=""):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


@pytest.mark.parametrize(
    ("name", "command"), list(commands()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_every_command_and_option_is_documented(name, command):
    assert f"`{name}" in PAGES[ROOT / "docs/commands.md"]
    options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
    assert [option for option in options if not any(option in text for text in PAGES.values())] == []


def test_every_option_in_an_example_exists():
    known = {name: {option for p in command.params for option in p.opts} for name, command in commands()}
    used = [
        (name, option)
        for text in PAGES.values()
        for name, rest in re.findall(rf"sitemon ({'|'.join(known)})\b([^`#&|\n]*)", text)
        for option in re.findall(r"--[a-z-]+", rest)
    ]
    assert used
    assert [(name, option) for name, option in used if option not in known[name]] == []


@pytest.mark.parametrize(
    ("page", "words"), [("changes", Kind), ("pages", Verdict), ("pages", ProblemKind), ("alerts", Rule)]
)
def test_every_kind_verdict_and_rule_has_its_row(page, words):
    assert [word for word in words if f"| `{word}` |" not in PAGES[ROOT / f"docs/{page}.md"]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_every_example_config_loads(tmp_path):
    examples = [
        example for text in PAGES.values() for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    ]
    assert examples
    for example in examples:
        (tmp_path / "sitemon.toml").write_text(example)
        load_config(tmp_path / "sitemon.toml")
