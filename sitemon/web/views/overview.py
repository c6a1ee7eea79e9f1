"""Every site at a glance."""

from dataclasses import dataclass, replace

from flask import Blueprint, Response

from sitemon.model.result import Check
from sitemon.report.chart import Chart, chart_of
from sitemon.report.status import StatusView, status_views
from sitemon.report.words import Tone, counts_phrase
from sitemon.store.browse import recent_sizes
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("overview", __name__)

_SPARKLINE_CHECKS = 40


@dataclass(frozen=True)
class _Row:
    view: StatusView
    sparkline: Chart | None
    change: str
    is_checking: bool


@routes.get("/")
def overview() -> Response:
    board = dashboard()
    sizes = recent_sizes(board.db, _SPARKLINE_CHECKS)
    rows = []
    for view in status_views(board.statuses(), board.config.zone):
        status = view.status
        sparkline = _sparkline(status.last_check, sizes.get(status.site, [])) if status.last_check else None
        change = counts_phrase(status.last_change.counts) if status.last_change else ""
        rows.append(_Row(view, sparkline, change, board.checker.running(status.site) is not None))
    troubled = sum(row.view.badge.tone in (Tone.ALERT, Tone.WARNING) for row in rows)
    return render("overview.html", rows=rows, troubled=troubled, now=board.clock.now())


def _sparkline(last: Check, sizes: list[int]) -> Chart | None:
    trend = [Check(number, last.at, False, True, size, 0) for number, size in enumerate(sizes)]
    chart = chart_of(trend, dashboard().config.zone)
    if chart is None:
        return None
    return replace(chart, description=f"From {sizes[0]:,} to {sizes[-1]:,} pages in {len(sizes)} checks")
