"""`import clicks`: which rows of a Search Console export are the site's."""

from collections import Counter
from datetime import datetime

from sitemon.alerts.site_rules import own_hosts
from sitemon.config.settings import Site
from sitemon.fetch.discovery import expected_scope
from sitemon.model.address import as_key, host_of, origin_of, without_www
from sitemon.model.errors import UsageError
from sitemon.model.memory import Scope
from sitemon.model.problem import ImportedClicks
from sitemon.parse.table import read_clicks
from sitemon.store import clicks, sites
from sitemon.store.commit import commit_clicks
from sitemon.store.database import Database


def import_clicks(db: Database, site: Site, table: bytes, now: datetime) -> ImportedClicks:
    state = sites.load_state(db, site.name, site.url)
    rows = read_clicks(table, origin_of(as_key(site.url)))
    own = own_hosts(site, state.alert_memory, state.hosts, ())
    counts = (expected_scope(site, state.memory.roots) or Scope(ignore=site.ignore)).page_filter() or bool
    kept = {key: number for key, number in rows.items() if without_www(host_of(key)) in own and counts(key)}
    if not kept:
        hosts = ", ".join(host for host, _ in Counter(map(host_of, rows)).most_common(3))
        raise UsageError(
            f"The table has no address of {site.name} ({site.url}): its addresses are on {hosts}. "
            "Export the pages of the site's own property. The last import stays."
        )
    if not (clicked := {key: number for key, number in kept.items() if number}):
        raise UsageError(f"No page of {site.name} has a click in the table. The last import stays.")
    protected, unlisted = commit_clicks(db, site, clicked, now)
    return ImportedClicks(len(clicked), sum(clicked.values()), protected, unlisted, len(rows) - len(kept))


def stored_clicks(db: Database, site: str) -> dict[str, int]:
    """By key."""
    stored = sites.find_site(db, site)
    return clicks.by_key(db, stored) if stored else {}
