"""One site: where it stands, its checks and files, and checking it now."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta, tzinfo
from typing import Any, NamedTuple

from flask import Blueprint, redirect, url_for
from werkzeug.exceptions import Conflict
from werkzeug.wrappers import Response

from sitemon.history.sites import SiteHistory
from sitemon.model.alert import Alert, AlertEvent, EventKind
from sitemon.model.errors import UsageError
from sitemon.model.file import FileKind
from sitemon.model.fix_list import section_and_language
from sitemon.model.memory import FileRecord
from sitemon.model.result import Check, SiteStatus
from sitemon.model.text import counted
from sitemon.render.blocks import Chart
from sitemon.report.boxes import failure_of
from sitemon.report.chart import chart_of
from sitemon.report.status import status_views
from sitemon.report.visits import visits_line
from sitemon.service.jobs import Job, finished
from sitemon.web import params
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import readable, render
from sitemon.web.state import BRIEF_WAIT, dashboard
from sitemon.web.timeline import Line, RecheckLine, lines_of, recheck_lines
from sitemon.web.views.acknowledging import offer

routes = Blueprint("site", __name__)

PERIODS = {"7d": ("7 days", 7), "30d": ("30 days", 30), "1y": ("1 year", 365), "all": ("All", None)}
_SECTIONS, _EVENTS, _FILES, _ROWS_A_PAGE = 8, 12, 8, 50
_CLOSED_ALERTS = 5
_FILE_KINDS = {
    FileKind.ROBOTS: "Rules",
    FileKind.INDEX: "Index",
    FileKind.URLSET: "Sitemap",
    FileKind.TEXT: "Text sitemap",
    FileKind.FEED: "Feed",
    FileKind.HTML: "HTML page",
}


class _File(NamedTuple):
    url: str
    holds: str
    failure: str  # empty if the last check read it


@routes.get("/sites/<site:name>")
@for_clients
def site(name: str) -> Response:
    board = dashboard()
    running = board.work.checks.running(name)
    stored = board.history.find(name) if name.isprintable() else None
    seen = stored.alerts.last_event() if stored else 0
    status, period = board.without_new_messages(board.status(name)), params.text("period") or "30d"
    if status.last_check and (stored is None or stored.checks.last != status.last_check.number):
        stored = board.stored(name)  # a check has just been stored
    if period not in PERIODS:
        raise UsageError(f"`period` must be one of {', '.join(PERIODS)}.")
    view = status_views([status], board.config.zone)[0]
    if status.role == "competitor":  # nobody here can fix its site
        view = replace(view, alerts=tuple(replace(alert, advice="") for alert in view.alerts))
    return render(
        "site.html",
        name=name,
        view=view,
        running=running,
        failure=None if is_by_link() else board.work.failure(status),
        can_check=board.config.has_site(name) or board.config.site_stored_as(name, status.url) is not None,
        can_visit=board.can_visit(status),
        can_recheck=board.can_recheck(status) and not is_by_link(),
        offers=[offer(stored, incident.alerts, seen) for incident in view.alerts] if stored else [],
        period=period,
        periods=PERIODS,
        **_history(stored, status, PERIODS[period][1]) if stored and status.last_check else {},
    )


def _history(site: SiteHistory, status: SiteStatus, days: int | None) -> dict[str, Any]:
    board = dashboard()
    start = site.checks.last_by(board.clock.now() - timedelta(days)) if days else None
    first, version, zone = start or site.checks.first, site.version(), board.config.zone
    opened = tuple((alert.number, alert.opened_in) for alert in status.alerts)
    # With the version in the key, a request cannot share work that began before the last change.
    key = version, first, opened, zone
    past = finished(board.summaries.result(key, lambda _: _past(site, first, dict(opened), zone), 0))
    values = past | {"files": _files(past["file_records"], status)}
    if status.role != "competitor":
        values |= _health(site, status, version, past)
    growth, largest = board.growth.since(site, first, BRIEF_WAIT / 2), past["largest"]
    if isinstance(growth, Job):
        return values | {"sections": [(*section, None) for section in largest.items()], "counting": growth}
    return values | {"sections": _sections(site, largest, growth), "counting": None}


def _past(site: SiteHistory, first: int, opened: dict[int, int], zone: tzinfo) -> dict[str, Any]:
    """What does not change with the time or the reader. `opened` has the first check of each open alert."""
    course = site.checks.course(first)
    records, file_count = site.checks.files(_FILES)
    largest, section_count = site.pages.sections(_SECTIONS)
    news = site.alerts.news_of_rechecks(0)
    of_open = [event for number in opened for event, _ in site.alerts.timeline(number)]
    between_checks = [
        event
        for event in (*of_open, *(event for event, _ in news))
        if event.by_recheck and not event.kind.is_by_hand
    ]
    last = site.checks.result(site.checks.last)
    return {
        "chart": chart_of(course, zone),
        "first": course[0],
        "events": _events(site, opened.values(), news),
        "raised_between_checks": {e.alert.number for e in between_checks if e.kind is EventKind.RAISED},
        "is_last_check_outdated": any(event.check == site.checks.last for event in between_checks),
        "file_records": records,
        "file_count": file_count,
        "largest": largest,
        "section_count": section_count,
        "closed": site.alerts.closed(_CLOSED_ALERTS),
        "visited": visits_line(last) if last else "",
        "folder": site.folder(),
        "health_course": [
            replace(check, pages=check.unsound, unknown=0, complete=True, raised=False)
            for check in site.checks.course(first, "unsound")
            if check.known
        ],
    }


def _events(
    site: SiteHistory, also: Iterable[int], news: Sequence[tuple[AlertEvent, Alert]]
) -> list[Line | RecheckLine]:
    """Newest first. Rechecks and crawls reach back as far as the checks do."""
    checks = lines_of(site.checks.eventful(_EVENTS, also))
    oldest = min((line.result.check or 0 for line in checks), default=0)
    rechecks = recheck_lines(one for one in news if one[0].check >= oldest)
    lines: list[Line | RecheckLine] = [*reversed(rechecks[-_EVENTS:]), *checks]
    return sorted(lines, key=lambda line: line.at, reverse=True)


def _health(site: SiteHistory, status: SiteStatus, version: Hashable, past: dict[str, Any]) -> dict[str, Any]:
    counts = finished(dashboard().health.result(site.id, lambda _: site.health.counts(_SECTIONS), 0, version))
    return {
        "regressed": counts.regressed,
        "health": [(row, *section_and_language(row.section, past["folder"])) for row in counts.sections],
        "health_count": counts.section_count,
        "health_chart": _health_chart(past["health_course"], status.unhealthy),
        "old_urls": counts.old_urls,
    }


def _health_chart(course: list[Check], unhealthy: int) -> Chart | None:
    """None if no listed page had a problem in the period. After a recheck it ends with what that found."""
    board = dashboard()
    if course and course[-1].pages != unhealthy:
        course = [*course, replace(course[-1], at=max(board.clock.now(), course[-1].at), pages=unhealthy)]
    return chart_of(course, board.config.zone) if any(check.pages for check in course) else None


def _sections(site: SiteHistory, largest: dict[str, int], growth: Counter[str]) -> list[tuple[str, int, int]]:
    """The largest, and those that changed most: one that has lost all its pages is not large any more."""
    changed = Counter(
        {name: abs(change) for name, change in growth.items() if change and name not in largest}
    )
    others = [name for name, _ in changed.most_common(_SECTIONS // 2)]
    sizes = largest | dict.fromkeys(others, 0) | site.pages.section_sizes(others)
    return [(name, size, growth[name]) for name, size in sizes.items()]


def _files(records: Sequence[FileRecord], status: SiteStatus) -> list[_File]:
    zone = dashboard().config.zone
    failed = {file.url: file for file in status.failing_files}
    found = []
    for record in records:
        url, content, holds = record.place.url, record.content, ""
        if content:
            holds = _FILE_KINDS[content.kind]
            if content.kind is FileKind.INDEX:
                holds += f" of {counted(len(content.children), 'file')}"
            elif content.kind is not FileKind.ROBOTS:
                holds += f" with {counted(content.pages, 'page')}"
        failure = failure_of(failed[url], zone) if url in failed else ""
        found.append(_File(readable(url), holds, failure or ("not read" if record.failing_since else "")))
    return found


@routes.get("/sites/<site:name>/checks")
@for_clients
def timeline(name: str) -> Response:
    checks = dashboard().stored(name).checks
    paging = params.paging(checks.last - checks.first + 1, _ROWS_A_PAGE)
    lines = lines_of(checks.latest(paging.size, skip=paging.start))
    return render("checks.html", name=name, lines=lines, paging=paging)


@routes.get("/sites/<site:name>/files")
@for_clients
def files(name: str) -> Response:
    board = dashboard()
    site, status = board.stored(name), board.status(name)
    paging = params.paging(site.checks.files(0)[1], _ROWS_A_PAGE)
    records, _ = site.checks.files(paging.size, skip=paging.start)
    failing = len(status.failing_files)
    return render("files.html", name=name, files=_files(records, status), failing=failing, paging=paging)


@routes.post("/sites/<site:name>/check")
def check(name: str) -> Response:
    board = dashboard()
    site = board.config.site_stored_as(name, board.status(name).url)
    if site is None:
        raise Conflict(f"{name} is no longer in the config. Add it again to check it.")
    board.work.ask(site)
    return redirect(url_for(".site", name=name), 303)
