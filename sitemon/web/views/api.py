"""What programs ask for: JSON, metrics, and whether the dashboard is well."""

from collections.abc import Callable

from flask import Blueprint, Response, jsonify, url_for
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from sitemon.diff.selection import filtered
from sitemon.history.changes import check_of
from sitemon.model.errors import StoreError
from sitemon.report.data import change_json, edit_json, result_json
from sitemon.report.edits import edited_pages
from sitemon.report.problems import problem_json
from sitemon.report.status import status_json
from sitemon.service.jobs import Job, Step
from sitemon.web import params
from sitemon.web.clients import for_clients
from sitemon.web.params import Paging
from sitemon.web.state import dashboard
from sitemon.web.views.problems import link, listing_of, wanted_of

routes = Blueprint("api", __name__)

_USUAL_PAGE, _LARGEST_PAGE = 500, 5_000
_GAUGES = {
    "pages": "Pages listed at the last check, with those of sitemaps that failed to load.",
    "unknown_pages": "Pages that a failing file leaves in doubt.",
    "open_alerts": "Alerts that are neither resolved nor acknowledged.",
    "open_problems": "Pages with a problem that is not acknowledged.",
    "visited_pages": "Listed pages that have been visited successfully.",
    "unsound_pages": "Listed pages with a problem that is no regression, acknowledged or not.",
    "visits_left": "1 if follow-up visits are not finished.",
    "failing_files": "Files that the last check could not read.",
    "last_complete_check_age_seconds": "Time since the last check that read every file.",
    "last_crawl_age_seconds": "Time since the last crawl ended.",
    "overdue": "1 if the next check is late.",
    "waiting_messages": "Messages about the site that are not delivered yet.",
}


@routes.get("/api/sites")
@for_clients
def sites() -> Response:
    statuses = dashboard().statuses()
    paging = _paging(len(statuses))
    response = jsonify([status_json(status) for status in statuses[paging.start : paging.stop]])
    return _paged(response, paging, lambda page: url_for(".sites", page=page, per_page=paging.size))


@routes.get("/api/sites/<site:name>/changes")
@for_clients
def changes(name: str) -> Response:
    site = dashboard().stored(name)
    query, kinds = params.query(site), params.kinds()
    listing = dashboard().change_lists.find(site, query)
    if isinstance(listing, Job):
        place = {"page": params.text("page"), "per_page": params.text("per_page")}
        return _not_ready(listing.step, params.link(".changes", site, query, kinds, **place))
    paging = _paging(listing.count(kinds.of_changes))
    rows = listing.rows(kinds.of_changes, paging.start, paging.size)
    result = listing.result
    if kinds.names:
        result = filtered(
            result, result.changes, result.summary, lambda edit: kinds.has_edits and bool(edit.fields)
        )
    edits = map(edit_json, edited_pages(result) if paging.page == 1 else ())
    later = result.later_visits
    found = [
        change_json(row, later.get(row.page)) | ({"check": check_of(row)} if query.shows_all else {})
        for row in rows
    ]
    notice = {"pruned": True} if query.pruned_from else {}
    response = jsonify([result_json(result, 0) | {"changes": found, "page_changes": [*edits]} | notice])
    return _paged(
        response,
        paging,
        lambda page: params.link(
            ".changes", site, query, kinds, **params.numbered_span(query), page=page, per_page=paging.size
        ),
    )


@routes.get("/api/sites/<site:name>/problems")
@for_clients
def problems(name: str) -> Response:
    site = dashboard().stored(name)
    listing = listing_of(site, wanted_of(site))
    if isinstance(listing, Job):
        place = {"page": params.text("page"), "per_page": params.text("per_page")}
        return _not_ready(listing.step, link(".problems", name, **place))
    paging = _paging(listing.total)
    response = jsonify(
        [problem_json(row) for _, rows in listing.pages(paging.start, paging.size) for row in rows]
    )
    return _paged(response, paging, lambda page: link(".problems", name, page=page, per_page=paging.size))


def _not_ready(step: Step, again: str) -> Response:
    response = jsonify(doing=step.doing, done=step.done, total=step.total)
    response.status_code, response.headers["Retry-After"], response.headers["Location"] = 202, "1", again
    return response


def _paging(total: int) -> Paging:
    return Paging(params.number("page", 1), params.number("per_page", _USUAL_PAGE, _LARGEST_PAGE), total)


def _paged(response: Response, paging: Paging, link_to: Callable[[int], str]) -> Response:
    """In headers, so that the body is what the commands print."""
    response.headers["X-Total-Count"] = str(paging.total)
    if paging.page < paging.pages:
        response.headers["Link"] = f'<{link_to(paging.page + 1)}>; rel="next"'
    return response


@routes.get("/metrics")
@for_clients
def metrics() -> Response:
    registry, now = CollectorRegistry(), dashboard().clock.now()
    gauges = {
        name: Gauge(f"sitemon_{name}", text, ["site"], registry=registry) for name, text in _GAUGES.items()
    }
    for status in dashboard().statuses():
        if not status.is_watched:  # its figures would keep a Prometheus alert firing for ever
            continue
        values: dict[str, float] = {
            "open_alerts": len(status.alerts),
            "failing_files": len(status.failing_files),
            "open_problems": status.problems,
            "visits_left": status.visits_left,
            "overdue": status.overdue,
            "waiting_messages": len(status.waiting),
        }
        if status.last_check:
            values |= {"pages": status.last_check.pages, "unknown_pages": status.last_check.unknown}
            values |= {"visited_pages": status.visited, "unsound_pages": status.unhealthy}
        if status.last_complete_at:
            values["last_complete_check_age_seconds"] = (now - status.last_complete_at).total_seconds()
        if status.crawl.ended_at:
            values["last_crawl_age_seconds"] = (now - status.crawl.ended_at).total_seconds()
        for name, value in values.items():
            gauges[name].labels(status.site).set(value)
    return Response(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


@routes.get("/healthz")
def health() -> Response:
    """Needs no password, so it names no cause."""
    try:
        dashboard().history.ping()
    except StoreError:
        return Response("the database cannot be used\n", 503, mimetype="text/plain")
    return Response("ok\n", mimetype="text/plain")
