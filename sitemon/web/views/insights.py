"""A site's topic gaps, and its report for a period."""

import io
from collections.abc import Hashable
from datetime import timedelta
from pathlib import PurePath
from typing import Any

from flask import Blueprint, redirect, request, url_for
from werkzeug.wrappers import Response

from sitemon.history.period import rivals_of
from sitemon.history.sites import SiteHistory
from sitemon.model.errors import UsageError
from sitemon.model.period import Branding, Period
from sitemon.model.topic import Gaps
from sitemon.report.gaps import gaps_blocks, gaps_headline, write_gaps
from sitemon.report.period import logo_url, period_document, write_period
from sitemon.service.jobs import Job, finished
from sitemon.web import params
from sitemon.web.rendering import attachment, render
from sitemon.web.state import dashboard

routes = Blueprint("insights", __name__)

UPLOADS = ("insights.report", "insights.download_report")
_WAIT_SECONDS = 1
_LONGEST_NOTE = 1_000  # it travels in the URL
_REPORT_FORMATS = {"html": "html", "md": "markdown"}


@routes.get("/sites/<site:name>/gaps")
def gaps(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    found = _gaps(site) if _rivals(site) else None
    zone, done = board.config.zone, found if isinstance(found, Gaps) else None
    return render(
        "gaps.html",
        202 if isinstance(found, Job) else 200,
        name=name,
        start=_start(),
        only_new=bool(params.text("new")),
        running=found if isinstance(found, Job) else None,
        gaps=done,
        headline=gaps_headline(done, zone) if done else "Topic gaps",
        blocks=done and gaps_blocks(done, zone),
    )


@routes.get("/sites/<site:name>/gaps.<any(csv, html):format>")
def download_gaps(name: str, format: str) -> Response:
    board, out = dashboard(), io.StringIO()
    write_gaps(finished(_gaps(board.stored(name))), format, out, board.config.zone)
    return attachment([out.getvalue()], name, f"gaps.{format}", f"text/{format}")


@routes.route("/sites/<site:name>/report", methods=["GET", "POST"])
def report(name: str) -> Response:
    """The form is posted, since it may hold a logo."""
    site = dashboard().stored(name)
    if request.method == "GET":
        return _page(site, _kept_logo())
    try:
        logo = _logo()
    except UsageError as error:
        return _page(site, _kept_logo(), str(error))
    values: dict[str, Any] = _typed() | _presets().get(request.form.get("preset", ""), {}) | {"logo": logo}
    return redirect(url_for(".report", name=name, **{key: one for key, one in values.items() if one}), 303)


@routes.route("/sites/<site:name>/report.<any(html, md):ending>", methods=["GET", "POST"])
def download_report(name: str, ending: str) -> Response:
    board, out, format = dashboard(), io.StringIO(), _REPORT_FORMATS[ending]
    site, logo = board.stored(name), _kept_logo()
    try:
        logo = _logo()
        write_period(finished(_period(site)), format, out, board.config.zone, _branding(logo), _with_gaps())
    except UsageError as error:
        return _page(site, logo, str(error))
    return attachment([out.getvalue()], name, f"report.{ending}", f"text/{format}")


def _page(site: SiteHistory, logo: str, refusal: str | None = None) -> Response:
    """A refusal leaves the form as it was typed."""
    zone, branding, found = dashboard().config.zone, _branding(logo), None
    try:
        found = None if refusal else _period(site)
    except UsageError as error:
        refusal = str(error)
    return render(
        "report.html",
        400 if refusal else 202 if isinstance(found, Job) else 200,
        name=site.name,
        typed=_typed(),
        logo=logo if branding.logo else "",
        has_lost_logo=bool(logo and not branding.logo),
        longest_note=_LONGEST_NOTE,
        presets=_presets(),
        refusal=refusal,
        running=found if isinstance(found, Job) else None,
        has_rivals=bool(_rivals(site)),
        document=period_document(found, zone, branding, _with_gaps()) if isinstance(found, Period) else None,
    )


def _presets() -> dict[str, dict[str, str]]:
    board = dashboard()
    last_of_month = board.clock.now().astimezone(board.config.zone).date().replace(day=1) - timedelta(days=1)
    return {
        "Past week": {"from": "7d", "to": ""},
        "Past 30 days": {"from": "30d", "to": ""},
        "Last month": {"from": str(last_of_month.replace(day=1)), "to": str(last_of_month)},
    }


def _start() -> str:
    return params.text("from", or_posted=True) or "30d"


def _typed() -> dict[str, str]:
    # A browser counts a line break as one character, and sends two.
    note = params.text("note", 2 * _LONGEST_NOTE, or_posted=True)
    end, title = params.text("to", or_posted=True), params.text("title", or_posted=True)
    return {"from": _start(), "to": end, "title": title, "note": note, "gaps": "on" * _with_gaps()}


def _with_gaps() -> bool:
    return bool(params.text("gaps", or_posted=True))


def _kept_logo() -> str:
    return params.text("logo", or_posted=True)


def _logo() -> str:
    """The token of the one that was just uploaded, or else of the one before."""
    if file := request.files.get("logo"):
        return dashboard().logos.keep(logo_url(PurePath(file.filename or ""), file.stream.read()))
    return _kept_logo()


def _branding(logo: str) -> Branding:
    typed = _typed()
    return Branding(typed["title"] or None, typed["note"] or None, dashboard().logos.get(logo))


def _gaps(site: SiteHistory) -> Gaps | Job[Gaps]:
    board, start, only_new = dashboard(), _start(), bool(params.text("new"))
    return board.gaps.result(
        (site.id, start, only_new),
        lambda _: board.app.gaps(site.name, start=start, only_new=only_new).data,
        _WAIT_SECONDS,
        _version(site),
    )


def _period(site: SiteHistory) -> Period | Job[Period]:
    board, start, end = dashboard(), _start(), params.text("to", or_posted=True) or None
    return board.periods.result(
        (site.id, start, end),
        lambda _: board.app.report(start, end, sites=[site.name]).data,
        _WAIT_SECONDS,
        _version(site),
    )


def _rivals(site: SiteHistory) -> list[SiteHistory]:
    board = dashboard()
    return [*filter(None, map(board.history.find, rivals_of(board.config, site.name)))]


def _version(site: SiteHistory) -> Hashable:
    """The hour counts too, since an age such as 30d moves with the clock."""
    board = dashboard()
    states = tuple(each.version() for each in (site, *_rivals(site)))
    return states, board.clock.now().timestamp() // 3_600
