"""A result's changes as the lists that a person reads: worst first, a rewrite or a restamp as one line."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

from sitemon.insights.series import series_finder
from sitemon.model.address import decoded, path_of, section_of
from sitemon.model.change import Change, FieldValue, Kind, Verdict
from sitemon.model.insight import Series
from sitemon.model.result import Result, Rewrite
from sitemon.model.text import shorten
from sitemon.render.escaping import plain
from sitemon.report.words import kind_words, some_of

SMALLEST_RULE = 3  # fewer moves or edits read better as rows
_FEW_ROWS = 3
_LIST_VALUES = 3  # of a page's images, videos or hreflang links
_MOST_SEARCHED = 100_000  # changes of one kind, for the few that stand out
_ONE_LINE = 60  # characters of an old and a new value together
_VISITED = {Kind.MOVED: ("old URL", "old URLs"), Kind.REMOVED: ("removed page", "removed pages")}


class Limits(NamedTuple):
    """How much a format has room for."""

    rows: int  # in each list
    width: int | None = None  # of a URL or title; None leaves them whole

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
    verdict: str | None  # the problem, where that says more
    to: str | None
    title: str | None
    notes: tuple[tuple[str, str], ...]  # (label, text), such as ("priority", "0.5 → 0.9")
    diffs: tuple[FieldDiff, ...] = ()


@dataclass(frozen=True)
class Tally:
    """What the visits to some of a list's pages found."""

    sample: str  # "Visited 100 of 212 removed pages"
    verdicts: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        return f"{self.sample}: " + ", ".join(f"{number:,} {verdict}" for verdict, number in self.verdicts)


@dataclass(frozen=True)
class RuleLine:
    """Moves that share a rewrite, new pages of one series, or pages that share an edit."""

    rule: str
    count: int
    example: Row
    tally: Tally | None


class Part(NamedTuple):
    heading: str  # may be empty
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Group:
    """The changes of one kind."""

    kind: Kind | Literal["edited", "recent"]
    title: str
    meaning: str
    count: int
    tally: Tally | None
    rules: tuple[RuleLine, ...]
    rows: tuple[Row, ...]
    sections: tuple[str, ...]  # of each row
    listable: int  # the changes that no single line stands for
    note: str = ""
    parts: tuple[Part, ...] = ()  # the rows again, if they go under headings

    @property
    def left_out(self) -> int:
        return self.listable - len(self.rows)


def groups_of(result: Result, limits: Limits) -> tuple[Group, ...]:
    return tuple(
        _group(result, kind, limits)
        for kind in kind_words(result.is_competitor)
        if result.summary.count(kind)
    )


def folded_rewrites(result: Result, limits: Limits) -> list[Rewrite]:
    """The rewrites that are shown as one line each."""
    large = [rewrite for rewrite in result.summary.rewrites if rewrite.count >= SMALLEST_RULE]
    return large[: max(limits.rows, 1)]


def line_finder(result: Result, kind: Kind, limits: Limits) -> Callable[[Change], int]:
    """From a change to the number of the line that stands for it, or to 0."""
    if kind is Kind.ADDED:
        series_of = series_finder(result.summary.series)
        return lambda change: series_of(change.key)
    rules = {rewrite.rule: number for number, rewrite in enumerate(folded_rewrites(result, limits), 1)}
    return lambda change: rules.get(change.rewrite or "", 0)


def unfolded(result: Result, kind: Kind, limits: Limits = WHOLE) -> Iterator[Change]:
    """The changes that no line stands for."""
    line_of = line_finder(result, kind, limits)
    return (change for change in islice(result.changes.of_kind(kind), _MOST_SEARCHED) if not line_of(change))


def row_in(
    result: Result, change: Change, limits: Limits = WHOLE, on_page: Collection[str] | None = None
) -> Row:
    """A competitor's row passes no verdict."""
    row = row_of(change, limits, on_page)
    return row._replace(verdict=None) if result.is_competitor else row


