"""Language links as Google reads them: ISO 639-1, then perhaps ISO 15924, then perhaps ISO 3166-1."""

import re
from collections.abc import Sequence
from functools import lru_cache

import pycountry

from sitemon.audit import rules
from sitemon.audit.ledger import Fault
from sitemon.model.address import page_key
from sitemon.model.text import shorten

_SHAPE = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?", re.I | re.ASCII).fullmatch


def read_links(links: Sequence[tuple[str, str]]) -> tuple[tuple[str, ...], list[Fault]]:
    """The keys that a page's links lead to, and what is wrong with the links."""
    targets: dict[str, None] = {}
    by_language: dict[str, str] = {}
    problems = []
    for language, address in links:
        if problem := code_problem(language):
            problems.append(f"{_quoted(language)} {problem}")
        if key := page_key(address):
            targets[key] = None
            if by_language.setdefault(language.lower(), key) != key:
                problems.append(f"{_quoted(language)} leads to more than one address")
        else:
            written = f", only “{shorten(address, 100)}”" if address else ""
            problems.append(f"{_quoted(language)} has no full address{written}")
    return tuple(targets), [(rules.HREFLANG_INVALID, problem) for problem in problems]


def _quoted(language: str) -> str:
    return f"“{shorten(language, 30)}”"


@lru_cache(maxsize=1024)
def code_problem(code: str) -> str | None:
    """Why Google does not accept this hreflang value, in words that follow the value."""
    if code.lower() == "x-default":
        return None
    shape = _SHAPE(code)
    if not shape:
        return (
            "needs a hyphen, not an underscore" if _SHAPE(code.replace("_", "-")) else "is no language code"
        )
    language, script, region = shape.groups()
    if not pycountry.languages.get(alpha_2=language):
        is_country = pycountry.countries.get(alpha_2=language)
        return "starts with a country, not a language" if is_country else "has no known two-letter language"
    if script and not pycountry.scripts.get(alpha_4=script):
        return "names no known script"
    if region and region.isdigit():
        # es-419 is a valid language tag elsewhere on the web.
        return "has a numbered region, which Google does not support"
    if region and not pycountry.countries.get(alpha_2=region):
        return "names no known country" + (": the United Kingdom is GB" if region.upper() == "UK" else "")
    return None
