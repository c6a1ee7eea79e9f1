"""What a visit says about a page. Checks, the audit and `verify` all judge by this."""

from collections.abc import Iterator
from typing import NamedTuple

from sitemon.diff.rewrites import loose_path, parts_of
from sitemon.model.address import as_key, host_of, is_language
from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.problem import Presence, ProblemKind
from sitemon.model.visit import Visit


class PageContext(NamedTuple):
    """What is known of a page apart from its visit."""

    key: str
    presence: Presence = Presence.LISTED
    moved_to: str | None = None
    had_title: bool = False
    target_is_listed: bool = False
    folder: str | None = None  # where the site's start page is, if not at the top


def problem_of(page: PageContext, visit: Visit) -> ProblemKind | None:
    """Of a conclusive visit. None if the page is sound."""
    return next(problems_of(page, visit), None)


def problems_of(page: PageContext, visit: Visit) -> Iterator[ProblemKind]:
    """All that apply, in their order."""
    if visit.loops:
        yield ProblemKind.REDIRECT_LOOP
    elif visit.target:
        yield from _of_redirect(page, visit, as_key(visit.target))
    elif visit.is_gone:
        yield ProblemKind.GONE
    elif _fails(visit):
        yield ProblemKind.ERROR
    else:
        yield from _of_answer(page, visit)


def verdict_of(key: str, visit: Visit) -> Verdict:
    if visit.is_gone and not visit.inconclusive:
        return Verdict.GONE
    if visit.target and not visit.loops:
        return Verdict.REDIRECTED
    if visit.inconclusive or visit.loops or _fails(visit):
        return Verdict.BLOCKED if visit.blocked else Verdict.ERROR
    if visit.noindex:
        return Verdict.NOINDEX
    return Verdict.CANONICALISED if _names_another(key, visit) else Verdict.LIVE


def summary_of(page: PageContext, visit: Visit) -> VisitSummary:
    verdict = verdict_of(page.key, visit)
    has_own_title = page.presence is Presence.LISTED and verdict not in (Verdict.GONE, Verdict.ERROR)
    return VisitSummary(
        verdict,
        target_of(page.key, visit),
        visit.title if has_own_title and not visit.inconclusive else None,
        None if visit.inconclusive else problem_of(page, visit),
        visit.status,
        " ".join(map(str, visit.hops)) or None,
    )


def target_of(key: str, visit: Visit) -> str | None:
    """Where the page sends its visitors, or search engines."""
    return visit.target or (visit.canonical if verdict_of(key, visit) is Verdict.CANONICALISED else None)


def detail_of(key: str, kind: ProblemKind | None, visit: Visit) -> str | None:
    """What tells one cause of a problem from another. Pages with one cause share it."""
    if kind in (ProblemKind.REDIRECTED, ProblemKind.CANONICALISED):
        host = host_of(as_key(target_of(key, visit) or key))
        return host if host != host_of(key) else None
    if kind not in (
        ProblemKind.GONE,
        ProblemKind.ERROR,
        ProblemKind.NOINDEX,
        ProblemKind.REDIRECTS_TO_BROKEN,
    ):
        return None
    if visit.soft_404:
        return "a not-found page sent with 200"
    if visit.is_gone or _fails(visit):
        return f"HTTP {visit.status}"
    if visit.noindex:
        return visit.noindex if kind is ProblemKind.NOINDEX else "noindex"
    return "a temporary redirect to an unlisted page"


def _of_answer(page: PageContext, visit: Visit) -> Iterator[ProblemKind]:
    if visit.noindex:
        yield ProblemKind.NOINDEX
    if page.presence is Presence.REMOVED:
        yield ProblemKind.UNLISTED
    if page.presence is Presence.LISTED:
        if _names_another(page.key, visit):
            yield ProblemKind.CANONICALISED
        if page.had_title and visit.is_html and not visit.title:
            yield ProblemKind.UNTITLED


def _of_redirect(page: PageContext, visit: Visit, target: str) -> Iterator[ProblemKind]:
    listed = page.presence is Presence.LISTED
    was_start = _folders(page.key, page.folder) == [] and "?" not in page.key
    # On some sites a query tells pages apart, as in /?p=12.
    to_start = _is_start(target, page.folder) and not ("?" in target and page.target_is_listed)
    if to_start and not was_start and loose_path(target) != loose_path(page.key):
        yield ProblemKind.REDIRECTS_TO_START
    is_hidden = not listed and visit.is_temporary and not page.target_is_listed
    if visit.is_gone or _fails(visit) or visit.noindex or is_hidden:
        yield ProblemKind.REDIRECTS_TO_BROKEN
    if listed:
        if not (was_start and to_start and _folders(target, page.folder)):
            yield ProblemKind.REDIRECTED
        return
    if page.moved_to and target != as_key(page.moved_to):
        yield ProblemKind.WRONG_TARGET
    if visit.is_temporary:
        yield ProblemKind.TEMPORARY_REDIRECT
    if len(visit.hops) > 1:
        yield ProblemKind.REDIRECT_CHAIN


def _is_start(key: str, folder: str | None) -> bool:
    """The start page, or a language's."""
    folders = _folders(key, folder)
    return not folders or (len(folders) == 1 and is_language(folders[0]))


def _folders(key: str, folder: str | None) -> list[str]:
    """The path's segments below the site's folder."""
    stem = parts_of(key).stem
    if folder and f"{stem}/".startswith(f"{folder}/"):
        stem = stem.removeprefix(folder)
    return stem.split("/")[1:]


def _fails(visit: Visit) -> bool:
    return visit.status is not None and visit.status >= 400


def _names_another(key: str, visit: Visit) -> bool:
    return visit.canonical is not None and as_key(visit.canonical).partition("#")[0] != key.partition("#")[0]
