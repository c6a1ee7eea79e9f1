"""Problems together with what is looked up about their pages: listing, protection, clicks and visits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Text, case, false, func, or_, select, true

from sitemon.core.spool import batched
from sitemon.model.address import glob_pieces, is_whole_url_glob
from sitemon.model.alert import AlertRecord, Rule
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.fix_list import AddLinks, Seen
from sitemon.model.problem import UNLISTED, UNVISITED, Origin, Presence, ProblemPage
from sitemon.model.problem_group import State
from sitemon.page_checks import CHECKS, MINOR, REGRESSIONS
from sitemon.store import bulk, links
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.problems import IS_ACKNOWLEDGED, IS_OPEN, IS_REGRESSION, Condition, of_site
from sitemon.store.schema import (
    clicks,
    decode,
    facts,
    pages,
    problems,
    redirect_choices,
    sites,
    unlisted,
    visits,
)
from sitemon.store.sites import StoredSite

_row, _unlisted, _visit = problems.c, unlisted.c, visits.c
_LINKED_FROM = 5
_ONLY_WHEN_LISTED = [code for code, check in CHECKS.items() if check.listed]
_HARMLESS_WHEN_UNLISTED = sorted({*MINOR, *_ONLY_WHEN_LISTED, *REGRESSIONS})

WITH_LISTING = problems.outerjoin(unlisted, _unlisted.page_id == _row.page_id)
# All joins are outer ones, so that the database leaves out those that a query does not use.
WITH_PAGES = (
    WITH_LISTING.outerjoin(pages, pages.c.id == _row.page_id)
    .outerjoin(clicks, clicks.c.page_id == _row.page_id)
    .outerjoin(visits, _visit.page_id == _row.page_id)
)
WITH_FACTS = WITH_PAGES.outerjoin(facts, (facts.c.page_id == _row.page_id) & (facts.c.number == _visit.facts))

PRESENCE = func.coalesce(_unlisted.presence, Presence.LISTED.value)
IS_LISTED = _unlisted.page_id.is_(None)
IS_HELD = PRESENCE.in_([Presence.HELD.value])
IS_OLD_URL = func.coalesce(_unlisted.worked, false()) & ~IS_HELD
IS_UNVISITED = _row.kind == UNVISITED
IS_SERIOUS_WHEN_UNLISTED = IS_OPEN & ~_row.hidden & _row.kind.not_in(_HARMLESS_WHEN_UNLISTED)
IS_VISIBLE = IS_OPEN & ~_row.hidden & (IS_LISTED | IS_HELD | _row.kind.not_in(_ONLY_WHEN_LISTED))
# What the lists show. A removed page is missing from the sitemap, whatever a visit will find.
SHOWN_KIND = case((~IS_UNVISITED, _row.kind), (PRESENCE.in_([Presence.REMOVED.value]), UNLISTED))
NAMED_KIND = func.coalesce(SHOWN_KIND, UNVISITED)
IS_SHOWN = IS_VISIBLE & SHOWN_KIND.is_not(None)
RANK = case({code: check.rank for code, check in CHECKS.items()}, value=SHOWN_KIND, else_=10_000)
CHECK = case((IS_LISTED | IS_OLD_URL, _row.check_number), else_=_unlisted.check_number)
_CHOSEN = (
    select(redirect_choices.c.target).where(redirect_choices.c.page_id == _row.page_id).scalar_subquery()
)
_NEW_URL = func.coalesce(case((_row.kind == "wrong-target", _CHOSEN)), _unlisted.moved_to)
MOST_CLICKS_FIRST = func.coalesce(clicks.c.clicks, 0).desc()
MAY_RAISE_PROTECTED = _row.kind.not_in([code for code, c in REGRESSIONS.items() if not c.raises_protected])
# A regression cannot be judged while its page has a fault, and its alert must not call it fixed.
IS_OUT_OF_SIGHT = (
    _row.hidden & IS_OPEN & _row.alert.is_not(None) & IS_LISTED & IS_REGRESSION & ~IS_ACKNOWLEDGED
)
STATE = case(
    (IS_OUT_OF_SIGHT, State.COUNTS.value),
    (~IS_VISIBLE, State.OVER.value),
    (IS_ACKNOWLEDGED, State.ACKNOWLEDGED.value),
    ((_row.origin == Origin.OLD.value) | _row.kind.in_(MINOR), State.OVER.value),
    (~IS_UNVISITED, State.COUNTS.value),
    (_unlisted.worked, State.HELD.value),
    else_=State.UNVISITED.value,
)
# A page with a regression still counts as healthy. The first test spares a join for each page that left.
IS_UNHEALTHY = ~IS_UNVISITED & IS_LISTED & IS_SHOWN & ~IS_REGRESSION
IS_LOST_OR_BROKEN = IS_SHOWN & (_row.origin != Origin.OLD.value) & _row.kind.not_in(MINOR)


def protection(connection: Connection, site: StoredSite, globs: Sequence[str] | None = None) -> Condition:
    """For a query over WITH_PAGES. By default with the globs of the site's last check."""
    if globs is None:
        memory = connection.execute(select(sites.c.watch).where(sites.c.id == site.id)).scalar_one()
        globs = decode(AlertMemory, memory).protect
    is_top = [func.coalesce(clicks.c.is_top, false())] if globs else []
    return or_(PRESENCE.in_([Presence.TWIN.value]), *is_top, _matches(connection, globs))


