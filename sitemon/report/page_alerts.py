"""The words of `removals`, `broken_pages`, `protected` and `missing`: while open, and when resolved."""

from collections.abc import Sequence

from sitemon.model.address import decoded
from sitemon.model.alert import Count, Facts, ProblemFacts
from sitemon.model.problem import Ending, Presence
from sitemon.model.text import counted, shorten, verb
from sitemon.report.causes import Explanation, cause_of, explain_old_urls, found
from sitemon.report.page_phrases import (
    ENDINGS,
    by_section,
    endings,
    findings,
    from_files,
    list_hint,
    main_section,
    merged_by_kind,
    not_rechecked,
    progress_since,
    shared_target,
    such_as,
    total,
    visit_findings,
    what_happened,
    what_remains,
    worst_finding,
)
from sitemon.report.phrases import (
    Words,
    as_sentence,
    joined,
    listing,
    page_count,
    protected_name,
    short_path,
    shown_url,
)
from sitemon.report.words import capitalised

_LEFT_THE_SITEMAP = (Presence.REMOVED, Presence.HELD)
_FIXES = (Ending.RELISTED, Ending.REDIRECTED, Ending.HEALTHY)

_OLD_PROBLEMS = "only problems that are not new remain"
_LEFT_OUT = "The config now leaves them out, or allows that many."


def of_removals(site: str, facts: Facts, was_notified: bool) -> Words:
    lost = facts.problems
    removed, moved, relisted = (
        [count for count in lost.counts if count.presence in where]
        for where in (_LEFT_THE_SITEMAP, [Presence.MOVED], [Presence.LISTED])
    )
    at_least, parts, sentences = "at least " * lost.more_expected, [], []
    still = "still " * was_notified
    has_others = bool(lost.ended or lost.acknowledged or relisted)
    if removed and lost.not_lost:
        headline, sentence = _partly_redirected(lost, removed, still, has_others)
        parts.append(headline)
        sentences.append(sentence)
    elif removed:
        section = main_section(facts)
        is_whole = lost.sections and lost.sections[0].pages == facts.pages
        where = f"{'' if is_whole else ', mostly'} from {section}" if section and not moved else ""
        number = total(removed)
        # Pages that are held back count only once a visit has found them gone.
        some = at_least if any(count.presence is Presence.HELD for count in removed) or not moved else ""
        parts.append(f"{some}{page_count(number)} {'still missing' if was_notified else 'removed'}{where}")
        if not moved:
            parts[0] += worst_finding(removed)
        if has_others:
            left = f"{page_count(number)} {verb(number, 'is', 'are')} {still}missing from the sitemap"
        else:
            share = f"{number:,} of {page_count(lost.site_size)}" if lost.site_size else page_count(number)
            left = f"{share} left the sitemap"
        sentences.append(f"{some.capitalize()}{left}{from_files(lost)}.")
    if number := total(relisted):
        parts.append(f"{page_count(number)} listed again but still broken")
        sentences.append(
            f"{page_count(number)} {verb(number, 'is', 'are')} in the sitemap again, but still broken."
        )
    if moved:
        number = total(moved)
        are_gone = all(count.kind == "gone" for count in moved)
        how = "without redirects" if are_gone else "without working redirects"
        parts.append(f"{at_least}{f'{number:,}' if removed else page_count(number)} moved {how}")
        rules = listing([decoded(rule.name) for rule in lost.rewrites[:2]])
        urls = verb(number, "its old URL does", "their old URLs do")
        how_many = f"{at_least.capitalize()}{page_count(number)}"
        sentences.append(f"{how_many} moved ({rules}), and {urls} not lead to a working page.")
    if lost.below_peak:
        sentences.insert(
            0,
            f"Small losses have put the site {page_count(lost.below_peak)} below its peak of the week.",
        )
        parts = [f"{page_count(lost.below_peak)} fewer than at this week's peak"]
    cause, remedy, hint = cause_of(lost, site)
    # The sections count relisted pages too, and unvisited ones that may well redirect.
    are_all_lost = not relisted and not (lost.not_lost and any(count.kind is None for count in removed))
    are_findings_told = lost.not_lost and not (has_others or moved)
    sentences += [
        by_section(lost, f"{still}lacks" if has_others else "lost") if are_all_lost else "",
        "" if are_findings_told else visit_findings(lost.counts),
        cause,
        such_as(facts),
        progress_since(lost),
    ]
    return Words(
        ", and ".join(parts) or "pages were probably lost",
        joined(sentences),
        remedy,
        hint or list_hint(site, facts),
    )


