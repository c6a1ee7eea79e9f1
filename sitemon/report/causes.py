"""What each problem means, its likely cause, and what to do about it."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sitemon.model.address import decoded
from sitemon.model.alert import Count, Facts, ProblemFacts, Rule
from sitemon.model.problem import Presence
from sitemon.model.text import counted, shorten, verb
from sitemon.page_checks import CHECKS
from sitemon.page_checks.base import Advice
from sitemon.report.phrases import Tense, inflected, joined

_NO_REDIRECTS = Advice(
    "These URLs are in no sitemap and used to work, so their redirects were probably dropped or never made.",
    "Redirect each old URL to its page, since its links and rankings depend on that.",
)
_MAY_BE_LISTED = Advice(
    "They may be in a sitemap that failed to load, so they do not count as removed yet.",
    "Fix the sitemaps that fail, and check the last deploy.",
)
_WORTH_A_CAUSE = 10  # pages, however many have another problem
_AWAITS_A_VISIT = "{}awaits a visit", "{}await a visit", "awaited a visit"
_WITH_SUBJECT = {  # of one page, and of several
    "broken-link": ("links to {}", "link to {}"),
    "broken-asset": ("loads {}", "load {}"),
    "missing-element": ("lacks the element {}", "lack the element {}"),
    "missing-schema": ("lacks the schema.org type {}", "lack the schema.org type {}"),
}
_NEVER_WORKED = (
    "These URLs came into the sitemap with the fault, so what builds it probably lists the wrong ones.",
    "Correct the sitemap generator, or take the URLs out.",
)


class Explanation(NamedTuple):
    cause: str
    remedy: str
    hint: str = ""  # a sentence that names a command


def found(count: Count, tense: Tense = Tense.PLAIN) -> str:
    """What follows a number of pages: `now have noindex (X-Robots-Tag header)`."""
    phrase = inflected(CHECKS[count.kind].says if count.kind else _AWAITS_A_VISIT, count.pages, tense)
    return f"{phrase} ({shorten(decoded(count.detail), 60)})" if count.detail else phrase


def with_subject(count: Count) -> str:
    """Of pages with one link, asset, type or selector: `126 pages link to /newxomers/, which is 404`."""
    pages, subject = counted(count.pages, "page"), decoded(count.detail or "")
    if count.kind not in _WITH_SUBJECT:
        return f"{pages} {found(count)}"
    if count.kind in ("broken-link", "broken-asset"):
        path, _, fault = subject.rpartition(": ")
        subject = f"{shorten(path, 200)}, which is {fault.removeprefix('HTTP ')}"
    return f"{pages} {verb(count.pages, *_WITH_SUBJECT[count.kind]).format(subject)}"


def by_kind(counts: Sequence[Count]) -> list[Count]:
    """One count for each kind, wherever its pages stand. The largest first."""
    merged: dict[str | None, Count] = {}
    for count in counts:
        if other := merged.get(count.kind):
            detail = count.detail if count.detail == other.detail else None
            count = replace(count, pages=count.pages + other.pages, detail=detail)
        merged[count.kind] = count
    return sorted(merged.values(), key=lambda count: -count.pages)


def explain_alert(rule: Rule, facts: Facts, site: str) -> Explanation:
    counts, them = facts.problems.counts, verb(facts.pages, "it", "them")
    places = {count.presence for count in counts}
    if rule is Rule.MISSING:
        return Explanation(*_MAY_BE_LISTED)
    if rule is Rule.BROKEN_REDIRECTS:
        return Explanation(*explain_old_urls(next((count.kind for count in by_kind(counts)), None)))
    if any(page.is_unlisted_homepage for page in facts.problems.examples):
        return cause_of(facts.problems, site)
    if rule is Rule.PROTECTED and places == {Presence.TWIN}:
        return Explanation(
            "A redirect was probably dropped, so links to this spelling no longer reach the site.",
            f"Redirect {them} to the homepage. Check the DNS and the certificate too.",
        )
    if rule is Rule.PROTECTED and Presence.LISTED not in places:
        return Explanation("", f"Put {them} back, or add a redirect.")
    return cause_of(facts.problems, site)


def explain(kind: str, listed: bool) -> Advice:
    check = CHECKS[kind]
    return (not listed and check.advice_if_unlisted) or check.advice


def explain_old_urls(kind: str | None) -> Advice:
    return explain(kind, listed=False) if kind and kind != "gone" else _NO_REDIRECTS


def remedy_if_old(kind: str, listed: bool) -> str:
    check = CHECKS[kind]
    return ((listed or not check.advice_if_unlisted) and check.remedy_if_old) or explain(kind, listed).remedy


def cause_of(problems: ProblemFacts, site: str) -> Explanation:
    """Explains the one or two problems that most of an alert's visited pages have."""
    seen: Counter[tuple[Presence, str]] = Counter()
    for count in problems.subjects or problems.counts:
        if count.kind:
            where = Presence.REMOVED if count.presence is Presence.HELD else count.presence
            seen[where, count.kind] += count.pages
    if not seen:
        return Explanation("", "Check the last deploy and the sitemap generator.")
    if 2 * problems.came_with_page > seen.total():
        return Explanation(*_NEVER_WORKED)
    (first, _), *rest = seen.most_common()
    least = min(seen.total() / 10, _WORTH_A_CAUSE)
    others = (problem for problem, pages in rest if pages >= least and problem[1] != first[1])
    main = [first, *islice(others, 1)]
    explained = [_explanation(presence, kind, site) for presence, kind in main]
    if len({one.cause for one in explained}) > 1:  # without their pages, two causes contradict each other
        counts = [Count(*problem, seen[problem]) for problem in main]
        # A page with two broken links is in two of the subjects, so their sum is no number of pages.
        which = [
            verb(count.pages, "the one", "those") if problems.subjects else f"the {count.pages:,}"
            for count in counts
        ]
        explained = [
            one._replace(cause=f"For {pages} that {found(count)}: {one.cause}")
            for pages, count, one in zip(which, counts, explained, strict=True)
        ]
    return Explanation(*(joined([*dict.fromkeys(parts)]) for parts in zip(*explained, strict=True)))


def _explanation(presence: Presence, kind: str, site: str) -> Explanation:
    if presence is Presence.MOVED and kind in ("gone", "noindex", "redirects-to-start"):
        command = f"sitemon problems {shlex.quote(site)} --output redirects.csv"
        cause = "The old URLs got no redirects in the move, so links and rankings lead nowhere."
        return Explanation(
            CHECKS[kind].advice.cause if kind == "redirects-to-start" else cause,
            "Add a permanent redirect from each old URL to its new one.",
            f"`{command}` lists both.",
        )
    return Explanation(*explain(kind, presence is Presence.LISTED))
