"""Shared by the tests of the HTTP client."""

import time
from contextlib import closing, contextmanager
from datetime import timedelta

from sitemon.config.settings import Site
from sitemon.fetch.client import Client, Download
from tests.support.clock import FakeClock

SHORT = timedelta(seconds=0.2)
OK = b"HTTP/1.1 200 OK\r\n"


def client_for(url, clock=None, stored_robots=None, host_limits=None, **settings):
    site = Site(name="shop", url=url, **{"retries": 0, **settings})
    return Client(site, clock or FakeClock(), stored_robots or {}, host_limits=host_limits or {})


@contextmanager
def impatient(client):
    """For requests that hang. On a busy machine a sound one can take longer than SHORT too."""
    site, client.site = client.site, client.site.model_copy(update={"timeout": SHORT})
    yield
    client.site = site


def download(url, clock=None, validators=None, **settings):
    """A URL that the user typed, with a client of its own."""
    with client_for(url, clock, **settings) as client:
        return client.download(url, validators, exempt=True)


def content(outcome):
    assert isinstance(outcome, Download), outcome
    with closing(outcome.body) as body:
        return body.read()


def raw(data):
    """A route that sends these bytes and hangs up."""

    def route(handler):
        handler.wfile.write(data)

    return route


def endless(start, piece=b"x", pause=0.01):
    """A route that goes on until the client hangs up."""

    def route(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(piece)
            time.sleep(pause)

    return route
