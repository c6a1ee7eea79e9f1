"""A result's changes as the lists that a person reads: worst first, a rewrite or a restamp as one line."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from sitemon.model.address import decoded, section_of
from sitemon.model.change import Change, FieldValue, Kind, Verdict
from sitemon.model.problem import ProblemKind
from sitemon.model.result import Result, Rewrite
from sitemon.model.text import shorten
from sitemon.report.escaping import plain
from sitemon.report.words import KINDS, some_of

SMALLEST_RULE = 3  # fewer moves or edits read better as rows
_FEW_ROWS = 3
_LIST_VALUES = 3  # of a page's images, videos or hreflang links
_MOST_SEARCHED = 100_000  # changes of one kind, for the few that stand out
_ONE_LINE = 60  # characters of an old and a new value together
_VISITED = {Kind.MOVED: ("old address", "old addresses"), Kind.REMOVED: ("removed page", "removed pages")}


class Limits(NamedTuple):
    """How much a format has room for."""

    rows: int  # in each list
    width: int | None = None  # of an address or title; None leaves them whole

    def fit(self, text: str) -> str:
        return plain(shorten(decoded(text), self.width))

    def fit_prose(self, text: str) -> str:
        return plain(shorten(decoded(text), self.width and self.width * 4))


WHOLE = Limits(rows=0)


class FieldDiff(NamedTuple):
    """A field's two values, each in pieces. Every second piece is one that the other value lacks."""

    name: str
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def values(self) -> tuple[str, str]:
        return "".join(self.old), "".join(self.new)

    @property
    def is_short(self) -> bool:
        return sum(map(len, self.values)) <= _ONE_LINE


class Row(NamedTuple):
    url: str
    verdict: Verdict | ProblemKind | None  # the problem, where that says more
    to: str | None
    title: str | None
    notes: tuple[tuple[str, str], ...]  # (label, text), such as ("priority", "0.5 → 0.9")
    diffs: tuple[FieldDiff, ...] = ()


@dataclass(frozen=True)
class Tally:
    """What the visits to some of a list's pages found."""

    sample: str  # "Visited 100 of 212 removed pages"
    verdicts: tuple[tuple[Verdict | ProblemKind, int], ...]

    def __str__(self) -> str:
        return f"{self.sample}: " + ", ".join(f"{number:,} {verdict}" for verdict, number in self.verdicts)


@dataclass(frozen=True)
class RuleLine:
    """Moves that share a rewrite, or pages that share an edit."""

    rule: str
    count: int
    example: Row
    tally: Tally | None


@dataclass(frozen=True)
class Group:
    """The changes of one kind."""

    kind: Kind | Literal["edited"]
    title: str
    meaning: str
    count: int
    tally: Tally | None
    rules: tuple[RuleLine, ...]
    rows: tuple[Row, ...]
    sections: tuple[str, ...]  # of each row
    listable: int  # the changes that no single line stands for
    note: str = ""

    @property
    def left_out(self) -> int:
        return self.listable - len(self.rows)


def groups_of(result: Result, limits: Limits) -> tuple[Group, ...]:
    return tuple(_group(result, kind, limits) for kind in KINDS if result.summary.count(kind))


def folded_rewrites(result: Result, limits: Limits) -> list[Rewrite]:
    """The rewrites that are shown as one line each."""
    large = [rewrite for rewrite in result.summary.rewrites if rewrite.count >= SMALLEST_RULE]
    return large[: max(limits.rows, 1)]


def row_of(change: Change, limits: Limits = WHOLE, on_page: Collection[str] | None = None) -> Row:
    """`on_page` names what a visit found changed, if one could tell."""
    notes = [(name, limits.fit(edit_phrase(*values))) for name, values in change.fields.items()]
    if change.target and change.target != change.to:
        is_redirect = change.hops or change.verdict is not Verdict.CANONICALISED
        notes.insert(0, ("redirects to" if is_redirect else "canonical is", limits.fit(change.target)))
    answers = [*(change.hops or "").split(), *([str(change.status)] if change.status else [])]
    if answers and (change.kind in _VISITED or change.verdict is not Verdict.LIVE):
        notes.append(("status", limits.fit(" → ".join(answers))))
    if on_page is not None and "lastmod" in change.fields:
        notes.append(("on the page:", f"{', '.join(on_page)} changed" if on_page else "nothing changed"))
    return Row(
        limits.fit(change.url),
        # That a removed page is unlisted goes without saying.
        change.verdict if change.problem in (None, ProblemKind.UNLISTED) else change.problem,
        change.to and limits.fit(change.to),
        change.title and limits.fit(change.title),
        tuple(notes),
    )


