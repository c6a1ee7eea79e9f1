"""A site's crawl: starting one, its progress, and the sitemap against the links that it found."""

from functools import partial
from typing import Any

from flask import Blueprint, redirect, url_for
from werkzeug.exceptions import Conflict, NotFound
from werkzeug.wrappers import Response

from sitemon.history.sites import SiteHistory
from sitemon.model.address import as_key, origin_of
from sitemon.model.crawl import Crawl
from sitemon.report.crawl import crawl_line
from sitemon.service.jobs import Step
from sitemon.web import params
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import is_following_progress, render
from sitemon.web.state import dashboard

routes = Blueprint("crawl", __name__)

_ROWS, _DEPTHS = 50, 12
_VISITED = "URLs visited"


@routes.get("/sites/<site:name>/crawl")
@for_clients
def crawl(name: str) -> Response:
    """Any process may be making the crawl, so the database tells whether one is under way."""
    board = dashboard()
    asked_for = board.crawls.running(name)
    site, status = board.stored(name), board.status(name)
    if status.role == "competitor":
        raise NotFound(f"{name} is a competitor, and only your own sites are crawled.")
    state, last_check = status.crawl, site.checks.last
    is_busy = bool(asked_for) or state.is_advancing(board.clock.now(), last_check)
    is_read = not (is_busy or is_by_link() or is_following_progress())
    return render(
        "crawl.html",
        name=name,
        status=status,
        crawl=state,
        progress={"step": _step(name, state)} if is_busy else None,
        said=crawl_line(state, state.is_waiting(last_check)) if state.number and not is_busy else "",
        ended=board.crawls.take_ended(name) if is_read else None,
        can_crawl=board.can_visit(status) and not is_by_link(),
        is_asked_for=bool(asked_for),
        origin=origin_of(as_key(f"{site.url}/")),
        **_reach(site) if state.ended_at and not is_following_progress() else {},
    )


def _step(name: str, state: Crawl) -> Step:
    """The process that makes the crawl knows its pace, and the visits that are not stored yet."""
    board = dashboard()
    for job in board.crawls.running(name), board.work.follow_ups.jobs.running(name):
        if job and job.step.doing == "crawling":
            return job.step._replace(doing=_VISITED)
    return Step(_VISITED, state.visited, state.urls) if state.is_running else Step("waiting to begin")


def _reach(site: SiteHistory) -> dict[str, Any]:
    reach = site.pages.reach()
    depth = params.number("depth", 1) if params.text("depth") else None
    linked = sum(reach.by_depth.values())
    paging = params.paging(linked if depth is None else reach.by_depth.get(depth, 0), _ROWS)
    depths = [*reach.by_depth.items()][:_DEPTHS]
    return {
        "reach": reach,
        "linked": linked,
        "depths": depths,
        "deeper": linked - sum(pages for _, pages in depths),
        "depth": depth,
        "pages": site.pages.deepest(depth, paging.start, paging.size),
        "paging": paging,
    }


@routes.post("/sites/<site:name>/crawl")
def start(name: str) -> Response:
    board = dashboard()
    site, status = board.stored(name), board.status(name)
    if status.role == "competitor" or not board.can_visit(status):
        raise Conflict(
            f"{name} is a competitor or no longer in the config, or the config asks for no visits."
        )
    board.crawls.start(name, partial(board.app.crawl, site.name))
    return redirect(url_for(".crawl", name=name), 303)
