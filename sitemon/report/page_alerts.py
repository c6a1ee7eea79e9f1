"""The sentences of the alerts that are sets of problems."""

import shlex
from collections.abc import Sequence

from sitemon.model.address import TOP_LEVEL, decoded
from sitemon.model.alert import (
    Affected,
    Count,
    Example,
    Facts,
    ProblemFacts,
)
from sitemon.model.problem import Ending, Presence, ProblemKind
from sitemon.model.text import counted, shorten, verb
from sitemon.report.causes import Explanation, cause_of, found
from sitemon.report.phrases import (
    Words,
    address,
    as_sentence,
    file_name,
    joined,
    listing,
    page_count,
    short_path,
)
from sitemon.report.words import section_name

_LEFT_THE_SITEMAP = (Presence.REMOVED, Presence.HELD)

_LISTED_AGAIN = "They are in the sitemap again, and count as broken pages from now on."

_ENDINGS = {
    Ending.RELISTED: ("is listed again", "are listed again"),
    Ending.REDIRECTED: ("now redirects", "now redirect"),
    Ending.SOUND: ("works again", "work again"),
    Ending.CLEANED_UP: (
        "did not belong in the sitemap and has left it",
        "did not belong in the sitemap and have left it",
    ),
    Ending.IGNORED: ("is now left out by the config", "are now left out by the config"),
}

_FILE_FATES = {
    "empty": ", which is now empty",
    "failing": ", which has long been failing",
    "not in its index": ", which its index no longer names",
    "not in robots.txt": ", which robots.txt no longer names",
}


def of_removals(site: str, facts: Facts, is_old: bool) -> Words:
    lost = facts.problems
    removed = [count for count in lost.counts if count.presence in _LEFT_THE_SITEMAP]
    moved = [count for count in lost.counts if count.presence is Presence.MOVED]
    at_least, parts, sentences = "at least " * lost.more_expected, [], []
    if removed:
        section = _main_section(facts)
        is_whole = lost.sections and lost.sections[0].pages == facts.pages
        where = f"{'' if is_whole else ', mostly'} from {section}" if section and not moved else ""
        number = _total(removed)
        # Pages that are held back count only once a visit has found them gone.
        some = at_least if any(count.presence is Presence.HELD for count in removed) or not moved else ""
        parts.append(f"{some}{page_count(number)} {'still missing' if is_old else 'removed'}{where}")
        if not moved:
            parts[0] += _in_brackets(removed)
        if lost.ended or lost.acknowledged:
            left = f"{page_count(number)} {verb(number, 'is', 'are')} still missing from the sitemap"
        else:
            share = f"{number:,} of {page_count(lost.site_size)}" if lost.site_size else page_count(number)
            left = f"{share} left the sitemap{' without a working redirect' * bool(lost.not_lost)}"
        sentences.append(f"{some.capitalize()}{left}{_files(lost)}.")
    if moved:
        number = _total(moved)
        how = (
            "without redirects"
            if all(c.kind is ProblemKind.GONE for c in moved)
            else "without working redirects"
        )
        parts.append(f"{at_least}{f'{number:,}' if removed else page_count(number)} moved {how}")
        rules = listing([decoded(rule.name) for rule in lost.rewrites[:2]])
        addresses = verb(number, "its old address does", "their old addresses do")
        how_many = f"{at_least.capitalize()}{page_count(number)}"
        sentences.append(f"{how_many} moved ({rules}), and {addresses} not lead to a working page.")
    if lost.below_peak:
        sentences.insert(
            0,
            f"Small losses have put the site {page_count(lost.below_peak)} below its peak of the week.",
        )
        parts = [f"{page_count(lost.below_peak)} fewer than at this week's peak"]
    cause, remedy, hint = cause_of(lost, site)
    sentences += [
        _by_section(lost, "still lacks" if lost.ended or lost.acknowledged else "lost"),
        _visited(lost.counts),
        cause,
        _such_as(facts),
        _since_then(lost),
    ]
    return Words(
        ", and ".join(parts) or "pages were probably lost",
        joined(sentences),
        remedy,
        hint or _list_hint(site, facts),
    )


