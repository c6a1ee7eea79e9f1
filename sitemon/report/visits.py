"""The visits of a check in a sentence or two."""

from collections import Counter

from sitemon.model.alert import Count
from sitemon.model.problem import Presence
from sitemon.model.result import Result
from sitemon.model.text import counted, shorten, verb
from sitemon.model.visit import VisitTotals
from sitemon.page_checks import CHECKS
from sitemon.report.causes import found
from sitemon.report.moves import unredirected
from sitemon.report.words import findings, some_of

NEEDS_JAVASCRIPT = (
    "empty without JavaScript, so the content was not seen. Only status, tags and assets were judged."
)
_CAUSES = 3
_CAUSE_WIDTH = 80


def visits_line(result: Result) -> str:
    """Such as `100 of 2,400 pages visited: 3 have noindex.` Empty if there were none."""
    visits = result.visits
    return " ".join(
        filter(None, (_conclusive(result), unseen_content(visits), _inconclusive(visits.inconclusive)))
    )


def unseen_content(visits: VisitTotals) -> str:
    return f"Most visited pages are {NEEDS_JAVASCRIPT}" if visits.saw_little else ""


def recheck_sentences(
    checked: Result | None, visited: int, inconclusive: dict[str, int], before: int, after: int
) -> list[str]:
    """`checked` is the check that came first. `before` and `after` are the open problems."""
    sentences = [_reading(checked)] if checked else []
    if visited:
        are_open = f"{counted(after, 'problem')} {verb(after, 'is', 'are')}" if after else "No problem is"
        change = "as before" if before == after else f"{'down' if after < before else 'up'} from {before:,}"
        sentences.append(f"Rechecked {counted(visited, 'page')}. {are_open} open, {change}.")
    elif inconclusive:
        sentences.append("No page could be rechecked.")
    return [*filter(None, (*sentences, _inconclusive(inconclusive)))] or ["There was nothing to recheck."]


def _reading(result: Result) -> str:
    if result.complete:
        return f"Read the sitemap, as check {result.check}: {findings(result)}."
    file = result.failed_files[0]
    return f"Check {result.check} could not read {file.url}: {file.error or 'not read'}."


def _conclusive(result: Result) -> str:
    visits = result.visits
    # A span's totals do not tell listed pages apart, and may have the same page many times.
    if not 0 < visits.listed <= result.pages:
        return f"{counted(visits.visited, 'page visit')}." if visits.visited else ""
    kinds = [kind for kind in CHECKS if visits.problems.get(kind)]
    problems = [_found(kind, visits.problems[kind], is_first=kind == kinds[0]) for kind in kinds]
    if not problems and (any(alert.is_open for alert in result.alerts) or unredirected(result)):
        return ""  # beside a warning, "no problem found" would read as an all-clear
    left = visits.visited - visits.listed
    said = f"{visits.listed:,} of {counted(result.pages, 'listed page' if left else 'page')} visited: "
    said += f"{', '.join(problems) or 'no problem found'}."
    if left:
        said += f" Also visited: {counted(left, 'page')} outside the sitemap."
    return said


def _found(kind: str, pages: int, is_first: bool) -> str:
    """A page counts for its worst problem alone, so pages that were counted before may have this one too."""
    if kind == "gone":
        return f"{pages:,} {verb(pages, 'is', 'are')} 404 or otherwise gone"
    return f"{pages:,}{'' if is_first else ' more'} {found(Count(Presence.LISTED, kind, pages))}"


def _inconclusive(causes: dict[str, int]) -> str:
    if not (total := sum(causes.values())):
        return ""
    named = [
        shorten(cause, _CAUSE_WIDTH) + (f" ({number:,})" if len(causes) > 1 else "")
        for cause, number in Counter(causes).most_common()
    ]
    return f"{counted(total, 'visit')} {verb(total, 'was', 'were')} inconclusive: {some_of(named, _CAUSES)}."
