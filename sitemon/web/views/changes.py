"""The changes of one check or between two, as a page and as CSV."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

from flask import Blueprint, Response, request

from sitemon.model.address import as_key, origin_of
from sitemon.model.alert import AlertState
from sitemon.model.change import Change, Kind, Verdict
from sitemon.model.result import Result, SiteStatus
from sitemon.report import words
from sitemon.report.data import CHANGE_COLUMNS, all_changes, change_cells, edit_cells, write_table
from sitemon.report.edits import edit_row, edited_pages
from sitemon.report.lists import Limits, row_of
from sitemon.report.view import AlertView, View, alert_view, view_of
from sitemon.report.words import KINDS, Badge, Tone
from sitemon.spool import batched
from sitemon.store import checks
from sitemon.store.alerts import find as find_alert
from sitemon.store.sites import StoredSite
from sitemon.web import params
from sitemon.web.clients import for_clients
from sitemon.web.jobs import Job
from sitemon.web.listings import ChangeList, Query
from sitemon.web.rendering import file_stem, render
from sitemon.web.state import BRIEF_WAIT, dashboard
from sitemon.web.timeline import line_of

routes = Blueprint("changes", __name__)

ROWS_A_PAGE = 50
_CLOSED = Badge(Tone.NEUTRAL, "Past alert")
_LIMITS = Limits(rows=12, width=500)


@routes.get("/sites/<site:name>/changes")
@for_clients
def changes(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    query, kinds = params.query(site), params.kinds()
    if not request.args and (latest := board.status(name).last_change):
        query = Query(latest.number - 1, latest.number)
    whole = board.listings.whole(site, query, BRIEF_WAIT)
    if isinstance(whole, Job):
        return _waiting(whole, site, query, kinds)
    listing = board.listings.narrowed(site, query, whole, BRIEF_WAIT / 2 if query.is_span else BRIEF_WAIT)
    if isinstance(listing, Job):
        return _waiting(listing, site, query, kinds)
    view = _view(whole.result)
    part = view if listing is whole else _view(listing.result)
    frame = _frame(site, query, kinds)
    return render("changes.html", **frame, **_heading(whole.result, view), **_list(listing, part, kinds))


@routes.get("/sites/<site:name>/edits")
@for_clients
def edits(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    query = params.query(site)
    listing = board.listings.find(site, query)
    if isinstance(listing, Job):
        return _waiting(listing, site, query, [])
    paging = params.paging(sum(1 for _ in edited_pages(listing.result)), ROWS_A_PAGE)
    rows = [*map(edit_row, islice(edited_pages(listing.result), paging.start, paging.stop))]
    origin = origin_of(as_key(f"{site.url}/"))
    return render("edits.html", rows=rows, paging=paging, origin=origin, **_frame(site, query, []))


def _waiting(job: Job[ChangeList], site: StoredSite, query: Query, kinds: list[Kind]) -> Response:
    # It asks again by number, or each new check would start the work afresh.
    again = params.link(request.endpoint or "", site, query, kinds, page=params.text("page"))
    return render("changes_waiting.html", 202, job=job, again=again, **_frame(site, query, kinds))


def _frame(site: StoredSite, query: Query, kinds: list[Kind]) -> dict[str, Any]:
    return {
        "name": site.name,
        "query": query,
        "kinds": kinds,
        "first_check": checks.first_check(dashboard().db, site),
        "last_check": site.last_check,
        "link": partial(params.link, ".changes", site, query, kinds),
        "edits_link": partial(params.link, ".edits", site, query, []),
        "csv_link": params.link(".download", site, query, kinds),
    }


@dataclass(frozen=True)
class _KindsWithRedirects:
    """A tally needs the changes only to tell faulty redirects from sound ones."""

    result: Result

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        has_any = Verdict.REDIRECTED in self.result.summary.verdicts.get(kind, {})
        return self.result.changes.of_kind(kind) if has_any else iter(())


def _view(result: Result) -> View:
    """Without its rows, which come a page at a time."""
    return view_of(replace(result, changes=_KindsWithRedirects(result)), dashboard().config.zone, _LIMITS)


def _heading(result: Result, view: View) -> dict[str, Any]:
    status = dashboard().status(result.site)
    line, alerts = line_of(result), _alerts(result, status)
    if alerts and alerts[0][1].badge == _CLOSED:
        line = line._replace(badge=_CLOSED)
    return {
        "view": view,
        "line": line,
        "alerts": alerts,
        "visits_left": status.visits_left,
        "sections": result.summary.sections,
    }


def _alerts(result: Result, status: SiteStatus) -> list[tuple[int, AlertView]]:
    """Each with its number."""
    board = dashboard()
    news = [alert for alert in words.ranked_alerts(result) if alert.state is not AlertState.OPEN]
    still_open = {alert.number for alert in status.alerts}
    views = []
    for alert in news:
        view = alert_view(alert, board.config.zone, _LIMITS, leads=len(news) == 1)
        if alert.state is AlertState.RAISED and alert.number not in still_open:
            record = find_alert(board.db, board.stored(result.site), alert.number)
            ended = "acknowledged" if record and record.acknowledged else "resolved"
            view = replace(view, badge=_CLOSED, advice="", since=f"This alert has since been {ended}.")
        views.append((alert.number, view))
    return views


def _list(listing: ChangeList, view: View, kinds: list[Kind]) -> dict[str, Any]:
    # A restamp is one line, unless it is asked for.
    listed = kinds or [kind for kind in KINDS if kind is not Kind.RESTAMPED]
    paging = params.paging(listing.count(listed), ROWS_A_PAGE)
    found = listing.rows(listed, paging.start, paging.size)
    return {
        "groups": {group.kind: group for group in view.groups},
        "edits": view.edits,
        "rows": [
            (kind, [(change.key, row_of(change, _LIMITS)) for change in group])
            for kind, group in groupby(found, lambda change: change.kind)
        ],
        "paging": paging,
    }


@routes.get("/sites/<site:name>/changes.csv")
@for_clients
def download(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    query, kinds = params.query(site), params.kinds()
    listing = board.listings.find(site, query)
    if isinstance(listing, Job):
        return _waiting(listing, site, query, kinds)
    attachment = f'attachment; filename="{file_stem(name)}-{query.first}-{query.last}.csv"'
    lines = _csv(listing.result, kinds)
    return Response(lines, mimetype="text/csv", headers={"Content-Disposition": attachment})


def _csv(result: Result, kinds: list[Kind]) -> Iterator[str]:
    def table(rows: list[tuple[str | None, ...]]) -> str:
        out = io.StringIO()
        write_table(("site", *CHANGE_COLUMNS), rows, out)
        return out.getvalue()

    heading = table([])
    yield "\ufeff" + heading  # or Excel takes it for a legacy encoding
    changed = map(change_cells, all_changes(result, kinds or list(KINDS)))
    edited = map(edit_cells, () if kinds else edited_pages(result))
    for batch in batched(chain(changed, edited), 1_000):
        yield table([(result.site, *cells) for cells in batch]).removeprefix(heading)