def end_of_removals(facts: Facts) -> Words:
    lost = facts.problems
    if facts.by_config or _mostly(lost, Ending.IGNORED):
        ignored = lost.ended.get(Ending.IGNORED)
        why = (
            f"now leaves out {counted(ignored, 'lost page')}" if ignored else "now allows a loss of this size"
        )
        return Words("the lost pages no longer count", joined([f"The config {why}.", _what_remains(facts)]))
    redirected, mended = lost.ended.get(Ending.REDIRECTED, 0), sum(lost.ended.values())
    back = mended - redirected - lost.ended.get(Ending.IGNORED, 0) - lost.ended.get(Ending.CLEANED_UP, 0)
    if back and redirected:
        headline = f"{page_count(back + redirected)} are back or redirected"
    elif redirected:
        headline = f"{page_count(redirected)} now {verb(redirected, 'redirects', 'redirect')}"
    elif back:
        headline = f"{page_count(back)} {verb(back, 'is', 'are')} back"
    else:  # they have all gone over to `broken_pages`
        return Words(
            "the lost pages are listed again, but do not work", joined([_LISTED_AGAIN, _what_remains(facts)])
        )
    return Words(
        headline + _still(facts, "lost"),
        joined([_endings(lost), _what_remains(facts)]) or f"{as_sentence(headline)}",
    )


def of_broken(site: str, facts: Facts, is_old: bool) -> Words:
    broken, pages = facts.problems, facts.pages
    by_kind = _by_kind(broken.counts)
    section = _main_section(facts, share=1)
    size = broken.sections[0].of if section else broken.site_size
    number = "at least " * broken.more_expected + (
        f"{pages:,} of {page_count(size)}" if size >= pages else page_count(pages)
    )
    when = "still" if is_old else "now"
    what = (
        found(by_kind[0], when)
        if len(by_kind) == 1
        else f"{when} {verb(pages, 'has a problem', 'have problems')}"
    )
    if [count.kind for count in by_kind] == [ProblemKind.UNLISTED]:
        what = f"{verb(pages, 'answers', 'answer')}, but {verb(pages, 'is', 'are')} no longer listed"
    left = _total([count for count in broken.counts if count.presence is not Presence.LISTED])
    cause, remedy, hint = cause_of(broken, site)
    noun = "page" if left else "listed page"
    if len(by_kind) == 1:
        opening = f"{counted(pages, noun)} {found(by_kind[0])}."
    else:
        opening = f"Of {counted(pages, noun)}, {listing(_findings(by_kind), len(by_kind))}."
    sentences = [
        opening,
        f"{left:,} of them {verb(left, 'has', 'have')} left the sitemap since, which mends nothing."
        if left
        else "",
        _shared_target(broken),
        "" if section else _by_section(broken, "has"),
        cause,
        _such_as(facts),
        _since_then(broken),
    ]
    return Words(
        f"{section + ': ' if section else ''}{number} {what}",
        joined(sentences),
        remedy,
        hint or _list_hint(site, facts),
    )


def end_of_broken(facts: Facts) -> Words:
    broken = facts.problems
    if facts.by_config or _mostly(broken, Ending.IGNORED):
        message = "The config now leaves them out, or allows that many."
        return Words("the broken pages no longer count", joined([message, _what_remains(facts)]))
    pages, ending = max(((n, end) for end, n in broken.ended.items()), default=(0, None))
    if ending is Ending.CLEANED_UP:
        headline = f"{counted(pages, 'faulty page')} {verb(pages, 'has', 'have')} left the sitemap"
    elif ending and len(broken.ended) == 1:
        headline = f"{page_count(pages)} {verb(pages, *_ENDINGS[ending])}"
    else:
        headline = (
            f"{page_count(sum(broken.ended.values()))} are mended"
            if ending
            else "no listed page is still broken"
        )
    return Words(
        headline + _still(facts, "broken"),
        joined([_endings(broken), _what_remains(facts)]) or as_sentence(headline),
    )


def of_protected(site: str, facts: Facts, is_old: bool) -> Words:
    hit, pages = facts.problems, facts.pages
    listed = [count for count in hit.counts if count.presence is Presence.LISTED]
    still = "still " * is_old
    if pages == 1 and hit.examples:
        path = short_path(hit.examples[0].url)
        name = "the start page" if path == "/" else f"protected page {shorten(path, 60)}"
        headline = f"{name} {found(listed[0], 'still' if is_old else 'now') if listed else f'is {still}lost'}"
    else:
        lost, broken = pages - _total(listed), _total(listed)
        states = [(lost, "lost"), (broken, "broken")]
        headline = ", and ".join(
            f"{counted(n, 'protected page')} {verb(n, 'is', 'are')} {still}{w}" for n, w in states if n
        )
    sentences = [*map(_what_happened, hit.examples)]
    if more := pages - len(hit.examples):
        sentences.append(f"{counted(more, 'more protected page')} {verb(more, 'is', 'are')} hit too.")
    put_back = Explanation("", f"Put {verb(pages, 'it', 'them')} back, or add a redirect.")
    cause, remedy, hint = cause_of(hit, site) if listed else put_back
    return Words(
        headline, joined([*sentences, cause, _since_then(hit)]), remedy, hint or _list_hint(site, facts)
    )


