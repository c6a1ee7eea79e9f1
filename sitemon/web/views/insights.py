"""A site's topic gaps, and its report for a period."""

import io
from collections.abc import Hashable
from datetime import timedelta
from pathlib import PurePath

from flask import Blueprint, request
from werkzeug.wrappers import Response

from sitemon.history.period import rivals_of
from sitemon.history.sites import SiteHistory
from sitemon.model.errors import UsageError
from sitemon.model.period import Branding, Period
from sitemon.model.topic import Gaps
from sitemon.report.gaps import gaps_view, write_gaps
from sitemon.report.period import logo_url, write_period
from sitemon.report.period_view import period_view
from sitemon.web import params
from sitemon.web.downloads import attachment
from sitemon.web.jobs import Job, finished
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("insights", __name__)

UPLOADS = ("insights.download_report",)
_WAIT_SECONDS = 1
_LONGEST_NOTE = 1_000  # it travels in the URL
_REPORT_FORMATS = {"html": "html", "md": "markdown"}


@routes.get("/sites/<site:name>/gaps")
def gaps(name: str) -> Response:
    board = dashboard()
    site = board.stored(name)
    found = _gaps(site) if _rivals(site) else None
    return render(
        "gaps.html",
        202 if isinstance(found, Job) else 200,
        name=name,
        start=_start(),
        only_new=bool(params.text("new")),
        running=found if isinstance(found, Job) else None,
        view=gaps_view(found, board.config.zone) if isinstance(found, Gaps) else None,
    )


@routes.get("/sites/<site:name>/gaps.<any(csv, html):format>")
def download_gaps(name: str, format: str) -> Response:
    board, out = dashboard(), io.StringIO()
    write_gaps(finished(_gaps(board.stored(name))), format, out, board.config.zone)
    return attachment([out.getvalue()], name, f"gaps.{format}", f"text/{format}")


@routes.get("/sites/<site:name>/report")
def report(name: str) -> Response:
    """A period that is refused leaves the form as it was typed."""
    board, branding = dashboard(), _branding()
    site, found, refusal = board.stored(name), None, None
    try:
        found = _period(site)
    except UsageError as error:
        refusal = str(error)
    last_of_month = board.clock.now().astimezone(board.config.zone).date().replace(day=1) - timedelta(days=1)
    kept = {"title": branding.title, "note": branding.note}
    return render(
        "report.html",
        400 if refusal else 202 if isinstance(found, Job) else 200,
        name=name,
        start=_start(),
        end=params.text("to"),
        branding=branding,
        longest_note=_LONGEST_NOTE,
        presets={
            "Past week": kept | {"from": "7d"},
            "Past 30 days": kept | {"from": "30d"},
            "Last month": kept | {"from": last_of_month.replace(day=1), "to": last_of_month},
        },
        refusal=refusal,
        running=found if isinstance(found, Job) else None,
        view=period_view(found, board.config.zone, branding) if isinstance(found, Period) else None,
    )


@routes.route("/sites/<site:name>/report.<any(html, md):ending>", methods=["GET", "POST"])
def download_report(name: str, ending: str) -> Response:
    """The form is posted if it may hold a logo."""
    board, out, format = dashboard(), io.StringIO(), _REPORT_FORMATS[ending]
    write_period(finished(_period(board.stored(name))), format, out, board.config.zone, _branding())
    return attachment([out.getvalue()], name, f"report.{ending}", f"text/{format}")


def _start() -> str:
    return params.text("from", or_posted=True) or "30d"


def _branding() -> Branding:
    # A browser counts a line break as one character, and sends two.
    note = params.text("note", 2 * _LONGEST_NOTE, or_posted=True)
    file = request.files.get("logo")
    logo = logo_url(PurePath(file.filename or ""), file.stream.read()) if file else None
    return Branding(params.text("title", or_posted=True) or None, note or None, logo)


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
