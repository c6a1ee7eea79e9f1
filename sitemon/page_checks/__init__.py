"""The page checks, which turn a visit into problems. Each file here with a `CHECK` is one.

Checks, the audit and `verify` all judge by these.
"""

import pkgutil
from functools import cache
from importlib import import_module

from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.problem import Finding, Presence
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Page, PageCheck, Reads, names_another_canonical, what_it_shows

__all__ = [
    "CHECKS",
    "MINOR",
    "REGRESSIONS",
    "Page",
    "findings_of",
    "problem_of",
    "summary_of",
    "target_of",
    "verdict_of",
]


def _all_checks() -> dict[str, PageCheck]:
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    checks = (module.CHECK for module in modules if hasattr(module, "CHECK"))
    return {check.code: check for check in sorted(checks, key=lambda check: check.rank)}


CHECKS = _all_checks()  # the worst first, which is the order of every list
MINOR = frozenset(code for code, check in CHECKS.items() if check.is_minor)
REGRESSIONS = {code: check for code, check in CHECKS.items() if check.is_regression}


def findings_of(page: Page, visit: Visit) -> list[tuple[str, Finding]]:
    """Each with its kind, the worst first. Only a page without a fault has regressions."""
    faults = _faults_of(page, visit)
    if faults or not page.is_own or Reads.HEALTHY_PAGE not in what_it_shows(visit):
        return faults
    usual, found = page._replace(had=page.healthy), list[tuple[str, Finding]]()
    for check in _checks_for(page.presence, (Reads.HEALTHY_PAGE,)):
        with_past = page._replace(had=page.before[check.code]) if check.code in page.before else usual
        for finding in check.find(with_past, visit):
            found.append((check.code, finding))
    return found


def _faults_of(page: Page, visit: Visit) -> list[tuple[str, Finding]]:
    checks = _checks_for(
        page.presence, tuple(reads for reads in what_it_shows(visit) if reads is not Reads.HEALTHY_PAGE)
    )
    return [(check.code, finding) for check in checks for finding in check.find(page, visit)]


@cache
def _checks_for(presence: Presence, shown: tuple[Reads, ...]) -> list[PageCheck]:
    return [check for check in CHECKS.values() if check.reads in shown and check.is_for(presence)]


def problem_of(page: Page, visit: Visit) -> tuple[str | None, str | None]:
    """The kind and detail of the worst finding that is no regression."""
    return next(((kind, found.detail) for kind, found in _faults_of(page, visit)), (None, None))


def verdict_of(key: str, visit: Visit) -> Verdict:
    if visit.is_gone and not visit.inconclusive:
        return Verdict.GONE
    if visit.target and not visit.loops:
        return Verdict.REDIRECTED
    if visit.inconclusive or visit.loops or visit.fails:
        return Verdict.BLOCKED if visit.blocked else Verdict.ERROR
    if visit.noindex:
        return Verdict.NOINDEX
    return Verdict.CANONICALISED if names_another_canonical(key, visit) else Verdict.LIVE


def target_of(key: str, visit: Visit) -> str | None:
    """Where the page sends its visitors, or search engines."""
    return visit.target or (visit.canonical if verdict_of(key, visit) is Verdict.CANONICALISED else None)


def summary_of(page: Page, visit: Visit) -> VisitSummary:
    verdict = verdict_of(page.key, visit)
    has_own_title = page.is_listed and verdict not in (Verdict.GONE, Verdict.ERROR)
    return VisitSummary(
        verdict,
        target_of(page.key, visit),
        visit.title if has_own_title and not visit.inconclusive else None,
        problem_of(page, visit)[0],
        visit.status,
        " ".join(map(str, visit.hops)) or None,
    )
