"""One page's life, and finding a page by part of its URL."""

import re
from typing import Any

from flask import Blueprint, Response

from sitemon.history.pages import PageLife
from sitemon.history.sites import SiteHistory
from sitemon.model.address import origin_of, page_key, resolve
from sitemon.model.change import Change, Kind
from sitemon.model.entry import unpack
from sitemon.model.fix_list import Cause
from sitemon.model.page import StoredPage
from sitemon.model.problem import Presence
from sitemon.model.result import Check
from sitemon.model.visit import PageChange, PageEdits
from sitemon.report.edits import edit_row
from sitemon.report.lists import row_of
from sitemon.report.problems import ROW_WORDS, heading
from sitemon.report.words import Badge, Tone
from sitemon.web import params
from sitemon.web.clients import for_clients
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("page", __name__)

_ROWS = 50
_SOURCES = {
    Presence.IMPORTED: "It is a row of an imported redirect table.",
    Presence.CLICKED: "It has clicks in the import from Search Console.",
    Presence.TWIN: "It is the homepage with or without www., or by http.",
}
_IS_TRACKING = re.compile(r"(utm_\w+|\w*clid|[gw]braid|srsltid|mc_[ce]id|_ga|_gl)=", re.IGNORECASE).match


@routes.get("/sites/<site:name>/page")
@for_clients
def page(name: str) -> Response:
    """The URL is only looked up, never fetched."""
    board = dashboard()
    site, wanted = board.stored(name), params.address("url")
    cleaned = _without_tracking(wanted)
    for url in (wanted, cleaned):
        key = page_key((resolve(site.url, url) or "") if url[:1] == "/" else url)
        if key and (life := site.pages.life(key)):
            return _show(site, life)
    part = cleaned.partition("://")[2] or cleaned
    parts = dict.fromkeys(text.rstrip("/") for text in (part, part.partition("?")[0]) if text)
    searches = (site.pages.search(text, _ROWS + 1) for text in parts)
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


def _without_tracking(url: str) -> str:
    """As the site would list a URL that was copied from a browser or a campaign."""
    path, _, query = url.partition("#")[0].partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _IS_TRACKING(pair))
    return f"{path}?{kept}" if kept else path


def _show(site: SiteHistory, life: PageLife) -> Response:
    page, steps, first = life.page, life.changes, life.first
    edits = {check.number: fields for check, fields in life.edits}
    events: list[tuple[Check, dict[str, Any]]] = [
        *((check, {"diffs": edit_row(PageChange(page.url, new)).diffs}) for check, new in life.edits if new),
        *((check, _step(change, edits.get(check.number))) for check, change in steps),
    ]
    events.sort(key=lambda event: -event[0].number)
    paging = params.paging(len(events), _ROWS)
    return render(
        "page.html",
        name=site.name,
        life=life,
        page=page,
        origin=origin_of(page.key),
        badge=_standing(life),
        why_watched=_why_watched(life),
        details=unpack(page.details),
        first=None if first and steps and steps[-1][0].number == first.number else first,
        is_competitor=dashboard().config.role_of(site.name) == "competitor",
        events=events[paging.start : paging.stop],
        paging=paging,
        problems=[(one, heading(site.name, Cause.of(one), 1)) for one in life.problems if one.kind],
        **ROW_WORDS,
    )


def _step(change: Change, edits: PageEdits | None) -> dict[str, Any]:
    has_arrived = change.kind is Kind.MOVED and change.key != page_key(change.url)
    return {"change": change, "row": row_of(change, on_page=edits), "has_arrived": has_arrived}


def _standing(life: PageLife) -> Badge:
    page, last_change = life.page, life.changes[0][1].kind if life.changes else None
    if page.file is not None:
        return Badge(Tone.GOOD, "Listed")
    if life.unlisted and life.unlisted.is_old_url:
        return Badge(Tone.NEUTRAL, "Old URL")
    if not life.first:
        return Badge(Tone.NEUTRAL, "In no sitemap")
    if not page.dropped:
        return Badge(Tone.NEUTRAL, "Left out by the config")
    if last_change in (Kind.MOVED, Kind.EXPIRED):
        return Badge(Tone.NEUTRAL, str(last_change).capitalize())
    return Badge(Tone.ALERT, "No longer listed")


def _why_watched(life: PageLife) -> str:
    """For a URL that no sitemap lists now."""
    url = life.unlisted
    if url is None:
        return (
            "" if life.first else "It was once imported, or a twin of the homepage, and is no longer watched."
        )
    source = _SOURCES.get(Presence.IMPORTED if url.is_imported else url.presence, "")
    if url.is_old_url:
        return f"{source} A visit has found it working, so it is watched as an old URL.".strip()
    return source and f"{source} No visit has found it working outside the sitemap."
