"""Shared by the tests of visits."""

from sitemon.fetch.limits import Budget
from sitemon.visiting.visitor import Visitor
from tests.fetch.clients import client_for


def visit_all(website, listed, clock=None, budget=None, settings=None, **options):
    """The visits by path, and the hosts that were given up."""
    with client_for(website.origin, clock, **(settings or {})) as client:
        visitor = Visitor(client, website.url("/"))
        visits = visitor.visit(list(map(website.url, listed)), Budget(client.clock, budget), **options)
    return {url.removeprefix(website.origin): visit for url, visit in visits.items()}, visitor.given_up


def visit(website, route, known=None, **settings):
    website["/a"] = route
    known = {website.url("/a"): known} if known else {}
    return visit_all(website, ["/a"], settings=settings, known=known)[0]["/a"]
