"""Proposals for the pages that a stored site has lost."""

from sitemon.core.progress import Progress, no_progress
from sitemon.migration.gate import is_homepage
from sitemon.migration.redirects import Page, propose
from sitemon.model.address import as_key
from sitemon.model.problem import Presence, ProblemPage
from sitemon.model.redirect import Confidence, Proposal, Redirects
from sitemon.page_checks import MINOR
from sitemon.store import problem_pages, titles
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite


def redirects_for_site(db: Database, site: StoredSite, progress: Progress = no_progress) -> Redirects:
    """Acknowledged losses get none."""
    found = [*problem_pages.listing(db, site, acknowledged=True)]
    lost = [
        problem
        for problem in found
        if problem.presence not in (Presence.LISTED, Presence.TWIN)
        and problem.kind not in MINOR
        and not problem.acknowledged_at
    ]
    if not lost:
        return Redirects(site.name, [], [])
    listed, known = titles.listed(db, site), titles.titles(db, site)
    unhealthy = {problem.page for problem in found}
    healthy = [row for row in listed if row[0] not in unhealthy]
    first_checks = {as_key(url): check for _, url, check in healthy}
    moves = {p.url: p.moved_to for p in lost if p.moved_to and as_key(p.moved_to) in first_checks}
    earliest = min(problem.check for problem in lost)
    proposals = propose(
        (Page(problem.url, known.get(problem.page), problem.clicks) for problem in lost),
        (Page(url, known.get(page), stayed=check < earliest) for page, url, check in healthy),
        progress,
    )
    by_url = {problem.url: problem for problem in lost}

    def settled(proposal: Proposal) -> Proposal:
        problem = by_url[proposal.url]
        if (moved_to := moves.get(proposal.url)) and not is_homepage(as_key(moved_to)):
            return proposal._replace(to=moved_to, confidence=Confidence.SURE, alternatives=())
        if proposal.confidence is not Confidence.SURE or not proposal.to:
            return proposal
        # A page that came between two losses was listed beside the later one, so it may be no successor.
        stood_beside = earliest <= first_checks[as_key(proposal.to)] < problem.check
        return (
            proposal._replace(confidence=Confidence.LIKELY) if stood_beside or _is_live(problem) else proposal
        )

    return Redirects(site.name, [*map(settled, proposals)], [url for _, url, _ in listed])


def _is_live(problem: ProblemPage) -> bool:
    """Then the fault may be the sitemap's, and a rule would hide a page that works."""
    return problem.kind == "unlisted" and problem.visited_at is not None
