"""The Flask application: from a request's path to a route, and how a failure is answered."""

import secrets
from collections.abc import Callable, Iterable
from datetime import timedelta
from urllib.parse import quote, unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, current_app, g, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES
from werkzeug.routing import BaseConverter
from werkzeug.wrappers import Response as BaseResponse

from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.text import shorten
from sitemon.render.escaping import plain
from sitemon.render.templating import TEMPLATES
from sitemon.web import clients, forms, guard, params
from sitemon.web.rendering import may_configure, render, templates
from sitemon.web.state import Dashboard, dashboard
from sitemon.web.views import (
    acknowledging,
    api,
    audit,
    changes,
    client,
    crawl,
    feed,
    insights,
    overview,
    page,
    problems,
    redirects,
    settings,
    site,
    site_settings,
)

_TITLES = {
    400: "That does not work",
    403: "Not allowed",
    404: "Nothing here",
    413: "That is too large",
    500: "Something went wrong",
    503: "Not available right now",
}


class _App(Flask):
    def dispatch_request(self) -> ResponseReturnValue:
        view = super().dispatch_request
        is_a_form = request.method == "POST" and g.get("admitted") and "once" in request.form
        return dashboard().resubmissions.answer(view) if is_a_form else view()


def create_app(board: Dashboard) -> Flask:
    app = _App(__name__, static_folder=TEMPLATES / "static")
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        MAX_CONTENT_LENGTH=forms.MAX_FORM_BYTES,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
    )
    app.extensions["sitemon"] = board
    app.session_interface = guard.Sessions()
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.converters["site"] = SiteName
    app.url_map.merge_slashes = False
    app.before_request(_make_room_for_uploads)  # before the guard, which reads the form
    views = (overview, site, problems, acknowledging, changes, page, audit, insights, feed, api, client)
    for module in (guard, *views, crawl, redirects, settings, site_settings):
        app.register_blueprint(module.routes)
    app.register_error_handler(SitemonError, _expected_failure)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(404, _not_found)
    app.register_error_handler(413, _too_large)
    linked = clients.with_links(app.wsgi_app)
    app.wsgi_app = mounted(linked, lambda: board.access.prefix)  # type: ignore[method-assign,assignment]
    # Compiled now, so that the first visitor does not wait for it.
    for name in templates().list_templates(
        filter_func=lambda name: name.startswith(("web/", "base", "macros", "audit_", "problem_"))
    ):
        templates().get_template(name)
    return app


def _make_room_for_uploads() -> None:
    if request.endpoint in (*site_settings.UPLOADS, *insights.UPLOADS):
        request.max_content_length = forms.MAX_UPLOAD_BYTES + forms.MAX_FORM_BYTES


def _too_large(error: HTTPException) -> Response:
    limits = f"{forms.MAX_UPLOAD_BYTES // 10**6} MB, and a form {forms.MAX_FORM_BYTES // 10**3} kB"
    return _failure(413, f"Nothing was saved. An upload may have {limits}. The commands take more.")


def _expected_failure(error: SitemonError) -> Response:
    name = (request.view_args or {}).get("name")
    is_typed = name and request.method == "GET" and request.args and not guard.is_for_programs()
    may_be_shown = isinstance(error, params.BadParameter if clients.is_by_link() else UsageError)
    if is_typed and may_be_shown:
        return render("mistake.html", 400, name=name, mistake=plain(shorten(str(error), 600)))
    code = 400 if isinstance(error, UsageError) else 503
    # The message may quote any part of the config.
    return _failure(code, "This page cannot be shown." if clients.is_by_link() else str(error))


def _not_found(error: HTTPException) -> BaseResponse:
    if request.method == "GET" and (url := _under_the_new_name() or _without_trailing_slash()):
        return redirect(f"{url}?{request.query_string.decode('latin-1')}".removesuffix("?"))
    return _refusal(error)


def _under_the_new_name() -> str | None:
    """Bookmarks, feed readers and links in old messages name a site as it was called then."""
    board, values = dashboard(), dict(request.view_args or {})
    new = board.history.current_name(values["name"]) if "name" in values else None
    if new and (may_configure() or clients.is_shared(new)) and not board.config.has_site(values["name"]):
        values["name"] = new
        return url_for(str(request.endpoint), **values)
    return None


def _without_trailing_slash() -> str | None:
    """Built from the route, so that it cannot lead to another host."""
    if not request.path.endswith("/"):
        return None
    try:
        endpoint, values = current_app.url_map.bind("").match(request.path.rstrip("/"))
    except HTTPException:
        return None
    return url_for(endpoint, **values)


def _refusal(error: HTTPException) -> Response:
    response = _failure(error.code or 500, error.description or "")
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _failure(code: int, message: str) -> Response:
    message = plain(shorten(message, 600))
    if guard.is_for_programs():
        response = jsonify(error=message)
        response.status_code = code
        return response
    if not g.get("admitted"):
        guard.stand_alone()
    title = _TITLES.get(code, HTTP_STATUS_CODES[code])
    site_name = None if code == 404 else (request.view_args or {}).get("name")
    return render("error.html", code, title=title, message=message, site_name=site_name)


_SLASH = "\x1f"  # stands for %2F while the route is chosen; no site's name holds it


class SiteName(BaseConverter):
    """Written as one segment. Plain slashes are taken too, since some proxies decode them."""

    regex = ".+?"
    part_isolating = False
    weight = 200

    def to_python(self, value: str) -> str:
        return value.replace(_SLASH, "/")

    def to_url(self, value: str) -> str:
        return quote(value, safe="")


def mounted(app: WSGIApplication, prefix: Callable[[], str]) -> WSGIApplication:
    """Links carry the prefix. A request may or may not, since a proxy may have taken it off."""

    def route(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path, start = environ["PATH_INFO"], unquote(prefix(), "latin-1")
        written = environ.get("REQUEST_URI", "").partition("?")[0]
        if written.startswith("/") and "%2f" in written.lower():
            path = "/".join(unquote(part, "latin-1").replace("/", _SLASH) for part in written.split("/"))
        if start and f"{path}/".startswith(f"{start}/"):
            path = path.removeprefix(start) or "/"
        environ.update(SCRIPT_NAME=start, PATH_INFO=path)
        return app(environ, start_response)

    return route
