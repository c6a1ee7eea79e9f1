"""The manual names what exists."""

import re
from pathlib import Path

import pytest

from docs.generate_reference import PAGE, commands, reference
from sitemon.config.load import load_config
from sitemon.model.alert import Rule
from sitemon.model.change import Kind, Verdict
from sitemon.page_checks import CHECKS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}


def test_the_command_reference_is_current():
    assert PAGES[PAGE] == reference(), "run `make docs`"


def test_the_command_reference_has_every_option_under_its_command():
    sections = dict(section.split("\n", 1) for section in PAGES[PAGE].split("\n## "))
    for name, command in commands():
        options = {option for p in command.params for option in p.opts if option.startswith("--")}
        assert [option for option in options - {"--config"} if option not in sections[name]] == [], name


def test_no_usage_line_has_its_brackets_twice():
    assert "[[" not in reference()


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
    ("page", "words"), [("changes", Kind), ("pages", Verdict), ("pages", CHECKS), ("alerts", Rule)]
)
def test_every_kind_verdict_and_rule_has_its_row(page, words):
    assert [word for word in words if f"| `{word}` |" not in PAGES[ROOT / f"docs/{page}.md"]] == []


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def configs_in(*pages):
    return [example for page in pages for example in re.findall(r"```toml\n(.*?)```", PAGES[page], re.DOTALL)]


def test_every_example_config_loads(tmp_path):
    # These pages add to one file, whose sites they make with commands.
    guides = [ROOT / "docs/guard.md", ROOT / "docs/competitors.md"]
    examples, additions = configs_in(*PAGES.keys() - guides), configs_in(*guides)
    assert examples and additions
    sites = [f'[sites.{name}]\nurl = "{name}.example"\n' for name in ("shop", "peakgear", "trailhead")]
    for example in [*examples, "".join(sites + additions)]:
        (tmp_path / "sitemon.toml").write_text(example)
        load_config(tmp_path / "sitemon.toml")


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    linked = {ROOT / target for target in re.findall(r"\]\((docs/[^)#]*)", PAGES[readme])}
    assert PAGES.keys() - linked == {readme}
