"""An audit of a site, run on request and stored until the next."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Literal

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.exceptions import Conflict, NotFound
from werkzeug.wrappers import Response

from sitemon.app import Sitemon
from sitemon.audit.report import audit_blocks
from sitemon.audit.result import Audit
from sitemon.core.progress import Progress
from sitemon.model.address import as_key, origin_of
from sitemon.model.problem import Presence, ProblemPage
from sitemon.model.result import SiteStatus
from sitemon.page_checks import REGRESSIONS
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import file_stem, render
from sitemon.web.state import dashboard

routes = Blueprint("audit", __name__)

_SHOWN, _MOST_REVISITED = 5, 1_000  # of the pages with a known problem
_Probe = int | Literal["all"] | None


@routes.get("/sites/<site:name>/audit")
@for_clients
def audit(name: str) -> Response:
    board = dashboard()
    # Asked before the store is, or an audit that ends in between would show neither progress nor result.
    job = board.audits.get(name)
    running = job if job and job.is_running else None
    status, stored = board.status(name), board.app.audits.last(name)
    known = 0 if status.role == "competitor" else status.problems
    return render(
        "audit.html",
        name=name,
        has_checks=status.last_check is not None,
        running=running,
        failure=job and not is_by_link() and job.error,
        audit=stored and stored.audit,
        blocks=stored and audit_blocks(stored.audit, board.config.zone, known=known),
        known=known,
        examples=[*islice(board.app.problems(name, with_links=False), _SHOWN)]
        if known and not running
        else [],
        origin=origin_of(as_key(f"{status.url}/")),
        can_run=board.config.site_stored_as(name, status.url) is not None,
        can_visit=board.can_visit(status),
        with_visits=stored is None or stored.with_visits,
    )


@routes.post("/sites/<site:name>/audit")
def start(name: str) -> Response:
    board = dashboard()
    status = board.status(name)
    if board.config.site_stored_as(name, status.url) is None:
        raise Conflict(f"{name} is no longer in the config. Add it again to audit it.")
    probe: _Probe = None  # then the config decides
    if board.can_visit(status):
        probe = "all" if "every" in request.form else None if "visit" in request.form else 0
    board.audits.start(name, partial(_run, board.app, status, probe))
    return redirect(url_for(".audit", name=name), 303)


@routes.post("/sites/<site:name>/cancel-audit")
def cancel(name: str) -> Response:
    if (job := dashboard().audits.get(name)) and job.is_running:
        job.cancel()
        flash("The audit was cancelled.")
    return redirect(url_for(".audit", name=name), 303)


def _run(app: Sitemon, status: SiteStatus, probe: _Probe, progress: Progress) -> None:
    def run() -> Audit:
        target = status.site if app.config.has_site(status.site) else status.url
        known = app.problems(status.site, with_links=False) if status.problems else ()
        also = islice(_to_revisit(known), _MOST_REVISITED)
        return app.audit(target, probe=probe, also=also, progress=progress).data

    app.audits.renew(status.site, status.url, run, probe != 0, app.config.zone, progress)


def _to_revisit(problems: Iterable[ProblemPage]) -> Iterator[str]:
    """A regression is mostly one fault of a template, so a few pages stand for each, with its broken URLs."""
    pages: Counter[tuple[str | None, tuple[str, ...]]] = Counter()
    for problem in problems:
        if problem.presence is not Presence.LISTED:
            continue
        pages[problem.kind, problem.details] += 1
        if problem.kind not in REGRESSIONS or pages[problem.kind, problem.details] <= _SHOWN:
            yield from (problem.url, *problem.details)


@routes.get("/sites/<site:name>/audit.csv")
@for_clients
def download(name: str) -> Response:
    board = dashboard()
    if (pieces := board.app.audits.csv(board.status(name).site)) is None:
        raise NotFound("There is no finished audit of this site.")
    attachment = f'attachment; filename="{file_stem(name)}-audit.csv"'
    return Response(pieces, mimetype="text/csv", headers={"Content-Disposition": attachment})
