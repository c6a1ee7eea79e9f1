"""Requests through a client link. The token is the start of the path, so every link on a page keeps it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import current_app, g, has_request_context, request
from werkzeug.exceptions import NotFound

from sitemon.app import Sitemon
from sitemon.model.result import SiteStatus
from sitemon.sites.sharing import CLIENT_PATH

View = TypeVar("View", bound=Callable[..., object])

_TOKEN = "sitemon.client_token"
_LINK = re.compile(rf"({CLIENT_PATH}/([^/]+))(.*)", re.DOTALL).fullmatch
_open_views: set[object] = set()


@dataclass(frozen=True)
class Client:
    tag: str
    sites: frozenset[str]


def for_clients(view: View) -> View:
    """Opens a route to client links. It may show only the site in its `name`, or `Dashboard.statuses`."""
    _open_views.add(view)
    return view


def with_links(app: WSGIApplication) -> WSGIApplication:
    def route(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if link := _LINK(environ["PATH_INFO"]):
            start, environ[_TOKEN], path = link.groups()
            environ["SCRIPT_NAME"] += start
            environ["PATH_INFO"] = CLIENT_PATH if path in ("", "/") else path
        return app(environ, start_response)

    return route


def is_by_link() -> bool:
    """Also if the link is not valid."""
    return has_request_context() and _TOKEN in request.environ


def admit(app: Sitemon) -> None:
    """Another client's site gets the same answer as one that does not exist."""
    if (shared := app.shared_by(request.environ[_TOKEN])) is None:
        raise NotFound("This link is not valid, or has been revoked. Ask its sender for a new one.")
    client = Client(shared.link.tag, frozenset(shared.names))
    g.client = client
    view, site = current_app.view_functions.get(request.endpoint or ""), (request.view_args or {}).get("name")
    is_open = view in _open_views or request.endpoint == "static"
    if not (is_open and request.method in ("GET", "HEAD") and site in (None, *client.sites)):
        raise NotFound("This link has no such page.")


def is_shared(site: str) -> bool:
    """Whether the request came by a valid link that shows this site."""
    return "client" in g and site in g.client.sites


def visible(statuses: list[SiteStatus]) -> list[SiteStatus]:
    """A client gets neither the other tags of a shared site nor the channels, which may name others."""
    if not is_by_link():
        return statuses
    client: Client = g.client
    return [replace(one, tags=(client.tag,), waiting=()) for one in statuses if one.site in client.sites]
