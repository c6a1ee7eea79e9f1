"""Where the sites stand, and their history in pieces that fit a screen. Few rows leave the database."""

import re
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from sqlalchemy import ColumnElement, Select, Text, bindparam, case, cast, func, or_, select, true

from sitemon.model.alert import Alert, AlertRecord, AlertState, EventKind
from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.crawl import Crawl
from sitemon.model.memory import FileRecord
from sitemon.model.page import StoredPage
from sitemon.model.problem import Presence
from sitemon.model.result import Check, SiteStatus
from sitemon.model.text import word_finder
from sitemon.model.visit import VisitState
from sitemon.store import alerts, bulk, problem_pages, problems, schema, unlisted
from sitemon.store.checks import CHECKS, as_check, as_report
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import checks, decode, files, pages, sites, tallies, visits
from sitemon.store.sites import SECTION, StoredSite
from sitemon.store.tallies import LANGUAGE_SECTION, language_sizes

_check, _page, _change, _fact = checks.c, pages.c, schema.changes.c, schema.facts.c
_unlisted, _problem, _event = schema.unlisted.c, schema.problems.c, schema.alert_events.c
_MOST_MARKS = 60  # of alerts in one chart
_CHARTED = ("number", "at", "baseline", "complete", "pages", "unknown", "raised", "known", "unsound")
# The old URLs, and those that would be if they worked. Not so a twin: many were never meant to exist.
IS_WATCHED_AS_OLD = (_unlisted.presence != Presence.HELD.value) & (
    _unlisted.worked | _unlisted.is_imported | (_unlisted.presence == Presence.CLICKED.value)
)

_earlier = checks.alias("earlier").c
_VERSION = select(
    *(_check.at, _check.report, sites.c.visiting, sites.c.problems),
    select(func.min(_earlier.number)).where(_earlier.site_id == sites.c.id).scalar_subquery(),
    select(func.max(_event.number)).where(_event.site_id == sites.c.id).scalar_subquery(),
).where(sites.c.id == bindparam("site"), _check.site_id == sites.c.id, _check.number == bindparam("last"))


class Sections(NamedTuple):
    largest: dict[str, int]  # largest first
    total: int  # how many sections there are


class Health(NamedTuple):
    """Of one section's listed pages."""

    section: str
    pages: int
    visited: int
    unhealthy: int
    last_visit: datetime | None


class OldUrls(NamedTuple):
    """Each URL counts as its last conclusive visit found it."""

    working: int = 0
    lost: int = 0  # they have worked
    never_worked: int = 0
    unvisited: int = 0

    @property
    def total(self) -> int:
        return sum(self)


def version(db: Database, site: StoredSite) -> Hashable:
    """Differs after a check, a batch of visits, a step of an alert, and the pruning of old checks."""
    with db.read() as connection:
        return hash(
            tuple(connection.execute(_VERSION, {"site": site.id, "last": site.last_check}).first() or ())
        )


def ping(db: Database) -> None:
    with db.read() as connection:
        connection.execute(select(sites.c.id).limit(1)).all()


def recent_sizes(db: Database, count: int) -> dict[str, list[int]]:
    """By site, the pages of its last checks, oldest first."""
    later = checks.alias("later").c
    last = select(func.max(later.number)).where(later.site_id == sites.c.id).correlate(sites)
    pair = cast(_check.number, Text) + " " + cast(_check.pages, Text)
    joined = select(func.aggregate_strings(pair, ",")).where(
        _check.site_id == sites.c.id, _check.number > last.scalar_subquery() - count
    )
    with db.read() as connection:
        rows = bulk.tuples(connection, select(sites.c.name, joined.scalar_subquery()))
    return {
        name: [size for _, size in sorted(tuple(map(int, pair.split())) for pair in text.split(","))]
        for name, text in rows
        if text
    }


