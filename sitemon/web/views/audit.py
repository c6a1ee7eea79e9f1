"""An audit of a site, run on request and kept until the next."""

import io
import tempfile
from functools import partial

from flask import Blueprint, redirect, request, send_file, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from sitemon.app import Sitemon
from sitemon.progress import Progress
from sitemon.report.audit import audit_view
from sitemon.report.audit_formats import write_audits
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import file_stem, render
from sitemon.web.state import Audited, dashboard

routes = Blueprint("audit", __name__)

_VISITS = 100


@routes.get("/sites/<site:name>/audit")
@for_clients
def audit(name: str) -> Response:
    board = dashboard()
    status, job = board.status(name), board.audits.get(name)
    running = job if job and job.is_running else None
    return render(
        "audit.html",
        name=name,
        has_checks=status.last_check is not None,
        running=running,
        failure=job and not is_by_link() and job.error,
        view=audit_view(job.value.audit, board.config.zone) if job and job.value else None,
        visits=_VISITS,
    )


@routes.post("/sites/<site:name>/audit")
def start(name: str) -> Response:
    board = dashboard()
    url = board.status(name).url
    site = name if board.config.has_site(name) else url
    board.audits.start(name, partial(_run, board.app, site, _VISITS if "visit" in request.form else 0))
    return redirect(url_for(".audit", name=name), 303)


def _run(app: Sitemon, site: str, visits: int, progress: Progress) -> Audited:
    return Audited(app.audit(site, probe=visits, progress=progress).data)


@routes.get("/sites/<site:name>/audit.csv")
@for_clients
def download(name: str) -> Response:
    job = dashboard().audits.get(name)
    if job is None or job.value is None:
        raise NotFound("There is no finished audit of this site. Run one first.")
    file = tempfile.TemporaryFile()  # noqa: SIM115  # the response closes it
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    with job.value.reading:
        write_audits([job.value.audit], "csv", text, dashboard().config.zone)
    text.detach().seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name=f"{file_stem(name)}-audit.csv")
