"""A competitor's changes as news: what it launched, retired and rewrote, and at what pace."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from sitemon.insights.topics import group_by_topic
from sitemon.insights.words import without_brand
from sitemon.model.change import Kind
from sitemon.model.insight import RECENT_DAYS, Recent
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.model.topic import SitePages, TitledPage
from sitemon.report.lists import Group, Limits, Part, Row, unfolded
from sitemon.report.words import RECENT, capitalised, section_name

_WEEK = timedelta(days=7)
_LEAST_KNOWN = timedelta(days=5)
_MOST_GROUPED = 2_000  # new pages in which topics are sought
_FEWEST_OF_A_TOPIC = 3  # rows, if there is room
_TOPICS_NAMED = 5


def with_topics(group: Group, result: Result, limits: Limits) -> Group:
    """The launches under a heading for each topic, the largest first."""
    if not group.rows:
        return group
    changes = list(islice(unfolded(result, Kind.ADDED), _MOST_GROUPED))
    titles = without_brand({place: change.title for place, change in enumerate(changes) if change.title})
    pages = [TitledPage(change.url, titles.get(place)) for place, change in enumerate(changes)]
    topics = [found for found in group_by_topic(SitePages(result.site, result.url, pages)) if found.topic]
    topics = topics[: max(limits.rows // _FEWEST_OF_A_TOPIC - 1, 1)]
    taken = {page.url for topic in topics for page in topic.pages}
    lists = [(capitalised(topic.topic or ""), topic.pages, len(topic.pages)) for topic in topics]
    if others := [page for page in pages if page.url not in taken]:
        lists.append(("Other pages" if topics else "", others, group.listable - len(taken)))
    parts, room = [], limits.rows
    for left, (name, own, total) in zip(range(len(lists), 0, -1), lists, strict=True):
        shown = sorted(own, key=lambda page: not page.title)[: max(room // left, 1)]
        parts.append(Part(name and limits.fit(f"{name} ({total:,})"), _rows(shown, limits)))
        room -= len(shown)
    named = ", ".join(part.heading for part in parts[: min(len(topics), _TOPICS_NAMED)])
    rows = tuple(row for part in parts for row in part.rows)
    return replace(group, parts=tuple(parts), rows=rows, meaning=f"By topic: {named}." if named else "")


def _rows(pages: Iterable[TitledPage], limits: Limits) -> tuple[Row, ...]:
    return tuple(Row(limits.fit(p.url), None, None, p.title and limits.fit(p.title), ()) for p in pages)


def recent_rows(recent: Recent, limits: Limits) -> list[Row]:
    titles = without_brand({place: page.title for place, page in enumerate(recent.newest) if page.title})
    return [
        Row(
            limits.fit(page.url),
            None,
            None,
            limits.fit(titles.get(place, "")) or None,
            (("dated", f"{page.day.day} {page.day:%b %Y}"),),
        )
        for place, page in enumerate(recent.newest)
    ]


def recent_group(recent: Recent | None, limits: Limits) -> Group | None:
    if not recent or not recent.pages:
        return None
    sections = ", ".join(f"{section_name(name)} ({pages:,})" for name, pages in recent.sections.items())
    note = f"In the {RECENT_DAYS} days before the first check, going by its lastmod dates: {sections}."
    if recent.stamped:
        note += f" Left out: {counted(recent.stamped, 'page')} whose date a build has set."
    rows = tuple(recent_rows(recent, limits)[: limits.rows])
    return Group(
        RECENT, "Recently touched", "", recent.pages, None, (), rows, (), recent.pages, limits.fit_prose(note)
    )


def activity(result: Result) -> str:
    """How busy the site is, as far as that can be told."""
    if result.recent and not result.recent.pages:
        return "Its recent lastmod dates were set by a build, so they do not tell what it has worked on."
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