def _matches(connection: Connection, globs: Sequence[str]) -> Condition:
    """As `glob_matcher` does."""
    key, is_sqlite = pages.c.key, bulk.is_sqlite(connection)
    find = func.instr if is_sqlite else func.strpos
    path = func.substr(key, find(func.substr(key, 9), "/") + 8, type_=Text)
    literal, tests = list[str](), list[Condition]()
    for glob in globs:
        pieces, text = glob_pieces(glob), key if is_whole_url_glob(glob) else path
        if len(pieces) == 1:
            literal += pieces
        elif is_sqlite:  # its LIKE ignores case
            tests.append(text.bool_op("GLOB")("*".join(re.sub(r"([?\[])", r"[\1]", part) for part in pieces)))
        else:
            tests.append(text.like("%".join(re.sub(r"([%_\\])", r"\\\1", part) for part in pieces)))
    return or_(bulk.among(connection, path, literal), bulk.among(connection, key, literal), *tests)


def of_alert(alert: AlertRecord) -> Condition:
    """The problems that an alert concerns now, with the acknowledged ones."""
    if alert.rule is Rule.MISSING:
        return IS_VISIBLE & IS_HELD & (_row.alert == alert.number)
    holder = _row.protected_alert if alert.rule is Rule.PROTECTED else _row.alert
    return IS_LOST_OR_BROKEN & (holder == alert.number)


def as_seen(seen: Seen) -> Condition:
    is_the_one = true() if seen.problem is None else _row.id == seen.problem
    return (_row.page_id == seen.page) & NAMED_KIND.in_(seen.kinds) & is_the_one


