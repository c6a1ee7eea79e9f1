"""From a request's path to a route: the prefix of `base_url`, and site names that hold slashes."""

from collections.abc import Callable, Iterable
from urllib.parse import quote, unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.routing import BaseConverter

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