def end_of_protected(facts: Facts) -> Words:
    if facts.by_config:
        return Words(
            "no protected page is missing",
            "The config no longer protects these pages, or ignores them.",
        )
    hit = facts.problems
    mended = sum(hit.ended.values())
    which = verb(mended or 1, "the protected page", f"all {mended:,} protected pages")
    if set(hit.ended) == {Ending.REDIRECTED}:
        state = verb(mended, "now redirects", "now redirect")
    elif set(hit.ended) == {Ending.SOUND}:
        state = verb(mended, "works again", "work again")
    elif set(hit.ended) == {Ending.RELISTED}:
        state = verb(mended, "is back", "are back")
    else:
        state = verb(mended or 1, "has no problem any more", "have no problem any more")
    headline = f"{which} {state}" if not hit.acknowledged else "no protected page needs attention"
    names = listing([short_path(example.url) for example in hit.examples], total=mended)
    return Words(
        headline,
        f"{names} {state}." if names and not hit.acknowledged else _endings(hit) or as_sentence(headline),
    )


def of_missing(site: str, facts: Facts, is_old: bool) -> Words:
    section, pages = _main_section(facts, share=1), facts.pages
    sentences = [
        f"{page_count(pages)} {verb(pages, 'is', 'are')} missing from the files that can be read.",
        "They still count as unknown, since they may have slid into a file that fails.",
        _by_section(facts.problems, "lacks"),
        _such_as(facts),
    ]
    headline = f"{page_count(pages)} may have left {section or 'the sitemap'}, while other files fail"
    return Words(
        headline,
        joined(sentences),
        "Mend the files that fail, and check the last deploy.",
    )


def end_of_missing(facts: Facts) -> Words:
    if facts.by_config:
        return Words(
            "the missing pages no longer count", "The config now leaves them out, or allows that many."
        )
    if back := facts.problems.ended.get(Ending.RELISTED):
        return Words(
            f"{counted(back, 'missing page')} {verb(back, 'is', 'are')} back", "They are listed again."
        )
    return Words(
        "the missing pages are no longer in doubt",
        "They have left the sitemap, and now count as removed or moved.",
    )


def _what_happened(page: Example) -> str:
    url, seen = address(page.url), page.kind and found(Count(page.presence, page.kind, 1, page.detail))
    if page.presence is Presence.LISTED:
        target = f": {address(page.target)}" if page.target and not page.detail else ""
        return f"{url} is listed, but {seen}{target}."
    if page.presence is Presence.MOVED:
        return f"{url} moved to {address(page.moved_to or '')}, and its old address {seen}."
    return f"{url} is no longer listed{f', and {seen}' if seen else ''}."


def _in_brackets(removed: Sequence[Count]) -> str:
    """The finding that tells at a glance how bad it is."""
    by_kind = {count.kind: count.pages for count in _by_kind(removed)}
    at_least = "at least " * (None in by_kind)
    if gone := by_kind.get(ProblemKind.GONE):
        return f" ({at_least}{gone:,} gone)"
    if home := by_kind.get(ProblemKind.REDIRECTS_TO_START):
        return f" ({at_least}{home:,} sent to the start page)"
    return ""


def _visited(counts: Sequence[Count]) -> str:
    seen = [count for count in _by_kind(counts) if count.kind]
    unseen = _total(counts) - _total(seen)
    if not seen:
        return ""
    if len(seen) == 1 and not unseen:
        return f"{verb(seen[0].pages, 'It', f'All {seen[0].pages:,}')} {found(seen[0])}."
    rest = f" {unseen:,} {verb(unseen, 'has', 'have')} had no conclusive visit yet." if unseen else ""
    return f"Of {_total(seen):,} visited, {listing(_findings(seen), len(seen))}.{rest}"


