"""Phrases that several rules use."""

import shlex
from collections.abc import Sequence

from sitemon.model.address import page_key, path_of
from sitemon.model.text import counted, shorten


def count(number: int, noun: str = "page") -> str:
    return counted(number, noun)


def verb(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def some_of(names: Sequence[str], total: int | None = None, shown: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    parts = [short(name) for name in names[:shown]]
    if (more := (total or len(names)) - len(parts)) > 0:
        parts.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def short(text: str, limit: int = 120) -> str:
    return shorten(text, limit)


def file_path(url: str) -> str:
    key = page_key(url)
    return path_of(key) if key else url


def file_name(url: str) -> str:
    return short(file_path(url).lstrip("/") or url)


def if_intended(site: str) -> str:
    return f"If this was intended, close the alert with `sitemon ack {shlex.quote(site)}`."
