"""`import clicks` and `import redirects`: which rows of a table are the site's."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from sitemon.check.commits import commit_clicks, commit_redirects
from sitemon.config.settings import Site
from sitemon.model.address import as_key, glob_matcher, host_of, origin_of, without_www
from sitemon.model.alert_memory import own_hosts
from sitemon.model.errors import UsageError
from sitemon.model.memory import Scope
from sitemon.model.problem import ImportedClicks, ImportedRedirects
from sitemon.parse.clicks import read_clicks
from sitemon.parse.redirect_map import read_old_urls
from sitemon.sitemaps.discovery import expected_scope
from sitemon.store import sites
from sitemon.store.database import Database

T = TypeVar("T")


def import_clicks(db: Database, site: Site, table: bytes, now: datetime) -> ImportedClicks:
    notes: list[str] = []
    rows = read_clicks(table, origin_of(as_key(site.url)), notes.append)
    kept = _own_rows(db, site, rows, "Export the pages of the site's own property. The last import stays.")
    if not (clicked := {key: number for key, number in kept.items() if number}):
        raise UsageError(f"No page of {site.name} has a click in the table. The last import stays.")
    protected, unlisted = commit_clicks(db, site, clicked, now)
    return ImportedClicks(
        len(clicked), sum(clicked.values()), protected, unlisted, len(rows) - len(kept), tuple(notes)
    )


def import_redirects(db: Database, site: Site, table: bytes, now: datetime) -> ImportedRedirects:
    """A row may be on any host that redirects to the site, such as its former domain."""
    notes: list[str] = []
    rows = read_old_urls(table, _listed_origin(db, site), notes.append)
    if not rows:
        raise UsageError("Every URL in the table is meant to be gone, so there is nothing to watch.")
    own, is_ignored = _own_hosts(db, site), glob_matcher(site.ignore)
    kept = {
        old: new
        for old, new in rows.items()
        if not is_ignored(old) and not own.isdisjoint(without_www(host_of(url)) for url in (old, new or old))
    }
    if not kept:
        raise _nothing_of(site, rows, "Give paths, or each URL's target on the site in a second column.")
    watched = commit_redirects(db, site, kept, now)
    return ImportedRedirects(watched, len(kept) - watched, len(rows) - len(kept), tuple(notes))


def _listed_origin(db: Database, site: Site) -> str:
    """Where the site lists its pages, which may have a `www.` that its `url` lacks."""
    url, hosts = as_key(site.url), sites.load_state(db, site.name, site.url).hosts
    twins = [host for host in hosts if without_www(host) == without_www(host_of(url))]
    return f"{url.partition('://')[0]}://{max(twins, key=hosts.__getitem__, default=host_of(url))}"


def _own_hosts(db: Database, site: Site) -> set[str]:
    state = sites.load_state(db, site.name, site.url)
    return own_hosts(site.urls, state.alert_memory, state.hosts, ())


def _own_rows(db: Database, site: Site, rows: Mapping[str, T], advice: str) -> dict[str, T]:
    own, roots = _own_hosts(db, site), sites.load_state(db, site.name, site.url).memory.roots
    counts = (expected_scope(site, roots) or Scope(ignore=site.ignore)).page_filter() or bool
    if kept := {key: row for key, row in rows.items() if without_www(host_of(key)) in own and counts(key)}:
        return kept
    raise _nothing_of(site, rows, advice)


def _nothing_of(site: Site, rows: Mapping[str, T], advice: str) -> UsageError:
    hosts = ", ".join(host for host, _ in Counter(map(host_of, rows)).most_common(3))
    return UsageError(f"The table has no URL of {site.name} ({site.url}): its URLs are on {hosts}. {advice}")