def _findings(counts: Sequence[Count]) -> list[str]:
    return [f"{count.pages:,} {found(count)}" for count in counts]


def _by_kind(counts: Sequence[Count]) -> list[Count]:
    merged: dict[ProblemKind | None, Count] = {}
    for count in counts:
        other = merged.get(count.kind)
        detail = count.detail if other is None or other.detail == count.detail else None
        merged[count.kind] = Count(
            count.presence, count.kind, count.pages + (other.pages if other else 0), detail
        )
    return sorted(merged.values(), key=lambda count: -count.pages)


def _main_section(facts: Facts, share: float = 0.9) -> str | None:
    first = next(iter(facts.problems.sections), None)
    is_main = first and first.name != TOP_LEVEL and first.pages >= share * facts.pages
    return shorten(decoded(first.name), 60) if first and is_main else None


def _by_section(hit: ProblemFacts, does: str) -> str:
    if [share.name for share in hit.sections] in ([], [TOP_LEVEL]):
        return ""
    shares = [
        f"{decoded(section_name(share.name))} {does} {share.pages:,} of {share.of:,}"
        for share in hit.sections
    ]
    listed = listing(shares, total=len(shares) + hit.other_sections)
    return f"By section{', so far' * hit.more_expected}: {listed}."


def _files(lost: ProblemFacts) -> str:
    has_others = lost.ended or lost.acknowledged or lost.not_lost

    def share(file: Affected) -> str:
        whole = "all " * (file.pages > 1 and file.fate in ("empty", "not in its index", "not in robots.txt"))
        fate = _FILE_FATES.get(file.fate or "", "")
        return f"{whole * (not has_others)}{page_count(file.pages)} of {file_name(file.name)}{fate}"

    if len(lost.files) == 1 and not lost.other_files and not lost.files[0].fate:
        return f", from {file_name(lost.files[0].name)}"
    others = f"; and pages of {counted(lost.other_files, 'other file')}" if lost.other_files else ""
    return f": {'; '.join(map(share, lost.files))}{others}" if lost.files else ""


def _shared_target(hit: ProblemFacts) -> str:
    """Such as a login, whatever its query."""
    targets = {(example.target or "").partition("?")[0] for example in hit.examples}
    if len(targets) != 1 or "" in targets:
        return ""
    return (
        f"{verb(len(hit.examples), 'It points', 'Those named here all point')} to {address(targets.pop())}."
    )


def _such_as(facts: Facts) -> str:
    names = [short_path(example.url) for example in facts.problems.examples]
    if not names or len(names) == facts.pages:
        return (
            f"{verb(len(names), 'The page is', 'The pages are')} {listing(names, len(names))}."
            if names
            else ""
        )
    return f"Among them are {listing(names[:3])}."


def _since_then(hit: ProblemFacts) -> str:
    ended = _endings(hit, "other ")
    due = f"{hit.due:,} {verb(hit.due, 'is', 'are')} about to be visited again." if hit.due else ""
    return joined(
        [ended, due, "Visits are still under way, and will probably find more." * hit.more_expected]
    )


def _endings(hit: ProblemFacts, other: str = "") -> str:
    states = [(hit.ended.get(ending, 0), words) for ending, words in _ENDINGS.items()]
    states.append((hit.acknowledged, ("was acknowledged", "were acknowledged")))
    where = f" in {address(hit.ended_in)}" if hit.ended_in and not (other or hit.acknowledged) else ""
    parts = [
        f"{counted(pages, f'{other}page')}{where} {verb(pages, *words)}" for pages, words in states if pages
    ]
    return f"{listing(parts, len(parts))}." if parts else ""


def _what_remains(facts: Facts) -> str:
    names = [short_path(example.url) for example in facts.problems.examples]
    return f"Still to mend: {listing(names, len(names), facts.pages)}." if facts.pages and names else ""


def _still(facts: Facts, state: str) -> str:
    return f", {facts.pages:,} still {state}" if facts.pages else ""


def _list_hint(site: str, facts: Facts) -> str:
    is_needed = facts.pages > len(facts.problems.examples)
    return f"`sitemon problems {shlex.quote(site)}` lists them all." if is_needed else ""


def _mostly(hit: ProblemFacts, ending: Ending) -> bool:
    return 2 * hit.ended.get(ending, 0) > sum(hit.ended.values())


def _total(counts: Sequence[Count]) -> int:
    return sum(count.pages for count in counts)
