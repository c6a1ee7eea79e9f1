"""What has changed on pages between two times, read from their facts."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, select

from sitemon.core.spool import Spool, batched
from sitemon.diff.content import edits_between
from sitemon.model.change import Verdict
from sitemon.model.visit import PageChange, PageEdits
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.problems import Condition
from sitemon.store.schema import facts, pages, visits
from sitemon.store.sites import StoredSite
from sitemon.store.visits import unpacked

_fact = facts.c
_IS_HEALTHY = (_fact.verdict == Verdict.LIVE.value) & _fact.title.is_not(None)


@dataclass(frozen=True)
class StoredPageChanges:
    """The net edits over a span of checks. A page with no fields had a new lastmod, and is as it was."""

    db: Database
    site: StoredSite
    after: int
    upto: int
    with_rechecks: bool = False  # those between the checks. They are no part of a single check
    until_now: bool = False  # also the rechecks after check `upto`
    since: datetime | None = None  # where the span before this one ended, if that was not at check `after`

    def __iter__(self) -> Iterator[PageChange]:
        return iter(self._changes)

    @cached_property
    def _changes(self) -> Spool[PageChange]:
        these = (_fact.site_id == self.site.id) & _fact.edits.is_not(None) & self._in_span()
        with self.db.read() as connection:
            ids = connection.scalars(
                select(_fact.page_id).where(these).distinct().order_by(_fact.page_id)
            ).all()
        query = select(
            _fact.page_id, PAGE_URL.label("url"), _fact.number, _fact.edits, _IS_HEALTHY.label("is_healthy")
        )
        query = query.join_from(facts, pages, pages.c.id == _fact.page_id).order_by(
            _fact.page_id, _fact.number
        )
        is_first = (_fact.number == 1) & _fact.edits.is_(None)
        broken = select(_fact.page_id).where(is_first, self._in_span(), ~_IS_HEALTHY)
        found = Spool[PageChange]()
        for batch in batched(ids, 1_000):
            with self.db.read() as connection:
                among = bulk.among(connection, _fact.page_id, batch)
                first_seen_broken = set(connection.scalars(broken.where(among)))
                rows = connection.execute(query.where(these, among)).all()
                for (page, url), own in groupby(rows, lambda row: row[:2]):
                    steps: Sequence[Any] = [*own]
                    if steps := _after_the_fix(steps) if page in first_seen_broken else steps:
                        found.append(PageChange(url, _net(connection, page, steps)))
        return found

    def _in_span(self) -> Condition:
        by_checks = ~_fact.by_recheck & _fact.check_number.between(self.after + 1, self.upto)
        if not self.with_rechecks:
            return by_checks
        by_rechecks = _fact.by_recheck & _fact.check_number.between(
            self.after + 1, self.upto + self.until_now
        )
        if self.since is None:
            return by_checks | by_rechecks
        is_late = _fact.at > self.since
        return by_checks | (is_late & (by_rechecks | (_fact.check_number == self.after)))


def of_page(db: Database, page: int) -> dict[int, PageEdits]:
    """By check, with all of each text edit. What a recheck saw is shown with the check after it."""
    query = select(_fact.check_number, _fact.number, _fact.edits).where(
        _fact.page_id == page, _fact.edits.is_not(None)
    )
    with db.read() as connection:
        rows = connection.execute(query.order_by(_fact.check_number, _fact.number)).all()
        by_check = groupby(rows, lambda row: row[0])
        return {check: _net(connection, page, [*steps], whole=True) for check, steps in by_check}


def _after_the_fix(steps: Sequence[Any]) -> Sequence[Any]:
    """The page was first visited while it was broken, so its fix may only have put back what was there."""
    fix = next((place for place, step in enumerate(steps) if step.is_healthy), -1)
    return steps[fix + 1 :]


def _net(connection: Connection, page: int, steps: Sequence[Any], whole: bool = False) -> PageEdits:
    """The difference between the state before the first step and that after the last."""
    stored = _added_up(json.loads(step.edits) for step in steps)
    is_cut = any(side and side.endswith("…") for side in stored.get("text", ()))
    if len(steps) > 1 or (whole and is_cut):
        state = select(_fact.seen).where(_fact.page_id == page, _fact.seen.is_not(None))
        state = state.order_by(_fact.number.desc()).limit(1)
        if before := connection.scalar(state.where(_fact.number < steps[0].number)):
            after = connection.execute(state.where(_fact.number <= steps[-1].number)).scalar_one()
            left_out = connection.scalar(select(visits.c.left_out).where(visits.c.page_id == page))
            marks = tuple(json.loads(left_out or "[]"))
            old, new = unpacked(before), unpacked(after)
            if not old.is_from_format_0004 or new.text_length is None:  # else their texts cannot be compared
                return edits_between(old, new, marks, whole=whole)
    return stored


def _added_up(edits: Iterable[PageEdits]) -> PageEdits:
    """For steps whose first state is not stored. Of the text only some words are known, so they add up."""
    values: defaultdict[str, list[tuple[str | None, str | None]]] = defaultdict(list)
    for fields in edits:
        for name, (old, new) in fields.items():
            if name == "text" and values[name][-1:] == [(new, old)]:
                values[name].pop()
            else:
                values[name].append((old, new))
    net = {name: (steps[0][0], steps[-1][1]) for name, steps in values.items() if steps}
    if len(values["text"]) > 1:
        went, came = (
            " … ".join(filter(None, side)) or None for side in zip(*values["text"][-3:], strict=True)
        )
        net["text"] = went, came
    return {
        name: (old, new) for name, (old, new) in net.items() if old != new or (name, old) == ("text", None)
    }
