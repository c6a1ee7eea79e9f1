"""Stored visits, and the facts that they saw."""

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.file import Validators
from sitemon.model.problem import Problem
from sitemon.model.visit import History, Occasion, PageEdits, Visit
from sitemon.store import bulk, problem_pages, problems, schema, unlisted
from sitemon.store.database import Database
from sitemon.store.schema import decode, encode, facts, pages, visits
from sitemon.store.sites import StoredSite

_visit, _fact = visits.c, facts.c
_WITH_FACTS = visits.outerjoin(facts, (_fact.page_id == _visit.page_id) & (_fact.number == _visit.facts))
_SUMMARY = _fact.verdict, _fact.target, _fact.title, _fact.status, _fact.hops
READABLE = (Verdict.LIVE.value, Verdict.NOINDEX.value, Verdict.CANONICALISED.value)

IS_READABLE = _fact.verdict.in_(READABLE)
_HAS_TITLE = _fact.title.is_not(None)
_SEEN = select(_fact.page_id, _fact.number, _fact.verdict, _fact.seen)
_LAST_TRIES = select(visits, *_SUMMARY).select_from(_WITH_FACTS)
_ANY = select(_visit.page_id).where(_visit.site_id == bindparam("site")).limit(1)


class _Seen(NamedTuple):
    number: int
    visit: Visit
    is_live: bool


class NewFacts(NamedTuple):
    page: int
    number: int
    at: datetime
    summary: VisitSummary
    seen: Visit | None
    edits: PageEdits | None


class LastTry(NamedTuple):
    page: int
    section: str
    history: History  # with that try


def histories(connection: Connection, ids: Sequence[int]) -> dict[int, History]:
    """One for each of these pages."""
    if not ids:
        return {}
    found = dict.fromkeys(ids, History())
    rows = connection.execute(_LAST_TRIES.where(bulk.among(connection, _visit.page_id, ids))).all()
    last = _latest_seen(connection, [row.page_id for row in rows])
    had = last | _latest_seen(connection, _lacking(last, lambda seen: seen.is_readable), IS_READABLE)
    # A page that has lost its title is not healthy, but one that never had any may be.
    is_live = _fact.verdict == Verdict.LIVE.value
    live = _latest_seen(connection, [page for page, seen in last.items() if not seen.is_live], is_live)
    healthy = {page: seen for page, seen in last.items() if seen.is_live} | live
    healthy |= _latest_seen(connection, _lacking(healthy, lambda seen: seen.title), is_live, _HAS_TITLE)
    for row in rows:
        found[row.page_id] = History(
            visited_at=row.at,
            inconclusive=row.inconclusive,
            facts=row.facts,
            summary=_summary(row),
            last=seen.visit if (seen := last.get(row.page_id)) else None,
            had=seen.visit if (seen := had.get(row.page_id)) and seen.visit.is_readable else None,
            seen_listed=row.seen_listed,
            validators=decode(Validators, row.validators) if row.validators else None,
            left_out=tuple(json.loads(row.left_out)) if row.left_out else (),
        )
    for page, seen in healthy.items():
        if not seen.visit.is_from_format_0004:  # which read less of a page
            found[page] = found[page]._replace(healthy=seen.number, by_number={seen.number: seen.visit})
    with_problems = problems.open_of(connection, ids)
    for page, own in with_problems.items():
        found[page] = found[page]._replace(problems=tuple(own))
    for page, seen in _named_by(connection, chain.from_iterable(with_problems.values())):
        found[page] = found[page]._replace(by_number={**found[page].by_number, seen.number: seen.visit})
    watched = unlisted.of_pages(connection, ids)
    expected = unlisted.expected_targets(connection, watched)
    for page, url in watched.items():
        found[page] = found[page]._replace(unlisted=url, expected_target=expected.get(page))
    return found


def _summary(row: Any) -> VisitSummary | None:
    if row.verdict is None:
        return None
    return VisitSummary(Verdict(row.verdict), row.target, row.title, None, row.status, row.hops)


def latest_seen(
    connection: Connection, ids: Sequence[int], *conditions: problems.Condition
) -> dict[int, Visit]:
    return {page: seen.visit for page, seen in _latest_seen(connection, ids, *conditions).items()}


def _lacking(found: dict[int, _Seen], fact: Callable[[Visit], object]) -> list[int]:
    return [page for page, seen in found.items() if not fact(seen.visit)]


def _latest_seen(
    connection: Connection, ids: Sequence[int], *conditions: problems.Condition
) -> dict[int, _Seen]:
    if not ids:
        return {}
    these = bulk.among(connection, _fact.page_id, ids), _fact.seen.is_not(None), *conditions
    latest = select(_fact.page_id, func.max(_fact.number)).where(*these).group_by(_fact.page_id).subquery()
    query = _SEEN.join_from(latest, facts, (_fact.page_id == latest.c[0]) & (_fact.number == latest.c[1]))
    return dict(map(_as_seen, connection.execute(query)))


def _named_by(connection: Connection, open_problems: Iterable[Problem]) -> list[tuple[int, _Seen]]:
    """The facts from before each regression."""
    if not (pages_with_one := [*{problem.page for problem in open_problems if problem.had}]):
        return []
    row = schema.problems.c
    query = _SEEN.join(schema.problems, (row.page_id == _fact.page_id) & (row.had == _fact.number))
    query = query.where(bulk.among(connection, row.page_id, pages_with_one), problems.IS_OPEN).distinct()
    return [*map(_as_seen, connection.execute(query))]


