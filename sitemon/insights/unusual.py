"""What is unusual in a check, judged against the site's own last checks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice

from sitemon.insights.differences import split_url, split_words, went_and_came
from sitemon.model.address import TOP_LEVEL, section_of
from sitemon.model.alert import Alert, Rule
from sitemon.model.change import Change, Kind, Verdict
from sitemon.model.insight import Edit, Reason, Unusual
from sitemon.model.result import Result, Summary
from sitemon.model.visit import LEAST_SECTION, Visited

FEWEST_CHECKS = 5
MANY_SECTIONS = 50  # a site with more has a folder for each product or author, which comes and goes with it

_KINDS = (Kind.REMOVED, Kind.MOVED, Kind.ADDED, Kind.MODIFIED)
_FIELDS = ("canonical", "title", "description")
_CHECKS_FOR_AN_EXCEPTION, _MOST_EXCEPTIONS = 15, 3  # what so few checks had is not yet usual
_CHECKS_FOR_A_HABIT = 3
_MANY_PAGES, _TIMES_THE_USUAL = 10, 3
_EDITED_PAGES = 5
_EDITED_WITHOUT_A_LASTMOD = 3  # a template changed, and a check may revisit no more of a section
_EXAMPLES = 3
_MOST_SEARCHED = 100_000
_MOST_KEPT = 20
_LOST = frozenset({Verdict.GONE, Verdict.ERROR})  # of a move's old URL
_FAILED_REDIRECTS = ("redirects-to-start", "redirects-to-broken")
_SOUND_REDIRECTS = (None, "redirected", "unlisted", "redirect-chain")


@dataclass(frozen=True)
class EarlierChecks:
    """The site before the check."""

    checks: int
    summaries: Sequence[Summary]  # of those checks that had changes or edits
    unusual: Sequence[Sequence[Unusual]]  # of the same checks
    sizes: Mapping[str, int]  # of the sections that the check has changed
    has_many_sections: bool = False

    @cached_property
    def exceptions(self) -> int:
        return min(self.checks // _CHECKS_FOR_AN_EXCEPTION, _MOST_EXCEPTIONS)

    def is_minor(self, section: str) -> bool:
        return self.has_many_sections and self.sizes.get(section, 0) < _MANY_PAGES

    def counts(self, section: str, kind: Kind, folder: str | None) -> list[int]:
        """Of each check that had such changes, the largest first."""
        found = (self._count(summary, section, kind, folder) for summary in self.summaries)
        return sorted(filter(None, found), reverse=True)

    def losses(self, section: str, folder: str | None) -> int:
        """How many checks had pages removed from it, or moved with no working redirect."""
        return sum(
            any(self._count(s, section, kind, folder) for kind in _leaving(s))
            # A summary does not say where a redirect leads.
            or any(
                one.reason is Reason.RARE_LOSS and (one.section == section or s.folder != folder)
                for one in events
            )
            for s, events in zip(self.summaries, self.unusual, strict=True)
        )

    def turns_over(self, section: str) -> bool:
        """Whether it has the habit of losing half of its pages, as a list of this week's offers does."""
        removed = (summary.sections.get(section, {}).get(Kind.REMOVED, 0) for summary in self.summaries)
        return sum(2 * pages >= self.sizes[section] for pages in removed) >= _CHECKS_FOR_A_HABIT

    def _count(self, summary: Summary, section: str, kind: Kind, folder: str | None) -> int:
        """The whole site's for a minor section, and where the summary has the sections of another folder."""
        if self.is_minor(section) or summary.folder != folder:
            return summary.count(kind)
        return _at_most(summary, section, kind)


def _leaving(summary: Summary) -> tuple[Kind, ...]:
    has_lost_moves = not _LOST.isdisjoint(summary.verdicts.get(Kind.MOVED, ()))
    return (Kind.REMOVED, Kind.MOVED) if has_lost_moves else (Kind.REMOVED,)


