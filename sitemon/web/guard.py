"""What every request passes before it sees anything: the Host, the password and the CSRF token."""

import hmac
import ipaddress
import logging
import re
import secrets
from contextlib import suppress

from flask import Blueprint, Flask, Request, flash, g, redirect, request, session, url_for
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest, Forbidden, TooManyRequests, Unauthorized
from werkzeug.wrappers import Response

from sitemon.model.address import is_loopback
from sitemon.web import clients
from sitemon.web.access import SET_A_PASSWORD, TooManyGuesses, address_of, host_name
from sitemon.web.forms import with_draft
from sitemon.web.rendering import render
from sitemon.web.state import Typed, dashboard

log = logging.getLogger(__name__)
routes = Blueprint("guard", __name__)

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_CARRIED = "typed."
_OWN_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]*").fullmatch
_POLICY = (
    "default-src 'none'; style-src {styles}; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Sessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        if clients.is_by_link():  # an owner who tries a link sees what the client will
            return self.session_class()
        opened, signer = super().open_session(app, request), self.get_signing_serializer(app)
        if not opened and signer and (cookie := request.cookies.get(self.get_cookie_name(app))):
            # A restart changes the key. The CSRF token needs no signature, and open tabs still hold it.
            match signer.loads_unsafe(cookie)[1]:
                case {"csrf": str(token)}:
                    return self.session_class({"csrf": token})
        return opened

    def should_set_cookie(self, app: Flask, session: SessionMixin) -> bool:
        return not clients.is_by_link() and super().should_set_cookie(app, session)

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
    g.is_by_link = clients.is_by_link()
    if request.endpoint == "api.health" and not g.is_by_link:
        return None
    is_local = is_loopback(host) and not any(name in request.headers for name in _PROXY_HEADERS)
    if access.password is None and not is_local:
        raise Forbidden(f"Behind a proxy the dashboard needs a password. {SET_A_PASSWORD}")
    if g.is_by_link:
        clients.admit(dashboard().app)
    elif request.endpoint == "guard.sign_in":
        return None
    elif access.password is not None and not _has_password(access.password):
        if is_for_programs() or request.authorization:
            raise Unauthorized("Give the dashboard's password by Basic or Bearer authentication.")
        return _ask_for_password()
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        _require_own_form()
    g.admitted = True
    return None


@routes.after_app_request
def protect(response: Response) -> Response:
    styles = f"'nonce-{g.nonce}'" if "nonce" in g else "'self'"
    response.headers["Content-Security-Policy"] = _POLICY.format(styles=styles)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["X-Robots-Tag"] = "noindex"
    if request.endpoint != "static":  # or Back would show a page after signing out, or a typed password
        response.headers["Cache-Control"] = "no-store"
    if response.status_code == 401:
        response.headers.setdefault("WWW-Authenticate", 'Basic realm="sitemon", charset="UTF-8"')
    return response


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response:
    password, wanted = dashboard().access.password, request.form.get("next", "")
    destination = wanted if _OWN_PATH(wanted) else url_for("overview.overview")
    typed = _carried()
    if password is None:
        return redirect(destination, 303)
    if request.method != "POST":
        return _password_form(destination)
    # The password takes the place of the CSRF token, which a second tab may have replaced.
    if not _is_from_own_page():
        raise Forbidden("Sign in on the dashboard's own page.")
    try:
        if not _is_right(request.form.get("password", ""), password):
            return _password_form(destination, "That is not the password.", typed)
    except TooManyGuesses as refusal:
        response = _password_form(destination, str(refusal), typed)
        response.status_code, response.headers["Retry-After"] = 429, str(refusal.seconds)
        return response
    _end_sign_in()
    session["sign_in"], session.permanent = dashboard().access.sign_ins.begin(), True
    if typed:
        flash("Here is what you typed. It is not saved yet.", "warning")
        destination = with_draft(destination, typed)
    return redirect(destination, 303)


@routes.post("/sign-out")
def sign_out() -> Response:
    _end_sign_in()
    response = redirect(url_for("overview.overview"), 303)
    response.headers["Clear-Site-Data"] = '"cache"'
    return response


def _end_sign_in() -> None:
    dashboard().access.sign_ins.end(session.pop("sign_in", ""))


def stand_alone() -> None:
    """For a page shown to someone who may not fetch the stylesheet: it goes inline."""
    g.nonce = secrets.token_urlsafe(16)


def _ask_for_password() -> Response:
    if request.method != "POST" or request.endpoint == "guard.sign_out":
        return _password_form(_this_page())
    problem = "You were signed out, so nothing was done."
    page = request.form.get("form_page", "")  # only a form with fields names its page
    # Another site must not fill in a form for the user.
    if _OWN_PATH(page) and _is_from_own_page():
        return _password_form(page, f"{problem} What you typed is kept.", request.form)
    return _password_form(_this_page(), problem)


def _carried() -> Typed:
    """The fields of the form that was sent after its sign-in had ended."""
    fields = request.form.items(multi=True)
    return MultiDict(
        [(name.removeprefix(_CARRIED), text) for name, text in fields if name.startswith(_CARRIED)]
    )


def _password_form(destination: str, problem: str = "", typed: Typed | None = None) -> Response:
    """What was typed travels in the page, so that nothing is kept for someone who is not signed in."""
    stand_alone()
    carried = [(_CARRIED + name, text) for name, text in typed.items(multi=True)] if typed else []
    response = render("sign_in.html", 401, destination=destination, problem=problem, carried=carried)
    # Basic would put the browser's own dialog in front of the form.
    response.headers["WWW-Authenticate"] = 'Bearer realm="sitemon"'
    return response


def _this_page() -> str:
    if request.method != "GET" or request.endpoint is None:
        name = (request.view_args or {}).get("name") if request.path.startswith("/sites/") else None
        return url_for("site.site", name=name) if name else url_for("overview.overview")
    query = request.query_string.decode("latin-1")
    return url_for(request.endpoint, **request.view_args or {}) + (f"?{query}" if query else "")


def _has_password(password: str) -> bool:
    if session.get("sign_in") in dashboard().access.sign_ins:
        return True
    if (given := request.authorization) is None:
        return False
    # As it was sent: a password with an = in it is no token to the parser.
    bearer = request.headers["Authorization"].partition(" ")[2].strip(" ")
    with suppress(UnicodeError):  # most programs send UTF-8, and a header is read as Latin-1
        bearer = bearer.encode("latin-1").decode()
    try:
        return _is_right(bearer if given.type == "bearer" else given.password or "", password)
    except TooManyGuesses as refusal:
        raise TooManyRequests(str(refusal), retry_after=refusal.seconds) from None


def _is_right(given: str, password: str) -> bool:
    client = _client()
    if not (is_right := dashboard().throttle.is_right(client, given, password)):
        log.warning("Wrong dashboard password from %s", client)
    return is_right


def _client() -> str:
    """Behind a proxy on a private network, the address that the proxy saw."""
    address = address_of(request.remote_addr or "")
    if address and address.is_private and dashboard().access.names:
        address = address_of(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()) or address
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.ip_network((int(address), 64), strict=False))
    return str(address)


def _is_from_own_page() -> bool:
    return request.headers.get("Sec-Fetch-Site", "same-origin") in ("same-origin", "none")


def _require_own_form() -> None:
    token, given = session.get("csrf", ""), request.form.get("csrf", "")
    has_token = hmac.compare_digest(token.encode(errors="replace"), given.encode(errors="replace"))
    if not (_is_from_own_page() and token and has_token):
        cookies = (
            "over https, with cookies allowed" if dashboard().access.is_https else "with cookies allowed"
        )
        raise Forbidden(f"This form has expired, so nothing was done. Load its page again, {cookies}.")
