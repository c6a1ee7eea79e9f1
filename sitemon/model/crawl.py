"""Where a site's crawl stands, and what is known of the links to a page."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

UNREACHED = -1  # in place of a depth: no chain of links leads there from the homepage
_LONGEST_SILENCE = timedelta(minutes=3)  # of a crawl that some process is making


@dataclass(frozen=True)
class Crawl:
    """The one under way, or else the last. Stored as JSON."""

    number: int = 0  # 0: the site was never crawled
    began_at: datetime | None = None
    ended_at: datetime | None = None  # of the last one that has ended
    is_running: bool = False
    urls: int = 0  # that it has taken on so far
    visited: int = 0  # of those
    is_cut: bool = False  # `crawl_limit`, a page's size or a failing host kept it from some URLs
    unread: int = 0  # pages that are linked, and whose own links are not known
    judged_orphans: bool = False
    has_revisited: bool = False  # the pages that were read before a link of theirs was found broken
    waits_after: int = 0  # the number of a check. Before the next one, no page can be visited
    advanced_at: datetime | None = None  # when it last stored visits of its own

    def wants_visits(self, every: timedelta, now: datetime, last_check: int) -> bool:
        is_due = self.began_at is None or abs(now - self.began_at) >= every
        return (self.is_running or is_due) and last_check > self.waits_after

    def is_waiting(self, last_check: int) -> bool:
        """For the next check, since the site stopped answering."""
        return self.is_running and self.waits_after >= last_check

    def is_advancing(self, now: datetime, last_check: int) -> bool:
        """As far as the database shows. A process that is killed leaves no word."""
        last = self.advanced_at or self.began_at or now
        return self.is_running and not self.is_waiting(last_check) and now - last < _LONGEST_SILENCE


class PageLinks(NamedTuple):
    """The ids of the site's URLs that a page named when it was last read."""

    targets: list[int]
    assets: list[int]
    is_whole: bool = True  # otherwise the page was too large, or the site had no room for more URLs
    is_html: bool = False


class Target(NamedTuple):
    """What is stored of a URL that a page links to or loads."""

    id: int = 0  # 0: nothing is
    is_listed: bool = False
    was_tried: bool = False
    is_dead: bool = False  # at its last conclusive visit
    has_worked: bool = False