def row_of(change: Change, limits: Limits = WHOLE, on_page: Collection[str] | None = None) -> Row:
    """`on_page` names what a visit found changed, if one could tell."""
    notes = [(name, limits.fit(edit_phrase(*values))) for name, values in change.fields.items()]
    if change.target and change.target != change.to:
        is_redirect = change.hops or change.verdict is not Verdict.CANONICALISED
        notes.insert(0, ("redirects to" if is_redirect else "canonical is", limits.fit(change.target)))
    answers = [*(change.hops or "").split(), *([str(change.status)] if change.status else [])]
    if answers and (change.kind in _VISITED or change.verdict is not Verdict.LIVE):
        notes.append(("status", limits.fit(" → ".join(answers))))
    if change.clicks:
        notes.append(("clicks", f"{change.clicks:,}"))
    if on_page is not None and "lastmod" in change.fields:
        notes.append(("on the page:", f"{', '.join(on_page)} changed" if on_page else "nothing changed"))
    return Row(
        limits.fit(change.url),
        # That a removed page is unlisted goes without saying.
        change.verdict if change.problem in (None, "unlisted") else change.problem,
        change.to and limits.fit(change.to),
        change.title and limits.fit(change.title),
        tuple(notes),
    )


def compared_pages(result: Result, kind: Kind) -> dict[str, tuple[str, ...]]:
    """By URL, the fields that visits found changed. Only for the kinds that can have a new lastmod."""
    edits = result.page_changes if kind in (Kind.LASTMOD, Kind.MODIFIED) else ()
    return {url: tuple(fields) for url, fields in edits}


def edit_phrase(old: FieldValue, new: FieldValue, values: int = _LIST_VALUES) -> str:
    if isinstance(old, list) and isinstance(new, list):
        sides = (("added", sorted({*new} - {*old})), ("removed", sorted({*old} - {*new})))
        return "; ".join(f"{word} {some_of(items, values)}" for word, items in sides if items)
    return f"{old or 'none'} → {new or 'none'}"


def _group(result: Result, kind: Kind, limits: Limits) -> Group:
    words, count = kind_words(result.is_competitor)[kind], result.summary.count(kind)
    rewrites = folded_rewrites(result, limits) if kind is Kind.MOVED else []
    faults, compared = faulty_redirects(result, kind), compared_pages(result, kind)
    lines = [_rule_line(rewrite, limits, faults) for rewrite in rewrites]
    lines += (_series_line(series, limits) for series in result.summary.series if kind is Kind.ADDED)
    listable = 0 if kind is Kind.RESTAMPED else count - sum(line.count for line in lines)
    changes = list(islice(unfolded(result, kind, limits), min(limits.rows, listable)))
    meaning = words.meaning
    if kind is Kind.RESTAMPED and result.summary.restamped_to:
        meaning = meaning.replace("lastmod", f"lastmod (such as {limits.fit(result.summary.restamped_to)})")
    # Rules have their own tallies, and a few rows show their own verdicts.
    is_told = (not listable and kind is not Kind.ADDED) or count == len(changes) <= _FEW_ROWS
    if result.is_competitor:
        is_told, lines = True, [replace(line, tally=None) for line in lines]
    tally = None if is_told else tally_of(result.summary.verdicts.get(kind, {}), count, kind, faults)
    return Group(
        kind,
        words.title,
        meaning,
        count,
        tally,
        tuple(lines),
        tuple(row_in(result, change, limits, compared.get(change.url)) for change in changes),
        tuple(section_of(change.key, result.summary.folder) for change in changes),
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
    """The redirects that have a problem, which a summary counts with the healthy ones."""
    expected = result.summary.verdicts.get(kind, {}).get(Verdict.REDIRECTED, 0)
    changes = islice(result.changes.of_kind(kind), _MOST_SEARCHED)
    redirects = islice((change for change in changes if change.verdict is Verdict.REDIRECTED), expected)
    return [change for change in redirects if change.problem not in (None, "redirected", "unlisted")]


def _series_line(series: Series, limits: Limits) -> RuleLine:
    glob = f"{series.start}*{series.end}"
    glob = path_of(glob) if series.start.count("/") >= 3 else glob
    return RuleLine(
        limits.fit(glob), series.count, Row(limits.fit(series.example), None, None, None, ()), None
    )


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
    found: list[tuple[str, int]] = []
    for verdict in Verdict:
        number = verdicts.get(verdict, 0)
        if verdict is Verdict.REDIRECTED:
            found += problems.most_common()
            number -= problems.total()
        found += [(verdict, number)] if number else []
    return Tally(f"Visited {sample}", tuple(found))
