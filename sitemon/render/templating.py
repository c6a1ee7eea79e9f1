"""The Jinja environment that pages, emails and the dashboard share."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sitemon import __version__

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
    jinja.globals.update(asset=asset, version=__version__)
    return jinja


@cache
def asset(name: str) -> Markup:
    """One of our own stylesheets or scripts, to be inlined."""
    return Markup((TEMPLATES / "static" / name).read_text(encoding="utf-8"))
