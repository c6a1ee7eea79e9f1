"""A site's fix list, one alert's part of it, and what can be done about them."""

import hashlib
import io
from dataclasses import replace
from functools import partial
from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from sitemon.migration.losses import redirects_for_site
from sitemon.migration.rules import plan_rules
from sitemon.model.address import as_key, origin_of
from sitemon.model.alert import PROBLEM_RULES, Alert, EventKind
from sitemon.model.errors import SitemonError
from sitemon.model.fix_list import FixList
from sitemon.model.problem import Presence
from sitemon.model.redirect import Redirects, Server
from sitemon.model.text import counted
from sitemon.page_checks import MINOR
from sitemon.report import problems as report
from sitemon.report.redirect_rules import write_rules
from sitemon.report.view import alert_view
from sitemon.report.words import Badge, Tone
from sitemon.store import alerts, browse, problem_pages
from sitemon.store import problems as stored_problems
from sitemon.store.fix_list import Wanted, fix_list
from sitemon.store.sites import StoredSite
from sitemon.web import params
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.downloads import attachment
from sitemon.web.jobs import Job, finished
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("problems", __name__)

_ROWS_A_PAGE, _SECTIONS = 50, 50
_WAIT_SECONDS = 1
_EVENTS = {
    EventKind.RAISED: Badge(Tone.ALERT, "Raised"),
    EventKind.WORSE: Badge(Tone.ALERT, "Worse"),
    EventKind.FLAPPING: Badge(Tone.WARNING, "Flapping"),
    EventKind.OPEN: Badge(Tone.NEUTRAL, "Count changed"),
    EventKind.PAGES_ACKNOWLEDGED: Badge(Tone.NEUTRAL, "Some pages acknowledged"),
    EventKind.ACKNOWLEDGED: Badge(Tone.NEUTRAL, "Acknowledged"),
    EventKind.REOPENED: Badge(Tone.ALERT, "Acknowledgement undone"),
    EventKind.RESOLVED: Badge(Tone.GOOD, "Resolved"),
}


def wanted_of(site: StoredSite) -> Wanted:
    """An acknowledged alert has only acknowledged problems, so for it they are shown unasked."""
    wanted = params.problems(site)
    if wanted.alert is None:
        return wanted
    if (record := alerts.find(dashboard().db, site, wanted.alert)) is None:
        raise NotFound(f"{site.name} has no alert {wanted.alert}.")
    shows_all = record.acknowledged and not params.text("acknowledged")
    return replace(wanted, acknowledged=None) if shows_all else wanted


def listing_of(site: StoredSite, wanted: Wanted) -> FixList | Job[FixList]:
    board = dashboard()
    work, version = partial(fix_list, board.db, site, wanted), browse.version(board.db, site)
    return board.fix_lists.result((site.id, wanted), work, _WAIT_SECONDS, (site.revision, version))


def _for_role(listing: FixList) -> FixList:
    return replace(listing, is_competitor=dashboard().config.role_of(listing.site) == "competitor")


def _redirects_of(site: StoredSite) -> Redirects | Job[Redirects]:
    board = dashboard()
    work, version = partial(redirects_for_site, board.db, site), browse.version(board.db, site)
    return board.redirects.result(site.id, work, _WAIT_SECONDS, (site.revision, version))


def link(endpoint: str, name: str, **changed: Any) -> str:
    """With the filters of this request."""
    values: dict[str, Any] = {key: params.text(key) for key in params.PROBLEM_FILTERS} | changed
    return url_for(endpoint, name=name, **{key: value for key, value in values.items() if value})


def fingerprint(alert: Alert) -> str:
    """What the reader saw. An alert that has changed since is not acknowledged."""
    return hashlib.sha256(ascii((alert.number, alert.headline)).encode()).hexdigest()[:16]


@routes.get("/sites/<site:name>/problems")
@for_clients
def problems(name: str) -> Response:
    board = dashboard()
    # Asked before the store is, or a recheck that ends in between would show neither progress nor result.
    recheck = board.rechecks.get(name)
    rechecking = recheck if recheck and recheck.is_running else None
    site, status = board.stored(name), board.status(name)
    wanted = wanted_of(site)
    listing = listing_of(site, wanted)
    may_propose = not (rechecking or is_by_link() or status.role == "competitor")
    return render(
        "problems.html",
        202 if isinstance(listing, Job) else 200,
        name=name,
        status=status,
        wanted=wanted,
        link=partial(link, name=name),
        origin=origin_of(as_key(f"{site.url}/")),
        fingerprint=fingerprint,
        can_visit=board.can_visit(status),
        rechecking=rechecking,
        failure=recheck and not is_by_link() and recheck.error,
        sorting=listing if isinstance(listing, Job) else None,
        **_alert(site, wanted.alert),
        **{} if isinstance(listing, Job) else _list(_for_role(listing)),
        **_proposals(site, listing) if may_propose and isinstance(listing, FixList) else {},
        **report.ROW_WORDS,
    )


