"""Where a loss hit, its likely cause, and what to do about it."""

import shlex

from sitemon.alerts.evidence import Evidence, count, file_name, if_intended, short, some_of, verb
from sitemon.diff.files import FileStatus
from sitemon.model.address import TOP_LEVEL
from sitemon.model.change import Verdict

FOUND = {
    Verdict.GONE: ("is gone (404 or 410)", "are gone (404 or 410)"),
    Verdict.ERROR: ("gave an error", "gave an error"),
    Verdict.NOINDEX: ("is marked noindex", "are marked noindex"),
    Verdict.BLOCKED: ("is barred by robots.txt", "are barred by robots.txt"),
    Verdict.CANONICALISED: ("names another page as canonical", "name another page as canonical"),
    Verdict.REDIRECTED: ("redirects", "redirect"),
    Verdict.LIVE: ("is still live", "are still live"),
}
_CAUSE_AND_REMEDY = {
    Verdict.GONE: (
        "The pages themselves were probably deleted or unpublished.",
        "Bring the pages back, or redirect each to its nearest replacement.",
    ),
    Verdict.LIVE: (
        "The pages exist, so the fault is probably in what builds the sitemap.",
        "Check the sitemap generator and the last deploy, then publish the sitemap again.",
    ),
    Verdict.NOINDEX: (
        "A noindex setting was probably switched on, which takes them out of search results too.",
        "Take the noindex off, in the CMS's SEO settings or the X-Robots-Tag header.",
    ),
    Verdict.REDIRECTED: (
        "That looks like a planned clean-up.",
        "Check that each redirect leads to a matching page, not just to the start page.",
    ),
    Verdict.CANONICALISED: (
        "They were probably merged into other pages.",
        "Check that their canonical tags point where they should.",
    ),
    Verdict.ERROR: (
        "The part of the site that serves them may be down.",
        "Check the server's log for these pages.",
    ),
}
_MOVED_WITHOUT_REDIRECTS = (
    "The move went live without redirects, so links and rankings lead nowhere.",
    "Add a permanent redirect from each old address. `{command}` writes the redirect map.",
)
_ALL_TO_THE_START_PAGE = (
    "The redirects lead to the start page, which search engines treat like a 404.",
    "Bring the pages back, or redirect each to its nearest replacement.",
)


def headline(evidence: Evidence, halved: list[str]) -> str:
    lost = evidence.lost
    if _is_a_migration(evidence):
        return f"{count(len(lost.pages))} moved without redirects"
    sections = _main_sections(evidence, halved)
    where = f" from {short(sections[0], 60)}" if sections and _holds_nearly_all(evidence, sections[0]) else ""
    gone = lost.verdicts[Verdict.GONE]
    at_least = "" if lost.verdicts.total() == len(lost.pages) else "at least "
    return f"{count(len(lost.pages))} removed{where}" + (f" ({at_least}{gone:,} gone)" if gone else "")


def opening(evidence: Evidence, halved: list[str]) -> str:
    lost = evidence.lost
    sentences = []
    if lost.removed:
        sentences.append(
            f"{lost.removed:,} of {count(evidence.pages_before)} left the sitemap{_files(evidence)}."
        )
    if moved := lost.by_rewrite.total():
        rules = some_of([rule for rule, _ in lost.by_rewrite.most_common()], shown=2)
        addresses = verb(moved, "its old address is", "their old addresses are")
        sentences.append(f"{count(moved)} moved ({rules}), and {addresses} gone.")
    if sections := _main_sections(evidence, halved):
        shares = [
            f"{name} lost {lost.by_section[name]:,} of {evidence.section_sizes[name]:,}" for name in sections
        ]
        sentences.append(f"By section: {some_of(shares)}.")
    return " ".join(sentences)


def diagnosis(evidence: Evidence) -> tuple[str, str]:
    """What the visits found and suggest, and the advice."""
    verdicts = evidence.lost.verdicts
    cause, remedy = "", "Check the last deploy and the sitemap generator."
    if _is_a_migration(evidence):
        site = shlex.quote(evidence.site.name)
        command = f"sitemon diff {site} --to {evidence.check} --kind moved --output redirects.csv"
        cause, remedy = (text.format(command=command) for text in _MOVED_WITHOUT_REDIRECTS)
    elif 2 * evidence.lost.sent_to_start_page > verdicts.total():
        cause, remedy = _ALL_TO_THE_START_PAGE
    elif verdicts and 2 * max(verdicts.values()) > verdicts.total():
        cause, remedy = _CAUSE_AND_REMEDY.get(verdicts.most_common(1)[0][0], (cause, remedy))
    found = [f"{pages:,} {verb(pages, *FOUND[verdict])}" for verdict, pages in verdicts.most_common()]
    visits = f"Of {verdicts.total():,} visited, {some_of(found, shown=len(found))}. " if found else ""
    return (visits + cause).strip(), f"{remedy} {if_intended(evidence.site.name)}"


def _is_a_migration(evidence: Evidence) -> bool:
    return evidence.lost.by_rewrite.total() > evidence.lost.removed


def _main_sections(evidence: Evidence, halved: list[str]) -> list[str]:
    by_loss = [name for name, _ in evidence.lost.by_section.most_common() if name in evidence.section_sizes]
    return [name for name in dict.fromkeys((*halved, *by_loss)) if name != TOP_LEVEL]


def _holds_nearly_all(evidence: Evidence, section: str) -> bool:
    return 10 * evidence.lost.by_section[section] >= 9 * len(evidence.lost.pages)


def _files(evidence: Evidence) -> str:
    hit = [(evidence.statuses[file], pages) for file, pages in evidence.lost.by_file.most_common()]
    if len(hit) == 1 and not _fate(hit[0][0]):
        return f", from {file_name(hit[0][0].record.place.url)}"
    named = "; ".join(_share(status, pages) + _fate(status) for status, pages in hit[:2])
    return f": {named}" + (f"; and pages of {count(len(hit) - 2, 'other file')}" if len(hit) > 2 else "")


def _share(status: FileStatus, lost: int) -> str:
    had = status.before.content.pages if status.before and status.before.content else 0
    return f"{'all ' if lost >= max(had, 2) else ''}{count(lost)} of {file_name(status.record.place.url)}"


def _fate(status: FileStatus) -> str:
    if status.outcome is None:
        return f", which {'its index' if status.record.place.parent else 'robots.txt'} no longer names"
    if status.outcome.under:
        return f", whose index {file_name(status.outcome.under)} has long been failing"
    if status.outcome.error:
        return f", which has long been failing ({status.outcome.error})"
    return ", which is now empty" if status.outcome.pages == 0 else ""
