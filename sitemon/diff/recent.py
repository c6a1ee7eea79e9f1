"""What a site's lastmod dates say at its first check, when there is nothing to compare with."""

import heapq
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, timedelta

from sitemon.core.spool import Spool
from sitemon.diff.edits import PAGES_OF_ONE_FILE, NewDate, count_dates, find_builds
from sitemon.diff.raw import RawDiff
from sitemon.model.address import section_of
from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.dates import moment_of
from sitemon.model.insight import RECENT_DAYS, DatedPage, Recent

_PAGES_KEPT = 15
_SECTIONS_KEPT = 5


def recent_pages(found: RawDiff, visits: Mapping[str, VisitSummary], now: datetime) -> Recent | None:
    """None if no page has a recent date."""
    new_dates, dated, days = Spool[NewDate](), Counter[int](), Counter[tuple[int, date | None]]()
    for batch in found.writes.new.batches():
        dates = [(row[5], row[3]) for row in batch if row[3]]
        new_dates.extend(count_dates(dates))
        dated.update(file for file, _ in dates)
        days.update((file, _day(lastmod)) for file, lastmod in dates)
    builds = find_builds(new_dates, dated)
    first, last = now.date() - timedelta(days=RECENT_DAYS), now.date() + timedelta(days=1)
    sections, stamped, newest = Counter[str](), 0, list[tuple[date, str, str]]()
    for _, key, url, lastmod, _, file, _ in found.writes.new:
        if not (lastmod and (day := _day(lastmod)) and first <= day <= last):
            continue
        # A slow build spreads its stamps over hours.
        is_crowded = days[file, day] >= max(PAGES_OF_ONE_FILE, dated[file] / 2)
        if is_crowded or builds.made(file, lastmod):
            stamped += 1
            continue
        sections[section_of(key, found.tallies.folder)] += 1
        (heapq.heappush if len(newest) < _PAGES_KEPT else heapq.heappushpop)(newest, (day, key, url or key))
    titles = {key: visit.title for key, visit in visits.items() if visit.verdict is Verdict.LIVE}
    pages = tuple(DatedPage(url, day, titles.get(key)) for day, key, url in sorted(newest, reverse=True))
    largest = dict(sections.most_common(_SECTIONS_KEPT))
    return Recent(sections.total(), stamped, largest, pages) if sections or stamped else None


def _day(lastmod: str) -> date | None:
    moment = moment_of(lastmod[:10])
    return moment.local.date() if moment else None
