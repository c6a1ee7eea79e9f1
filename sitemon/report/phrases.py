"""The small phrases that alerts and reports are made of."""

from collections.abc import Iterable, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from sitemon.model.address import TOP_LEVEL, decoded, page_key, path_of
from sitemon.model.alert import Count, Example, Facts
from sitemon.model.text import counted, shorten, verb

Row = tuple[str, str]  # a label and its value


class Words(NamedTuple):
    headline: str
    rows: Sequence[Row] = ()  # one with an empty value is left out
    cause: str = ""
    remedy: str = ""
    hint: str = ""  # a sentence that names a command
    past_fault: str = ""
    fault: str = ""


class Tense(StrEnum):
    PLAIN = ""
    NOW = "now "
    STILL = "still "
    PAST = "past"


def inflected(forms: tuple[str, str, str], number: int, tense: Tense) -> str:
    """`forms` are as a page check's `says`."""
    one, many, past = forms
    if tense is Tense.PAST:
        return past.format(was=verb(number, "was", "were"))
    return verb(number, one, many).format(tense)


def as_message(rows: Iterable[Row]) -> str:
    return " ".join(f"{label}: {value.removesuffix('.')}." for label, value in rows)


def total(counts: Iterable[Count]) -> int:
    return sum(count.pages for count in counts)


def listing(names: Sequence[str], shown: int = 3, total: int = 0) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    parts = [shorten(name, 120) for name in names[:shown]]
    if parts and (more := max(total, len(names)) - len(parts)) > 0:
        parts.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def series_of_counts(counts: Iterable[tuple[int, str]], noun: str) -> list[str]:
    """Such as `3 pages removed` and `1 added`, without the zeros."""
    found = ((number, what) for number, what in counts if number)
    return [
        f"{number:,} {what}" if place else f"{counted(number, noun)} {what}"
        for place, (number, what) in enumerate(found)
    ]


def growth(before: int, now: int) -> str:
    """What follows the number `now`. Empty if it is as before."""
    return f", {'up' if now > before else 'down'} from {before:,}" if now != before else ""


def page_count(number: int) -> str:
    return counted(number, "page")


def joined(sentences: Sequence[str]) -> str:
    return " ".join(filter(None, sentences))


def as_sentence(headline: str) -> str:
    return f"{headline[0].upper()}{headline[1:]}."


def such_as(facts: Facts) -> str:
    names = [short_path(example.url) for example in facts.problems.examples]
    if not names:
        return ""
    if len(names) == facts.pages:
        return f"{verb(len(names), 'The page is', 'The pages are')} {listing(names, len(names))}."
    return f"Among them are {listing(names[:3])}."


def shown_url(url: str) -> str:
    return shorten(decoded(url), 120)


def date_name(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def place_name(section: str) -> str:
    """A section within a sentence."""
    return "the top level" if section == TOP_LEVEL else decoded(section)


def raw_path(url: str) -> str:
    return path_of(key) if (key := page_key(url)) else url


def short_path(url: str) -> str:
    return shown_url(raw_path(url))


def page_name(url: str) -> str:
    path = short_path(url)
    return "the homepage" if path == "/" else path


def file_name(url: str) -> str:
    return shown_url(raw_path(url).lstrip("/") or url)


def how_to_close(commands: Sequence[str]) -> str:
    if not commands:
        return ""
    quoted = " and ".join(f"`{command}`" for command in commands)
    return f"If this was intended, close the {verb(len(commands), 'alert', 'alerts')} with {quoted}."


def protected_name(page: Example) -> str:
    """A twin has the homepage's path, so it goes by its whole URL."""
    return shown_url(page.url) if page.is_twin else page_name(page.url)
