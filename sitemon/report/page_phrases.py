"""The sentences about an alert's pages, of which `page_alerts` makes its messages."""

import shlex
from collections.abc import Sequence

from sitemon.model.address import TOP_LEVEL, decoded
from sitemon.model.alert import Affected, Count, Example, Facts, ProblemFacts
from sitemon.model.problem import Ending, Presence
from sitemon.model.text import counted, shorten, verb
from sitemon.report.causes import found
from sitemon.report.phrases import (
    file_name,
    joined,
    listing,
    page_count,
    short_path,
    shown_url,
)
from sitemon.report.words import section_name

ENDINGS = {
    Ending.RELISTED: ("is listed again", "are listed again"),
    Ending.REDIRECTED: ("now redirects", "now redirect"),
    Ending.HEALTHY: ("works again", "work again"),
    Ending.STILL_DOWN: ("has a problem that is not new", "have problems that are not new"),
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


def worst_finding(removed: Sequence[Count]) -> str:
    """In brackets, for a headline."""
    by_kind = {count.kind: count.pages for count in merged_by_kind(removed)}
    at_least = "at least " * (None in by_kind)
    if gone := by_kind.get("gone"):
        return f" ({at_least}{gone:,} gone)"
    if home := by_kind.get("redirects-to-start"):
        return f" ({at_least}{home:,} sent to the homepage)"
    return ""


def visit_findings(counts: Sequence[Count]) -> str:
    seen = [count for count in merged_by_kind(counts) if count.kind]
    unseen = total(counts) - total(seen)
    if not seen:
        return ""
    if len(seen) == 1 and not unseen:
        return f"{verb(seen[0].pages, 'It', f'All {seen[0].pages:,}')} {found(seen[0])}."
    rest = f" {unseen:,} {verb(unseen, 'has', 'have')} had no conclusive visit yet." if unseen else ""
    if len(seen) == 1 and seen[0].pages > 1:
        return f"All {seen[0].pages:,} visited so far {found(seen[0])}.{rest}"
    return f"Of {total(seen):,} visited, {listing(findings(seen), len(seen))}.{rest}"


def findings(counts: Sequence[Count]) -> list[str]:
    return [f"{count.pages:,} {found(count)}" for count in counts]


def merged_by_kind(counts: Sequence[Count]) -> list[Count]:
    merged: dict[str | None, Count] = {}
    for count in counts:
        other = merged.get(count.kind)
        detail = count.detail if other is None or other.detail == count.detail else None
        merged[count.kind] = Count(
            count.presence, count.kind, count.pages + (other.pages if other else 0), detail
        )
    return sorted(merged.values(), key=lambda count: -count.pages)


def main_section(facts: Facts, share: float = 0.9) -> str | None:
    first = next(iter(facts.problems.sections), None)
    is_main = first and first.name != TOP_LEVEL and first.pages >= share * facts.pages
    return shorten(decoded(first.name), 60) if first and is_main else None


def by_section(problems: ProblemFacts, does: str) -> str:
    if [share.name for share in problems.sections] in ([], [TOP_LEVEL]):
        return ""
    shares = [
        f"{decoded(section_name(share.name))} {does} {share.pages:,} of {share.of:,}"
        for share in problems.sections
    ]
    listed = listing(shares, total=len(shares) + problems.other_sections)
    return f"By section{', so far' * problems.more_expected}: {listed}."


def from_files(lost: ProblemFacts) -> str:
    relisted = any(count.presence is Presence.LISTED for count in lost.counts)
    has_others = lost.ended or lost.acknowledged or lost.not_lost or relisted

    def share(file: Affected) -> str:
        whole = "all " * (file.pages > 1 and file.fate in ("empty", "not in its index", "not in robots.txt"))
        fate = _FILE_FATES.get(file.fate or "", "")
        return f"{whole * (not has_others)}{page_count(file.pages)} of {file_name(file.name)}{fate}"

    if len(lost.files) == 1 and not (lost.other_files or lost.files[0].fate or lost.not_lost):
        name = file_name(lost.files[0].name)
        return f" ({name})" if has_others else f", from {name}"
    others = f"; and pages of {counted(lost.other_files, 'other file')}" if lost.other_files else ""
    return f": {'; '.join(map(share, lost.files))}{others}" if lost.files else ""


def shared_target(problems: ProblemFacts) -> str:
    """Where all the examples point to, such as a login page. Its query may differ."""
    targets = {(example.target or "").partition("?")[0] for example in problems.examples}
    if len(targets) != 1 or "" in targets:
        return ""
    points = verb(len(problems.examples), "It points", "Those named here all point")
    return f"{points} to {shown_url(targets.pop())}."


def such_as(facts: Facts) -> str:
    names = [short_path(example.url) for example in facts.problems.examples]
    if not names:
        return ""
    if len(names) == facts.pages:
        return f"{verb(len(names), 'The page is', 'The pages are')} {listing(names, len(names))}."
    return f"Among them are {listing(names[:3])}."


def progress_since(problems: ProblemFacts, noun: str = "page") -> str:
    sentences = []
    if problems.ended and (unknown := problems.not_rechecked):
        sentences.append(f"{unknown:,} of the {noun}s could not be rechecked, and may be fixed.")
    sentences.append(endings(problems, noun, "other "))
    if due := problems.due:
        sentences.append(f"{due:,} {verb(due, 'is', 'are')} about to be visited again.")
    if problems.more_expected:
        sentences.append("The count rests on a sample, and further visits will probably find more.")
    return joined(sentences)


def endings(problems: ProblemFacts, noun: str = "page", other: str = "") -> str:
    states = [(problems.ended.get(ending, 0), words) for ending, words in ENDINGS.items()]
    states.append((problems.acknowledged, ("was acknowledged", "were acknowledged")))
    section = None if other or problems.acknowledged else problems.ended_in
    where = f" in {shown_url(section)}" if section else ""
    parts = [
        f"{counted(pages, other + noun)}{where} {verb(pages, *words)}" for pages, words in states if pages
    ]
    return f"{listing(parts, len(parts))}." if parts else ""


def not_rechecked(facts: Facts) -> int:
    return min(facts.problems.due + facts.problems.not_rechecked, facts.pages)


def what_remains(facts: Facts, noun: str = "page") -> str:
    names, unknown = [short_path(example.url) for example in facts.problems.examples], not_rechecked(facts)
    remaining = facts.pages - unknown
    sentences = [
        f"Still to fix: {listing(names, len(names), remaining)}." if remaining and names else "",
        f"{counted(unknown, noun)} could not be rechecked." if unknown else "",
    ]
    return joined(sentences)


def what_happened(page: Example) -> str:
    url, seen = shown_url(page.url), page.kind and found(Count(page.presence, page.kind, 1, page.detail))
    if page.presence is Presence.LISTED:
        target = f": {shown_url(page.target)}" if page.target and not page.detail else ""
        return f"{url} is listed, but {seen}{target}."
    if page.presence is Presence.MOVED:
        return f"{url} moved to {shown_url(page.moved_to or '')}, and its old URL {seen}."
    if page.presence is Presence.TWIN:
        return f"{url} is another spelling of the homepage. It used to work, and {seen}."
    if not page.presence.has_left:
        return f"{url} is in no sitemap, used to work, and {seen}."
    return f"{url} is no longer listed{f', and {seen}' if seen else ''}."


def list_hint(site: str, facts: Facts) -> str:
    is_needed = facts.pages > len(facts.problems.examples)
    return f"`sitemon problems {shlex.quote(site)}` lists them all." if is_needed else ""


def total(counts: Sequence[Count]) -> int:
    return sum(count.pages for count in counts)
