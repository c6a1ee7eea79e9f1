"""What every request passes before it sees anything: the Host, the password and the CSRF token."""

import hmac
import ipaddress
import logging
import re
import secrets

from flask import Blueprint, Flask, current_app, g, redirect, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from werkzeug.exceptions import BadRequest, Forbidden, TooManyRequests, Unauthorized
from werkzeug.wrappers import Response

from sitemon.model.address import is_loopback
from sitemon.web.access import SET_A_PASSWORD, TooManyGuesses, address_of, host_name
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

log = logging.getLogger(__name__)
routes = Blueprint("guard", __name__)

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_OWN_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]*").fullmatch
_POLICY = (
    "default-src 'none'; style-src {styles}; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Sessions(SecureCookieSessionInterface):
    def get_cookie_name(self, app: Flask) -> str:
        # Cookies ignore ports, and two dashboards on one machine must not sign each other out.
        return f"sitemon-{request.environ['SERVER_PORT']}"

    def get_cookie_secure(self, app: Flask) -> bool:
        return dashboard().access.is_https

    def get_cookie_path(self, app: Flask) -> str:
        return dashboard().access.prefix or "/"


def is_for_programs() -> bool:
    return request.blueprint in ("api", "feed") or request.path.startswith("/api/")


@routes.before_app_request
def admit() -> Response | None:
    access, host = dashboard().access, host_name(request.headers.get("Host", ""))
    if not access.knows(host):
        raise BadRequest("The dashboard is not known by this name. Add it to `hosts` under `[dashboard]`.")
    if request.endpoint == "api.health":
        return None
    if access.password is None:
        if not is_loopback(host) or any(name in request.headers for name in _PROXY_HEADERS):
            raise Forbidden(f"Behind a proxy the dashboard needs a password. {SET_A_PASSWORD}")
    elif request.endpoint != "guard.sign_in" and not _has_password(access.password):
        if is_for_programs() or request.authorization:
            raise Unauthorized("Give the dashboard's password by Basic or Bearer authentication.")
        return _password_form(_this_page())
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        _require_own_form()
    g.admitted = request.endpoint != "guard.sign_in"
    return None


@routes.after_app_request
def protect(response: Response) -> Response:
    styles = f"'nonce-{g.nonce}'" if "nonce" in g else "'self'"
    response.headers["Content-Security-Policy"] = _POLICY.format(styles=styles)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers.setdefault("Cache-Control", "private, no-cache")
    if response.status_code == 401:
        response.headers.setdefault("WWW-Authenticate", 'Basic realm="sitemon", charset="UTF-8"')
    return response


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response:
    password, wanted = dashboard().access.password, request.form.get("next", "")
    destination = wanted if _OWN_PATH(wanted) else url_for("overview.overview")
    if password is None:
        return redirect(destination, 303)
    if request.method != "POST":
        return _password_form(destination)
    try:
        if not _is_right(request.form.get("password", ""), password):
            return _password_form(destination, "That is not the password.")
    except TooManyGuesses as refusal:
        response = _password_form(destination, str(refusal))
        response.status_code, response.headers["Retry-After"] = 429, str(refusal.seconds)
        return response
    session.clear()
    session["proof"], session.permanent = _proof(password), True
    return redirect(destination, 303)


@routes.post("/sign-out")
def sign_out() -> Response:
    session.clear()
    return redirect(url_for("overview.overview"), 303)


def stand_alone() -> None:
    """For a page shown to someone who may not fetch the stylesheet: it goes inline."""
    g.nonce = secrets.token_urlsafe(16)


def _password_form(destination: str, problem: str = "") -> Response:
    stand_alone()
    response = render("sign_in.html", 401, destination=destination, problem=problem)
    # Basic would put the browser's own dialog in front of the form.
    response.headers["WWW-Authenticate"] = 'Bearer realm="sitemon"'
    return response


def _this_page() -> str:
    if request.method != "GET" or request.endpoint is None:
        return url_for("overview.overview")
    query = request.query_string.decode("latin-1")
    return url_for(request.endpoint, **request.view_args or {}) + (f"?{query}" if query else "")


def _has_password(password: str) -> bool:
    if hmac.compare_digest(session.get("proof", ""), _proof(password)):
        return True
    if (given := request.authorization) is None:
        return False
    # As it was sent: a password with an = in it is no token to the parser.
    bearer = request.headers["Authorization"].partition(" ")[2].strip()
    try:
        return _is_right(bearer if given.type == "bearer" else given.password or "", password)
    except TooManyGuesses as refusal:
        raise TooManyRequests(str(refusal), retry_after=refusal.seconds) from None


def _is_right(given: str, password: str) -> bool:
    client = _client()
    if not (is_right := dashboard().throttle.is_right(client, given, password)):
        log.warning("Wrong dashboard password from %s", client)
    return is_right


def _proof(password: str) -> str:
    """Tied to the password, so that a new one signs everybody out."""
    return hmac.new(current_app.config["SECRET_KEY"], password.encode(errors="replace"), "sha256").hexdigest()


def _client() -> str:
    """Behind a proxy on a private network, the address that the proxy saw."""
    address = address_of(request.remote_addr or "")
    if address and address.is_private and dashboard().access.names:
        address = address_of(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()) or address
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.ip_network((int(address), 64), strict=False))
    return str(address)


def _require_own_form() -> None:
    token, given = session.get("csrf", ""), request.form.get("csrf", "")
    is_own = request.headers.get("Sec-Fetch-Site", "same-origin") in ("same-origin", "none")
    if not (is_own and token and hmac.compare_digest(token.encode(), given.encode(errors="replace"))):
        cookies = (
            "over https, with cookies allowed" if dashboard().access.is_https else "with cookies allowed"
        )
        raise Forbidden(f"This form has expired, so nothing was done. Load its page again, {cookies}.")
