"""A result's changes as the lists that a person reads: worst first, a rewrite or a restamp as one line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from sitemon.model.address import section_of
from sitemon.model.change import Change, FieldValue, Kind, Verdict
from sitemon.model.result import Result, Rewrite
from sitemon.model.text import shorten
from sitemon.report.escaping import plain
from sitemon.report.words import KINDS, some_of

_SMALLEST_RULE = 3  # fewer moves read better as rows
_FEW_ROWS = 3
_LIST_VALUES = 3  # of a page's images, videos or hreflang links
_MOVES_SEARCHED = 100_000  # for the few that follow no rule
_VISITED = {Kind.MOVED: ("old address", "old addresses"), Kind.REMOVED: ("removed page", "removed pages")}


class Limits(NamedTuple):
    """How much a format has room for."""

    rows: int  # in each list
    width: int | None = None  # of an address or title; None leaves them whole

    def fit(self, text: str) -> str:
        return plain(shorten(text, self.width))

    def fit_prose(self, text: str) -> str:
        return plain(shorten(text, self.width and self.width * 4))


WHOLE = Limits(rows=0)


class Row(NamedTuple):
    url: str
    verdict: Verdict | None
    to: str | None
    title: str | None
    notes: tuple[tuple[str, str], ...]  # (label, text), such as ("priority", "0.5 → 0.9")


@dataclass(frozen=True)
class Tally:
    """What the visits to some of a list's pages found."""

    sample: str  # "Visited 100 of 212 removed pages"
    verdicts: tuple[tuple[Verdict, int], ...]

    def __str__(self) -> str:
        return f"{self.sample}: " + ", ".join(f"{number:,} {verdict}" for verdict, number in self.verdicts)


@dataclass(frozen=True)
class RuleLine:
    """Moves that share a rewrite."""

    rule: str
    count: int
    example: Row
    tally: Tally | None


@dataclass(frozen=True)
class Group:
    """The changes of one kind."""

    kind: Kind
    title: str
    meaning: str
    count: int
    tally: Tally | None
    rules: tuple[RuleLine, ...]
    rows: tuple[Row, ...]
    sections: tuple[str, ...]  # of each row
    listable: int  # the changes that no single line stands for

    @property
    def left_out(self) -> int:
        return self.listable - len(self.rows)


def groups_of(result: Result, limits: Limits) -> tuple[Group, ...]:
    return tuple(_group(result, kind, limits) for kind in KINDS if result.summary.count(kind))


def folded_rewrites(result: Result, limits: Limits) -> list[Rewrite]:
    """The rewrites that are shown as one line each."""
    large = [rewrite for rewrite in result.summary.rewrites if rewrite.count >= _SMALLEST_RULE]
    return large[: max(limits.rows, 1)]


def row_of(change: Change, limits: Limits = WHOLE) -> Row:
    notes = [(name, limits.fit(edit_phrase(*values))) for name, values in change.fields.items()]
    if change.target and change.target != change.to:
        label = "canonical is" if change.verdict is Verdict.CANONICALISED else "redirects to"
        notes.insert(0, (label, limits.fit(change.target)))
    return Row(
        limits.fit(change.url),
        change.verdict,
        change.to and limits.fit(change.to),
        change.title and limits.fit(change.title),
        tuple(notes),
    )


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
    tally = None if is_told else tally_of(result.summary.verdicts.get(kind, {}), count, kind)
    return Group(
        kind,
        words.title,
        meaning,
        count,
        tally,
        tuple(_rule_line(rewrite, limits) for rewrite in rewrites),
        tuple(row_of(change, limits) for change in changes),
        tuple(section_of(change.key) for change in changes),
        listable,
    )


def _unfolded(result: Result, kind: Kind, rewrites: list[Rewrite]) -> Iterator[Change]:
    rules = {rewrite.rule for rewrite in rewrites}
    for change in islice(result.changes.of_kind(kind), _MOVES_SEARCHED):
        if change.rewrite not in rules:
            yield change


def _rule_line(rewrite: Rewrite, limits: Limits) -> RuleLine:
    old, new = map(limits.fit, rewrite.example)
    tally = tally_of(rewrite.verdicts, rewrite.count, Kind.MOVED)
    return RuleLine(limits.fit(rewrite.rule), rewrite.count, Row(old, None, new, None, ()), tally)


def tally_of(verdicts: Mapping[Verdict, int], count: int, kind: Kind) -> Tally | None:
    visited = sum(verdicts.values())
    if not visited:
        return None
    one, several = _VISITED.get(kind, ("page", "pages"))
    share = f"{visited:,} of" if visited < count else "all"
    sample = f"{share} {count:,} {several}" if count > 1 else f"the {one}"
    found = tuple((verdict, verdicts[verdict]) for verdict in Verdict if verdicts.get(verdict))
    return Tally(f"Visited {sample}", found)
