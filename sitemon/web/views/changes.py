"""The changes of one check or between two, as a page and as CSV."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from flask import Blueprint, Response, request

from sitemon.core.spool import batched
from sitemon.diff.changes import SECTIONS_KEPT
from sitemon.history.changes import ChangeList, Query, check_of
from sitemon.history.sites import SiteHistory
from sitemon.model.address import as_key, origin_of
from sitemon.model.alert import AlertState
from sitemon.model.change import Change, Kind, Verdict
from sitemon.model.result import Result, SiteStatus
from sitemon.render.blocks import Badge, Tone
from sitemon.render.cutting import Limits
from sitemon.report.alert_view import AlertView, alert_view
from sitemon.report.boxes import known_origin, notice_boxes, robots_blocks, unread_boxes
from sitemon.report.data import CHANGE_COLUMNS, all_changes, change_cells, edit_cells, write_table
from sitemon.report.edits import Edits, edit_row, edited_pages
from sitemon.report.incidents import incidents_of
from sitemon.report.known_now import as_known_now
from sitemon.report.lists import Group, groups_of, row_of
from sitemon.report.result import occasion, standing, visited
from sitemon.report.words import KINDS
from sitemon.service.jobs import Job
from sitemon.web import params
from sitemon.web.clients import for_clients
from sitemon.web.params import Kinds
from sitemon.web.rendering import attachment, render
from sitemon.web.state import BRIEF_WAIT, dashboard
from sitemon.web.timeline import line_of, note_on

routes = Blueprint("changes", __name__)

ROWS_A_PAGE = 50
_CLOSED = Badge(Tone.NEUTRAL, "Past alert")
_FILTERS = ("kind", "section", "q", "show")
# Without a filter, a restamp is one line.
_UNASKED: list[Kind] = [kind for kind in KINDS if kind is not Kind.RESTAMPED]
_LIMITS = Limits(rows=12, width=500)


@routes.get("/sites/<site:name>/changes")
@for_clients
def changes(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    query, kinds = params.query(site), params.kinds()
    if not request.args and (latest := board.status(name).last_change):
        query = Query(latest.number - 1, latest.number)
    query = replace(query, for_people=True)
    whole = board.change_lists.whole(site, query, BRIEF_WAIT)
    if isinstance(whole, Job):
        return _waiting(whole, site, query, kinds)
    listing = board.change_lists.narrowed(site, query, whole, BRIEF_WAIT / 2 if query.is_span else BRIEF_WAIT)
    if isinstance(listing, Job):
        return _waiting(listing, site, query, kinds)
    lists = _lists(whole.result)
    part = lists if listing is whole else _lists(listing.result)
    is_narrowed = bool(kinds.names or query.section or query.text)
    return render(
        "changes.html",
        is_narrowed=is_narrowed,
        **_frame(site, query, kinds),
        **_heading(site, query, whole),
        lists=lists,
        **_list(site, query, listing, part, kinds.of_changes if is_narrowed else _UNASKED),
    )


@routes.get("/sites/<site:name>/edits")
@for_clients
def edits(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    query = params.query(site)
    listing = board.change_lists.find(site, query)
    if isinstance(listing, Job):
        return _waiting(listing, site, query, Kinds())
    paging = params.paging(sum(1 for _ in edited_pages(listing.result)), ROWS_A_PAGE)
    rows = [*map(edit_row, islice(edited_pages(listing.result), paging.start, paging.stop))]
    origin = origin_of(as_key(f"{site.url}/"))
    return render("edits.html", rows=rows, paging=paging, origin=origin, **_frame(site, query, Kinds()))


def _waiting(job: Job[ChangeList], site: SiteHistory, query: Query, kinds: Kinds) -> Response:
    again = params.link(request.endpoint or "", site, query, kinds, page=params.text("page"))
    return render("changes_waiting.html", 202, job=job, again=again, **_frame(site, query, kinds))


def _frame(site: SiteHistory, query: Query, kinds: Kinds) -> dict[str, Any]:
    values = (",".join(kinds.names), query.section, query.text, "all" if query.shows_all else "")
    filters = {name: value for name, value in zip(_FILTERS, values, strict=True) if value}
    return {
        "name": site.name,
        "first_check": site.checks.first,
        "last_check": site.checks.last,
        "span": params.typed_span(query),
        "numbered": params.numbered_span(query),
        "filters": filters,
        "query": query,
        "kinds": kinds,
        "link": partial(params.link, ".changes", site, query, kinds),
        "edits_link": partial(params.link, ".edits", site, query, Kinds()),
        "csv_link": params.link(".download", site, query, kinds),
    }


@dataclass(frozen=True)
class _KindsWithRedirects:
    """A tally needs the changes only to tell faulty redirects from healthy ones."""

    result: Result

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        has_any = Verdict.REDIRECTED in self.result.summary.verdicts.get(kind, {})
        return self.result.changes.of_kind(kind) if has_any else iter(())


class _Lists(NamedTuple):
    """Without the rows of the sitemap's changes, which come a page at a time."""

    groups: list[Group]
    edits: Group | None


