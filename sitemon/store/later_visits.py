"""What is known now of the pages of past changes, where that may be more than the changes say."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import func, select

from sitemon.core.spool import batched
from sitemon.model.change import VISITED_KINDS, VisitSummary
from sitemon.store.database import Database
from sitemon.store.schema import changes, checks, facts, visits
from sitemon.store.sites import StoredSite
from sitemon.store.visits import summaries_now

_change, _visit, _fact = changes.c, visits.c, facts.c


@dataclass(frozen=True, eq=False)
class LaterVisits(Mapping[int, VisitSummary]):
    """By page, for the changes of a span of checks. They are looked up at first use."""

    db: Database
    site: StoredSite
    after: int
    upto: int
    page: int | None = None  # only this one

    def __getitem__(self, page: int) -> VisitSummary:
        return self._found[page]

    def __iter__(self) -> Iterator[int]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    @cached_property
    def _found(self) -> dict[int, VisitSummary]:
        found: dict[int, VisitSummary] = {}
        for batch in batched(self._pages(), 1_000):
            with self.db.read() as connection:
                found |= summaries_now(connection, self.site, batch)
        return found

    def _pages(self) -> list[int]:
        """This starts from the visits, so a million changes that had none cost nothing."""
        own = changes.alias("own").c
        last_change = select(func.max(own.check_number)).where(
            own.page_id == _visit.page_id,
            own.check_number.between(self.after + 1, self.upto),
            own.kind.in_(map(str, VISITED_KINDS)),
        )
        is_last_change = (_change.page_id == _visit.page_id) & (
            _change.check_number == last_change.correlate(visits).scalar_subquery()
        )
        is_its_check = (checks.c.site_id == _visit.site_id) & (checks.c.number == _change.check_number)
        is_latest = (_fact.page_id == _visit.page_id) & (_fact.number == _visit.facts)
        first, last = (self.page, self.page) if self.page else (self.site.page_ids[0], self.site.page_ids[-1])
        # An occasion's number is twice its check's, and one more for a recheck.
        query = (
            select(_visit.page_id)
            .join_from(visits, changes, is_last_change)
            .join(checks, is_its_check)
            .join(facts, is_latest)
            .where(_visit.page_id.between(first, last), _visit.tried_in > 2 * (self.after + 1))
            .where(_visit.tried_in > 2 * _change.check_number, _visit.at >= checks.c.at)
            .where(_change.verdict.is_(None) | (_fact.check_number > _change.check_number))
        )
        with self.db.read() as connection:
            return [*connection.scalars(query)]
