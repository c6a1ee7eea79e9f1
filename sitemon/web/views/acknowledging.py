"""Acknowledging alerts and pages as the reader saw them, and taking that back."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.wrappers import Response

from sitemon.history.sites import SiteHistory
from sitemon.model.alert import Alert
from sitemon.model.fix_list import Seen
from sitemon.model.text import counted, shorten
from sitemon.page_checks import CHECKS
from sitemon.render.escaping import plain
from sitemon.report.words import capitalised
from sitemon.web import params
from sitemon.web.clients import is_by_link
from sitemon.web.state import dashboard

routes = Blueprint("acknowledging", __name__)

_WITH_FORMS = ("site.site", "problems.problems", "page.page")
_MOST_PAGES = 100  # a list shows fewer


class Offer(NamedTuple):
    """What a button acknowledges."""

    alerts: Sequence[Alert]
    seen: int  # the site's last alert event before they were read
    also_closes: Sequence[Alert]


def offer(site: SiteHistory, alerts: Sequence[Alert], seen: int) -> Offer | None:
    return None if is_by_link() else Offer(alerts, seen, site.alerts.closed_with(alerts))


@routes.post("/sites/<site:name>/acknowledge")
def alerts(name: str) -> Response:
    """Visits may have changed an alert's count since. Only being raised again makes it another matter."""
    board = dashboard()
    site, numbers = board.stored(name), request.form.getlist("number", type=int)
    chosen = [alert for alert in board.status(name).alerts if alert.number in numbers]
    seen = min(max(request.form.get("seen", 0, type=int), 0), site.alerts.last_event())
    if not chosen:
        flash("That alert is not open any more.")
    elif not site.alerts.raised_after(seen).isdisjoint(numbers):
        flash(
            "Nothing was acknowledged: the alert was raised again since you saw it. Read it again.", "warning"
        )
    else:
        done = board.app.ack(site.name, rule=[alert.rule for alert in chosen]).alerts
        meant = [alert for alert in done if alert.number in numbers]
        others = [alert for alert in done if alert.number not in numbers]
        sentences = f"Acknowledged {counted(len(meant), 'alert')}.", *map(_quoted, meant), *_effects(others)
        _tell_with_undo(site, sentences, number=[str(alert.number) for alert in meant])
    return _back(name, "site.site")


@routes.post("/sites/<site:name>/problems")
def pages(name: str) -> Response:
    """A problem that a page has gained since the reader saw it stays open."""
    board = dashboard()
    site = board.stored(name)
    ticked = _ticked(site)
    if unchanged := site.health.still_as_seen(ticked, acknowledged=False):
        done = board.app.ack(site.name, *unchanged).alerts
        sentences = f"Acknowledged {counted(_pages(unchanged), 'page')}.", *_effects(done)
        _tell_with_undo(site, sentences, chosen=[seen.as_text() for seen in unchanged])
    if changed := len(ticked) - len(unchanged):
        flash(f"Not acknowledged: {counted(changed, 'page')} whose problem has changed or ended meanwhile.")
    if not ticked:
        flash("Nothing was acknowledged. Tick the pages first.")
    return _back(name, "problems.problems")


@routes.post("/sites/<site:name>/undo")
def undo(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    stored = filter(None, (site.alerts.find(number) for number in _alert_numbers()))
    rules = [alert.rule for alert, _ in stored if site.alerts.can_undo(alert)]
    accepted = [] if rules else site.health.still_as_seen(_ticked(site), acknowledged=True)
    # With neither, everything would be taken back.
    done = board.app.ack(site.name, *accepted, rule=rules, undo=True) if rules or accepted else None
    if done and (done.alerts or done.problems or accepted):
        number = _pages(accepted) or done.problems
        of_pages = f" of {counted(number, 'page')}" if number else ""
        reopened = (f"Alert {alert.number} is open: {_quoted(alert)}" for alert in done.alerts)
        flash(" ".join((f"Took back the acknowledgement{of_pages}.", *reopened)))
    elif "number" in request.form or "chosen" in request.form:
        flash(
            "Nothing was undone: the problem has ended or is no longer acknowledged, or a later alert has it."
        )
    else:
        flash("Nothing was undone. Tick the pages first.")
    return _back(name, "problems.problems")


def _alert_numbers() -> set[int]:
    return {number for number in request.form.getlist("number", type=int) if 0 < number < 2**31}


def _ticked(site: SiteHistory) -> list[Seen]:
    values = [*dict.fromkeys(request.form.getlist("chosen"))][:_MOST_PAGES]
    return [
        seen for value in values if (seen := Seen.from_text(value, CHECKS)) and seen.page in site.page_ids
    ]


def _pages(chosen: Iterable[Seen]) -> int:
    """A page may be ticked under several headings."""
    return len({seen.page for seen in chosen})


def _effects(alerts: Iterable[Alert]) -> Iterable[str]:
    """On alerts that the reader did not choose."""
    for alert in alerts:
        effect = "stays open for the rest" if alert.is_open else "was closed too, as it has no other page"
        yield f"Alert {alert.number} {effect}: {_quoted(alert)}"


def _quoted(alert: Alert) -> str:
    return f"“{plain(shorten(capitalised(alert.headline), 160))}”."


def _tell_with_undo(site: SiteHistory, sentences: Iterable[str], **fields: list[str]) -> None:
    flash(json.dumps({"text": " ".join(sentences), "site": site.name, "fields": fields}), "undo")


def _back(name: str, default: str) -> Response:
    """To the page that had the form, as `params.action` noted it."""
    endpoint = params.text("back") if params.text("back") in _WITH_FORMS else default
    return redirect(url_for(endpoint, name=name, **params.place()), 303)
