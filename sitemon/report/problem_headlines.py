"""The headline of an alert that holds problems: while it is open, and once it is resolved."""

from collections import Counter
from collections.abc import Sequence

from sitemon.model.address import TOP_LEVEL, decoded
from sitemon.model.alert import Count, Facts, Rule
from sitemon.model.problem import Ending, Presence
from sitemon.model.text import counted, shorten, verb
from sitemon.report.causes import by_kind, found
from sitemon.report.phrases import Tense, inflected, listing, page_count, protected_name, total

_IS_LOST = "is {}lost", "are {}lost", "{was} lost"
_IS_BROKEN = "is {}broken", "are {}broken", "{was} broken"
_HAS_PROBLEMS = "{}has a problem", "{}have problems", "had problems"
_IS_UNLISTED = "answers, but is no longer listed", "answer, but are no longer listed", "{was} not listed"
_HAS_STOPPED = {
    Tense.STILL: ("still does not work", "still do not work"),
    Tense.PAST: ("did not work", "did not work"),
}

_BACK, _WORKS = ("is back", "are back"), ("works again", "work again")
_REDIRECTS, _FIXED = ("now redirects", "now redirect"), ("is fixed", "are fixed")
_FIXES = (Ending.RELISTED, Ending.REDIRECTED, Ending.HEALTHY)
# For each rule: what its pages do after each of `_FIXES`, and after several.
_FIXED_BY = {
    Rule.REMOVALS: (_BACK, _REDIRECTS, _BACK, ("is back or redirected", "are back or redirected")),
    Rule.BROKEN_PAGES: (("is listed again", "are listed again"), _REDIRECTS, _WORKS, _FIXED),
    Rule.BROKEN_REDIRECTS: (_WORKS, _WORKS, _WORKS, _WORKS),
    Rule.REGRESSIONS: (_FIXED, _FIXED, _FIXED, _FIXED),
    Rule.PROTECTED: (_BACK, _REDIRECTS, _WORKS, _FIXED),
}
_PAGES_OF = {
    Rule.REMOVALS: "the lost pages",
    Rule.BROKEN_PAGES: "the broken pages",
    Rule.BROKEN_REDIRECTS: "the old URLs",
    Rule.REGRESSIONS: "the regressions",
    Rule.MISSING: "the missing pages",
}


def while_open(rule: Rule, facts: Facts, tense: Tense) -> str:
    if rule is Rule.REMOVALS:
        return _removals(facts, tense)
    if rule is Rule.PROTECTED:
        return _protected(facts, tense)
    if rule is Rule.BROKEN_REDIRECTS:
        state = verb(facts.pages, *_HAS_STOPPED.get(tense, ("no longer works", "no longer work")))
        return f"{_at_least(facts)}{counted(facts.pages, 'old URL')}{_in_section(facts)} {state}"
    if rule is Rule.MISSING:
        place, fail = _main_section(facts) or "the sitemap", "failed" if tense is Tense.PAST else "fail"
        return f"{page_count(facts.pages)} may have left {place}, while other sitemaps {fail} to load"
    where = _mostly_in(facts) if rule is Rule.REGRESSIONS else ""
    return _listed_pages(facts, tense) + where + _other_regressions(facts)


def _mostly_in(facts: Facts) -> str:
    """A section that is cut off or shares a template often has its overview at the top level."""
    section = "" if _main_section(facts) else _main_section(facts, share=0.9)
    return section and f", mostly in {section}"


def _other_regressions(facts: Facts) -> str:
    """Each page is counted by its worst, and may have more."""
    named = {count.kind for count in facts.problems.counts}
    others = len({count.kind for count in facts.problems.subjects} - named)
    return f", and {counted(others, 'more kind')} of problem" if others else ""