def _without_rows(result: Result) -> Result:
    return as_known_now(replace(result, changes=_KindsWithRedirects(result)))


def _lists(result: Result) -> _Lists:
    return _Lists(groups_of(_without_rows(result)), Edits(result).group())


def _heading(site: SiteHistory, query: Query, whole: ChangeList) -> dict[str, Any]:
    result, status = whole.result, dashboard().status(site.name)
    line, alerts = line_of(result), _alerts(site, result, status)
    if alerts and alerts[0][1].badge == _CLOSED:
        # The alert's headline has the verdicts of its time.
        line = line_of(replace(result, alerts=()))._replace(badge=_CLOSED)
    zone, now = dashboard().config.zone, _without_rows(result)
    return {
        "origin": known_origin(result.url),
        "standing": standing(now),
        "visited": visited(now),
        "occasion": occasion(now, zone, "Everything that happened" if query.shows_all else "Net changes"),
        "warnings": [*notice_boxes(now, zone), *unread_boxes(now, zone)],
        "robots": robots_blocks(now),
        "line": line._replace(note=note_on(*whole.unreported)),
        "alerts": alerts,
        "visits_left": status.visits_left,
        "sections": list(result.summary.sections),
        "has_more_sections": len(result.summary.sections) >= SECTIONS_KEPT,
    }


def _alerts(site: SiteHistory, result: Result, status: SiteStatus) -> list[tuple[int, AlertView]]:
    """One for each incident, with the number of its main alert."""
    news = incidents_of(alert for alert in result.alerts if alert.state is not AlertState.OPEN)
    still_open = {alert.number: alert for alert in status.alerts}
    views = []
    for incident in news:
        view = alert_view(incident, dashboard().config.zone, _LIMITS, leads=len(news) == 1)
        number = next((one.number for one in view.alerts if one.number in still_open), incident.number)
        if incident.state is AlertState.RAISED and number not in still_open:
            stored = site.alerts.find(number)
            ended = stored.alert.state if stored else AlertState.RESOLVED
            since = ("Now", f"That was then. This alert has since been {ended}.")
            view = replace(view, badge=_CLOSED, advice="", table=(*view.table, since))
        elif (now := still_open.get(number)) and (now.number, now.pages) != (incident.number, incident.pages):
            view = replace(view, table=(*view.table, ("Now", f"That was then. Now: {now.headline}.")))
        views.append((number, view))
    return views


def _list(
    site: SiteHistory, query: Query, listing: ChangeList, lists: _Lists, listed: list[Kind]
) -> dict[str, Any]:
    paging = params.paging(listing.count(listed), ROWS_A_PAGE)
    found = listing.rows(listed, paging.start, paging.size)
    checks = site.changes.checks_of(found, query) if query.is_span else [None] * len(found)
    return {
        "groups": {group.kind: group for group in lists.groups},
        "edits": lists.edits,
        "edit_rows": [*islice(lists.edits.rows(0), _LIMITS.rows)] if lists.edits else [],
        "rows": [
            (kind, [(change.key, row_of(change, _LIMITS), check) for change, check in group])
            for kind, group in groupby(zip(found, checks, strict=True), lambda pair: pair[0].kind)
        ],
        "paging": paging,
    }


@routes.get("/sites/<site:name>/changes.csv")
@for_clients
def download(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    query, kinds = params.query(site), params.kinds()
    listing = board.change_lists.find(site, query)
    if isinstance(listing, Job):
        return _waiting(listing, site, query, kinds)
    # In the name, since a row of notice would be read as a change.
    notice = "-earlier-checks-deleted" if query.pruned_from else ""
    lines = _csv(listing.result, kinds, query.shows_all)
    return attachment(lines, name, f"{query.first}-{query.last}{notice}.csv", "text/csv")


def _csv(result: Result, kinds: Kinds, with_checks: bool) -> Iterator[str]:
    columns = ("site", *CHANGE_COLUMNS, *["check"] * with_checks)

    def table(rows: list[tuple[object, ...]]) -> str:
        out = io.StringIO()
        write_table(columns, (row[: len(columns)] for row in rows), out)
        return out.getvalue()

    heading = table([])
    yield heading
    folder = result.summary.folder
    changed = (
        (*change_cells(one, folder, result.later_visits.get(one.page)), check_of(one))
        for one in all_changes(result, kinds.of_changes)
    )
    edited = ((*edit_cells(one, folder), None) for one in (edited_pages(result) if kinds.has_edits else ()))
    for batch in batched(chain(changed, edited), 1_000):
        yield table([(result.site, *cells) for cells in batch]).removeprefix(heading)
