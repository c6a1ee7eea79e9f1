"""The URLs that are watched although no sitemap lists them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, false, func, literal, select, update

from sitemon.core.spool import batched
from sitemon.model.address import as_key
from sitemon.model.change import Change
from sitemon.model.problem import UNLISTED, UNVISITED, Ending, Origin, Presence, Unlisted
from sitemon.store import bulk, problem_pages
from sitemon.store.problems import IS_ACKNOWLEDGED, IS_OPEN, IS_REGRESSION, Condition, in_alerts
from sitemon.store.problems import of_site as problems_of_site
from sitemon.store.schema import clicks, pages, problems, redirect_choices, unlisted, visits
from sitemon.store.sites import StoredSite

_row = unlisted.c
_COLUMNS = list(_row)[1:]
_AT_ONCE = 5_000
_HAS_CLICKS = exists().where(clicks.c.page_id == _row.page_id).correlate(unlisted)

IS_HELD = _row.presence == Presence.HELD.value
IS_OLD_URL = _row.worked & ~IS_HELD
IS_IMPORTED: Condition = _row.is_imported
IS_TWIN = _row.presence == Presence.TWIN.value
# A URL that has worked stays watched without its clicks: one that breaks soon drops out of the export.
HAD_ONLY_CLICKS = (_row.presence == Presence.CLICKED.value) & ~(_row.is_imported | _row.worked | _HAS_CLICKS)


def of_site(site: StoredSite) -> Condition:
    return _row.page_id.between(site.page_ids[0], site.page_ids[-1])


def _has_problem(*conditions: Condition) -> Condition:
    return exists().where(problems.c.page_id == _row.page_id, *conditions).correlate(unlisted)


IS_BROKEN = _has_problem(problem_pages.IS_SERIOUS_WHEN_UNLISTED, ~problem_pages.IS_UNVISITED)


def is_removed_in(alerts: Collection[int]) -> Condition:
    is_lost = (_row.presence == Presence.REMOVED.value) & ~_row.worked
    return is_lost & _has_problem(IS_OPEN, in_alerts(alerts), problems.c.origin != Origin.OLD.value)


def is_thought_fine() -> Condition:
    """An old URL, or a removed page that answers and was acknowledged."""
    is_accepted = (problems.c.kind == UNLISTED) & IS_OPEN & IS_ACKNOWLEDGED
    return IS_OLD_URL | _has_problem(is_accepted)


def exist(connection: Connection, site: StoredSite, *conditions: Condition) -> bool:
    return connection.scalar(select(_row.page_id).where(of_site(site), *conditions).limit(1)) is not None


def of_pages(connection: Connection, ids: Sequence[int]) -> dict[int, Unlisted]:
    rows = connection.execute(select(*_COLUMNS).where(bulk.among(connection, _row.page_id, ids)))
    return {row[0]: _as_unlisted(row) for row in rows}


def _as_unlisted(row: Any) -> Unlisted:
    return Unlisted(row[0], Presence(row[1]), *row[2:])


def expected_targets(connection: Connection, watched: Mapping[int, Unlisted]) -> dict[int, str]:
    """By page id, where a redirect should end: at the user's choice, or else at the page's new URL.

    A target that has left the sitemap too is not expected, since the redirect should follow it.
    """
    if not watched:
        return {}
    choice = redirect_choices.c
    chosen = select(choice.page_id, choice.target).where(bulk.among(connection, choice.page_id, [*watched]))
    wanted = {page: url.moved_to for page, url in watched.items()} | dict(bulk.tuples(connection, chosen))
    if not (targets := {page: target for page, target in wanted.items() if target}):
        return {}
    site_id = select(pages.c.site_id).where(pages.c.id == min(targets)).correlate(None).scalar_subquery()
    query = (
        select(pages.c.key, _row.presence)
        .join_from(pages, unlisted, _row.page_id == pages.c.id)
        .where(
            pages.c.site_id == site_id, bulk.among(connection, pages.c.key, [*map(as_key, targets.values())])
        )
    )
    left = {key for key, presence in bulk.tuples(connection, query) if Presence(presence).has_left}
    return {page: target for page, target in targets.items() if as_key(target) not in left}


def keys(connection: Connection, site: StoredSite, *conditions: Condition) -> Iterator[tuple[int, str]]:
    """Each one's id and key. In pieces, so that the caller may write between them."""
    query = select(_row.page_id, pages.c.key).join_from(unlisted, pages, pages.c.id == _row.page_id)
    query, last = query.where(of_site(site), *conditions).order_by(_row.page_id).limit(_AT_ONCE), -1
    while rows := bulk.tuples(connection, query.where(_row.page_id > last)):
        yield from rows
        last = rows[-1][0]


def insert(connection: Connection, site: StoredSite, new: Iterable[Unlisted]) -> None:
    rows = _as_rows(connection, new)
    bulk.insert(connection, unlisted, [column.name for column in _COLUMNS], rows, site_id=site.id)


