"""What changed on pages, as a list that a person reads: one edit to many pages is one line."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice, pairwise

from sitemon.insights.differences import split_url, split_words, went_and_came
from sitemon.model.address import as_key, origin_of, page_key
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.problem import Presence
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.model.visit import PageChange, PageEdits
from sitemon.render.blocks import Diff
from sitemon.render.cutting import WHOLE, Limits
from sitemon.report.incidents import ranked
from sitemon.report.lists import MOST_FOLDED, MOST_RULES, SMALLEST_RULE, Group, Row, RuleLine
from sitemon.report.words import EDITED, is_rewritten

NOT_SET = "(nothing)"  # not "none", which in a robots tag means noindex

_PROSE = ("title", "description", "h1", "text")
_FIRST_FIELDS = ("status", "robots", "canonical")  # they decide whether a page is indexed
_MOST_COMPARISONS = 1_000_000  # beyond this, marking the changed words takes seconds
_GAP = " … "  # between the excerpts of a text
_OF_LISTED_PAGES = (Rule.BROKEN_PAGES, Rule.REGRESSIONS)
_IF_NOT_SET = {
    "title": "untitled",
    "canonical": "missing-canonical",
    "description": "missing-description",
    "h1": "missing-h1",
    "analytics": "missing-analytics",
    "hreflang": "missing-hreflang",
}
_REDIRECTS = (
    "redirected",
    "redirects-to-start",
    "redirects-to-broken",
    "redirect-loop",
)


class Alerted:
    """Tells the edits that are the problems of some alerts from the others."""

    def __init__(self, alerts: Sequence[Alert]) -> None:
        self._kinds = {
            count.kind
            for alert in alerts
            for count in (*alert.facts.problems.counts, *alert.facts.problems.subjects)
            if alert.rule in _OF_LISTED_PAGES and count.presence is Presence.LISTED and count.kind
        }
        self._pages = {(page.url, page.kind) for alert in alerts for page in alert.facts.problems.examples}
        subjects = (count for alert in alerts for count in alert.facts.problems.subjects)
        self._titles = {count.detail for count in subjects if count.kind == "duplicate-title"}

    def others(self, edit: PageChange) -> PageEdits:
        return {
            name: (old, new)
            for name, (old, new) in edit.fields.items()
            if not (name == "title" and f"“{new}”" in self._titles)
            and not any(
                kind in self._kinds or (edit.url, kind) in self._pages
                for kind in _problems_shown(edit.url, name, old, new)
            )
        }


class Edits:
    """A result's page changes. They are read anew for each question, since there may be very many."""

    def __init__(self, result: Result, shown_apart: Sequence[PageChange] = ()) -> None:
        """`shown_apart` has the edits that get no row, since the reader has been told of them."""
        self._result = result
        self._shown_apart = {(url, name) for url, fields in shown_apart for name in fields}
        raised = [alert for alert in ranked(result.alerts) if alert.state is AlertState.RAISED]
        self._not_in_alerts = Alerted(raised).others
        self._shared = Counter(
            wording
            for edit in edited_pages(result)
            for name, values in self._not_in_alerts(edit).items()
            for wording in _wordings(name, *values)
        )
        chosen = Counter(rule for edit in edited_pages(result) for rule, _ in self._parts(edit))
        self._rules = {
            rule: count for rule, count in chosen.most_common(MOST_RULES) if count >= SMALLEST_RULE
        }

    def group(self) -> Group | None:
        """None if there is nothing that an alert has not said."""
        examples: dict[str, Row] = {}
        pages, alerted, listable = 0, 0, 0
        for edit in edited_pages(self._result):
            pages, alerted = pages + 1, alerted + (len(self._not_in_alerts(edit)) < len(edit.fields))
            for rule, part in self._folded(edit):
                if rule is None:
                    listable += 1
                elif rule not in examples:
                    examples[rule] = edit_row(part)
        if not (examples or listable):
            return None
        return Group(
            kind=EDITED,
            title="Rewritten" if is_rewritten(self._result) else "Page changes",
            meaning="What visits found changed on the pages themselves.",
            count=pages,
            tally=None,
            rules=tuple(RuleLine(rule, count, examples[rule], None) for rule, count in self._rules.items()),
            rows=self._rows,
            listable=listable,
            note=f"What the alert says of {counted(alerted, 'page')} is not repeated here."
            if alerted
            else "",
        )

    def _rows(self, line: int) -> Iterator[Row]:
        if line:
            yield from map(edit_row, self._by_rule[[*self._rules][line - 1]])
            return
        for is_grave in (True, False):
            for rule, part in self._all_parts():
                if rule is None and is_grave == any(name in part.fields for name in _FIRST_FIELDS):
                    yield edit_row(part)

    @cached_property
    def _by_rule(self) -> dict[str, list[PageChange]]:
        found = defaultdict(list)
        for rule, part in islice(self._all_parts(), MOST_FOLDED):
            if rule:
                found[rule].append(part)
        return found

    def _all_parts(self) -> Iterator[tuple[str | None, PageChange]]:
        return (part for edit in edited_pages(self._result) for part in self._folded(edit))

    def _parts(self, edit: PageChange) -> Iterator[tuple[str, str]]:
        """Each field's name, after the wording that it shares with the most pages."""
        for name, values in self._not_in_alerts(edit).items():
            yield max(_wordings(name, *values), key=self._shared.__getitem__), name

    def _folded(self, edit: PageChange) -> Iterator[tuple[str | None, PageChange]]:
        """Each field that a line stands for, and then the page's own changes."""
        own: PageEdits = {}
        for rule, name in self._parts(edit):
            if rule in self._rules:
                yield rule, PageChange(edit.url, {name: edit.fields[name]})
            elif (edit.url, name) not in self._shown_apart:
                own[name] = edit.fields[name]
        if own:
            yield None, PageChange(edit.url, own)