def _alert(site: StoredSite, number: int | None) -> dict[str, Any]:
    board = dashboard()
    if number is None or (record := alerts.find(board.db, site, number)) is None:
        return {"alert": None, "has_list": True}
    alert = alerts.as_it_stands(site.name, record)
    events = alerts.timeline(board.db, site, alert=number)
    return {
        "alert": alert,
        "view": alert_view(alert, board.config.zone, leads=True),
        "closed_at": record.closed_at,
        "events": [(event, _EVENTS[event.kind], then.headline) for event, then in events],
        "has_list": alert.rule in PROBLEM_RULES,
    }


def _list(listing: FixList) -> dict[str, Any]:
    paging = params.paging(listing.total, _ROWS_A_PAGE)
    return {
        "listing": listing,
        "note": report.unvisited_note(listing),
        "sections": dict(listing.sections.most_common(_SECTIONS)),
        "groups": [
            (report.heading_in(listing, cause), [*rows])
            for cause, rows in listing.rows(paging.start, paging.size)
        ],
        "paging": paging,
    }


def _proposals(site: StoredSite, listing: FixList) -> dict[str, Any]:
    """The list is of use without them, so it neither waits long nor fails for their sake."""
    if all(cause.presence is Presence.LISTED or cause.kind in (None, *MINOR) for cause in listing.groups):
        return {}
    try:
        found = _redirects_of(site)
    except SitemonError as error:
        return {"not_proposed": f"No redirects could be proposed. {error}"}
    if isinstance(found, Job):
        return {
            "not_proposed": "Redirects are being worked out. Load this page again in a moment to see them."
        }
    return {"proposals": {proposal.url: proposal for proposal in found.proposals}}


@routes.get("/sites/<site:name>/redirects.<any(nginx, apache, netlify):server>")
def download_rules(name: str, server: str) -> Response:
    found, out = finished(_redirects_of(dashboard().stored(name))), io.StringIO()
    write_rules(plan_rules(found.proposals, found.listed, Server(server)), out)
    ending = "txt" if server == Server.NETLIFY else "conf"
    return attachment([out.getvalue()], name, f"redirects-{server}.{ending}", "text/plain")


@routes.get("/sites/<site:name>/problems.<any(csv, html):format>")
@for_clients
def download(name: str, format: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    pieces = report.pieces(
        _for_role(fix_list(board.db, site, wanted_of(site))), format, board.clock.now(), board.config.zone
    )
    return attachment(pieces, name, f"problems.{format}", f"text/{format}")


@routes.post("/sites/<site:name>/recheck")
def recheck(name: str) -> Response:
    board = dashboard()
    board.rechecks.start(name, partial(board.app.recheck, board.stored(name).name))
    return redirect(link(".problems", name), 303)


@routes.post("/sites/<site:name>/acknowledge")
def acknowledge(name: str) -> Response:
    """One alert."""
    board = dashboard()
    site, number = board.stored(name), request.form.get("number", type=int)
    alert = next((alert for alert in board.status(name).alerts if alert.number == number), None)
    if alert is None:
        flash("That alert is not open any more.")
    elif request.form.get("seen") != fingerprint(alert):
        flash("Nothing was acknowledged: the alert has changed since you saw it. Read it again.")
    else:
        closed = [alert for alert in board.app.ack(site.name, rule=alert.rule).alerts if not alert.is_open]
        flash(f"Acknowledged {counted(len(closed), 'alert')}.")
    return redirect(link(".problems" if params.text("alert") else "site.site", name), 303)


@routes.post("/sites/<site:name>/problems")
def acknowledge_pages(name: str) -> Response:
    """Each value is a page's id and the problem that the reader saw."""
    board = dashboard()
    site, chosen = board.stored(name), set(request.form.getlist("chosen"))
    numbers = (value.partition(":")[0][:20] for value in chosen)
    ids = {int(number) for number in numbers if number.isdecimal() and int(number) in site.page_ids}
    urls = [
        p.url
        for p in problem_pages.among(board.db, site, ~stored_problems.IS_ACKNOWLEDGED, [*ids])
        if f"{p.page}:{p.kind or ''}" in chosen
    ]
    if urls:  # with none, everything would be acknowledged
        board.app.ack(site.name, *urls)
        flash(f"Acknowledged {counted(len(urls), 'page')}.")
    if changed := len(chosen) - len(urls):
        flash(f"Not acknowledged: {counted(changed, 'page')} whose problem has changed or ended meanwhile.")
    if not chosen:
        flash("Nothing was acknowledged. Tick the pages first.")
    return redirect(link(".problems", name, page=params.text("page")), 303)
