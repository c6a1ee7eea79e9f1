"""What each problem means, its likely cause, and what to do about it."""

import shlex
from collections import Counter
from typing import NamedTuple

from sitemon.model.address import decoded
from sitemon.model.alert import Count, ProblemFacts
from sitemon.model.problem import Presence, ProblemKind
from sitemon.model.text import shorten, verb

# For one page and for several. A word such as "now" goes in place of the braces.
_FOUND = {
    ProblemKind.REDIRECT_LOOP: ("{}redirects in a loop", "{}redirect in a loop"),
    ProblemKind.REDIRECTS_TO_START: ("{}redirects to the start page", "{}redirect to the start page"),
    ProblemKind.REDIRECTS_TO_BROKEN: ("{}redirects to a dead end", "{}redirect to a dead end"),
    ProblemKind.REDIRECTED: ("{}redirects elsewhere", "{}redirect elsewhere"),
    ProblemKind.GONE: ("is {}gone", "are {}gone"),
    ProblemKind.ERROR: ("{}gives an error", "{}give an error"),
    ProblemKind.NOINDEX: ("{}has noindex", "{}have noindex"),
    ProblemKind.CANONICALISED: ("{}names another canonical", "{}name another canonical"),
    ProblemKind.UNTITLED: ("{}has no title", "{}have no title"),
    ProblemKind.UNLISTED: ("is {}still live", "are {}still live"),
    ProblemKind.WRONG_TARGET: ("{}redirects to the wrong page", "{}redirect to the wrong page"),
    ProblemKind.TEMPORARY_REDIRECT: ("{}redirects only temporarily", "{}redirect only temporarily"),
    ProblemKind.REDIRECT_CHAIN: ("{}redirects in several hops", "{}redirect in several hops"),
    None: ("{}awaits a visit", "{}await a visit"),
}
_BRING_BACK = "Bring the pages back, or redirect each to its nearest replacement."

# The likely cause and the remedy, whatever the sitemap says about the page.
_OF_ANY = {
    ProblemKind.REDIRECT_LOOP: (
        "Two redirect rules probably undo each other.",
        "Look at the newest redirect rules, and at those for the last slash, www and https.",
    ),
    ProblemKind.REDIRECTS_TO_START: (
        "Search engines treat a redirect to the start page like a 404.",
        _BRING_BACK,
    ),
    ProblemKind.REDIRECTS_TO_BROKEN: (
        "The redirects end at pages that cannot be indexed, so they save nothing.",
        "Point each redirect at a page that works, and make it permanent.",
    ),
    ProblemKind.ERROR: (
        "A part of the site is probably failing.",
        "Check the server's log and the last deploy.",
    ),
    ProblemKind.NOINDEX: (
        "A noindex setting was probably switched on, or came along from staging. "
        "It takes pages out of search results.",
        "Take the noindex off, in the template, the CMS's SEO settings or the server's headers.",
    ),
    ProblemKind.WRONG_TARGET: (
        "The redirect does not lead to the page's new address.",
        "Point it at the new address.",
    ),
    ProblemKind.TEMPORARY_REDIRECT: (
        "Search engines may keep the old address.",
        "Make the redirect a 301 or 308.",
    ),
    ProblemKind.REDIRECT_CHAIN: (
        "Each hop costs time, and can break.",
        "Point the first redirect at the last address.",
    ),
}
_OF_LEFT = _OF_ANY | {
    ProblemKind.GONE: ("The pages themselves were probably deleted or unpublished.", _BRING_BACK),
    ProblemKind.NOINDEX: (
        "A noindex setting was probably switched on, and generators often leave such a page out.",
        "Take the noindex off and list the pages again, or redirect each to its nearest replacement.",
    ),
    ProblemKind.UNLISTED: (
        "The pages exist, so the fault is probably in what builds the sitemap.",
        "Check the sitemap generator and the last deploy, then publish the sitemap again.",
    ),
}
_OF_LISTED = _OF_ANY | {
    ProblemKind.GONE: (
        "A deploy probably broke a route or left files out.",
        "Check the last deploy. Redirect whatever is meant to go, and stop listing it.",
    ),
    ProblemKind.REDIRECTED: (
        "A new redirect rule or a login is probably in the way.",
        "Take the redirect out, or list the addresses that it leads to.",
    ),
    ProblemKind.CANONICALISED: (
        "The template or the base address is probably wrong, and search engines will follow it.",
        "Correct the canonical, or list the addresses that it names.",
    ),
    ProblemKind.UNTITLED: (
        "The template probably no longer gets or prints the title.",
        "Check the template's <title> and the SEO plug-in.",
    ),
}
_NEVER_WORKED = (
    "These addresses came into the sitemap with the fault, so what builds it probably lists the wrong ones.",
    "Correct the sitemap generator, or take the addresses out.",
)
# For a fault that was always there, in place of a remedy that looks for a recent change.
_IF_OLD = {
    ProblemKind.GONE: "Bring the pages back, or redirect them and stop listing them.",
    ProblemKind.ERROR: "Look for these addresses in the server's log.",
    ProblemKind.REDIRECT_LOOP: "Look at the redirect rules for the last slash, www and https.",
    ProblemKind.UNLISTED: "List the pages that are meant to be found, and redirect the others.",
}


class Explanation(NamedTuple):
    cause: str
    remedy: str
    hint: str = ""  # a sentence that names a command


def found(count: Count, when: str = "") -> str:
    """What follows a number of pages: `now have noindex (X-Robots-Tag header)`."""
    adverb = f"{when} " if when and count.kind is not ProblemKind.UNLISTED else ""
    phrase = verb(count.pages, *_FOUND[count.kind]).format(adverb)
    return f"{phrase} ({shorten(decoded(count.detail), 60)})" if count.detail else phrase


def explain(kind: ProblemKind, listed: bool) -> tuple[str, str]:
    """The likely cause of a problem, and its remedy."""
    return (_OF_LISTED if listed else _OF_LEFT).get(kind) or _OF_LISTED.get(kind) or _OF_LEFT[kind]


def remedy_if_old(kind: ProblemKind, listed: bool) -> str:
    if kind in _IF_OLD and (listed or kind is not ProblemKind.GONE):
        return _IF_OLD[kind]
    return explain(kind, listed)[1]


def cause_of(problems: ProblemFacts, site: str) -> Explanation:
    """Explains the problem that most of an alert's visited pages have."""
    seen: Counter[tuple[Presence, ProblemKind]] = Counter()
    for count in problems.counts:
        if count.kind:
            where = Presence.REMOVED if count.presence is Presence.HELD else count.presence
            seen[where, count.kind] += count.pages
    if not seen or 2 * max(seen.values()) <= seen.total():
        return Explanation("", "Check the last deploy and the sitemap generator.")
    (presence, kind), _ = seen.most_common(1)[0]
    if 2 * problems.came_with_page > seen.total():
        return Explanation(*_NEVER_WORKED)
    if presence is Presence.MOVED and kind in (
        ProblemKind.GONE,
        ProblemKind.NOINDEX,
        ProblemKind.REDIRECTS_TO_START,
    ):
        command = f"sitemon problems {shlex.quote(site)} --output redirects.csv"
        cause = "The move went live without their redirects, so links and rankings lead nowhere."
        return Explanation(
            _OF_ANY[kind][0] if kind is ProblemKind.REDIRECTS_TO_START else cause,
            "Add a permanent redirect from each old address to its new one.",
            f"`{command}` lists both.",
        )
    return Explanation(*explain(kind, presence is Presence.LISTED))
