"""One page's life, and finding a page by part of its URL."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from flask import Blueprint, flash, redirect, url_for
from werkzeug.wrappers import Response

from sitemon.history.pages import PageLife
from sitemon.history.sites import SiteHistory
from sitemon.model.address import glob_matcher, origin_of, page_key, resolve
from sitemon.model.alert import Count
from sitemon.model.change import Change, Kind, Verdict, VisitSummary
from sitemon.model.entry import unpack
from sitemon.model.errors import SitemonError
from sitemon.model.fix_list import Cause
from sitemon.model.page import StoredPage
from sitemon.model.problem import Presence, ProblemPage
from sitemon.model.text import shorten
from sitemon.model.url_parts import without_tracking
from sitemon.model.visit import PageChange, PageEdits
from sitemon.render.blocks import Badge, Tone
from sitemon.report.causes import with_subject
from sitemon.report.edits import edit_row
from sitemon.report.lists import row_of
from sitemon.report.problems import ROW_WORDS, heading
from sitemon.report.words import CONTENT_FIELDS
from sitemon.results import Rechecked
from sitemon.service.jobs import Job
from sitemon.web import params
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import is_following_progress, render
from sitemon.web.state import dashboard

routes = Blueprint("page", __name__)

_ROWS, _LINKING = 50, 20
_SOURCES = {
    Presence.IMPORTED: "It is a row of an imported redirect table.",
    Presence.CLICKED: "It has clicks in the import from Search Console.",
    Presence.TWIN: "It is the homepage with or without www., or by http.",
}


@routes.get("/sites/<site:name>/page")
@for_clients
def page(name: str) -> Response:
    """The URL is only looked up, never fetched."""
    board = dashboard()
    wanted = params.address("url")
    running, site = None if is_by_link() else board.visits.running((name, wanted)), board.stored(name)
    is_read = not (running or is_by_link() or is_following_progress())
    cleaned = without_tracking(wanted.partition("#")[0])
    for url in (wanted, cleaned):
        key = page_key((resolve(site.url, url) or "") if url[:1] == "/" else url)
        if key and (life := site.pages.life(key)):
            if is_read and (job := board.visits.take_ended((name, wanted))):
                flash(*_outcome(job))
            return _show(site, life, running)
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


@routes.post("/sites/<site:name>/visit")
def visit(name: str) -> Response:
    board, url = dashboard(), params.address("url")
    site = board.stored(name)
    board.visits.start((name, url), lambda progress: board.app.visit(site.name, url, progress))
    return redirect(url_for(".page", name=name, url=url), 303)


@routes.post("/sites/<site:name>/protect")
def protect(name: str) -> Response:
    board, url = dashboard(), params.address("url")
    try:
        board.app.protect(board.stored(name).name, url)
        flash("Saved. Every check will visit this page.")
    except SitemonError as error:
        flash(shorten(str(error), 600), "warning")
    return redirect(url_for(".page", name=name, url=url), 303)


def _outcome(job: Job[Rechecked]) -> tuple[str, str]:
    """A notice, and its tone."""
    if job.value and job.value.visited and not job.value.inconclusive:
        return "The page was visited. Anything that has changed is in its history.", Tone.NEUTRAL.value
    causes = ", ".join(job.value.inconclusive) if job.value else job.error
    return shorten(
        f"The visit proved nothing: {causes or 'the page was not requested'}", 600
    ), Tone.WARNING.value


class _Event(NamedTuple):
    at: datetime
    check: int | None  # None for a recheck
    what: dict[str, Any]


def _events(life: PageLife) -> list[_Event]:
    """Newest first."""
    url, edits = life.page.url, {check.number: fields for check, fields in life.edits}
    events = [
        *(
            _Event(check.at, check.number, _step(change, edits.get(check.number)))
            for check, change in life.changes
        ),
        *_new_answers(life),
        *(_Event(check.at, check.number, _edit(url, new)) for check, new in life.edits if new),
    ]
    if life.later_edits and life.sightings:
        events.append(_Event(life.sightings[-1].at, None, _edit(url, life.later_edits)))
    return sorted(events, key=lambda event: event.at)[::-1]


def _edit(url: str, fields: PageEdits) -> dict[str, Any]:
    return {
        "diffs": edit_row(PageChange(url, fields)).diffs,
        "is_technical": CONTENT_FIELDS.isdisjoint(fields),
    }


def _new_answers(life: PageLife) -> Iterator[_Event]:
    """The visits that found the page broken, redirected or healthy again, unless a change says the same."""
    shown = {(check.number, change.verdict) for check, change in life.changes}
    before = VisitSummary(Verdict.LIVE)
    for at, check, by_recheck, seen in life.sightings:
        is_news = (seen.verdict, seen.target) != (before.verdict, before.target)
        if is_news and (by_recheck or (check, seen.verdict) not in shown):
            yield _Event(at, None if by_recheck else check, {"seen": seen})
        before = seen


def _show(site: SiteHistory, life: PageLife, visiting: Job[Rechecked] | None) -> Response:
    board, page, steps, first, events = dashboard(), life.page, life.changes, life.first, _events(life)
    can_visit = life.is_watched and not is_by_link() and board.can_visit(board.status(site.name))
    paging, is_competitor = params.paging(len(events), _ROWS), board.config.role_of(site.name) == "competitor"
    shows_links = not (is_competitor or is_following_progress())
    return render(
        "page.html",
        name=site.name,
        life=life,
        visiting=visiting,
        can_visit=can_visit,
        can_protect=board.config.has_site(site.name) and not life.is_only_linked,
        is_protected=can_visit
        and not life.is_only_linked
        and glob_matcher(board.app.protected_globs(site.name))(page.key),
        page=page,
        origin=origin_of(page.key),
        badge=_standing(life),
        why_watched=_why_watched(life),
        details=unpack(page.details),
        first=None if first and steps and steps[-1][0].number == first.number else first,
        is_competitor=is_competitor,
        links=site.pages.links_to(page.id, _LINKING) if shows_links else None,
        events=events[paging.start : paging.stop],
        paging=paging,
        problems=[
            (one, heading(site.name, Cause.of(one), 1), _subject(one)) for one in life.problems if one.kind
        ],
        **ROW_WORDS,
    )


def _subject(problem: ProblemPage) -> str:
    count = Count(problem.presence, problem.kind, 1, problem.detail)
    return f"This {with_subject(count).removeprefix('1 ')}." if problem.details else ""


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
            ""
            if life.first
            else "It is no longer watched. It was imported or linked, or is another spelling of the homepage."
        )
    if life.is_only_linked:
        return "A page of the site has linked to it or loaded it."
    source = _SOURCES.get(Presence.IMPORTED if url.is_imported else url.presence, "")
    if url.is_old_url:
        return f"{source} A visit has found it working, so it is watched as an old URL.".strip()
    return source and f"{source} No visit has found it working outside the sitemap."