def _at_most(summary: Summary, section: str, kind: Kind) -> int:
    """A summary names only the busiest sections."""
    if section in summary.sections:
        return summary.sections[section].get(kind, 0)
    unnamed = summary.count(kind) - sum(counts.get(kind, 0) for counts in summary.sections.values())
    return min([unnamed, *(sum(counts.values()) for counts in summary.sections.values())])


def may_be_unusual(result: Result) -> bool:
    """If not, the past need not be read."""
    checks = sum(check.pages > 0 for check in result.trend)
    if checks < FEWEST_CHECKS:
        return checks > 0 and 2 * result.summary.count(Kind.REMOVED) >= LEAST_SECTION
    return bool(result.visits.edited) or any(map(result.summary.count, _KINDS))


def find_unusual(result: Result, seen: Iterable[Visited], past: EarlierChecks) -> tuple[Unusual, ...]:
    """The most important first."""
    found = _halved_sections(result, past)
    if past.checks >= FEWEST_CHECKS:
        reported = {(one.section, one.kind) for one in found}
        found += (
            one for one in _against_habits(result, seen, past) if (one.section, one.kind) not in reported
        )
    found.sort(key=lambda one: (list(Reason).index(one.reason), -one.pages))
    return tuple(found)


def _halved_sections(result: Result, past: EarlierChecks) -> list[Unusual]:
    """Pages that moved are not lost. Removed ones are, whether or not they redirect."""
    removed = {name: counts.get(Kind.REMOVED, 0) for name, counts in result.summary.sections.items()}
    halved = [
        name
        for name, pages in removed.items()
        if LEAST_SECTION <= past.sizes.get(name, 0) <= 2 * pages and not past.turns_over(name)
    ]
    examples = _examples(_searched(result, Kind.REMOVED), halved, result.summary.folder)
    return [
        Unusual(
            Reason.SECTION_LOSS,
            result.at,
            removed[name],
            past.checks,
            examples[name],
            name,
            Kind.REMOVED,
            size=past.sizes[name],
        )
        for name in halved
    ]


def _against_habits(result: Result, seen: Iterable[Visited], past: EarlierChecks) -> list[Unusual]:
    found = [*_in_sections(result, past), *_shared_edits(result, seen, past)]
    surges = {one.section for one in found if one.kind is Kind.MOVED}
    found += (one for one in _lost_moves(result, past) if one.section not in surges)
    return found


def _in_sections(result: Result, past: EarlierChecks) -> Iterator[Unusual]:
    redirected = Counter(
        section_of(change.key, result.summary.folder)
        for change in _searched(result, Kind.REMOVED)
        if _is_explained(change)
    )
    for kind in _KINDS:
        found = {}
        for section, counts in result.summary.sections.items():
            pages = counts.get(kind, 0) - (redirected[section] if kind is Kind.REMOVED else 0)
            if pages and (judged := _judge(section, kind, pages, past, result.summary.folder)):
                found[section] = pages, *judged
        unexplained_changes = filterfalse(_is_explained, _searched(result, kind))
        examples = _examples(unexplained_changes, found, result.summary.folder)
        for section, (pages, reason, usual) in found.items():
            yield Unusual(reason, result.at, pages, past.checks, examples[section], section, kind, usual)


def _examples(
    changes: Iterable[Change], sections: Collection[str], folder: str | None
) -> dict[str, tuple[str, ...]]:
    examples: dict[str, tuple[str, ...]] = dict.fromkeys(sections, ())
    for change in changes if sections else ():
        section = section_of(change.key, folder)
        if section in examples and len(examples[section]) < _EXAMPLES:
            examples[section] += (change.url,)
            if all(len(urls) == _EXAMPLES for urls in examples.values()):
                break
    return examples


def _lost_moves(result: Result, past: EarlierChecks) -> Iterator[Unusual]:
    lost: defaultdict[str, list[str]] = defaultdict(list)
    for change in _searched(result, Kind.MOVED):
        if (change.verdict in _LOST and change.problem) or change.problem in _FAILED_REDIRECTS:
            lost[section_of(change.key, result.summary.folder)].append(change.key)
    for section, urls in lost.items():
        if (losses := past.losses(section, result.summary.folder)) <= past.exceptions:
            examples = tuple(urls[:_EXAMPLES])
            yield Unusual(
                Reason.RARE_LOSS, result.at, len(urls), past.checks, examples, section, Kind.MOVED, losses
            )


