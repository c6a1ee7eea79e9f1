"""Proposals for the pages that a stored site has lost, and the choices that are kept for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sitemon.migration.choice_table import read_choices
from sitemon.migration.choices import Targets, decided, with_choices
from sitemon.migration.old_urls import with_unlisted
from sitemon.migration.proposals import Answer, Confidence, Proposal, Redirects, is_homepage
from sitemon.migration.reading import Reading
from sitemon.migration.redirects import Page
from sitemon.model.address import as_key, path_of
from sitemon.model.change import Verdict
from sitemon.model.errors import UsageError
from sitemon.model.problem import Presence, ProblemPage
from sitemon.page_checks import MINOR, REGRESSIONS
from sitemon.store import contents, problem_pages, redirect_choices
from sitemon.store.contents import PageState
from sitemon.store.database import Database
from sitemon.store.redirect_choices import Choice
from sitemon.store.sites import StoredSite

_NO_LOSSES = {*MINOR, *REGRESSIONS}


@dataclass(frozen=True)
class Losses:
    """The slow part of a site's redirects. A choice changes nothing of it."""

    proposed: Redirects
    acknowledged: list[Proposal]  # without targets
    targets: Targets
    page_ids: dict[str, int]  # of the unlisted URLs, by key

    def decided(self, choices: Mapping[str, Choice]) -> Redirects:
        """An acknowledged loss gets no proposal, but it keeps its choice."""
        kept = [proposal for proposal in self.acknowledged if as_key(proposal.url) in choices]
        found = self.proposed._replace(proposals=[*self.proposed.proposals, *kept])
        return decided(found, choices, self.targets)


def losses_of(db: Database, site: StoredSite, reading: Reading) -> Losses:
    unlisted = [
        problem
        for problem in problem_pages.listing(db, site, acknowledged=True)
        if problem.presence not in (Presence.LISTED, Presence.TWIN) and problem.kind not in _NO_LOSSES
    ]
    lost = {problem.url: problem for problem in unlisted if not problem.acknowledged_at}
    states = contents.states(db, site)
    healthy = {page.key: page for page in states if page.is_listed and page.verdict in (None, Verdict.LIVE)}
    moves = {
        url: problem.moved_to
        for url, problem in lost.items()
        if problem.moved_to
        and as_key(problem.moved_to) in healthy
        and not is_homepage(as_key(problem.moved_to))
    }
    proposals, notes = reading.propose(
        [
            Page(url, clicks=problem.clicks, check=problem.check, may_answer=problem.kind == "unlisted")
            for url, problem in lost.items()
        ],
        [Page(page.url, check=page.first_check) for page in healthy.values()],
        moves,
    )
    proposals = [_doubted(p) if _is_live(lost[p.url]) and p.url not in moves else p for p in proposals]
    listed, targets = [page.url for page in states if page.is_listed], _targets(states)
    found = with_unlisted(db, site, Redirects(site.name, proposals, listed, notes=tuple(notes)))
    former = {url.key: url.target for url in found.unlisted if url.target and url.answer is Answer.OTHER}
    return Losses(
        found._replace(proposals=[_or_former_target(p, former, targets) for p in proposals]),
        [Proposal(p.url, None, Confidence.WEAK, (), p.clicks) for p in unlisted if p.acknowledged_at],
        targets,
        {page.key: page.id for page in states if not page.is_listed},
    )


def _or_former_target(proposal: Proposal, former: Mapping[str, str], targets: Targets) -> Proposal:
    """The rules restore a redirect that has stopped working, so the user has nothing to decide."""
    key = as_key(proposal.url)
    target = targets.today(former[key]) if key in former else None
    if proposal.confidence is Confidence.SURE or target is None or targets.is_elsewhere(target):
        return proposal
    return proposal._replace(to=target, confidence=Confidence.SURE, alternatives=())


def _is_live(problem: ProblemPage) -> bool:
    """Then the fault may be the sitemap's, and a rule would hide a page that works."""
    return problem.kind == "unlisted" and problem.visited_at is not None


def _doubted(proposal: Proposal) -> Proposal:
    is_sure = proposal.confidence is Confidence.SURE
    return proposal._replace(confidence=Confidence.LIKELY) if is_sure else proposal


def _targets(states: Sequence[PageState]) -> Targets:
    unlisted = [page for page in states if not page.is_listed]
    moves = {page.key: page.moved_to for page in unlisted if page.moved_to}
    moves |= {
        page.key: page.target for page in unlisted if page.target and page.verdict is Verdict.REDIRECTED
    }
    return Targets(
        (page.url for page in states if page.is_listed),
        (page.url for page in unlisted),
        (page.key for page in states if page.is_listed and page.verdict in (Verdict.GONE, Verdict.ERROR)),
        moves,
    )


def choose(db: Database, site: StoredSite, page: int, typed: str | None, now: datetime) -> str | None:
    """Returns the target as it is listed."""
    states = contents.states(db, site)
    if not any(state.id == page and not state.is_listed for state in states):
        raise UsageError("That page is listed or no longer watched, so it needs no redirect.")
    target = None if typed is None else _targets(states).checked(typed)
    redirect_choices.save(db, site, {page: target}, now)
    return target


def redirects_of_site(
    db: Database, site: StoredSite, losses: Losses, table: bytes | None, now: datetime
) -> Redirects:
    """With the site's choices, after those of the table have been added to them."""
    notes = [] if table is None else _choose_from_table(db, site, losses, table, now)
    return losses.decided(redirect_choices.of_site(db, site)).with_notes(notes)


def _choose_from_table(
    db: Database, site: StoredSite, losses: Losses, table: bytes, now: datetime
) -> list[str]:
    """Returns notes for the user. A row may also correct the choice for a page that is no longer lost."""
    earlier = redirect_choices.of_site(db, site).values()
    others = [Proposal(choice.url, None, Confidence.WEAK) for choice in earlier]
    choices, notes = read_choices(
        table, [*others, *losses.acknowledged, *losses.proposed.proposals], losses.targets
    )
    by_page = {
        losses.page_ids[key]: choice.target for key, choice in choices.items() if key in losses.page_ids
    }
    redirect_choices.save(db, site, by_page, now)
    return notes


def chosen_targets(db: Database, site: StoredSite) -> dict[str, str | None]:
    """For `verify`, by the old path: the target's key, or None for no redirect."""
    if not (choices := redirect_choices.of_site(db, site)):
        return {}
    unknown = (Proposal(choice.url, None, Confidence.WEAK) for choice in choices.values())
    proposals = with_choices(unknown, choices, _targets(contents.states(db, site)))
    return {path_of(as_key(p.url)): p.to and as_key(p.to) for p in proposals if p.chosen}
