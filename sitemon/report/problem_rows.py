"""The table of an alert that holds problems. Every rule has the same rows, and an empty row is left out."""

from collections import Counter
from collections.abc import Iterable, Mapping

from sitemon.model.address import TOP_LEVEL
from sitemon.model.alert import Count, Example, Facts, ProblemFacts, Rule
from sitemon.model.problem import Ending, Presence
from sitemon.model.text import counted
from sitemon.report.causes import by_kind, found
from sitemon.report.phrases import (
    Row,
    Tense,
    file_name,
    listing,
    page_count,
    protected_name,
    short_path,
    shown_url,
)

_PRESENCES = {
    Presence.LISTED: "in the sitemap",
    Presence.REMOVED: "removed from the sitemap",
    Presence.MOVED: "moved to a new URL",
    Presence.HELD: "not in the sitemaps that could be read",
}
FIXES = {
    Ending.RELISTED: "back in the sitemap",
    Ending.REDIRECTED: "redirected",
    Ending.HEALTHY: "healthy again",
    Ending.CLEANED_UP: "taken out of the sitemap",
}
_NO_FIXES = {
    Ending.STILL_DOWN: "with a problem that is not new",
    Ending.LEFT: "no longer in the sitemap",
    Ending.IGNORED: "left out by the config",
    Ending.LAPSED: "no longer watched",
    Ending.NEVER_HAD: "that probably never had it",
}
_FILE_FATES = {
    "empty": ", which is now empty",
    "failing": ", which has long been failing",
    "not in its index": ", which its index no longer names",
    "not in robots.txt": ", which robots.txt no longer names",
}
_BY_CONFIG = "The config now leaves these pages out, or allows that many."
_NO_LONGER_PROTECTED = "The config no longer protects these pages, or ignores them."
_SAMPLE = "Based on a sample. More visits will probably find more."


def rows_of(rule: Rule, facts: Facts, *, is_over: bool) -> list[Row]:
    problems = facts.problems
    noun = "old URL" if rule is Rule.BROKEN_REDIRECTS else "page"
    if is_over:
        were = (f"{count.pages:,} {found(count, Tense.PAST)}" for count in problems.ended_counts)
        rows = [
            ("Fixed", _fixed(rule, facts, noun)),
            ("Before the fix", _parts(were)),
            ("Still to fix", _examples(facts, facts.seen_broken)),
        ]
    else:
        rows = _protected_pages(facts) if rule is Rule.PROTECTED else _what_is_wrong(rule, facts)
        rows += [
            ("Count", _SAMPLE if problems.more_expected else ""),
            ("Fixed so far", _parts(_endings(problems, _fixes(rule), noun))),
        ]
    acknowledged = [f"{counted(problems.acknowledged, noun)} acknowledged"] if problems.acknowledged else []
    # Until a repair has begun, there is no reason to doubt a page's last visit, unless most visits fail.
    has_doubts = is_over or problems.ended or facts.is_mostly_unknown
    in_doubt = facts.pages - facts.seen_broken if has_doubts else problems.due
    by_config = _NO_LONGER_PROTECTED if rule is Rule.PROTECTED else _BY_CONFIG
    return [
        *rows,
        ("No longer counted", _parts([*_endings(problems, _NO_FIXES, noun), *acknowledged])),
        ("Not rechecked", f"{counted(in_doubt, noun)}, which may or may not be fixed" if in_doubt else ""),
        ("Reason", by_config if facts.by_config else ""),
    ]


def _what_is_wrong(rule: Rule, facts: Facts) -> list[Row]:
    problems = facts.problems
    redirected = problems.not_lost if rule is Rule.REMOVALS and not problems.is_partly_over else 0
    also_removed = {
        "with a working redirect": redirected,
        "that had a problem before": problems.faulty_before,
        "whose redirect has broken since": problems.broke_later if rule is Rule.REMOVALS else 0,
    }
    trend = f"Small losses have put the site {page_count(problems.below_peak)} below its peak of the week."
    sections = [f"{one.pages:,} of {one.of:,} {_in_section(one.name)}" for one in problems.sections]
    has_sections = any(one.name != TOP_LEVEL for one in problems.sections)
    files = [
        f"{one.pages:,} from {file_name(one.name)}{_FILE_FATES.get(one.fate or '', '')}"
        for one in problems.files
    ]
    return [
        ("Trend", trend if problems.below_peak else ""),
        ("Old URLs" if rule is Rule.BROKEN_REDIRECTS else "Pages", _pages(rule, facts)),
        ("Problem", "" if rule is Rule.MISSING else _findings(problems)),
        ("Examples point to", _shared_target(problems) if rule is Rule.BROKEN_PAGES else ""),
        ("Also removed", _parts(f"{page_count(n)} {state}" for state, n in also_removed.items() if n)),
        ("Moves", _parts(shown_url(one.name) for one in problems.rewrites)),
        ("Sections", _parts(sections, problems.other_sections, "other section") if has_sections else ""),
        ("Sitemap", _parts(files, problems.other_files, "other sitemap")),
        ("Examples", _examples(facts, facts.pages)),
    ]


