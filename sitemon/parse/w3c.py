"""The strict form of a date in a sitemap. Reading is more lenient: see model.dates."""

import re

from sitemon.model.dates import moment_of

_W3C_DATE = re.compile(
    r"\d{4}(?:-\d\d(?:-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?P<zone>Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?)?)?)?",
    re.ASCII,
).fullmatch
_ZERO_DATES = ("0001-01-01", "1969-12-31", "1970-01-01")  # what programs write for no date at all


def date_problem(text: str) -> str | None:
    """Why a search engine cannot use this lastmod, or None if it can."""
    form = _W3C_DATE(text)
    if not form or not moment_of(text):
        return f"it says “{text[:60]}”"
    if "T" in text and not form["zone"]:
        return f"“{text[:60]}” has no time zone"
    return f"“{text[:60]}” is a placeholder" if text.startswith(_ZERO_DATES) else None
