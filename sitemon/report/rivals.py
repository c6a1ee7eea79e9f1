"""A competitor's changes as news: what it launched, retired and rewrote, and at what pace."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import chain, islice

from sitemon.insights.topics import group_by_topic
from sitemon.insights.words import without_brand
from sitemon.model.change import Kind
from sitemon.model.insight import RECENT_DAYS, Recent
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.model.topic import SitePages, TitledPage
from sitemon.report.lists import Group, Row, unfolded
from sitemon.report.phrases import date_name
from sitemon.report.words import RECENT, capitalised, section_name

_WEEK = timedelta(days=7)
_LEAST_KNOWN = timedelta(days=5)
_MOST_GROUPED = 2_000  # new pages in which topics are sought
_MOST_TOPICS = 5


def by_topic(result: Result, total: int) -> Iterator[tuple[str, Iterator[Row], int]]:
    """The `total` launches outside any series: each topic with its rows and their number."""
    changes = unfolded(result, Kind.ADDED)
    pages = _titled([TitledPage(change.url, change.title) for change in islice(changes, _MOST_GROUPED)])
    topics = group_by_topic(SitePages(result.site, result.url, pages))[:_MOST_TOPICS]
    for topic, own in topics:
        yield capitalised(topic), _rows(own), len(own)
    taken = {page.url for _, own in topics for page in own}
    if total > len(taken):
        later = (Row(change.url, title=change.title) for change in changes)
        others = chain(_rows(page for page in pages if page.url not in taken), later)
        yield "Other pages" if topics else "", others, total - len(taken)


def _titled(pages: Sequence[TitledPage]) -> list[TitledPage]:
    titles = without_brand({place: page.title for place, page in enumerate(pages) if page.title})
    return [TitledPage(page.url, titles.get(place)) for place, page in enumerate(pages)]


def _rows(pages: Iterable[TitledPage]) -> Iterator[Row]:
    return (Row(page.url, title=page.title) for page in sorted(pages, key=lambda page: not page.title))


def recent_group(recent: Recent | None) -> Group | None:
    if not recent or not recent.pages:
        return None
    sections = ", ".join(f"{section_name(name)} ({pages:,})" for name, pages in recent.sections.items())
    note = f"In the {RECENT_DAYS} days before the first check, going by the dates in its sitemap: {sections}."
    if recent.stamped:
        note += f" Left out: {counted(recent.stamped, 'page')} whose date a build has set."
    if recent.pages > len(recent.newest):
        note += " These are the newest."
    pages = _titled([TitledPage(page.url, page.title) for page in recent.newest])
    rows = [
        Row(page.url, title=page.title, notes=(("dated", date_name(dated.day)),))
        for page, dated in zip(pages, recent.newest, strict=True)
    ]
    return Group(
        RECENT, "Recently touched", "", recent.pages, None, (), lambda _: iter(rows), len(rows), note
    )


def activity(result: Result) -> str:
    """How busy the site is, as far as that can be told."""
    if result.recent and not result.recent.pages:
        return (
            "The recent dates in its sitemap were set by a build, so they do not tell what it has worked on."
        )
    span = max(result.at - result.since.at, _WEEK) if result.since else _WEEK
    return _pace(result, span) or _pace(result, _WEEK)


def _pace(result: Result, span: timedelta) -> str:
    """Empty unless some days are known before the span."""
    # Checks are never exactly a week apart.
    earlier = [c for c in result.trend if c.pages and c.at <= result.at - span + timedelta(hours=1)]
    if not earlier or (known := earlier[-1].at - earlier[0].at) < _LEAST_KNOWN:
        return ""
    latest = [check for check in result.trend if check.number > earlier[-1].number]
    taken = result.at - earlier[-1].at
    now, before = (_launched([check.counts for check in checks]) for checks in (latest, earlier[1:]))
    if not (now or before):
        return ""
    usual = before * (taken / known)
    expected = f"about {usual:,.0f}" if usual >= 1 else "less than one" if before else "none"
    days = counted(round(taken / timedelta(days=1)), "day")
    return f"Pace: {counted(now, 'new page')} in the last {days}, against its usual of {expected}."


def _launched(counts: Sequence[dict[Kind, int]]) -> int:
    return sum(count.get(Kind.ADDED, 0) for count in counts)