def _listed_pages(facts: Facts, tense: Tense) -> str:
    """A subject line has room for two kinds of problem. A report names them all."""
    kinds, pages, section = by_kind(facts.problems.counts), facts.pages, _main_section(facts)
    is_subject = tense in (Tense.NOW, Tense.STILL)
    if not kinds or (is_subject and len(kinds) > 2):
        what = inflected(_HAS_PROBLEMS, pages, tense)
    elif [count.kind for count in kinds] == ["unlisted"]:
        what = inflected(_IS_UNLISTED, pages, tense)
    else:
        first, *rest = kinds
        later_tense = Tense.PAST if tense is Tense.PAST else Tense.PLAIN
        later = (f"{_at_least(facts)}{count.pages:,} {found(count, later_tense)}" for count in rest)
        parts = [found(first, tense), *later]
        pages, what = first.pages, ", and ".join(parts) if is_subject else listing(parts, len(parts))
    if not is_subject:
        return f"{_at_least(facts)}{page_count(pages)}{_in_section(facts)} {what}"
    size = facts.problems.sections[0].of if section else facts.problems.site_size
    number = f"{pages:,} of {page_count(size)}" if size >= pages == facts.pages else page_count(pages)
    return f"{section and f'{section}: '}{_at_least(facts)}{number} {what}"


def _removals(facts: Facts, tense: Tense) -> str:
    lost = facts.problems
    if lost.below_peak:
        return f"{page_count(lost.below_peak)} fewer than at this week's peak"
    removed = [count for count in lost.counts if count.presence in (Presence.REMOVED, Presence.HELD)]
    moved = [count for count in lost.counts if count.presence is Presence.MOVED]
    relisted = [count for count in lost.counts if count.presence is Presence.LISTED]
    state, parts = "still missing" if tense is Tense.STILL else "removed", []
    if removed and (lost.not_lost or lost.broke_later):
        parts.append(_partly_redirected(facts, removed, tense))
    elif removed and lost.faulty_before and tense is not Tense.STILL:
        everything = page_count(total(removed) + lost.faulty_before)
        parts.append(f"{everything} removed, {_at_least(facts)}{total(removed):,} of them newly lost")
    elif removed and moved:
        # Pages that may be in a sitemap that failed count only once a visit has found them gone.
        may_grow = any(count.presence is Presence.HELD for count in removed)
        parts.append(f"{_at_least(facts) * may_grow}{page_count(total(removed))} {state}")
    elif removed:
        section = _main_section(facts, share=0.9)
        where = section and f"{'' if _main_section(facts) else ', mostly'} from {section}"
        parts.append(f"{_at_least(facts)}{page_count(total(removed))} {state}{where}{_worst(removed)}")
    if relisted:
        parts.append(f"{page_count(total(relisted))} listed again but still broken")
    if moved:
        number = f"{total(moved):,}" if removed else page_count(total(moved))
        working = "" if all(count.kind == "gone" for count in moved) else "working "
        parts.append(f"{_at_least(facts)}{number} moved without {working}redirects")
    if not parts and lost.ended:
        return "the visited pages are fixed, and the others await a visit"
    return ", and ".join(parts) or "pages were probably lost"


def _partly_redirected(facts: Facts, removed: Sequence[Count], tense: Tense) -> str:
    """Of a page that has had no visit it is not known whether it redirects."""
    lost = facts.problems
    seen = total([count for count in removed if count.kind])
    unseen = total(removed) - seen
    number, state = f"{unseen:,}", "not yet visited"
    elsewhere = lost.faulty_before + lost.broke_later
    if seen:
        number = f"{'at least ' if unseen or elsewhere else _at_least(facts)}{seen:,}"
        state = f"{'still ' * (tense is Tense.STILL)}without a working redirect"
    if lost.is_partly_over:  # then it is not known how many of the others are still removed
        return f"{number} removed {verb(seen or unseen, 'page', 'pages')} {state}"
    return f"{page_count(total(removed) + lost.not_lost + elsewhere)} removed, {number} {state}"


def _worst(removed: Sequence[Count]) -> str:
    pages = {count.kind: count.pages for count in by_kind(removed)}
    for kind, state in (("gone", "gone"), ("redirects-to-start", "sent to the homepage")):
        if kind in pages:
            return f" ({'at least ' * (None in pages)}{pages[kind]:,} {state})"
    return ""


