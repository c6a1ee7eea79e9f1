"""An audit of a site, run on request and stored until the next."""

from functools import partial

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.exceptions import Conflict, NotFound
from werkzeug.wrappers import Response

from sitemon.app import Sitemon
from sitemon.core.progress import Progress
from sitemon.model.finding import Audit
from sitemon.model.result import SiteStatus
from sitemon.report.audit import audit_view
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import file_stem, render
from sitemon.web.state import dashboard

routes = Blueprint("audit", __name__)


@routes.get("/sites/<site:name>/audit")
@for_clients
def audit(name: str) -> Response:
    board = dashboard()
    # Asked before the store is, or an audit that ends in between would show neither progress nor result.
    job = board.audits.get(name)
    running = job if job and job.is_running else None
    status, stored = board.status(name), board.history.audits.last(name)
    return render(
        "audit.html",
        name=name,
        has_checks=status.last_check is not None,
        running=running,
        failure=job and not is_by_link() and job.error,
        view=stored and audit_view(stored.audit, board.config.zone),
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
    with_visits = "visit" in request.form or not board.can_visit(status)  # then the config decides
    board.audits.start(name, partial(_run, board.app, status, with_visits))
    return redirect(url_for(".audit", name=name), 303)


@routes.post("/sites/<site:name>/cancel-audit")
def cancel(name: str) -> Response:
    if (job := dashboard().audits.get(name)) and job.is_running:
        job.cancel()
        flash("The audit was cancelled.")
    return redirect(url_for(".audit", name=name), 303)


def _run(app: Sitemon, status: SiteStatus, with_visits: bool, progress: Progress) -> None:
    def run() -> Audit:
        target = status.site if app.config.has_site(status.site) else status.url
        return app.audit(target, probe=None if with_visits else 0, progress=progress).data

    app.history.audits.renew(status.site, status.url, run, with_visits, app.config.zone, progress)


@routes.get("/sites/<site:name>/audit.csv")
@for_clients
def download(name: str) -> Response:
    board = dashboard()
    if (pieces := board.history.audits.csv(board.status(name).site)) is None:
        raise NotFound("There is no finished audit of this site.")
    attachment = f'attachment; filename="{file_stem(name)}-audit.csv"'
    return Response(pieces, mimetype="text/csv", headers={"Content-Disposition": attachment})