def _partly_redirected(
    lost: ProblemFacts, removed: Sequence[Count], still: str, has_others: bool
) -> tuple[str, str]:
    """A headline and sentences. Of a page that has had no visit it is not known whether it redirects."""
    visited = [count for count in merged_by_kind(removed) if count.kind]
    seen, unseen = total(visited), total(removed) - total(visited)
    number = f"{'at least ' * bool(seen and (unseen or lost.more_expected))}{seen or unseen:,}"
    state = f"{still}without a working redirect" if seen else "not yet visited"
    if has_others:  # then it is not known how many of those are still removed
        headline = f"{number} removed {verb(seen or unseen, 'page', 'pages')} {state}"
        return headline, as_sentence(headline)
    pages = page_count(total(removed) + lost.not_lost)
    fates = [
        f"{lost.not_lost:,} {verb(lost.not_lost, 'redirects', 'redirect')} to a page that works",
        *findings(visited),
        *[f"{unseen:,} {verb(unseen, 'has', 'have')} had no conclusive visit yet"] * bool(unseen),
    ]
    sentences = [f"{pages} left the sitemap. Of these, {listing(fates, len(fates))}."]
    if lost.files:
        sentences.append(f"{'Lost or not yet visited' if unseen else 'Lost'}{from_files(lost)}.")
    return f"{pages} removed, {number} {state}", joined(sentences)


def end_of_removals(facts: Facts) -> Words:
    lost = facts.problems
    if facts.by_config or _mostly(lost, Ending.IGNORED):
        ignored = lost.ended.get(Ending.IGNORED)
        why = (
            f"now leaves out {counted(ignored, 'lost page')}" if ignored else "now allows a loss of this size"
        )
        return Words("the lost pages no longer count", joined([f"The config {why}.", what_remains(facts)]))
    redirected, back = _ended(lost, Ending.REDIRECTED), _ended(lost, Ending.RELISTED, Ending.HEALTHY)
    if back and redirected:
        headline = f"{page_count(back + redirected)} are back or redirected"
    elif redirected:
        headline = f"{page_count(redirected)} now {verb(redirected, 'redirects', 'redirect')}"
    elif back:
        headline = f"{page_count(back)} {verb(back, 'is', 'are')} back"
    elif lost.not_lost:
        headline = f"{counted(lost.not_lost, 'removed page')} {verb(lost.not_lost, 'redirects', 'redirect')}"
    else:
        headline = _OLD_PROBLEMS if _ended(lost, Ending.STILL_DOWN) else "the pages are not lost"
    are_all_listed = all(count.presence is Presence.LISTED for count in lost.counts)
    return Words(
        headline + _still(facts, "broken" if are_all_listed else "lost"),
        joined([endings(lost), what_remains(facts)]) or as_sentence(headline),
    )


