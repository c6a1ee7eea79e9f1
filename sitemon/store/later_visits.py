"""What is known now of the pages of past changes, where that may be more than the changes say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import ColumnElement, Connection, exists, select

from sitemon.core.spool import batched
from sitemon.model.change import VISITED_KINDS, VisitSummary
from sitemon.model.visit import Occasion
from sitemon.store import bulk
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
        for batch in batched(self._visited_since(), 1_000):
            with self.db.read() as connection:
                if pages := self._with_news(connection, batch):
                    found |= summaries_now(connection, self.site, pages)
        return found

    def _visited_since(self) -> list[int]:
        """Starting from the visits, a million changes that had none cost nothing."""
        first, last = (self.page, self.page) if self.page else (self.site.page_ids[0], self.site.page_ids[-1])
        has_change = exists().where(_change.page_id == _visit.page_id, self._in_span())
        is_later = _visit.tried_in > Occasion(self.after + 1).number
        query = select(_visit.page_id).where(_visit.page_id.between(first, last), is_later, has_change)
        with self.db.read() as connection:
            return [*connection.scalars(query)]

    def _with_news(self, connection: Connection, ids: Sequence[int]) -> list[int]:
        """Those whose last visit came after their last change, and has seen more than that one's."""
        its_check = (checks.c.site_id == _change.site_id) & (checks.c.number == _change.check_number)
        latest_facts = (_fact.page_id == _visit.page_id) & (_fact.number == _visit.facts)
        is_later = (_visit.tried_in > 2 * _change.check_number) & (_visit.at >= checks.c.at)  # see Occasion
        # A problem may end with no new facts, as when a redirect's target loses its noindex.
        is_unsettled = _change.verdict.is_(None) | _change.problem.is_not(None)
        saw_more = is_unsettled | (_fact.check_number > _change.check_number)
        query = (
            select(_change.page_id, is_later & saw_more)
            .join_from(changes, visits, _visit.page_id == _change.page_id)
            .join(checks, its_check)
            .join(facts, latest_facts)
            .where(bulk.among(connection, _change.page_id, ids), self._in_span())
            .order_by(_change.page_id, _change.check_number)
        )
        of_last_change = dict(bulk.tuples(connection, query))
        return [page for page, has_news in of_last_change.items() if has_news]

    def _in_span(self) -> ColumnElement[bool]:
        is_visited = _change.kind.in_(map(str, VISITED_KINDS))
        return _change.check_number.between(self.after + 1, self.upto) & is_visited