def _protected(facts: Facts, tense: Tense) -> str:
    listed = [count for count in facts.problems.counts if count.presence is Presence.LISTED]
    without_now = Tense.PLAIN if tense is Tense.NOW else tense
    if facts.pages == 1 and facts.problems.examples:
        page = facts.problems.examples[0]
        name = protected_name(page)
        if page.is_unlisted_homepage:
            return f"the homepage {found(facts.problems.counts[0], tense)}"
        if page.is_twin:
            state = {Tense.STILL: "still does not lead", Tense.PAST: "did not lead"}
            return f"{name} {state.get(tense, 'no longer leads')} to the homepage"
        name = f"protected page {shorten(name, 60)}" if name.startswith("/") else name
        return f"{name} {found(listed[0], tense) if listed else inflected(_IS_LOST, 1, without_now)}"
    lost, broken = facts.pages - total(listed), total(listed)
    are_lost = f"{counted(lost, 'protected page')} {inflected(_IS_LOST, lost, without_now)}"
    are_broken = inflected(_IS_BROKEN, broken, without_now)
    if lost and broken:
        return f"{are_lost} and {broken:,} {are_broken}"
    return are_lost if lost else f"{counted(broken, 'protected page')} {are_broken}"


def when_resolved(rule: Rule, facts: Facts) -> str:
    ended = Counter(facts.problems.ended)
    if rule is Rule.PROTECTED:
        return _protected_resolved(facts)
    if facts.by_config or 2 * ended[Ending.IGNORED] > ended.total():
        return f"{_PAGES_OF[rule]} no longer count"
    if rule is Rule.MISSING:
        if back := ended[Ending.RELISTED]:
            return f"{counted(back, 'missing page')} {verb(back, *_BACK)}"
        return "the missing pages now count as removed or moved"
    are_listed = all(count.presence is Presence.LISTED for count in facts.problems.counts)
    state = "lost" if rule is Rule.REMOVALS and not are_listed else "broken"
    state = "to fix" if rule is Rule.REGRESSIONS else state
    remaining = facts.seen_broken
    return _outcome(rule, facts) + (f", {remaining:,} still {state}" if remaining else "")


def _outcome(rule: Rule, facts: Facts) -> str:
    ended, redirected = Counter(facts.problems.ended), facts.problems.not_lost
    fixed, left = sum(ended[fix] for fix in _FIXES), ended[Ending.CLEANED_UP] + ended[Ending.LEFT]
    if left > fixed:
        return f"{counted(left, 'faulty page')} {verb(left, 'has', 'have')} left the sitemap"
    if fixed:
        noun = "old URL" if rule is Rule.BROKEN_REDIRECTS else "page"
        return f"{counted(fixed, noun)} {_how_fixed(rule, ended, fixed)}"
    if rule is Rule.REMOVALS and redirected:
        return f"{counted(redirected, 'removed page')} {verb(redirected, 'redirects', 'redirect')}"
    if ended[Ending.STILL_DOWN]:
        return "only problems that are not new remain"
    return "the pages are not lost" if rule is Rule.REMOVALS else f"{_PAGES_OF[rule]} need no attention"


def _protected_resolved(facts: Facts) -> str:
    problems, ended = facts.problems, Counter(facts.problems.ended)
    fixed = sum(ended[fix] for fix in _FIXES)
    if facts.by_config or problems.acknowledged or not fixed or fixed < ended.total():
        return "no protected page needs attention"
    which = verb(fixed, "the protected page", f"all {fixed:,} protected pages")
    if fixed == 1 and problems.examples:
        name = protected_name(problems.examples[0])
        which = which if name.startswith("/") else name
    return f"{which} {_how_fixed(Rule.PROTECTED, ended, fixed)}"


def _how_fixed(rule: Rule, ended: Counter[Ending], pages: int) -> str:
    *by_fix, mixed = _FIXED_BY[rule]
    ways = {way for fix, way in zip(_FIXES, by_fix, strict=True) if ended[fix]}
    return verb(pages, *(ways.pop() if len(ways) == 1 else mixed))


def _at_least(facts: Facts) -> str:
    return "at least " if facts.problems.more_expected else ""


def _main_section(facts: Facts, share: float = 1) -> str:
    """Empty unless one section has that share of the pages."""
    for first in facts.problems.sections[:1]:
        if first.name != TOP_LEVEL and first.pages >= share * facts.pages:
            return shorten(decoded(first.name), 60)
    return ""


def _in_section(facts: Facts) -> str:
    section = _main_section(facts)
    return section and f" in {section}"
