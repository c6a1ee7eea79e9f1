"""One page's life, and finding a page by part of its address."""

import re
from typing import Any

from flask import Blueprint, Response

from sitemon.history.past import page_history
from sitemon.model.address import origin_of, page_key, resolve
from sitemon.model.change import Change, Kind
from sitemon.model.entry import unpack
from sitemon.model.fix_list import Cause
from sitemon.model.page import StoredPage
from sitemon.model.result import Check
from sitemon.model.visit import PageChange, PageEdits
from sitemon.report.edits import edit_row
from sitemon.report.lists import row_of
from sitemon.report.problems import ROW_WORDS, heading
from sitemon.report.words import Badge, Tone
from sitemon.store import browse, checks, problem_pages, visits
from sitemon.store.edits import of_page
from sitemon.store.sites import StoredSite
from sitemon.web import params
from sitemon.web.clients import for_clients
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("page", __name__)

_ROWS = 50
_NEVER_LISTED = Badge(Tone.NEUTRAL, "In no sitemap")
_IS_TRACKING = re.compile(r"(utm_\w+|\w*clid|[gw]braid|srsltid|mc_[ce]id|_ga|_gl)=", re.IGNORECASE).match


@routes.get("/sites/<site:name>/page")
@for_clients
def page(name: str) -> Response:
    """The address is only looked up, never fetched."""
    board = dashboard()
    site, wanted = board.stored(name), params.address("url")
    cleaned = _without_tracking(wanted)
    for address in (wanted, cleaned):
        key = page_key((resolve(site.url, address) or "") if address[:1] == "/" else address)
        if key and (found := browse.find_page(board.db, site, key)):
            return _life(site, found)
    part = cleaned.partition("://")[2] or cleaned
    parts = dict.fromkeys(text.rstrip("/") for text in (part, part.partition("?")[0]) if text)
    searches = (browse.search_pages(board.db, site, text, _ROWS + 1) for text in parts)
    matches = next(filter(None, searches), list[StoredPage]())
    return render(
        "find.html",
        404 if wanted and not matches else 200,
        name=name,
        wanted=wanted,
        matches=matches[:_ROWS],
        is_cut=len(matches) > _ROWS,
        origin=origin_of(page_key(site.url) or f"{site.url}/"),
    )


def _without_tracking(address: str) -> str:
    """As the site would list an address that was copied from a browser or a campaign."""
    path, _, query = address.partition("#")[0].partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _IS_TRACKING(pair))
    return f"{path}?{kept}" if kept else path


def _life(site: StoredSite, page: StoredPage) -> Response:
    db = dashboard().db
    first, steps = page_history(db, site, page.key)
    since = first.number if first else 0
    was_added_then = bool(steps) and (steps[0][0].number, steps[0][1].kind) == (since, Kind.ADDED)
    is_pruned = 1 < since == checks.first_check(db, site) and not was_added_then
    steps.reverse()
    edits = of_page(db, page.id)
    diffs = {check: edit_row(PageChange(page.url, fields)).diffs for check, fields in edits.items() if fields}
    events: list[tuple[Check, dict[str, Any]]] = [
        *((check, {"diffs": diffs[check.number]}) for check in browse.checks_numbered(db, site, diffs)),
        *((check, _step(change, edits.get(check.number))) for check, change in steps),
    ]
    events.sort(key=lambda event: -event[0].number)
    paging = params.paging(len(events), _ROWS)
    with db.read() as connection:
        history = visits.histories(connection, [page.id])[page.id]
        problem = problem_pages.of_pages(connection, site, [page.id]).get(page.id)
    return render(
        "page.html",
        name=site.name,
        page=page,
        origin=origin_of(page.key),
        badge=_standing(page, steps[0][1].kind if steps else None) if first else _NEVER_LISTED,
        title=(history.had and history.had.title)
        or next((change.title for _, change in steps if change.title), None),
        details=unpack(page.details),
        file=browse.file_address(db, site, page.file) if page.file else None,
        first=None if steps and steps[-1][0].number == since else first,
        is_pruned=is_pruned,
        oldest=first,
        is_competitor=dashboard().config.role_of(site.name) == "competitor",
        events=events[paging.start : paging.stop],
        paging=paging,
        visited_at=history.visited_at,
        problem=problem,
        head=problem and heading(site.name, Cause.of(problem), 1),
        **ROW_WORDS,
    )


def _step(change: Change, edits: PageEdits | None) -> dict[str, Any]:
    has_arrived = change.kind is Kind.MOVED and change.key != page_key(change.url)
    return {"change": change, "row": row_of(change, on_page=edits), "has_arrived": has_arrived}


def _standing(page: StoredPage, last_change: object) -> Badge:
    if page.file is not None:
        return Badge(Tone.GOOD, "Listed")
    if not page.dropped:
        return Badge(Tone.NEUTRAL, "Left out by the config")
    if last_change in (Kind.MOVED, Kind.EXPIRED):
        return Badge(Tone.NEUTRAL, str(last_change).capitalize())
    return Badge(Tone.ALERT, "No longer listed")
