"""What the alert rules remember of a site from one check to the next, besides its alerts and problems."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from sitemon.model.address import as_key, host_of, without_www
from sitemon.model.certificate import Certificate


@dataclass(frozen=True)
class SizeStep:
    """A recent check in which pages came or left."""

    check: int
    at: datetime
    came: int = 0


@dataclass(frozen=True)
class RobotsGap:
    """robots.txt has stopped giving rules, perhaps only behind a challenge page or during a deploy."""

    since: datetime
    last_text: str


@dataclass(frozen=True)
class AlertMemory:
    steps: tuple[SizeStep, ...] = ()  # since the last `removals` alert
    added_since_alert: int = 0  # new pages since the open `removals` alert was last raised
    accepted_files: tuple[str, ...] = ()  # failing, and acknowledged
    blocked_files: tuple[str, ...] = ()  # failing because robots.txt blocks sitemon from them
    dropped_files: dict[int, tuple[str, bool]] = field(default_factory=dict)  # URL, and had an index
    former_hosts: tuple[str, ...] = ()  # the site's own, which list no page any more
    robots_gap: RobotsGap | None = None
    certificates: tuple[Certificate, ...] = ()  # the last that each of its hosts showed
    visits_worked: bool = False  # most were conclusive in some check
    inconclusive_checks: int = 0  # in a row since then
    protect: tuple[str, ...] = ("/",)  # the globs as of the last check. With none, clicks protect nothing
    twins_of: str = ""  # the homepage whose `http` and `www` twins are watched
    rules_are_due: bool = False  # something other than a check has changed what they look at
    settings: str = ""  # those that decide what raises an alert, to notice an edit
    tidied_at: datetime | None = None
    menu_queued_at: datetime | None = None  # the pages that the homepage links to


def own_hosts(
    urls: Iterable[str], memory: AlertMemory, hosts: Iterable[str], foreign: Collection[str]
) -> set[str]:
    """Without their `www.`. `urls` are those of the config, and `hosts` those that had pages."""
    named = (host_of(as_key(url)) for url in urls)
    with_pages = (host for host in hosts if host not in foreign)
    return {*map(without_www, (*named, *memory.former_hosts, *with_pages))}