def of_broken(site: str, facts: Facts, was_notified: bool) -> Words:
    broken, pages = facts.problems, facts.pages
    by_kind = merged_by_kind(broken.counts)
    section = main_section(facts, share=1)
    size = broken.sections[0].of if section else broken.site_size
    number = "at least " * broken.more_expected + (
        f"{pages:,} of {page_count(size)}" if size >= pages else page_count(pages)
    )
    when = "still" if was_notified else "now"
    what = (
        found(by_kind[0], when)
        if len(by_kind) == 1
        else f"{when} {verb(pages, 'has a problem', 'have problems')}"
    )
    if len(by_kind) == 2:
        first, second = by_kind
        number = "at least " * broken.more_expected + page_count(first.pages)
        what = f"{found(first, when)}, and {second.pages:,} {found(second)}"
    if [count.kind for count in by_kind] == ["unlisted"]:
        what = f"{verb(pages, 'answers', 'answer')}, but {verb(pages, 'is', 'are')} no longer listed"
    left = total([count for count in broken.counts if count.presence is not Presence.LISTED])
    cause, remedy, hint = cause_of(broken, site)
    noun = "page" if left else "listed page"
    if len(by_kind) == 1:
        opening = f"{'At least ' * broken.more_expected}{counted(pages, noun)} {found(by_kind[0])}."
    else:
        opening = f"Of {counted(pages, noun)}, {listing(findings(by_kind), len(by_kind))}."
    sentences = [
        opening,
        f"{left:,} of them left the sitemap but {verb(left, 'is', 'are')} still broken." if left else "",
        shared_target(broken),
        "" if section else by_section(broken, "has"),
        cause,
        such_as(facts),
        progress_since(broken),
    ]
    return Words(
        f"{section + ': ' if section else ''}{number} {what}",
        joined(sentences),
        remedy,
        hint or list_hint(site, facts),
    )


def end_of_broken(facts: Facts) -> Words:
    broken = facts.problems
    if facts.by_config or _mostly(broken, Ending.IGNORED):
        return Words("the broken pages no longer count", joined([_LEFT_OUT, what_remains(facts)]))
    pages, ending = max(((n, end) for end, n in broken.ended.items()), default=(0, None))
    if ending is Ending.CLEANED_UP:
        headline = f"{counted(pages, 'faulty page')} {verb(pages, 'has', 'have')} left the sitemap"
    elif ending and len(broken.ended) == 1:
        headline = f"{page_count(pages)} {verb(pages, *ENDINGS[ending])}"
    elif fixed := _ended(broken, *_FIXES, Ending.CLEANED_UP):
        headline = f"{page_count(fixed)} {verb(fixed, 'is', 'are')} fixed"
    else:
        headline = _OLD_PROBLEMS if ending else "no listed page is still broken"
    return Words(
        headline + _still(facts, "broken"),
        joined([endings(broken), what_remains(facts)]) or as_sentence(headline),
    )


def of_broken_redirects(site: str, facts: Facts, was_notified: bool) -> Words:
    broken, pages = facts.problems, facts.pages
    number = f"{'at least ' * broken.more_expected}{counted(pages, 'old URL')}"
    state = (
        f"still {verb(pages, 'does', 'do')} not work"
        if was_notified
        else f"no longer {verb(pages, 'works', 'work')}"
    )
    section = main_section(facts, share=1)
    cause, remedy = explain_old_urls(next((count.kind for count in merged_by_kind(broken.counts)), None))
    sentences = [
        as_sentence(f"{number} {state}"),
        visit_findings(broken.counts),
        "" if section else by_section(broken, "has"),
        cause,
        such_as(facts),
        progress_since(broken, "old URL"),
    ]
    headline = f"{number}{f' in {section}' if section else ''} {state}"
    return Words(headline, joined(sentences), remedy, list_hint(site, facts))


def end_of_broken_redirects(facts: Facts) -> Words:
    broken = facts.problems
    if facts.by_config or _mostly(broken, Ending.IGNORED):
        return Words("the old URLs no longer count", joined([_LEFT_OUT, what_remains(facts)]))
    fixed = _ended(broken, *_FIXES)
    headline = f"{counted(fixed, 'old URL')} {verb(fixed, 'works', 'work')} again"
    return Words(
        (headline if fixed else "the old URLs need no attention") + _still(facts, "broken"),
        joined([endings(broken, "old URL"), what_remains(facts, "old URL")]),
    )