def course(db: Database, site: StoredSite, first: int, stretches: int, of: str = "pages") -> list[Check]:
    """The checks that shape a chart of a column: its ends, its alerts, and each stretch's extremes.

    They lack their counts. Choosing here takes a fraction of the time of a window function.
    """
    in_span = (_check.site_id == site.id, _check.number.between(first, site.last_check))
    values = select(_check.number, _check[of], _check.complete, _check.raised).where(*in_span)
    length = (site.last_check - first) // stretches + 1
    with db.read() as connection:
        rows = bulk.tuples(connection, values.order_by(_check.number))
        chosen = {first, site.last_check, *[number for number, _, _, raised in rows if raised][-_MOST_MARKS:]}
        for _, group in groupby(rows, lambda row: row[0] // length):
            stretch = [*group]
            chosen |= {min(stretch, key=itemgetter(1, 2))[0], max(stretch, key=itemgetter(1, 0))[0]}
        query = select(*(_check[name] for name in _CHARTED)).order_by(_check.number)
        found = connection.execute(query.where(*in_span, bulk.among(connection, _check.number, [*chosen])))
        return [Check(**dict(zip(_CHARTED, row, strict=True))) for row in found]


def changed_checks(db: Database, site: StoredSite, after: int, upto: int) -> list[Check]:
    """Those with changes or edits, oldest first."""
    has_changes = _check.counts.is_not(None) | _check.edited
    query = CHECKS.where(_check.site_id == site.id, _check.number.between(after + 1, upto), has_changes)
    query = query.order_by(_check.number)
    with db.read() as connection:
        return [*map(as_check, connection.execute(query))]


def edited_checks(db: Database, site: StoredSite, after: int, upto: int) -> list[int]:
    """The numbers under which edits of pages are stored, newest first."""
    in_span = _fact.site_id == site.id, _fact.check_number.between(after + 1, upto)
    query = select(_fact.check_number).where(*in_span, _fact.edits.is_not(None)).distinct()
    with db.read() as connection:
        return sorted(connection.scalars(query), reverse=True)


def last_changes(db: Database, ids: Collection[int], kinds: Iterable[str], upto: int) -> dict[int, int]:
    """By page, the number of the last check up to that one in which it had a change of these kinds."""
    query = select(_change.page_id, func.max(_change.check_number)).group_by(_change.page_id)
    query = query.where(_change.kind.in_([*map(str, kinds)]), _change.check_number <= upto)
    with db.read() as connection:
        return dict(bulk.tuples(connection, query.where(bulk.among(connection, _change.page_id, [*ids]))))


def sections(db: Database, site: StoredSite, count: int) -> Sections:
    row = tallies.c
    of_site = (row.site_id == site.id, row.facet == SECTION)
    largest = select(row.name, row.pages).where(*of_site).order_by(row.pages.desc(), row.name).limit(count)
    with db.read() as connection:
        total = connection.execute(select(func.count()).where(*of_site)).scalar_one()
        return Sections(dict(bulk.tuples(connection, largest)), total)


def health(db: Database, site: StoredSite, count: int) -> tuple[list[Health], int]:
    """The worst sections, up to half of `count`, then the largest. Also how many there are."""
    row, visit = schema.problems.c, visits.c
    unhealthy = select(row.section, func.count(row.page_id.distinct())).select_from(
        problem_pages.WITH_LISTING
    )
    unhealthy = unhealthy.where(problems.of_site(site), problem_pages.IS_UNHEALTHY)
    seen = select(visit.section, func.count(visit.at), func.max(visit.at))
    seen = seen.join_from(visits, pages, _page.id == visit.page_id).where(
        visit.site_id == site.id, _page.file.is_not(None)
    )
    with db.read() as connection:
        hit = dict(bulk.tuples(connection, unhealthy.group_by(row.section)))
        worst = sorted(hit, key=lambda name: (-hit[name], name))[: count // 2]
        names = [*dict.fromkeys([*worst, *language_sizes(connection, site, largest=count)])]
        rows = connection.execute(seen.where(visit.section.in_(names)).group_by(visit.section))
        known = {name: (number, at) for name, number, at in rows}
        sizes = language_sizes(connection, site, names)
        of_site = tallies.c.site_id == site.id, tallies.c.facet == LANGUAGE_SECTION
        total = connection.execute(select(func.count()).where(*of_site)).scalar_one()
    found = []
    for name in names:
        (visited, at), wrong = known.get(name, (0, None)), hit.get(name, 0)
        found.append(Health(name, sizes.get(name, 0), max(visited, wrong), wrong, at))
    return found, total


def count_regressed(db: Database, site: StoredSite) -> int:
    these = problem_pages.IS_LISTED, problem_pages.IS_SHOWN, problems.IS_REGRESSION, ~problems.IS_ACKNOWLEDGED
    with db.read() as connection:
        return problem_pages.count(connection, site, *these)


def old_urls(db: Database, site: StoredSite) -> OldUrls:
    state = case(
        (_unlisted.worked & unlisted.IS_BROKEN, "lost"),
        (_unlisted.worked, "working"),
        (unlisted.IS_BROKEN, "never_worked"),
        else_="unvisited",
    )
    each = select(state.label("state")).where(unlisted.of_site(site), IS_WATCHED_AS_OLD).subquery()
    with db.read() as connection:
        return OldUrls(
            **dict(bulk.tuples(connection, select(each.c.state, func.count()).group_by(each.c.state)))
        )


def why_inconclusive(db: Database, page: int) -> str | None:
    """None if the page's last visit was not."""
    with db.read() as connection:
        why: str | None = connection.scalar(select(visits.c.inconclusive).where(visits.c.page_id == page))
    return why


def clicks_of(db: Database, page: int) -> int | None:
    row = schema.clicks.c
    with db.read() as connection:
        number: int | None = connection.scalar(select(row.clicks).where(row.page_id == page))
    return number


def last_alert_event(db: Database, site: StoredSite) -> int:
    with db.read() as connection:
        return connection.scalar(select(func.max(_event.number)).where(_event.site_id == site.id)) or 0


def alerts_raised_after(db: Database, site: StoredSite, event: int) -> set[int]:
    raising = [kind.value for kind in EventKind if kind.state is AlertState.RAISED]
    these = _event.site_id == site.id, _event.number > event, _event.kind.in_(raising)
    with db.read() as connection:
        return set(connection.scalars(select(_event.alert).where(*these)))


def has_problems_outside(db: Database, site: StoredSite, alert: AlertRecord, others: Collection[int]) -> bool:
    """Whether an alert has a problem that is neither acknowledged nor in one of the other alerts."""
    query = select(_problem.id).select_from(problem_pages.WITH_LISTING).limit(1)
    these = problem_pages.of_alert(alert), ~problems.IS_ACKNOWLEDGED, ~problems.in_alerts(others)
    with db.read() as connection:
        return connection.scalar(query.where(problems.of_site(site), *these)) is not None


def closed_alerts(db: Database, site: StoredSite, count: int) -> list[AlertRecord]:
    """The last to have been acknowledged or resolved, newest first."""
    row = schema.alerts.c
    query = select(row.number).where(row.site_id == site.id, row.closed_at.is_not(None))
    with db.read() as connection:
        numbers = connection.scalars(
            query.order_by(row.closed_at.desc(), row.number.desc()).limit(count)
        ).all()
    return [record for number in numbers if (record := alerts.find(db, site, number))]


def checks_numbered(db: Database, site: StoredSite, numbers: Iterable[int]) -> list[Check]:
    with db.read() as connection:
        query = CHECKS.where(_check.site_id == site.id, bulk.among(connection, _check.number, [*numbers]))
        return [*map(as_check, connection.execute(query))]


def file_records(db: Database, site: StoredSite, start: int, count: int) -> tuple[list[FileRecord], int]:
    """Some of a site's files with the failing ones first, and how many it has."""
    of_site = files.c.site_id == site.id
    order = files.c.record.contains('"failing_since":', autoescape=True).desc(), files.c.number
    query = select(files.c.record).where(of_site).order_by(*order).offset(start).limit(count)
    with db.read() as connection:
        total = connection.execute(select(func.count()).where(of_site)).scalar_one()
        return [decode(FileRecord, text) for text in connection.scalars(query)], total


def _pages_of(site: StoredSite) -> Select[*tuple[Any, ...]]:
    columns = _page.lastmod, _page.details, _page.file, _page.ordinary, _page.dropped
    return select(_page.key, _page.id, PAGE_URL, *columns).where(_page.site_id == site.id)


def find_page(db: Database, site: StoredSite, key: str) -> StoredPage | None:
    with db.read() as connection:
        row = connection.execute(_pages_of(site).where(_page.key == key)).first()
    return StoredPage(*row) if row else None


def search_pages(db: Database, site: StoredSite, text: str, count: int) -> list[StoredPage]:
    """The first URLs, the listed ones first, whose key holds all the words: in any case, encoded or not."""
    wanted, has_words = unquote(text), word_finder(text)
    # The database knows no case of an escaped letter, so it only narrows the search down.
    pieces = [{piece} for piece in re.findall("[A-Za-z0-9/._-]+", wanted)]
    letters = dict.fromkeys(letter for letter in wanted if not letter.isascii())
    pieces += [{*map(quote, (letter, letter.lower(), letter.upper()))} for letter in letters]
    holds = (or_(*(_page.key.icontains(form, autoescape=True) for form in forms)) for forms in pieces[:20])
    with db.read() as connection:
        rows = connection.execute(_pages_of(site).where(*holds).order_by(_page.file.is_(None), _page.key))
        found = (row for row in rows if has_words([row.key]))
        with rows:
            return [StoredPage(*row) for row in islice(found, count)]


class Sighting(NamedTuple):
    """What a visit saw, where that differed from the visit before."""

    at: datetime
    check: int  # for a recheck, the one after it
    by_recheck: bool
    summary: VisitSummary


def sightings(db: Database, page: int) -> list[Sighting]:
    """Oldest first."""
    query = select(
        *(_fact.at, _fact.check_number, _fact.by_recheck),
        *(_fact.verdict, _fact.target, _fact.status, _fact.hops),
    )
    query = query.where(_fact.page_id == page, _fact.verdict.is_not(None)).order_by(_fact.number)
    with db.read() as connection:
        return [
            Sighting(at, check, by_recheck, VisitSummary(Verdict(verdict), target, status=status, hops=hops))
            for at, check, by_recheck, verdict, target, status, hops in connection.execute(query)
        ]


def file_url(db: Database, site: StoredSite, number: int) -> str | None:
    query = select(files.c.url).where(files.c.site_id == site.id, files.c.number == number)
    with db.read() as connection:
        url: str | None = connection.scalar(query)
    return url


def stored_statuses(db: Database, name: str | None = None) -> dict[str, SiteStatus]:
    """By name, without what only the config or the outbox knows."""
    wanted = true() if name is None else sites.c.name == name
    with db.read() as connection:
        has_changes = _earlier.counts.is_not(None) | _earlier.edited
        changed = {row.name: as_check(row) for row in connection.execute(_last(has_changes, wanted))}
        complete = {row.name: row.at for row in connection.execute(_last(_earlier.complete, wanted))}
        still_open = alerts.open_by_site(connection, wanted)
        last = connection.execute(
            _last(true(), wanted).add_columns(
                sites.c.id,
                sites.c.url,
                sites.c.problems,
                sites.c.clicks,
                sites.c.clicks_at,
                sites.c.visits_left,
                sites.c.visiting,
                sites.c.crawl,
                checks.c.report,
            )
        )
        statuses = {row.name: _as_status(row, still_open[row.id]) for row in last}
    return {
        site: replace(status, last_change=changed.get(site), last_complete_at=complete.get(site))
        for site, status in statuses.items()
    }


def _as_status(row: Any, still_open: list[Alert]) -> SiteStatus:
    visited, unhealthy = decode(VisitState, row.visiting).health or (row.known, row.unsound)
    return SiteStatus(
        row.name,
        row.url,
        as_check(row),
        failing_files=() if row.complete else as_report(row.report).failed_files,
        alerts=tuple(still_open),
        problems=row.problems,
        visited=visited,
        unhealthy=unhealthy,
        clicks=row.clicks,
        clicks_at=row.clicks_at,
        visits_left=row.visits_left,
        crawl=decode(Crawl, row.crawl),
    )


def _last(condition: ColumnElement[bool], wanted: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Each wanted site's last check that meets the condition."""
    number = select(_earlier.number).where(_earlier.site_id == sites.c.id, condition)
    number = number.order_by(_earlier.number.desc()).limit(1).correlate(sites)
    is_last = (checks.c.site_id == sites.c.id) & (checks.c.number == number.scalar_subquery())
    return (
        CHECKS.add_columns(sites.c.name)
        .join_from(sites, checks, is_last)
        .where(wanted)
        .order_by(sites.c.name)
    )
