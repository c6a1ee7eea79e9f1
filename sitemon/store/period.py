"""What gaps and a period's report read: titles, new pages, and pages that came and went."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from sqlalchemy import select

from sitemon.model.change import Kind, Silent, Verdict
from sitemon.model.topic import TitledPage
from sitemon.store import bulk
from sitemon.store.changes import snapshot
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.problem_pages import protection
from sitemon.store.schema import changes, checks, clicks, facts, pages, unlisted
from sitemon.store.sites import StoredSite

_change = changes.c
_COMING = (Kind.ADDED.value, Kind.RESTORED.value)
_COMING_OR_GOING = (*_COMING, *map(str, (Kind.REMOVED, Kind.MOVED, Kind.EXPIRED, Silent.ARRIVED)))


def titles(db: Database, site: StoredSite, upto: int | None = None) -> dict[int, str]:
    """By page, the last title that was seen while it was healthy. `upto`: by that check."""
    on_arrival = select(_change.page_id, _change.title).where(
        _change.site_id == site.id,
        _change.kind.in_(_COMING),
        _change.verdict == Verdict.LIVE.value,
        _change.title.is_not(None),
    )
    visited = select(facts.c.page_id, facts.c.title).where(
        facts.c.site_id == site.id, facts.c.verdict == Verdict.LIVE.value, facts.c.title.is_not(None)
    )
    if upto is not None:
        on_arrival = on_arrival.where(_change.check_number <= upto)
        visited = visited.where(facts.c.check_number <= upto)
    with db.read() as connection:
        earlier = bulk.tuples(connection, on_arrival.order_by(_change.check_number))
        return dict(earlier + bulk.tuples(connection, visited.order_by(facts.c.number)))


def listed_pages(db: Database, site: StoredSite, new_after: int, new_upto: int) -> list[TitledPage]:
    """The pages at the end of a span of checks. Those that were added in it are new."""
    is_past = new_upto < site.last_check
    known = titles(db, site, new_upto if is_past else None)
    added = select(_change.page_id).where(
        _change.site_id == site.id,
        _change.check_number.between(new_after + 1, new_upto),
        _change.kind == Kind.ADDED.value,
    )
    stored = select(pages.c.id, PAGE_URL).where(pages.c.id.between(site.page_ids[0], site.page_ids[-1]))
    if not is_past:
        stored = stored.where(pages.c.file.is_not(None))
    with db.read() as connection:
        new = set(connection.scalars(added))
        rows = bulk.tuples(connection, stored.order_by(pages.c.id))
    if is_past:
        ids = {url: page for page, url in rows}
        rows = [(ids.get(entry.url), entry.url) for entry in snapshot(db, site, new_upto)]
    return [TitledPage(url, known.get(page), page in new) for page, url in rows]


def removed_at(db: Database, ids: Sequence[int], upto: int) -> dict[int, datetime]:
    """By page, the time of the last check up to `upto` that found it removed."""
    its_check = (checks.c.site_id == _change.site_id) & (checks.c.number == _change.check_number)
    query = select(_change.page_id, checks.c.at).join_from(changes, checks, its_check)
    query = query.where(_change.kind == Kind.REMOVED.value, _change.check_number <= upto)
    with db.read() as connection:
        query = query.where(bulk.among(connection, _change.page_id, ids))
        return {row.page_id: row.at for row in connection.execute(query.order_by(_change.check_number))}


def edited_and_protected(db: Database, site: StoredSite, after: int) -> set[str]:
    """The URLs of the protected pages that have an edit from check `after` on."""
    edited = select(facts.c.page_id).where(
        facts.c.site_id == site.id, facts.c.check_number >= after, facts.c.edits.is_not(None)
    )
    tables = pages.outerjoin(unlisted, unlisted.c.page_id == pages.c.id).outerjoin(
        clicks, clicks.c.page_id == pages.c.id
    )
    with db.read() as connection:
        query = select(PAGE_URL).select_from(tables).where(pages.c.id.in_(edited))
        return set(connection.scalars(query.where(protection(connection, site))))


def came_and_went(db: Database, site: StoredSite, after: int, upto: int) -> list[tuple[int, str, int, int]]:
    """Pages that were listed only within a span: each one's id, URL, and the checks of both events."""
    in_span = _change.site_id == site.id, _change.check_number.between(after + 1, upto)
    removed = select(_change.page_id).where(*in_span, _change.kind == Kind.REMOVED.value)
    query = select(_change.page_id, _change.kind, _change.check_number, _change.old_url).where(
        *in_span, _change.kind.in_(_COMING_OR_GOING), _change.page_id.in_(removed.correlate(None))
    )
    with db.read() as connection:
        rows = bulk.tuples(connection, query.order_by(_change.page_id, _change.check_number))
    lives = (list(steps) for _, steps in groupby(rows, lambda row: row[0]))
    return [
        (steps[0][0], steps[-1][3], steps[0][2], steps[-1][2])
        for steps in lives
        if steps[0][1] in _COMING and steps[-1][1] == Kind.REMOVED
    ]