def of_protected(site: str, facts: Facts, was_notified: bool) -> Words:
    problems, pages = facts.problems, facts.pages
    listed = [count for count in problems.counts if count.presence is Presence.LISTED]
    still = "still " * was_notified
    if pages == 1 and problems.examples:
        path = short_path(problems.examples[0].url)
        name = "the homepage" if path == "/" else f"protected page {shorten(path, 60)}"
        headline = (
            f"{name} {found(listed[0], 'still' if was_notified else 'now') if listed else f'is {still}lost'}"
        )
        if problems.examples[0].presence is Presence.TWIN:
            state = "still does not lead" if was_notified else "no longer leads"
            headline = f"{shown_url(problems.examples[0].url)} {state} to the homepage"
    else:
        lost, broken = pages - total(listed), total(listed)
        states = [(lost, "lost"), (broken, "broken")]
        headline = " and ".join(
            f"{f'{n:,}' if place else counted(n, 'protected page')} {verb(n, 'is', 'are')} {still}{state}"
            for place, (n, state) in enumerate(pair for pair in states if pair[0])
        )
    sentences = [*map(what_happened, problems.examples)]
    if more := pages - len(problems.examples):
        sentences.append(f"{counted(more, 'more protected page')} {verb(more, 'is', 'are')} hit too.")
    put_back = Explanation("", f"Put {verb(pages, 'it', 'them')} back, or add a redirect.")
    if all(count.presence is Presence.TWIN for count in problems.counts):
        put_back = Explanation(
            "Links and visitors that use this spelling no longer reach the site.",
            f"Redirect {verb(pages, 'it', 'them')} to the homepage. Check the DNS and the certificate too.",
        )
    cause, remedy, hint = cause_of(problems, site) if listed else put_back
    return Words(
        headline,
        joined([*sentences, cause, progress_since(problems)]),
        remedy,
        hint or list_hint(site, facts),
    )


def end_of_protected(facts: Facts) -> Words:
    if facts.by_config:
        return Words(
            "no protected page is missing",
            "The config no longer protects these pages, or ignores them.",
        )
    problems = facts.problems
    if problems.acknowledged or _ended(problems, Ending.STILL_DOWN):
        return Words("no protected page needs attention", endings(problems))
    fixed = sum(problems.ended.values())
    which = verb(fixed or 1, "the protected page", f"all {fixed:,} protected pages")
    if set(problems.ended) == {Ending.REDIRECTED}:
        state = verb(fixed, "now redirects", "now redirect")
    elif set(problems.ended) == {Ending.HEALTHY}:
        state = verb(fixed, "works again", "work again")
    elif set(problems.ended) == {Ending.RELISTED}:
        state = verb(fixed, "is back", "are back")
    else:
        state = verb(fixed or 1, "has no problem any more", "have no problem any more")
    headline = f"{which} {state}"
    names = listing([*map(protected_name, problems.examples)], total=fixed)
    if names:
        if fixed == 1 and problems.examples[0].presence is Presence.TWIN:
            headline = f"{names} {state}"
        return Words(headline, capitalised(f"{names} {state}."))
    return Words(headline, endings(problems) or as_sentence(headline))


def of_missing(site: str, facts: Facts, was_notified: bool) -> Words:
    section, pages = main_section(facts, share=1), facts.pages
    sentences = [
        f"{page_count(pages)} {verb(pages, 'is', 'are')} missing from the files that can be read.",
        "They still count as unknown, since they may be in a sitemap that failed to load.",
        by_section(facts.problems, "lacks"),
        such_as(facts),
    ]
    headline = f"{page_count(pages)} may have left {section or 'the sitemap'}, while other files fail"
    return Words(
        headline,
        joined(sentences),
        "Fix the files that fail, and check the last deploy.",
    )


def end_of_missing(facts: Facts) -> Words:
    if facts.by_config:
        return Words("the missing pages no longer count", _LEFT_OUT)
    if back := facts.problems.ended.get(Ending.RELISTED):
        return Words(
            f"{counted(back, 'missing page')} {verb(back, 'is', 'are')} back", "They are listed again."
        )
    return Words(
        "the missing pages are no longer in doubt",
        "They have left the sitemap, and now count as removed or moved.",
    )


def _still(facts: Facts, state: str) -> str:
    """Only of the pages that were seen so since the repair began."""
    pages = facts.pages - not_rechecked(facts)
    return f", {pages:,} still {state}" if pages else ""


def _ended(problems: ProblemFacts, *how: Ending) -> int:
    return sum(problems.ended.get(ending, 0) for ending in how)


def _mostly(problems: ProblemFacts, ending: Ending) -> bool:
    return 2 * _ended(problems, ending) > sum(problems.ended.values())
