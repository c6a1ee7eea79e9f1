"""Every site at a glance."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from flask import Blueprint, Response

from sitemon.model.errors import UsageError
from sitemon.model.result import Check, SiteStatus
from sitemon.render.blocks import Badge, Chart, Tone
from sitemon.report.chart import chart_of
from sitemon.report.status import StatusView, status_badge, status_views
from sitemon.report.words import findings
from sitemon.web import params
from sitemon.web.rendering import readable, render
from sitemon.web.state import dashboard
from sitemon.web.views.site_settings import new_site_form

routes = Blueprint("overview", __name__)

_SPARKLINE_CHECKS = 40
_ROWS_A_PAGE = 50
_TROUBLE = (Tone.ALERT, Tone.WARNING)


@dataclass(frozen=True)
class _Entry:
    status: SiteStatus
    badge: Badge

    @property
    def is_unchecked(self) -> bool:
        return not (self.status.last_check or self.status.paused)


@dataclass(frozen=True)
class _Row:
    view: StatusView
    sparkline: Chart | None
    change: str
    is_checking: bool


def _newest_first(check: Check | None) -> float:
    return -check.at.timestamp() if check else 0


_ORDERS: dict[str, tuple[str, Callable[[_Entry], float | str]]] = {
    "state": ("By state", lambda entry: list(Tone).index(entry.badge.tone)),
    "name": ("By name", lambda entry: entry.status.site.casefold()),
    "problems": ("By problems", lambda entry: -entry.status.problems),
    "pages": ("By pages", lambda entry: -last.pages if (last := entry.status.last_check) else 1),
    "changed": ("By change", lambda entry: _newest_first(entry.status.last_change)),
}


@routes.get("/")
def overview() -> Response:
    board = dashboard()
    words, tag, order = params.text("q"), params.text("tag").lower(), params.text("sort") or "state"
    if order not in _ORDERS:
        raise UsageError(f"`sort` must be one of {', '.join(_ORDERS)}.")
    statuses = map(board.without_new_messages, board.statuses())
    entries = [_Entry(status, status_badge(status)) for status in statuses]
    if not entries:
        return render("welcome.html", form=new_site_form())
    found = [entry for entry in entries if _is_wanted(entry.status, words, tag)]
    found.sort(key=lambda entry: (not entry.status.is_watched, _ORDERS[order][1](entry)))
    paging = params.paging(len(found), _ROWS_A_PAGE)
    sizes = board.history.recent_sizes(_SPARKLINE_CHECKS)
    return render(
        "overview.html",
        rows=[_row(entry, sizes.get(entry.status.site, [])) for entry in found[paging.start : paging.stop]],
        paging=paging,
        total=len(entries),
        watched=sum(entry.status.is_watched and not entry.status.paused for entry in entries),
        paused=sum(entry.status.paused for entry in entries),
        troubled=sum(entry.badge.tone in _TROUBLE for entry in entries),
        unchecked=sum(entry.is_unchecked for entry in entries),
        tags=sorted(Counter(tag for entry in entries for tag in set(entry.status.tags)).items()),
        orders={key: label for key, (label, _) in _ORDERS.items()},
        wanted={"q": words or None, "tag": tag or None, "sort": order},
        has_scheduler=board.has_scheduler,
        no_workers=board.history.missing_workers(),
        now=board.clock.now(),
    )


def _is_wanted(status: SiteStatus, words: str, tag: str) -> bool:
    text = " ".join((status.site, status.url, readable(status.url), *status.tags)).casefold()
    return (not tag or tag in status.tags) and all(_bare(word) in text for word in words.casefold().split())


def _bare(word: str) -> str:
    """A URL as a browser copies it has a scheme, www. or a trailing slash that the config may not have."""
    return re.sub(r"^(https?://)?(www\.)?", "", word).rstrip("/")


def _row(entry: _Entry, sizes: list[int]) -> _Row:
    board, status = dashboard(), entry.status
    return _Row(
        status_views([status], board.config.zone)[0],
        _sparkline(status.last_check, sizes) if status.last_check else None,
        _last_change(status),
        board.work.checks.running(status.site) is not None,
    )


def _last_change(status: SiteStatus) -> str:
    """In the words of that check's report."""
    if not status.last_change:
        return ""
    result = dashboard().stored(status.site).checks.result(status.last_change.number)
    return findings(result) if result else ""


def _sparkline(last: Check, sizes: list[int]) -> Chart | None:
    trend = [Check(number, last.at, False, True, size, 0) for number, size in enumerate(sizes)]
    chart = chart_of(trend, dashboard().config.zone)
    if chart is None:
        return None
    return chart._replace(description=f"From {sizes[0]:,} to {sizes[-1]:,} pages in {len(sizes)} checks")