def insert_departed(
    connection: Connection,
    site: StoredSite,
    shared: Unlisted,
    left: Sequence[Change],
    sections: Sequence[str],
    sizes: Mapping[str, int],
) -> None:
    """Each gets the values of `shared` but for its own. By column, since a million may leave at once."""
    (same,) = _as_rows(connection, [shared])
    of_change = dict(zip(Change._fields, zip(*left, strict=True), strict=True))
    columns = {column.name: (value,) * len(left) for column, value in zip(_COLUMNS, same, strict=True)}
    columns |= {"page_id": of_change["page"], "file": of_change["file"], "rewrite": of_change["rewrite"]}
    columns |= {"section": (*sections,), "section_size": tuple(sizes.get(name, 0) for name in sections)}
    if shared.presence is Presence.MOVED:
        columns["moved_to"] = of_change["new_url"]
    starts = range(0, len(left), bulk.BATCH_ROWS)
    batches = ([values[n : n + bulk.BATCH_ROWS] for values in columns.values()] for n in starts)
    bulk.insert_batches(connection, unlisted, [*columns], batches, site_id=site.id)


def _as_rows(connection: Connection, urls: Iterable[Unlisted]) -> Iterator[bulk.Row]:
    return bulk.converted(connection, _COLUMNS, ((url.page, url.presence.value, *url[2:]) for url in urls))


def await_visits(connection: Connection, ids: Sequence[int], origin: Origin) -> None:
    """Gives each of these its problem of the kind UNVISITED. In SQL, since a million may leave at once."""
    values = {
        **{name: _row[name] for name in ("site_id", "page_id", "section", "since", "check_number")},
        **{"kind": literal(UNVISITED), "origin": literal(origin.value), "subject": literal("")},
        **{"hidden": false(), "notified": false()},
    }
    rows = select(*values.values()).where(bulk.among(connection, _row.page_id, ids))
    connection.execute(problems.insert().from_select([*values], rows))


def save(connection: Connection, site: StoredSite, changed: Sequence[Unlisted]) -> None:
    remove(connection, (url.page for url in changed))
    insert(connection, site, changed)


def remove(connection: Connection, ids: Iterable[int]) -> None:
    for batch in batched(ids, _AT_ONCE):
        connection.execute(delete(unlisted).where(bulk.among(connection, _row.page_id, batch)))


def mark_working(connection: Connection, ids: Sequence[int]) -> None:
    if ids:
        these = bulk.among(connection, _row.page_id, ids), ~_row.worked
        connection.execute(update(unlisted).where(*these).values(worked=True))


def count_known_departures(
    connection: Connection, site: StoredSite, section: str, check: int, at: datetime
) -> tuple[int, int]:
    """Of the pages that left a section in that check, and that had been visited while they were listed.

    Returns how many were cleaned up for an old problem, and how many are watched.
    """
    problem = problems.c
    cleaned_up = select(func.count(problem.page_id.distinct())).where(
        problems_of_site(site),
        (problem.section == section) & (problem.origin == Origin.OLD.value),
        (problem.ending == Ending.CLEANED_UP.value) & (problem.ended_at == at),
    )
    watched = select(func.count()).join_from(unlisted, visits, visits.c.page_id == _row.page_id)
    together = of_site(site), _row.check_number == check, _row.section == section
    watched = watched.where(*together, visits.c.seen_listed)
    return connection.execute(cleaned_up).scalar_one(), connection.execute(watched).scalar_one()


def count_linked(connection: Connection, site: StoredSite) -> int:
    query = select(func.count()).where(of_site(site), _row.presence == Presence.LINKED.value)
    return connection.execute(query).scalar_one()


def old_urls_by_section(connection: Connection, site: StoredSite) -> Counter[str]:
    query = select(_row.section, func.count()).where(of_site(site), IS_OLD_URL).group_by(_row.section)
    return Counter(dict(bulk.tuples(connection, query)))


def expired(
    connection: Connection,
    site: StoredSite,
    globs: Sequence[str],
    open_alerts: Collection[int],
    lost_before: datetime,
    left_before: datetime,
) -> list[int]:
    """Those that have long been lost, or left long ago, and that nothing else speaks for."""
    has_lapsed = _has_problem(problem_pages.IS_SERIOUS_WHEN_UNLISTED, problems.c.since < lost_before)
    is_protected = _row.worked & problem_pages.protection(connection, site, globs)
    query = (
        select(_row.page_id)
        .join_from(unlisted, pages, pages.c.id == _row.page_id)
        .outerjoin(clicks, clicks.c.page_id == _row.page_id)
        .where(of_site(site), _row.since < lost_before, has_lapsed | (_row.since < left_before))
        .where(~IS_HELD, ~IS_TWIN, ~_row.is_imported, clicks.c.page_id.is_(None), ~is_protected)
        .where(~_has_problem(IS_OPEN, in_alerts(open_alerts) | (IS_REGRESSION & ~problems.c.hidden)))
    )
    return [*connection.scalars(query)]
