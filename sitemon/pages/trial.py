"""Tries the selectors of `expect` on a page, and stores nothing."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import islice

from sitemon.config.secret import literal
from sitemon.config.settings import Site
from sitemon.config.validate import site_options
from sitemon.config.values import as_list
from sitemon.core.clock import Clock
from sitemon.fetch.client import Client
from sitemon.fetch.errors import OutOfTime
from sitemon.fetch.limits import Budget
from sitemon.model.address import as_key, host_of, page_key, resolve, without_www
from sitemon.model.errors import UsageError
from sitemon.model.trial import TriedSelectors
from sitemon.model.visit import Visit
from sitemon.store.changes import snapshot
from sitemon.store.database import Database
from sitemon.store.sites import find_site
from sitemon.visiting.request import request_page

_TIME = timedelta(seconds=20)
_PAGES_SEARCHED = 100_000  # so that the answer comes within a request


def with_expectations(site: Site, expect: Mapping[str, str | Sequence[str]] | None) -> Site:
    """With `expect`, if that is given, in place of its own."""
    if expect is not None:
        as_typed = {
            literal(glob): [*map(literal, map(str, as_list(given)))] for glob, given in expect.items()
        }
        try:
            site = site.model_copy(update={"expect": site_options({"expect": as_typed}).expect})
        except ValueError as error:
            raise UsageError(str(error)) from None
    if site.is_competitor:
        raise UsageError("No elements are expected of a competitor's pages.")
    if not site.expect:
        raise UsageError("There are no expected elements to try. Name some pages and a CSS selector first.")
    return site


def first_expected_page(db: Database, site: Site) -> str:
    stored = find_site(db, site.name)
    listed = islice(snapshot(db, stored, stored.last_check), _PAGES_SEARCHED) if stored else ()
    for entry in listed:
        if site.selectors_for(entry.url):
            return entry.url
    raise UsageError("No listed page was found that the expected elements are for. Name a page to try.")


def try_selectors(site: Site, page: str, clock: Clock) -> TriedSelectors:
    """`page` is a path, or a URL on the site's own host."""
    url = resolve(site.url, page.strip()) or ""
    key, host = page_key(url), host_of(as_key(site.url))
    if not key or without_www(host_of(key)) != without_www(host):
        raise UsageError(f"Give a page of {host}, by its URL or a path such as /products/tent.")
    if not (selectors := site.selectors_for(key)):
        raise UsageError(f"No glob of the expected elements matches {key}.")
    with Client(site, clock) as client:
        try:
            visit = request_page(client, url, Budget(clock, _TIME)).visit
        except OutOfTime:
            visit = Visit(inconclusive="no answer in time")
    if failure := _why_unread(visit):
        return TriedSelectors(key, {}, failure)
    found = dict(visit.elements)
    return TriedSelectors(key, {selector: found.get(selector) for selector in selectors})


def _why_unread(visit: Visit) -> str | None:
    if visit.inconclusive:
        return visit.inconclusive
    if visit.target or visit.loops:
        return f"it redirects to {visit.target}" if visit.target else "its redirects never end"
    if visit.status != 200:
        return f"HTTP {visit.status}"
    return None if visit.is_html else "it is no HTML page"
