"""Visits the given pages, visits again those whose problem or text has changed, and judges them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Protocol

from sitemon.alerts.problems import points_to_itself
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.address import as_key, host_of, section_of
from sitemon.model.change import VisitSummary
from sitemon.model.problem import Presence, ProblemKind
from sitemon.model.visit import SMALL_SECTIONS, JudgedVisit, PageToVisit, StoredVisit, Sweep, Visit
from sitemon.store import visits
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite, section_sizes
from sitemon.visits.edits import edits_between, unstable_blocks
from sitemon.visits.fetch import Visitor
from sitemon.visits.novelty import VisitWithHistory, find_new_problems
from sitemon.visits.plan import usual_problem
from sitemon.visits.verdict import PageContext, problem_of, summary_of, target_of

CONFIRMED_BY = 3  # pages of a section. After them, one visit is enough
SECOND_VISIT_TIME = timedelta(seconds=20)
_BY_HEADER = (ProblemKind.NOINDEX, ProblemKind.CANONICALISED)
_UNSTEADY = "two visits got different answers"


class Listed(Protocol):
    """Knows which pages the site lists now, also if the check is not stored yet."""

    def listed_among(self, keys: list[str]) -> set[str]: ...

    def just_came(self, ids: list[int]) -> set[int]:
        """Those that have just been added, restored or moved to."""


class VisitJudge:
    """One for each round. It remembers the problems that second visits have confirmed, and the sweeps."""

    def __init__(
        self,
        db: Database,
        site: StoredSite,
        client: Client,
        visitor: Visitor,
        listed: Listed,
        folder: str | None,
        check: int,
        sweeps: Iterable[Sweep],
    ) -> None:
        self._db, self._client, self._visitor, self._listed = db, client, visitor, listed
        self._site, self._folder, self._check = site, folder, check
        self._usual_states = cache(lambda section: visits.usual_states(db, site, section))
        self._first_states: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by section
        self._confirmed: Counter[tuple[str, ProblemKind]] = Counter()
        self._sizes: Mapping[str, int] = {}  # of the sections of the pages in hand
        self.sweeps = {(sweep.section, sweep.kind): sweep for sweep in sweeps}

    def visit_and_judge(
        self,
        pages: Sequence[PageToVisit],
        budget: Budget,
        per_second: float | None,
        progress: Callable[[], None],
    ) -> list[JudgedVisit]:
        """Pages for which there was no time, for the first visit or the second, are left out."""
        last = visits.last_visits(self._db, [page.id for page in pages])
        self._sizes = section_sizes(self._db, self._site, [*{section_of(page.key) for page in pages}])
        first = self._first_visits(pages, last, budget, per_second, progress)
        seen, marks = self._confirmed_visits(first, last, budget)
        if any(page not in seen and host_of(page.key) not in self._visitor.given_up for page in pages):
            budget.cancel()  # what is left of it is too little for another visit
        came = self._listed.just_came([page.id for page in seen if page.listed])
        targets = self._listed_targets(seen.values())
        kinds = {page: self._problem(page, visit, last, targets) for page, visit in seen.items()}
        judged = {page: kind for page, kind in kinds.items() if page.listed and not seen[page].inconclusive}
        for page, kind in judged.items():
            if page.id not in last and page.id not in came:
                self._first_states[section_of(page.key)][kind or "sound"] += 1
        with_history = [
            VisitWithHistory(
                page,
                kind,
                last.get(page.id),
                page.id in came,
                kind and self._usual_beside(page, came),
                self._sizes.get(section_of(page.key), 0),
            )
            for page, kind in judged.items()
        ]
        is_new, self.sweeps = find_new_problems(with_history, self.sweeps, self._check)
        judged_visits = []
        for page, visit in seen.items():
            found = JudgedVisit(page, self._client.clock.now(), visit, as_key(visit.target or "") in targets)
            if page.id in is_new:
                before, left_out = last.get(page.id), marks.get(page.id)
                found = self._with_record(found, kinds[page], is_new[page.id], before, left_out)
                found = found._replace(came_with_page=page.id in came)
            elif page.id not in last and not visit.inconclusive:
                found = found._replace(is_usual=self._left_with_usual_problem(page, visit))
            judged_visits.append(found)
        return judged_visits

    def summaries_of(self, judged_visits: Iterable[JudgedVisit]) -> dict[str, VisitSummary]:
        """By key."""
        return {
            seen.page.key: summary_of(self._context(seen.page, False, seen.target_is_listed), seen.visit)
            for seen in judged_visits
        }

    def finish_sweeps(self, section: str) -> None:
        self.sweeps |= {
            key: replace(sweep, finished=True) for key, sweep in self.sweeps.items() if key[0] == section
        }

    def _first_visits(
        self,
        pages: Sequence[PageToVisit],
        last: Mapping[int, StoredVisit],
        budget: Budget,
        per_second: float | None,
        progress: Callable[[], None],
    ) -> dict[PageToVisit, Visit]:
        """A 304 hides a change of headers, so it counts only in a section where no page has just broken."""
        known = {
            page.url: _as_known(page, last[page.id])
            for page in pages
            if page.id in last and last[page.id].visit
        }
        urls = [page.url for page in pages]
        by_url = self._visitor.visit(urls, budget, known=known, per_second=per_second, progress=progress)
        first = {page: by_url[page.url] for page in pages if page.url in by_url}
        suspect = {*self._to_confirm(first, last), *self.sweeps}
        unread = [
            page
            for page, visit in first.items()
            if visit.validators and visit == known.get(page.url)
            if any(self._cause(page, kind) in suspect for kind in _BY_HEADER)
        ]
        read = self._visit_again(unread, budget)
        return {page: visit for page, visit in first.items() if page not in unread} | read

    def _confirmed_visits(
        self, first: Mapping[PageToVisit, Visit], last: Mapping[int, StoredVisit], budget: Budget
    ) -> tuple[dict[PageToVisit, Visit], dict[int, tuple[str, ...]]]:
        """Each page's final visit, and by page the marks of text that changes by itself."""
        to_confirm = self._to_confirm(first, last)
        rewritten = [page for page, visit in first.items() if _has_new_text(page, visit, last.get(page.id))]
        if not to_confirm and not rewritten:
            return dict(first), {}
        self._client.clock.sleep(self._client.site.confirm_after.total_seconds())
        # However slow the host and however little is left of the budget, one cause can be confirmed.
        delay = max(self._client.crawl_delay(page.url) for page in first)
        overtime = Budget(self._client.clock, SECOND_VISIT_TIME + timedelta(seconds=CONFIRMED_BY * delay))
        second = self._visit_again(
            [*(p for pages in to_confirm.values() for p in pages[:CONFIRMED_BY]), *rewritten],
            overtime,
            budget,
        )

        def is_confirmed(page: PageToVisit, kind: ProblemKind) -> bool:
            return page in second and self._problem(page, second[page], last) is kind

        for (section, kind), pages in to_confirm.items():
            if all(is_confirmed(page, kind) for page in pages[:CONFIRMED_BY]):
                self._confirmed[section, kind] += len(pages[:CONFIRMED_BY])
        unsure = {
            p: cause[1]
            for cause, pages in to_confirm.items()
            if self._confirmed[cause] < CONFIRMED_BY
            for p in pages
        }
        second |= self._visit_again([page for page in unsure if page not in second], overtime, budget)
        seen = {
            page: visit
            for page, visit in first.items()
            if page in second or page not in (*unsure, *rewritten)
        }
        for page in unsure.keys() & second.keys():
            is_steady = is_confirmed(page, unsure[page]) or self._problem(page, second[page], last) is None
            seen[page] = second[page] if is_steady else replace(second[page], inconclusive=_UNSTEADY)
        marks = {}
        for page in second.keys() & {*rewritten}:
            if second[page].status == first[page].status and not second[page].inconclusive:
                marks[page.id] = unstable_blocks(first[page], second[page], last[page.id].left_out)
            else:
                seen[page] = replace(first[page], inconclusive=second[page].inconclusive or _UNSTEADY)
        return seen, marks

    def _to_confirm(
        self, first: Mapping[PageToVisit, Visit], last: Mapping[int, StoredVisit]
    ) -> dict[tuple[str, ProblemKind], list[PageToVisit]]:
        """By cause: the listed pages whose problem has changed, and the others that the server failed on."""
        to_confirm = defaultdict(list)
        for page, visit in first.items():
            kind, before = self._problem(page, visit, last), last.get(page.id)
            if page.listed:
                is_doubtful = before is None or before.problem is not kind
            else:
                is_doubtful = (visit.status or 0) >= 400 and not visit.is_gone
            if kind and is_doubtful and self._confirmed[self._cause(page, kind)] < CONFIRMED_BY:
                to_confirm[self._cause(page, kind)].append(page)
        return to_confirm

    def _cause(self, page: PageToVisit, kind: ProblemKind) -> tuple[str, ProblemKind]:
        """The pages that probably have this problem for the same reason."""
        section, of_small = section_of(page.key), self.sweeps.get((SMALL_SECTIONS, kind))
        is_shared = of_small and of_small.covers(section, self._sizes.get(section, 0))
        return SMALL_SECTIONS if is_shared else section, kind

    def _visit_again(self, pages: Sequence[PageToVisit], *budgets: Budget) -> dict[PageToVisit, Visit]:
        """For as long as any of the budgets lasts."""
        by_url: dict[str, Visit] = {}
        for budget in budgets:
            rest = [page.url for page in pages if page.url not in by_url]
            by_url |= self._visitor.visit(rest, budget, fresh=True)
        return {page: by_url[page.url] for page in pages if page.url in by_url}

    def _with_record(
        self,
        found: JudgedVisit,
        kind: ProblemKind | None,
        is_new: bool,
        last: StoredVisit | None,
        marks: tuple[str, ...] | None,
    ) -> JudgedVisit:
        visit, before = found.visit, last or StoredVisit(None, found.at, 0)
        left_out = before.left_out if marks is None else marks
        usual = (before.usual if before.usual != kind else None) if is_new else kind or "sound"
        title = visit.title if kind is None else before.title or visit.title
        record = StoredVisit(visit, found.at, self._check, kind, usual, title, left_out)
        edits = edits_between(before.visit, visit, left_out) if before.visit else None
        return found._replace(record=record, edits=edits if edits or found.page.is_redated else None)

    def _problem(
        self,
        page: PageToVisit,
        visit: Visit,
        last: Mapping[int, StoredVisit],
        targets: set[str] | None = None,
    ) -> ProblemKind | None:
        if visit.inconclusive:
            return None
        before, cause = last.get(page.id), self._cause(page, ProblemKind.UNTITLED)
        if before:
            had_title = bool(before.title) or before.problem is ProblemKind.UNTITLED
        else:  # it will have had one, if the pages beside it have lost theirs
            is_widespread = cause in self.sweeps and self.sweeps[cause].is_widespread
            had_title = is_widespread or self._confirmed[cause] >= CONFIRMED_BY
        is_listed = as_key(visit.target or "") in (
            self._listed_targets([visit]) if targets is None else targets
        )
        return problem_of(self._context(page, had_title, is_listed), visit)

    def _context(self, page: PageToVisit, had_title: bool, target_is_listed: bool) -> PageContext:
        presence = Presence.LISTED if page.listed else Presence.MOVED if page.moved_to else Presence.REMOVED
        return PageContext(page.key, presence, page.moved_to, had_title, target_is_listed, self._folder)

    def _listed_targets(self, seen: Iterable[Visit]) -> set[str]:
        """Only for a temporary redirect, or one with a query, does it matter."""
        keys = [
            as_key(visit.target)
            for visit in seen
            if visit.target and (visit.is_temporary or "?" in visit.target)
        ]
        return self._listed.listed_among(keys) if keys else set()

    def _usual_in_section(self, page: PageToVisit) -> Mapping[str, int]:
        return self._usual_states(section_of(page.key))

    def _usual_beside(self, page: PageToVisit, came: set[int]) -> str | None:
        """A new page in a section that has had no visits is compared with what its older pages have now."""
        first = self._first_states[section_of(page.key)] if page.id in came else Counter()
        return usual_problem(self._usual_in_section(page) or first)

    def _left_with_usual_problem(self, page: PageToVisit, visit: Visit) -> bool:
        """For a page that left without ever having been visited."""
        kind = problem_of(PageContext(page.key, folder=self._folder), visit)
        if kind is None or points_to_itself(page.key, kind, target_of(page.key, visit)):
            return False
        return kind == usual_problem(self._usual_in_section(page), share=0.8, least=CONFIRMED_BY)


def _as_known(page: PageToVisit, last: StoredVisit) -> Visit:
    """Only a sound page in its ordinary turn is asked for conditionally."""
    assert last.visit is not None
    return last.visit if page.is_in_turn and last.problem is None else replace(last.visit, validators=None)


def _has_new_text(page: PageToVisit, visit: Visit, last: StoredVisit | None) -> bool:
    if not page.listed or visit.inconclusive or last is None or last.visit is None:
        return False
    return visit.text != last.visit.text and "text" in edits_between(last.visit, visit, last.left_out)