def _as_seen(row: Any) -> tuple[int, _Seen]:
    return row.page_id, _Seen(row.number, unpacked(row.seen), row.verdict == Verdict.LIVE.value)


def unpacked(seen: bytes) -> Visit:
    return decode(Visit, zlib.decompress(seen).decode())


def summaries_now(connection: Connection, site: StoredSite, ids: Sequence[int]) -> dict[int, VisitSummary]:
    """What the last conclusive visit to each page saw, with the page's worst open problem."""
    query = select(_visit.page_id, *_SUMMARY).select_from(_WITH_FACTS)
    rows = connection.execute(query.where(bulk.among(connection, _visit.page_id, ids))).all()
    wrong = problem_pages.of_pages(connection, site, ids)
    found = {}
    for row in rows:
        problem = wrong.get(row.page_id)
        if (summary := _summary(row)) and not (problem and problem.visited_at is None):
            found[row.page_id] = summary._replace(problem=problem and problem.kind)
    return found


def save_facts(connection: Connection, site: StoredSite, occasion: Occasion, new: Iterable[NewFacts]) -> None:
    rows = (
        (
            *(page, number, site.id, at, occasion.first_seen_by, occasion.is_recheck),
            *(summary.verdict.value, summary.target, summary.title, summary.status, summary.hops),
            seen and zlib.compress(encode(seen).encode()),
            None if edits is None else json.dumps(edits),
        )
        for page, number, at, summary, seen, edits in new
    )
    bulk.insert(connection, facts, _fact.keys(), bulk.converted(connection, _fact, rows))


def save_tries(
    connection: Connection, site: StoredSite, occasion: Occasion, tries: Sequence[LastTry]
) -> None:
    connection.execute(delete(visits).where(bulk.among(connection, _visit.page_id, [t.page for t in tries])))
    rows = (
        (
            *(
                page,
                site.id,
                section,
                occasion.number,
                history.inconclusive and history.inconclusive.replace("\0", ""),
            ),
            *(history.visited_at, history.facts, history.seen_listed),
            history.validators and encode(history.validators),
            json.dumps(history.left_out) if history.left_out else None,
        )
        for page, section, history in tries
    )
    bulk.insert(connection, visits, _visit.keys(), bulk.converted(connection, _visit, rows))


def with_titles(connection: Connection, site: StoredSite, titles: Sequence[str]) -> dict[int, str]:
    """The listed pages that had one of these titles, and were healthy, at their last visit."""
    query = select(_visit.page_id, _fact.title).select_from(
        _WITH_FACTS.join(pages, pages.c.id == _visit.page_id)
    )
    these = _visit.site_id == site.id, pages.c.file.is_not(None), _fact.verdict == Verdict.LIVE.value
    return dict(bulk.tuples(connection, query.where(*these, bulk.among(connection, _fact.title, titles))))


def redirecting(connection: Connection, ids: Sequence[int]) -> set[int]:
    query = select(_visit.page_id).select_from(_WITH_FACTS).where(_fact.hops.is_not(None))
    return set(connection.scalars(query.where(bulk.among(connection, _visit.page_id, ids))))


def held_and_gone(db: Database, site: StoredSite) -> dict[str, VisitSummary]:
    """By key. A visit after the last check has settled that these are removed."""
    with db.read() as connection:
        keys = dict(unlisted.keys(connection, site, unlisted.IS_HELD))
        found = summaries_now(connection, site, [*keys]) if keys else {}
    return {keys[page]: summary for page, summary in found.items() if summary.problem == "gone"}


def exist(connection: Connection, site: StoredSite) -> bool:
    return connection.scalar(_ANY, {"site": site.id}) is not None


def count_known(connection: Connection, site: StoredSite) -> int:
    """The listed pages that have had a conclusive visit."""
    query = select(func.count()).join_from(visits, pages, pages.c.id == _visit.page_id)
    these = _visit.site_id == site.id, _visit.at.is_not(None)
    return connection.execute(query.where(*these, pages.c.file.is_not(None))).scalar_one()


def count_seen_listed(connection: Connection, site: StoredSite, section: str) -> int:
    query = select(func.count()).where(
        _visit.site_id == site.id, _visit.section == section, _visit.seen_listed
    )
    return connection.execute(query).scalar_one()


def count_tried(connection: Connection, site: StoredSite, section: str, since: Occasion, old: bool) -> int:
    """A section's listed pages, or its old URLs, that have had a visit on that occasion or later."""
    watched = schema.unlisted.c.page_id
    query = select(func.count()).join_from(visits, pages, pages.c.id == _visit.page_id)
    query = query.outerjoin(schema.unlisted, watched == _visit.page_id)
    these = _visit.site_id == site.id, _visit.section == section, _visit.tried_in >= since.number
    among = unlisted.IS_OLD_URL if old else pages.c.file.is_not(None)
    return connection.execute(query.where(*these, among)).scalar_one()


def rename_sections(connection: Connection, site: StoredSite, section_of: Callable[[str], str]) -> None:
    """In every table that names a page's section."""
    for table in (visits, schema.problems, schema.unlisted):
        query = select(pages.c.id, pages.c.key).join_from(table, pages, pages.c.id == table.c.page_id)
        by_section: dict[str, list[int]] = {}
        for page, key in bulk.tuples(connection, query.where(table.c.site_id == site.id)):
            by_section.setdefault(section_of(key), []).append(page)
        for section, ids in by_section.items():
            these = bulk.among(connection, table.c.page_id, ids)
            connection.execute(update(table).where(these).values(section=section))
