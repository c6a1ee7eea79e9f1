"""The small words that every format shares: numbers, times, kinds and verdicts."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from sitemon.model.address import TOP_LEVEL
from sitemon.model.change import Kind, Verdict
from sitemon.model.text import counted


class KindWords(NamedTuple):
    title: str
    verb: str  # follows a number of pages
    meaning: str


# Worst first: the order of every count and list.
KINDS = {
    Kind.REMOVED: KindWords("Removed", "removed", "No longer listed in any sitemap."),
    Kind.MOVED: KindWords("Moved", "moved", "The same page, listed under a new address."),
    Kind.ADDED: KindWords("Added", "added", "Newly listed."),
    Kind.RESTORED: KindWords("Restored", "restored", "Listed again after a removal."),
    Kind.MODIFIED: KindWords(
        "Modified", "modified", "Priority, changefreq, images, videos or hreflang changed."
    ),
    Kind.LASTMOD: KindWords("New lastmod", "with a new lastmod", "Only the lastmod date changed."),
    Kind.EXPIRED: KindWords("Expired", "expired", "Aged out of a feed or news sitemap, as is normal."),
    Kind.RESTAMPED: KindWords(
        "Restamped", "restamped", "A build set their lastmod, which says nothing about their content."
    ),
}

ROUTINE_KINDS = (Kind.EXPIRED, Kind.RESTAMPED)  # no sign that anyone touched the site

VERDICT_MEANINGS = {
    Verdict.GONE: "the address answers 404 or 410",
    Verdict.ERROR: "the page could not be loaded",
    Verdict.NOINDEX: "search engines are told not to index it",
    Verdict.BLOCKED: "robots.txt bars the visit",
    Verdict.CANONICALISED: "it names another address as the original",
    Verdict.REDIRECTED: "it leads to another address",
    Verdict.LIVE: "the page answers normally",
}


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves the rest alone, and a leading name such as robots.txt too."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].rstrip(":,;").isalpha() else text


def some_of(names: Sequence[str], limit: int) -> str:
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def section_name(section: str) -> str:
    return "top level" if section == TOP_LEVEL else section


def counts_phrase(counts: Mapping[Kind, int]) -> str:
    """Such as `3 pages removed, 1 added`. Empty if nothing changed."""
    found = [(counts[kind], words.verb) for kind, words in KINDS.items() if counts.get(kind)]
    return ", ".join(
        f"{number:,} {verb}" if position else f"{counted(number, 'page')} {verb}"
        for position, (number, verb) in enumerate(found)
    )


def day(moment: datetime, zone: tzinfo) -> str:
    local = moment.astimezone(zone)
    return f"{local.day} {local:%b %Y}"


def day_and_time(moment: datetime, zone: tzinfo) -> str:
    return f"{day(moment, zone)}, {moment.astimezone(zone):%H:%M %Z}".rstrip()


def timestamp(moment: datetime) -> str:
    """The form for programs."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