def compared_pages(result: Result, kind: Kind) -> dict[str, tuple[str, ...]]:
    """By address, the fields that visits found changed. Only for the kinds that can have a new lastmod."""
    edits = result.page_changes if kind in (Kind.LASTMOD, Kind.MODIFIED) else ()
    return {url: tuple(fields) for url, fields in edits}


def edit_phrase(old: FieldValue, new: FieldValue, values: int = _LIST_VALUES) -> str:
    if isinstance(old, list) and isinstance(new, list):
        sides = (("added", sorted({*new} - {*old})), ("removed", sorted({*old} - {*new})))
        return "; ".join(f"{word} {some_of(items, values)}" for word, items in sides if items)
    return f"{old or 'none'} → {new or 'none'}"


def _group(result: Result, kind: Kind, limits: Limits) -> Group:
    words, count = KINDS[kind], result.summary.count(kind)
    rewrites = folded_rewrites(result, limits) if kind is Kind.MOVED else []
    listable = 0 if kind is Kind.RESTAMPED else count - sum(rewrite.count for rewrite in rewrites)
    changes = list(islice(_unfolded(result, kind, rewrites), min(limits.rows, listable)))
    meaning = words.meaning
    if kind is Kind.RESTAMPED and result.summary.restamped_to:
        meaning = meaning.replace("lastmod", f"lastmod (such as {limits.fit(result.summary.restamped_to)})")
    # Rules have their own tallies, and a few rows show their own verdicts.
    is_told = not listable or count == len(changes) <= _FEW_ROWS
    faults, compared = faulty_redirects(result, kind), compared_pages(result, kind)
    tally = None if is_told else tally_of(result.summary.verdicts.get(kind, {}), count, kind, faults)
    return Group(
        kind,
        words.title,
        meaning,
        count,
        tally,
        tuple(_rule_line(rewrite, limits, faults) for rewrite in rewrites),
        tuple(row_of(change, limits, compared.get(change.url)) for change in changes),
        tuple(section_of(change.key) for change in changes),
        listable,
        _lastmod_note(result, compared) if kind is Kind.LASTMOD and count > _FEW_ROWS else "",
    )


def _lastmod_note(result: Result, compared: Mapping[str, tuple[str, ...]]) -> str:
    changes = islice(result.changes.of_kind(Kind.LASTMOD), _MOST_SEARCHED) if compared else ()
    edited = Counter(bool(compared[change.url]) for change in changes if change.url in compared)
    sentences = [f"The date vanished from {result.summary.undated:,}."] if result.summary.undated else []
    if edited:
        found = f"{edited[True]:,} changed, {edited[False]:,} did not"
        sentences.append(f"Visits compared {edited.total():,} of these pages: {found}.")
    return " ".join(sentences)


def faulty_redirects(result: Result, kind: Kind) -> list[Change]:
    """The redirects that have a problem, which a summary counts with the sound ones."""
    expected = result.summary.verdicts.get(kind, {}).get(Verdict.REDIRECTED, 0)
    changes = islice(result.changes.of_kind(kind), _MOST_SEARCHED)
    redirects = islice((change for change in changes if change.verdict is Verdict.REDIRECTED), expected)
    return [
        change
        for change in redirects
        if change.problem not in (None, ProblemKind.REDIRECTED, ProblemKind.UNLISTED)
    ]


def _unfolded(result: Result, kind: Kind, rewrites: list[Rewrite]) -> Iterator[Change]:
    rules = {rewrite.rule for rewrite in rewrites}
    for change in islice(result.changes.of_kind(kind), _MOST_SEARCHED):
        if change.rewrite not in rules:
            yield change


def _rule_line(rewrite: Rewrite, limits: Limits, faults: list[Change]) -> RuleLine:
    old, new = map(limits.fit, rewrite.example)
    own = (change for change in faults if change.rewrite == rewrite.rule)
    tally = tally_of(rewrite.verdicts, rewrite.count, Kind.MOVED, own)
    return RuleLine(limits.fit(rewrite.rule), rewrite.count, Row(old, None, new, None, ()), tally)


def tally_of(
    verdicts: Mapping[Verdict, int], count: int, kind: Kind, faults: Iterable[Change] = ()
) -> Tally | None:
    visited = sum(verdicts.values())
    if not visited:
        return None
    one, several = _VISITED.get(kind, ("page", "pages"))
    share = f"{visited:,} of" if visited < count else "all"
    sample = f"{share} {count:,} {several}" if count > 1 else f"the {one}"
    problems = Counter(change.problem for change in faults if change.problem)
    found: list[tuple[Verdict | ProblemKind, int]] = []
    for verdict in Verdict:
        number = verdicts.get(verdict, 0)
        if verdict is Verdict.REDIRECTED:
            found += problems.most_common()
            number -= problems.total()
        found += [(verdict, number)] if number else []
    return Tally(f"Visited {sample}", tuple(found))
