"""Where each site stands now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import TextIO

from sitemon.model.result import SiteStatus, Waiting
from sitemon.model.text import counted, verb
from sitemon.render.blocks import (
    Badge,
    Block,
    Box,
    Column,
    Document,
    Heading,
    Items,
    Sentence,
    Table,
    Text,
    Tone,
)
from sitemon.render.escaping import plain
from sitemon.render.write import write
from sitemon.report.alert_view import AlertView, incident_views
from sitemon.report.boxes import alert_box, and_more, failure_of, file_items, stale_lines
from sitemon.report.crawl import crawl_cell, crawl_json
from sitemon.report.data import Json, alert_json, file_json, write_json_list, write_table
from sitemon.report.history import change_phrase, check_json
from sitemon.report.roles import role_named
from sitemon.report.words import day, day_and_time, timestamp

_LISTED = 5  # of a site's failing files and of its waiting messages
_COLUMNS = (
    "site",
    "url",
    "state",
    "pages",
    "unknown",
    "last_check",
    "next_check",
    "failing_files",
    "open_alerts",
    "undelivered",
    "problems",
    "visits_left",
    "stale_files",
    "clicks_at",
    "last_crawl",
)


@dataclass(frozen=True)
class StatusView:
    status: SiteStatus
    site: str
    badge: Badge
    pages: str
    last_check: str
    next_check: str
    last_change: str
    alerts: tuple[AlertView, ...]
    failures: Items | None  # the files that cannot be read
    undelivered: tuple[str, ...]
    problems: str  # "7", "7, visits under way"
    stale: tuple[str, ...]
    clicks: str  # about the last import
    unhealthy: str  # empty unless most of the visited pages have a problem
    last_crawl: str


def status_badge(status: SiteStatus) -> Badge:
    is_judged = role_named(status.role).is_judged
    if not status.is_watched:  # no check will close its alerts, so they ask for no attention
        return Badge(Tone.NEUTRAL, "Not watched")
    if status.alerts and not is_judged:
        return Badge(Tone.WARNING, "Incomplete")
    if status.alerts:
        return Badge(Tone.ALERT, "Alert")
    if status.paused and not status.waiting:
        return Badge(Tone.NEUTRAL, "Paused")
    warnings = {
        "Incomplete": status.failing_files,
        "Overdue": status.overdue,
        "Undelivered": status.waiting,
        "No pages": status.last_check and not status.last_check.pages,
        "Unhealthy": status.is_unhealthy,
        "Stale": status.stale and is_judged,
    }
    if label := next((label for label, holds in warnings.items() if holds), None):
        return Badge(Tone.WARNING, label)
    return Badge(Tone.GOOD, "OK") if status.last_check else Badge(Tone.NEUTRAL, "Not checked")


def status_views(statuses: Sequence[SiteStatus], zone: tzinfo) -> list[StatusView]:
    """Trouble first, sites that are not watched last, and otherwise in the given order."""
    views = (_view(status, zone) for status in statuses)
    return sorted(views, key=lambda view: (not view.status.is_watched, list(Tone).index(view.badge.tone)))


def status_json(status: SiteStatus) -> Json:
    last = status.last_check
    return {
        "site": status.site,
        "url": status.url,
        "state": status_badge(status).label.lower(),
        "pages": last.pages if last else None,
        "unknown": last.unknown if last else None,
        "last_check": check_json(last) if last else None,
        "last_change": check_json(status.last_change) if status.last_change else None,
        "last_complete_at": _timestamp(status.last_complete_at),
        "next_check": _timestamp(status.next_check),
        "overdue": status.overdue,
        "paused": status.paused,
        "role": status.role,
        "tags": list(status.tags),
        "failing_files": [
            {**file_json(file), "failing_since": _timestamp(file.failing_since)}
            for file in status.failing_files
        ],
        "alerts": list(map(alert_json, status.alerts)),
        "undelivered": [
            {
                "channel": message.channel,
                "created_at": timestamp(message.created_at),
                "attempts": message.attempts,
                "next_try": timestamp(message.next_try),
                "error": message.error,
            }
            for message in status.waiting
        ],
        "problems": status.problems,
        "visits_left": status.visits_left,
        "last_crawl": crawl_json(status.crawl),
        "clicks": status.clicks,
        "clicks_at": _timestamp(status.clicks_at),
        "stale_files": [
            {"url": url, "since": stale.since.isoformat()} for url, stale in status.stale.items()
        ],
    }


def write_status(statuses: Sequence[SiteStatus], format: str, out: TextIO, zone: tzinfo) -> None:
    if format == "json":
        write_json_list(map(status_json, statuses), out)
    elif format == "csv":
        write_table(_COLUMNS, map(_cells, statuses), out)
    else:
        write(Document("Status", _blocks(status_views(statuses, zone))), format, out)


def _timestamp(moment: datetime | None) -> str | None:
    return timestamp(moment) if moment else None


def _cells(status: SiteStatus) -> list[object]:
    values = status_json(status) | {
        "last_check": timestamp(status.last_check.at) if status.last_check else None,
        "failing_files": len(status.failing_files),
        "open_alerts": " ".join(alert.rule for alert in status.alerts),
        "undelivered": len(status.waiting),
        "stale_files": len(status.stale),
        "last_crawl": _timestamp(status.crawl.ended_at),
    }
    return [values[column] for column in _COLUMNS]


def _view(status: SiteStatus, zone: tzinfo) -> StatusView:
    last, change, role = status.last_check, status.last_change, role_named(status.role)
    unscheduled = "paused" if status.paused else "not scheduled"
    next_check = day_and_time(status.next_check, zone) if status.next_check else unscheduled
    changed = change and change_phrase(change, role)
    is_counted = status.problems or (status.visited and role.is_judged)
    problems = (f"{status.problems:,}" if is_counted else "–") + ", visits under way" * status.visits_left
    failures = [(file.url, failure_of(file, zone)) for file in status.failing_files]
    return StatusView(
        status,
        plain(status.site),
        status_badge(status),
        f"{last.pages:,}" if last else "–",
        day_and_time(last.at, zone) if last else "never",
        next_check + (" (overdue)" if status.overdue else ""),
        f"{day(change.at, zone)}: {changed}" if change and changed else "",
        incident_views(status.alerts, zone),
        file_items(failures, most=_LISTED) if failures else None,
        tuple(_undelivered(message, zone) for message in status.waiting[:_LISTED]),
        problems if status.is_watched else "–",
        stale_lines(status.stale),
        f"{counted(status.clicks, 'click')}, imported on {day(status.clicks_at, zone)}."
        if status.clicks_at
        else "",
        _unhealthy_line(status) if status.is_unhealthy and not status.alerts else "",
        crawl_cell(status.crawl, zone),
    )


def _unhealthy_line(status: SiteStatus) -> str:
    visited = counted(status.visited, "visited page")
    return f"{status.unhealthy:,} of {visited} {verb(status.unhealthy, 'has', 'have')} a problem."


def _undelivered(message: Waiting, zone: tzinfo) -> str:
    what = f"message of {day_and_time(message.created_at, zone)}"
    why = "not tried yet"
    if message.attempts:
        why = f"{message.error or 'failed'} ({counted(message.attempts, 'attempt')})"
    return plain(f"{what} to {message.channel}: {why}; next try {day_and_time(message.next_try, zone)}")


def _blocks(views: Sequence[StatusView]) -> Iterator[Block]:
    if not views:
        yield Sentence("No sites yet. Start with `sitemon init URL` or `sitemon check URL`.")
        return
    titles = ["Site", "State", "Pages", "Last check", "Next check", "Open problems"]
    rows: list[list[Text]] = [
        [view.site, view.badge, view.pages, view.last_check, view.next_check, view.problems] for view in views
    ]
    if any(view.status.crawl.number for view in views):
        titles.append("Last crawl")
        rows = [[*row, view.last_crawl] for row, view in zip(rows, views, strict=True)]
    yield Table([Column(title, is_number=title == "Pages") for title in titles], rows)
    if any(view.status.problems and view.status.is_watched for view in views):
        yield Sentence("`sitemon problems SITE` lists the problems.")
    for view in views:
        if trouble := [*(_trouble(view) if view.status.is_watched else ()), *_waiting(view)]:
            yield from (Heading(view.site, 1), *trouble)


def _trouble(view: StatusView) -> Iterator[Block]:
    yield from map(alert_box, view.alerts)
    if view.failures:
        yield Box(Tone.WARNING, [Heading("What could not be read"), view.failures])
    elif view.status.last_check and not view.status.last_check.pages:
        yield Sentence(
            "No page is listed. Check the sitemap, and `ignore` and `ignore_sitemaps` in the config."
        )
    yield from map(Sentence, filter(None, (view.unhealthy, *view.stale, view.clicks)))


def _waiting(view: StatusView) -> Iterator[Block]:
    yield from (Sentence(f"Undelivered {message}") for message in view.undelivered)
    if more := and_more(len(view.status.waiting) - len(view.undelivered), "message"):
        yield Sentence(f"… {more}")