def rows(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """By page, each with its worst problem first. One that is acknowledged comes after the others."""
    is_old_regression = IS_REGRESSION & (_row.origin == Origin.OLD.value)  # it must hide no new one
    order = _row.page_id, IS_ACKNOWLEDGED, is_old_regression, RANK, _row.id
    return select(*columns).select_from(WITH_FACTS).where(IS_VISIBLE).order_by(*order)


def among(db: Database, site: StoredSite, which: Condition, ids: Sequence[int]) -> Iterator[ProblemPage]:
    """In the order of the ids. No transaction stays open while a slow reader takes them."""
    for batch in batched(ids, 1_000):
        with db.read() as connection:
            found = of_pages(connection, site, batch, which)
        yield from (found[page] for page in batch if page in found)


def links_to(db: Database, site: StoredSite, ids: Iterable[int]) -> AddLinks:
    """For any of these pages. All links are read once, when the first is asked about."""

    @cache
    def of_all() -> dict[int, tuple[int, tuple[str, ...]]]:
        with db.read() as connection:
            return links.sources(connection, site, ids, _LINKED_FROM)

    def add_links(problem: ProblemPage) -> ProblemPage:
        count, first = of_all().get(problem.page, (0, ()))
        return problem._replace(linked_from=first, linking_pages=count)

    return add_links


def of_pages(
    connection: Connection, site: StoredSite, ids: Sequence[int], which: Condition | None = None
) -> dict[int, ProblemPage]:
    return {page: _problem_page(*own) for page, own in _rows_by_page(connection, site, ids, which).items()}


def _rows_by_page(
    connection: Connection, site: StoredSite, ids: Sequence[int], which: Condition | None
) -> dict[int, list[Any]]:
    query = rows(
        *(_row.page_id, PAGE_URL, PRESENCE, SHOWN_KIND.label("shown"), _row.kind, _row.detail, _row.origin),
        *(_row.since, CHECK, _row.acknowledged_at, func.coalesce(_row.alert, _row.protected_alert)),
        *(IS_OLD_URL, _NEW_URL, protection(connection, site), clicks.c.clicks),
        *(_visit.at, facts.c.status, facts.c.hops, facts.c.target, _visit.inconclusive, _row.subject),
        _row.id,
    ).where(bulk.among(connection, _row.page_id, ids), true() if which is None else which)
    by_page = groupby(connection.execute(query), lambda row: row[0])
    return {page: [*own] for page, own in by_page}


def _problem_page(worst: Any, *others: Any) -> ProblemPage:
    also = tuple(dict.fromkeys(row.shown for row in others if row.shown not in (None, worst.shown)))
    details = tuple(row.subject for row in (worst, *others) if row.subject and row.kind == worst.kind)
    page = ProblemPage(*worst)._replace(details=details)
    page = page._replace(presence=Presence(page.presence), origin=Origin(page.origin), also=also)
    if worst.kind == UNVISITED and page.presence is not Presence.HELD:  # its facts are from before it left
        return page._replace(visited_at=None, status=None, hops=None, target=None)
    return page


def listing(db: Database, site: StoredSite, *, acknowledged: bool = False) -> Iterator[ProblemPage]:
    """The pages with an open problem, most important first."""
    return among(db, site, *_ranked(db, site, acknowledged))


def listing_with_links(
    db: Database, site: StoredSite, *, acknowledged: bool = False
) -> Iterator[ProblemPage]:
    which, ids = _ranked(db, site, acknowledged)
    return map(links_to(db, site, ids), among(db, site, which, ids))


def each_to_fix(db: Database, site: StoredSite) -> Iterator[ProblemPage]:
    """As `listing`, but a page comes once for each of its regressions."""
    which, ids = _ranked(db, site, acknowledged=False)
    for batch in batched(ids, 1_000):
        with db.read() as connection:
            by_page = _rows_by_page(connection, site, batch, which)
        for own in filter(None, map(by_page.get, batch)):
            yield from map(_problem_page, own) if own[0].kind in REGRESSIONS else [_problem_page(*own)]


def _ranked(db: Database, site: StoredSite, acknowledged: bool) -> tuple[Condition, list[int]]:
    which = IS_SHOWN if acknowledged else IS_SHOWN & ~IS_ACKNOWLEDGED
    with db.read() as connection:
        order = MOST_CLICKS_FIRST, protection(connection, site).desc(), RANK, _row.page_id
        query = select(_row.page_id).select_from(WITH_PAGES).where(of_site(site), which).order_by(*order)
        ids = [*dict.fromkeys(connection.scalars(query))]
    return which, ids


def count(connection: Connection, site: StoredSite, *conditions: Condition) -> int:
    """Of pages."""
    query = select(func.count(_row.page_id.distinct())).select_from(WITH_LISTING)
    return connection.execute(query.where(of_site(site), *conditions)).scalar_one()


def count_open(connection: Connection, site: StoredSite) -> int:
    return count(connection, site, IS_SHOWN, ~IS_ACKNOWLEDGED)


def count_unhealthy(connection: Connection, site: StoredSite) -> int:
    return count(connection, site, IS_UNHEALTHY)