def _pages(rule: Rule, facts: Facts) -> str:
    at_least, size = "at least " * facts.problems.more_expected, facts.problems.site_size
    if rule is Rule.BROKEN_REDIRECTS:
        return f"{at_least}{facts.pages:,} outside the sitemap that used to work"
    pages: Counter[str] = Counter()
    for count in facts.problems.counts:
        is_listed = count.presence is Presence.LISTED
        place = _PRESENCES.get(count.presence, "in no sitemap")
        if rule is Rule.REMOVALS and is_listed:
            place = "back in the sitemap but still broken"
        elif rule is Rule.BROKEN_PAGES and not is_listed:
            place += " but still broken"
        pages[place] += count.pages
    is_share = len(pages) == 1 and size >= facts.pages and not facts.problems.is_partly_over
    of_all = f" of {size:,}" if is_share else ""
    if [*pages] == [_PRESENCES[Presence.LISTED]]:
        return f"{at_least}{facts.pages:,}{of_all}"
    return _parts(f"{at_least}{number:,}{of_all} {place}" for place, number in pages.most_common())


def _in_section(name: str) -> str:
    return "at the top level" if name == TOP_LEVEL else f"in {shown_url(name)}"


def _findings(problems: ProblemFacts) -> str:
    if problems.subjects:
        each = (f"{count.pages:,} {found(count)}" for count in problems.subjects)
        return _parts(each, problems.other_subjects, "more problem")
    kinds = by_kind(problems.counts)
    seen = [f"{count.pages:,} {found(count)}" for count in kinds if count.kind]
    unseen = [f"{count.pages:,} not visited yet" for count in kinds if not count.kind]
    return _parts([*seen, *unseen]) if seen else ""


def _shared_target(problems: ProblemFacts) -> str:
    """Such as a login page. Its query may differ."""
    targets = {(example.target or "").partition("?")[0] for example in problems.examples}
    return shown_url(targets.pop()) if len(targets) == 1 else ""


def _examples(facts: Facts, pages: int) -> str:
    names = [short_path(example.url) for example in facts.problems.examples[:pages]]
    return listing(names, len(names) if len(names) == pages else 3, pages)


def _protected_pages(facts: Facts) -> list[Row]:
    rows = [("Page", _what_happened(page)) for page in facts.problems.examples]
    more = facts.pages - len(rows)
    return [*rows, ("Others", counted(more, "more protected page") if more else "")]


def _what_happened(page: Example) -> str:
    url, seen = shown_url(page.url), page.kind and found(Count(page.presence, page.kind, 1, page.detail))
    if page.presence is Presence.LISTED:
        target = f": {shown_url(page.target)}" if page.target and not page.detail else ""
        return f"{url} is listed, but {seen}{target}"
    if page.presence is Presence.MOVED:
        return f"{url} moved to {shown_url(page.moved_to or '')}, and its old URL {seen}"
    if page.is_twin:
        return f"{url} is another spelling of the homepage. It used to work, and {seen}"
    if not page.presence.has_left:
        return f"{url} is in no sitemap, used to work, and {seen}"
    return f"{url} is no longer listed{f', and {seen}' if seen else ''}"


def _fixed(rule: Rule, facts: Facts, noun: str) -> str:
    problems = facts.problems
    fixed = _parts(_endings(problems, _fixes(rule), noun))
    are_all_fixed = not problems.acknowledged and not any(map(problems.ended.get, _NO_FIXES))
    if fixed and are_all_fixed and rule is Rule.PROTECTED and problems.examples:
        return listing([*map(protected_name, problems.examples)], total=sum(problems.ended.values()))
    return f"{fixed}, in {shown_url(problems.ended_in)}" if fixed and problems.ended_in else fixed


def _fixes(rule: Rule) -> Mapping[Ending, str]:
    """A removed page that is healthy again is back, like one that never broke."""
    if rule is Rule.REGRESSIONS:  # a link that works again is fixed also on a page that is down
        return FIXES | {Ending.HEALTHY: "no longer affected"}
    restored = dict.fromkeys((Ending.RELISTED, Ending.HEALTHY), "restored")
    return FIXES | restored if rule is Rule.REMOVALS else FIXES


def _endings(problems: ProblemFacts, states: Mapping[Ending, str], noun: str) -> list[str]:
    pages: Counter[str] = Counter()
    for ending, state in states.items():
        pages[state] += problems.ended.get(ending, 0)
    return [f"{counted(number, noun)} {state}" for state, number in pages.items() if number]


def _parts(parts: Iterable[str], more: int = 0, noun: str = "") -> str:
    return "; ".join([*parts, f"and {counted(more, noun)}"] if more else parts)