def _judge(
    section: str, kind: Kind, pages: int, past: EarlierChecks, folder: str | None
) -> tuple[Reason, int] | None:
    """The reason, and what is usual."""
    is_new = section != TOP_LEVEL and not past.sizes.get(section)
    if kind is Kind.ADDED and is_new and not past.has_many_sections:
        return Reason.NEW_SECTION, 0
    if kind is Kind.REMOVED and (losses := past.losses(section, folder)) <= past.exceptions:
        return Reason.RARE_LOSS, losses
    usual = max(past.counts(section, kind, folder)[past.exceptions :], default=0)
    if pages < max(_MANY_PAGES, _TIMES_THE_USUAL * usual):
        return None
    return (Reason.NEW_SECTION, 0) if kind is Kind.ADDED and is_new else (Reason.SURGE, usual)


def _searched(result: Result, kind: Kind) -> Iterator[Change]:
    return islice(result.changes.of_kind(kind), _MOST_SEARCHED)


def _is_explained(change: Change) -> bool:
    """By a working redirect."""
    is_redirected = change.kind is Kind.REMOVED and change.verdict is Verdict.REDIRECTED
    return is_redirected and change.problem in _SOUND_REDIRECTS


def _shared_edits(result: Result, seen: Iterable[Visited], past: EarlierChecks) -> Iterator[Unusual]:
    """One for each field. Later checks find the same edit on further pages, which is no news."""
    pages: defaultdict[Edit, list[Visited]] = defaultdict(list)
    for visit in seen:
        for field, (old, new) in (visit.edits or {}).items():
            for edit in _ways_to_tell(field, old or "", new or "") if field in _FIELDS else ():
                pages[edit].append(visit)
    reported = [one.edit for events in past.unusual for one in events if one.edit]
    known = {(edit.field, visit.page.id) for edit in reported for visit in pages.get(edit, ())}
    fields = set[str]()
    for edit, visits in sorted(pages.items(), key=lambda item: -len(item[1])):
        own = [visit.page for visit in visits if (edit.field, visit.page.id) not in known]
        undated = sum(not page.is_redated for page in own)
        if edit.field not in fields and (len(own) >= _EDITED_PAGES or undated >= _EDITED_WITHOUT_A_LASTMOD):
            fields.add(edit.field)
            examples = tuple(page.url for page in own[:_EXAMPLES])
            yield Unusual(Reason.SHARED_EDIT, result.at, len(own), past.checks, examples, edit=edit)


def _ways_to_tell(field: str, old: str, new: str) -> Iterator[Edit]:
    yield Edit(field, None, new)
    if old and new:
        yield Edit(field, *went_and_came(old, new, split_url if field == "canonical" else split_words))


def unexplained(found: Sequence[Unusual], alerts: Sequence[Alert]) -> tuple[Unusual, ...]:
    """Without what an alert of the same message says."""
    return tuple(one for one in found if not any(_explains(a, one) for a in alerts if a.is_news))[:_MOST_KEPT]


def _explains(alert: Alert, one: Unusual) -> bool:
    problems = alert.facts.problems
    if one.edit:
        kind = {"canonical": "canonicalised", "title": "untitled"}.get(one.edit.field)
        is_named = kind is not None and any(count.kind is kind for count in problems.counts)
        return alert.rule is Rule.BROKEN_PAGES and (is_named or not alert.is_open)
    if not alert.is_open:
        return False
    if alert.rule is Rule.FOREIGN_HOST:
        return one.kind in (Kind.ADDED, Kind.MOVED)
    if one.kind not in (Kind.REMOVED, Kind.MOVED):
        return False
    named = {page.url for page in problems.examples}
    is_counted = any(share.name == one.section and share.pages >= one.pages for share in problems.sections)
    return alert.rule is Rule.REMOVALS or is_counted or len(named.intersection(one.examples)) == one.pages