def edited_pages(result: Result) -> Iterator[PageChange]:
    return (edit for edit in (result.page_changes if result.visits.edited else ()) if edit.fields)


def edit_row(edit: PageChange, limits: Limits = WHOLE) -> Row:
    diffs = tuple(_field_diff(name, *values, limits) for name, values in edit.fields.items() if any(values))
    notes = tuple((name, "changed") for name, values in edit.fields.items() if not any(values))
    return Row(limits.fit(edit.url), notes=notes, diffs=diffs)


def _field_diff(name: str, old: str | None, new: str | None, limits: Limits) -> Diff:
    before, after = limits.fit_prose(old or ""), limits.fit_prose(new or "")
    if not (before and after and name in _PROSE):
        return Diff(name, ("", before) if before else (NOT_SET,), ("", after) if after else (NOT_SET,))
    went, came = split_words(before), split_words(after)
    if len(went) * len(came) > _MOST_COMPARISONS:
        return Diff(name, (before,), (after,))
    # A lone space in common is no reason to break a changed phrase in two.
    same = [
        block
        for block in SequenceMatcher(None, went, came, autojunk=False).get_matching_blocks()
        if "".join(went[block.a : block.a + block.size]).strip()
    ]
    return Diff(
        name,
        _pieces(went, [(a, size) for a, _, size in same]),
        _pieces(came, [(b, size) for _, b, size in same]),
    )


def _pieces(words: list[str], same: list[tuple[int, int]]) -> tuple[str, ...]:
    cuts = [0, 0, *(cut for start, size in same for cut in (start, start + size)), len(words)]
    return tuple("".join(words[start:end]) for start, end in pairwise(cuts))


def _problems_shown(url: str, name: str, old: str | None, new: str | None) -> tuple[str, ...]:
    """The problems that a field's edit may be the sign of."""
    if name == "robots" and re.search(r"\b(noindex|none)\b(?<!:none)", new or "", re.IGNORECASE):
        return ("noindex",)
    if name == "canonical" and new and as_key(new) != as_key(url):
        return ("canonicalised",)
    if name == "robots" and "nofollow" in (new or "") and "nofollow" not in (old or ""):
        return ("nofollow",)
    if name in _IF_NOT_SET and not new:
        return (_IF_NOT_SET[name],)
    if name == "schema" and {*(new or "").split(", ")} - {""} < {*(old or "").split(", ")}:
        return ("missing-schema",)
    if name == "text" and 4 * len(new or "") <= len(old or ""):
        return ("empty",)
    if name != "status" or new in (None, "200"):
        return ()
    if new in ("404", "410", "soft 404"):
        return ("gone",)
    return _REDIRECTS if str(new).startswith("3") else ("error",)


def _wordings(name: str, old: str | None, new: str | None) -> list[str]:
    """The ways to say an edit that other pages may share, the most exact first."""
    label = name.capitalize()
    if not (old or new) or name == "hreflang":  # whose URLs differ from page to page
        return [f"{label} changed"]
    if name == "text":
        before, after = (old or "").split(_GAP), (new or "").split(_GAP)
        pairs = zip(before, after, strict=True) if len(before) == len(after) else [(old or "", new or "")]
        return [f"{label} " + "; ".join(dict.fromkeys(_difference(a, b) for a, b in pairs if a != b))]
    if not (old and new) and name in ("robots", "price", "availability", "schema", "analytics"):
        return [f"{label} “{old or new}” {'removed' if old else 'added'}"]
    if name not in (*_PROSE, "canonical"):
        return [f"{label} {old or NOT_SET} → {new or NOT_SET}"]
    if not new:
        return [f"{label} removed"]
    now = f"{label} is now “{new}”"
    if name in _PROSE:
        return [f"{label} {_difference(old, new)}", now] if old else [now]
    if not (key := page_key(new)):
        return [now]
    if not old or not (old_key := page_key(old)):
        return [now, f"{label} added, on {origin_of(key)}"]
    if origin_of(old_key) != origin_of(key):
        return [now, f"{label} {origin_of(old_key)} → {origin_of(key)}"]
    return [now, f"{label} {_difference(old, new, split_url)}"]


def _difference(old: str, new: str, split: Callable[[str], list[str]] = split_words) -> str:
    went, came = went_and_came(old, new, split)
    if went and came:
        return f"“{went}” → “{came}”"
    return f"gained “{came}”" if came else f"lost “{went}”"
