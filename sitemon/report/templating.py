"""The Jinja environment that reports, emails and the dashboard share."""

import json
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sitemon import __version__
from sitemon.model.text import counted
from sitemon.render.escaping import code_pieces, is_link, plain
from sitemon.report import words

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has the templates inside the package, a checkout beside it.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters.update(
        number="{:,}".format,
        counted=counted,
        capitalised=words.capitalised,
        day_and_time=words.day_and_time,
        plain=plain,
        prose=_prose,
        script_json=_script_json,
    )
    jinja.tests["link"] = is_link
    jinja.globals.update(asset=asset, version=__version__, verdict_meanings=words.VERDICT_MEANINGS)
    return jinja


@cache
def asset(name: str) -> Markup:
    """One of our own stylesheets or scripts, to be inlined."""
    return Markup((TEMPLATES / "static" / name).read_text(encoding="utf-8"))


def _prose(text: str) -> Markup:
    """A sentence with its `backticks` as code."""
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(piece) if is_code else piece for piece, is_code in code_pieces(text))


def _script_json(value: object) -> Markup:
    """JSON for a script element, which only a `<` could end."""
    return Markup(json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c"))
