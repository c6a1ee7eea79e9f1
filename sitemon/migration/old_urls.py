"""A stored site's unlisted URLs: the redirects that rules must keep, and what `verify` requests."""

from collections.abc import Iterator
from datetime import datetime

from sitemon.migration.proposals import Answer, Redirects, UnlistedUrl, is_homepage
from sitemon.model.address import as_key, path_of
from sitemon.model.change import Verdict
from sitemon.model.problem import Presence
from sitemon.model.visit import PERMANENT_REDIRECTS
from sitemon.store import old_urls
from sitemon.store.database import Database
from sitemon.store.old_urls import StoredUrl
from sitemon.store.sites import StoredSite
from sitemon.store.visits import READABLE

_Redirect = tuple[str, bool, datetime]  # its target, whether it is temporary, and since when


def with_unlisted(db: Database, site: StoredSite, found: Redirects) -> Redirects:
    # Where the homepage leads often depends on the visitor's language, so no rule may fix it in place.
    unlisted = [
        url for row, url in _urls(db, site) if row.presence != Presence.TWIN and path_of(url.key) != "/"
    ]
    return found._replace(unlisted=unlisted)


def must_work(db: Database, site: StoredSite) -> dict[str, str | None]:
    """The old URLs by key, each with its target if that is known.

    A URL that has clicks, was imported or has moved counts until its first visit too.
    """
    return {
        url.key: url.target
        for row, url in _urls(db, site)
        if not row.is_acknowledged and (row.worked or (row.is_unvisited and row.presence != Presence.REMOVED))
    }


def _urls(db: Database, site: StoredSite) -> Iterator[tuple[StoredUrl, UnlistedUrl]]:
    latest, latest_to_a_page = dict[int, _Redirect](), dict[int, _Redirect]()
    for page, target, hops, since in old_urls.redirects_seen(db, site):
        is_temporary = any(int(hop) not in PERMANENT_REDIRECTS for hop in (hops or "").split())
        latest[page] = as_key(target), is_temporary, since
        if "?" in target or not is_homepage(as_key(target)):
            latest_to_a_page[page] = latest[page]
    for row in old_urls.watched_or_redirecting(db, site):
        if row.presence != Presence.LINKED or row.was_listed:
            yield row, _judged(row, latest.get(row.page), latest_to_a_page.get(row.page))
        elif row.status == 200 and row.verdict != Verdict.GONE:  # it needs no rule, and none may catch it
            yield row, UnlistedUrl(row.key, Answer.PAGE)


def _judged(row: StoredUrl, latest: _Redirect | None, latest_to_a_page: _Redirect | None) -> UnlistedUrl:
    if row.presence is None:
        # It is no longer visited, so only a permanent redirect can be assumed to be there still.
        is_permanent = latest is not None and latest == latest_to_a_page and not latest[1]
        return UnlistedUrl(row.key, Answer.OTHER, latest[0] if latest and is_permanent else None)
    if row.is_unvisited:
        return UnlistedUrl(row.key, Answer.UNVISITED, row.moved_to and as_key(row.moved_to))
    if latest and (row.verdict, row.status) == (Verdict.REDIRECTED, 200) and not row.is_lost:
        return UnlistedUrl(row.key, Answer.REDIRECT, *latest)
    if row.verdict in READABLE:
        return UnlistedUrl(row.key, Answer.PAGE)
    if latest_to_a_page and row.worked and not row.is_acknowledged:
        return UnlistedUrl(row.key, Answer.OTHER, *latest_to_a_page)
    return UnlistedUrl(row.key, Answer.OTHER)
