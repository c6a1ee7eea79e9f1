"""Listening for requests, beside whatever else this process does."""

import errno
import logging
import socket
import sys
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress

from sitemon.app import Sitemon
from sitemon.model.errors import UsageError
from sitemon.service.scheduler import tick_until
from sitemon.web.access import SET_A_PASSWORD, Access
from sitemon.web.app import create_app
from sitemon.web.forms import MAX_UPLOAD_BYTES
from sitemon.web.state import Dashboard

log = logging.getLogger(__name__)

_THREADS = 12
_QUICK_SWITCH_SECONDS = 0.0002


class Server:
    def __init__(self, app: Sitemon, host: str, port: int) -> None:
        """Takes the port at once, so that a mistake shows before anything else has begun."""
        self._app = app
        self._access = Access.at_start(app.config, host)
        self._socket = _listen(host, port)

    @property
    def url(self) -> str:
        host, port = self._socket.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://{f'[{host}]' if ':' in host else host}:{port}{self._access.prefix}/"

    def start(self, *, has_scheduler: bool = False) -> Dashboard:
        """Serves in the background until the process ends."""
        dashboard = Dashboard(self._app, self._access, has_scheduler=has_scheduler)
        dashboard.work.resume()
        server = waitress.create_server(
            _FastThreadSwitching(create_app(dashboard)),
            sockets=[self._socket],
            threads=_THREADS,
            ident="sitemon",
            max_request_body_size=3 * MAX_UPLOAD_BYTES,  # the application has lower limits, and explains them
            asyncore_use_poll=True,
            clear_untrusted_proxy_headers=False,  # the guard must see that a proxy is in front
        )
        threading.Thread(target=server.run, name="dashboard", daemon=True).start()
        log.info("The dashboard is at %s", self.url)
        if self._access.password is None and (names := self._access.outside_names):
            log.warning("Requests for %s are refused for want of a password. %s", names[0], SET_A_PASSWORD)
        return dashboard


def attend(dashboard: Dashboard, stop: threading.Event) -> None:
    """Do what a scheduler would for "check now", until `stop`. Only looking sends nothing."""

    def tick() -> None:
        dashboard.app.refresh()
        if dashboard.work.has_begun_a_check:
            dashboard.work.poll()

    tick_until(stop, tick)
    if dashboard.work.has_begun_a_check:
        dashboard.work.finish()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(
                f"Port {port} on {host} is in use. Stop the program that has it, or name another with --port."
            ) from None
        cause = (error.strerror or "").partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from None


class _FastThreadSwitching:
    """Keeps pages quick while a check computes in another thread.

    A request gives up the interpreter's lock at every query, and would wait 5 ms to get it back each time.
    Switching that often all the time would slow the checks.
    """

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._usual = sys.getswitchinterval()
        self._requests = 0
        self._lock = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        self._count(1)
        try:
            return self._app(environ, start_response)
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._lock:
            self._requests += change
            sys.setswitchinterval(_QUICK_SWITCH_SECONDS if self._requests else self._usual)
