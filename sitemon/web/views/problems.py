"""A site's fix list, one alert's part of it, and rechecking them."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from flask import Blueprint, redirect, url_for
from werkzeug.exceptions import Conflict, NotFound
from werkzeug.wrappers import Response

from sitemon.history.sites import SiteHistory
from sitemon.migration.rules import plan_rules
from sitemon.migration.servers import Server, write_rules
from sitemon.model.address import as_key, origin_of
from sitemon.model.alert import PROBLEM_RULES, Alert, AlertEvent, AlertState, EventKind, Facts
from sitemon.model.errors import SitemonError
from sitemon.model.fix_list import FixList, Wanted
from sitemon.model.problem import Presence
from sitemon.page_checks import MINOR, REGRESSIONS
from sitemon.render.blocks import Badge, Tone
from sitemon.report import problems as report
from sitemon.report.alert_view import alert_view
from sitemon.service.jobs import Job
from sitemon.web import params
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rechecks import Outcome, is_about_the_sitemap, run_recheck
from sitemon.web.rendering import attachment, is_following_progress, render
from sitemon.web.state import dashboard
from sitemon.web.views.acknowledging import offer
from sitemon.web.views.redirects import finished_redirects_of, redirects_of

routes = Blueprint("problems", __name__)

_ROWS_A_PAGE, _SECTIONS = 50, 50
_WAIT_SECONDS = 1
_BETWEEN_BATCHES = timedelta(minutes=5)
_EVENTS = {
    EventKind.RAISED: Badge(Tone.ALERT, "Raised"),
    EventKind.WORSE: Badge(Tone.ALERT, "Worse"),
    EventKind.FLAPPING: Badge(Tone.WARNING, "On and off"),
    EventKind.PAGES_ACKNOWLEDGED: Badge(Tone.NEUTRAL, "Some pages acknowledged"),
    EventKind.ACKNOWLEDGED: Badge(Tone.NEUTRAL, "Acknowledged"),
    EventKind.REOPENED: Badge(Tone.ALERT, "Acknowledgement undone"),
    EventKind.RESOLVED: Badge(Tone.GOOD, "Resolved"),
}


def wanted_of(site: SiteHistory) -> Wanted:
    """An acknowledged alert has only acknowledged problems, so for it they are shown unasked."""
    wanted = params.problems(site)
    if wanted.alert is None:
        return wanted
    if (stored := site.alerts.find(wanted.alert)) is None:
        raise NotFound(f"{site.name} has no alert {wanted.alert}.")
    shows_all = stored.alert.state is AlertState.ACKNOWLEDGED and not params.text("acknowledged")
    return replace(wanted, acknowledged=None) if shows_all else wanted


def listing_of(site: SiteHistory, wanted: Wanted) -> FixList | Job[FixList]:
    work = partial(site.health.fix_list, wanted)
    return dashboard().fix_lists.result((site.id, wanted), work, _WAIT_SECONDS, site.version())


def _for_role(listing: FixList) -> FixList:
    return replace(listing, is_competitor=dashboard().config.role_of(listing.site) == "competitor")


def link(endpoint: str, name: str, **changed: Any) -> str:
    """With the filters of this request."""
    values: dict[str, Any] = {key: params.text(key) for key in params.PROBLEM_FILTERS} | changed
    return url_for(endpoint, name=name, **{key: value for key, value in values.items() if value})


@routes.get("/sites/<site:name>/problems")
@for_clients
def problems(name: str) -> Response:
    board = dashboard()
    rechecking = board.rechecks.running(name)
    site = board.stored(name)
    seen, status, wanted = site.alerts.last_event(), board.status(name), wanted_of(site)
    listing = listing_of(site, wanted)
    may_propose = not (rechecking or is_by_link() or status.role == "competitor")
    is_read = not (rechecking or isinstance(listing, Job) or is_by_link() or is_following_progress())
    return render(
        "problems.html",
        202 if isinstance(listing, Job) else 200,
        name=name,
        status=status,
        wanted=wanted,
        link=partial(link, name=name),
        origin=origin_of(as_key(f"{site.url}/")),
        can_recheck=board.can_recheck(status) and not is_by_link(),
        reads_sitemap=any(map(is_about_the_sitemap, status.alerts)),
        rechecking=rechecking,
        rechecked=_rechecked(site) if is_read else None,
        sorting=listing if isinstance(listing, Job) else None,
        old_urls=site.health.old_urls() if wanted.only_old_urls else None,
        **_alert(site, wanted.alert, seen),
        **{} if isinstance(listing, Job) else _list(_for_role(listing)),
        **_proposals(site, listing) if may_propose and isinstance(listing, FixList) else {},
        **report.ROW_WORDS,
    )


def _rechecked(site: SiteHistory) -> Job[Outcome] | None:
    """Not after a later check: its numbers are of the moment when it ended."""
    job = dashboard().rechecks.take_ended(site.name)
    return None if job and job.value and job.value.check != site.checks.last else job


def _alert(site: SiteHistory, number: int | None, seen: int) -> dict[str, Any]:
    if number is None or (stored := site.alerts.find(number)) is None:
        return {"alert": None, "has_list": True}
    alert, events = stored.alert, site.alerts.timeline(number)
    return {
        "alert": alert,
        "view": alert_view(alert, dashboard().config.zone, leads=True),
        "closed_at": stored.closed_at,
        "offer": offer(site, [alert], seen) if alert.is_open else None,
        "can_undo": site.alerts.can_undo(alert) and not is_by_link(),
        "events": _timeline(events),
        "has_list": alert.rule in PROBLEM_RULES,
    }


def _timeline(events: Sequence[tuple[AlertEvent, Alert]]) -> list[tuple[AlertEvent, Badge, str]]:
    midway = {event.number for (event, _), (later, _) in pairwise(events) if _is_midway(event, later)}
    events = [(event, then) for event, then in events if event.number not in midway]
    before = [Facts(), *(event.facts for event, _ in events)]
    return [
        (event, _EVENTS.get(event.kind) or _change_of_count(earlier, event.facts), then.headline)
        for (event, then), earlier in zip(events, before, strict=False)
    ]


def _is_midway(event: AlertEvent, later: AlertEvent) -> bool:
    """A count between two batches of visits has pages that are fixed, and only not visited again yet."""
    has_visits_left = event.kind is EventKind.OPEN and event.facts.problems.due > 0
    return has_visits_left and later.at - event.at <= _BETWEEN_BATCHES and not later.kind.is_by_hand


def _change_of_count(before: Facts, after: Facts) -> Badge:
    if after.size > before.size:
        return Badge(Tone.WARNING, "Grew")
    if after.is_clear:
        return Badge(Tone.GOOD, "Clear for now")
    has_fixed_pages = sum(after.problems.ended.values()) > sum(before.problems.ended.values())
    has_same_pages = after.size[:2] == before.size[:2]  # so they have fewer regressions
    is_fix = has_fixed_pages or (
        has_same_pages and after.problems.acknowledged == before.problems.acknowledged
    )
    return Badge(Tone.GOOD, "Partly fixed") if is_fix else Badge(Tone.NEUTRAL, "Shrank")


def _list(listing: FixList) -> dict[str, Any]:
    paging = params.paging(listing.length, _ROWS_A_PAGE)
    shown = listing.rows(paging.start, paging.size, with_links=not is_following_progress())
    groups = [(head, [*rows]) for head, rows, _ in report.headed(listing, shown)]
    return {
        "listing": listing,
        "note": report.unvisited_note(listing),
        # Groups go by their total, so the page with the most clicks may be far down.
        "most_clicked": [*listing.load(listing.most_clicked, None)] if len(listing.groups) > 1 else [],
        "sections": dict(listing.sections.most_common(_SECTIONS)),
        "groups": groups,
        "are_acknowledged": {bool(row.acknowledged_at) for _, rows in groups for row in rows},
        "paging": paging,
    }


def _proposals(site: SiteHistory, listing: FixList) -> dict[str, Any]:
    """The list is of use without them, so it neither waits long nor fails for their sake."""
    if all(
        cause.presence is Presence.LISTED or cause.kind in (None, *MINOR, *REGRESSIONS)
        for cause in listing.groups
    ):
        return {}
    try:
        found = redirects_of(site)
    except SitemonError as error:
        return {"not_proposed": f"No redirects could be proposed. {error}"}
    if found is None:
        return {
            "not_proposed": "Redirects are being worked out. Load this page again in a moment to see them."
        }
    return {"proposals": {proposal.url: proposal for proposal in found.proposals}}


@routes.get("/sites/<site:name>/redirects.<any(nginx, apache, netlify):server>")
def download_rules(name: str, server: str) -> Response:
    found, out = finished_redirects_of(dashboard().stored(name)), io.StringIO()
    write_rules(plan_rules(found, Server(server)), out)
    ending = "txt" if server == Server.NETLIFY else "conf"
    return attachment([out.getvalue()], name, f"redirects-{server}.{ending}", "text/plain")


@routes.get("/sites/<site:name>/problems.<any(csv, html):format>")
@for_clients
def download(name: str, format: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    pieces = report.pieces(
        _for_role(site.health.fix_list(wanted_of(site))), format, board.clock.now(), board.config.zone
    )
    return attachment(pieces, name, f"problems.{format}", f"text/{format}")


@routes.post("/sites/<site:name>/recheck")
def recheck(name: str) -> Response:
    board = dashboard()
    settings = board.config.site_stored_as(name, board.stored(name).url)
    if settings is None or not board.can_recheck(board.status(name)):
        raise Conflict(f"{name} is no longer in the config, or the config asks for no visits to it.")
    board.rechecks.start(name, partial(run_recheck, board.app, board.work, settings))
    return redirect(link(".problems", name), 303)
