"""What programs ask for: JSON, metrics, and whether the dashboard is well."""

from collections.abc import Callable

from flask import Blueprint, Response, jsonify, url_for
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from sitemon.diff.selection import filtered
from sitemon.model.errors import StoreError
from sitemon.report.data import change_json, result_json
from sitemon.report.status import status_json
from sitemon.report.words import KINDS
from sitemon.store import browse
from sitemon.web import params
from sitemon.web.jobs import Job
from sitemon.web.params import Paging
from sitemon.web.state import dashboard

routes = Blueprint("api", __name__)

_USUAL_PAGE, _LARGEST_PAGE = 500, 5_000
_GAUGES = {
    "pages": "Pages listed at the last check, the unknown ones included.",
    "unknown_pages": "Pages that a failing file leaves in doubt.",
    "open_alerts": "Alerts that are neither resolved nor acknowledged.",
    "failing_files": "Files that the last check could not read.",
    "last_complete_check_age_seconds": "Time since the last check that read every file.",
    "overdue": "1 if the next check is late.",
    "waiting_messages": "Messages about the site that are not delivered yet.",
}


@routes.get("/api/sites")
def sites() -> Response:
    statuses = dashboard().statuses()
    paging = _paging(len(statuses))
    response = jsonify([status_json(status) for status in statuses[paging.start : paging.stop]])
    return _paged(response, paging, lambda page: url_for(".sites", page=page, per_page=paging.size))


@routes.get("/api/sites/<site:name>/changes")
def changes(name: str) -> Response:
    site = dashboard().stored(name)
    query, kinds = params.query(site), params.kinds()
    listing = dashboard().listings.find(site, query)
    if isinstance(listing, Job):
        response = jsonify(dict(zip(("doing", "done", "total"), listing.step, strict=True)))
        response.status_code, response.headers["Retry-After"] = 202, "1"
        response.headers["Location"] = params.link(
            ".changes", site, query, kinds, page=params.text("page"), per_page=params.text("per_page")
        )
        return response
    paging = _paging(listing.count(kinds or KINDS))
    rows = listing.rows(kinds or KINDS, paging.start, paging.size)
    result = listing.result
    if kinds:
        result = filtered(result, result.changes, result.summary)
    response = jsonify([result_json(result, 0) | {"changes": [*map(change_json, rows)]}])
    return _paged(
        response,
        paging,
        lambda page: params.link(".changes", site, query, kinds, page=page, per_page=paging.size),
    )


def _paging(total: int) -> Paging:
    return Paging(params.number("page", 1), params.number("per_page", _USUAL_PAGE, _LARGEST_PAGE), total)


def _paged(response: Response, paging: Paging, link: Callable[[int], str]) -> Response:
    """In headers, so that the body is what the commands print."""
    response.headers["X-Total-Count"] = str(paging.total)
    if paging.page < paging.pages:
        response.headers["Link"] = f'<{link(paging.page + 1)}>; rel="next"'
    return response


@routes.get("/metrics")
def metrics() -> Response:
    registry, now = CollectorRegistry(), dashboard().clock.now()
    gauges = {
        name: Gauge(f"sitemon_{name}", text, ["site"], registry=registry) for name, text in _GAUGES.items()
    }
    for status in dashboard().statuses():
        values: dict[str, float] = {
            "open_alerts": len(status.alerts),
            "failing_files": len(status.failing_files),
            "overdue": status.overdue,
            "waiting_messages": len(status.waiting),
        }
        if status.last_check:
            values |= {"pages": status.last_check.pages, "unknown_pages": status.last_check.unknown}
        if status.last_complete_at:
            values["last_complete_check_age_seconds"] = (now - status.last_complete_at).total_seconds()
        for name, value in values.items():
            gauges[name].labels(status.site).set(value)
    return Response(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


@routes.get("/healthz")
def health() -> Response:
    """Needs no password, so it names no cause."""
    try:
        browse.ping(dashboard().db)
    except StoreError:
        return Response("the database cannot be used\n", 503, mimetype="text/plain")
    return Response("ok\n", mimetype="text/plain")
