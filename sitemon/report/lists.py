"""A result's changes as the lists that a person reads: worst first, a rewrite or a restamp as one line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from sitemon.insights.series import series_finder
from sitemon.model.address import path_of
from sitemon.model.change import Change, FieldValue, Kind, Verdict
from sitemon.model.insight import Series
from sitemon.model.result import Result, Rewrite
from sitemon.render.blocks import Diff
from sitemon.render.cutting import WHOLE, Limits
from sitemon.report.moves import MOST_SEARCHED
from sitemon.report.roles import role_of
from sitemon.report.words import some_of

SMALLEST_RULE = 3  # fewer moves or edits read better as rows
MOST_RULES = 12
MOST_FOLDED = 50_000  # changes of one kind, for the rows under its rules
_FEW_ROWS = 3
_LIST_VALUES = 3  # of a page's images, videos or hreflang links
_VISITED = {Kind.MOVED: ("old URL", "old URLs"), Kind.REMOVED: ("removed page", "removed pages")}


class Row(NamedTuple):
    url: str
    verdict: str | None = None  # the problem, where that says more
    to: str | None = None
    title: str | None = None
    notes: tuple[tuple[str, str], ...] = ()  # (label, text), such as ("priority", "0.5 → 0.9")
    diffs: tuple[Diff, ...] = ()


@dataclass(frozen=True)
class Tally:
    """What the visits to some of a list's pages found."""

    sample: str  # "Last visit to 100 of 212 removed pages"
    verdicts: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class RuleLine:
    """Moves that share a rewrite, new pages of one series, or pages that share an edit."""

    rule: str
    count: int
    example: Row
    tally: Tally | None


@dataclass(frozen=True)
class Group:
    """The changes of one kind."""

    kind: Kind | Literal["edited", "recent"]
    title: str
    meaning: str
    count: int
    tally: Tally | None
    rules: tuple[RuleLine, ...]
    rows: Callable[[int], Iterator[Row]]  # those of the rule with this number, or with 0 the others
    listable: int  # the changes that no rule stands for
    note: str = ""


def groups_of(result: Result) -> list[Group]:
    return [_group(result, kind) for kind in role_of(result).kinds if result.summary.count(kind)]


def _folded_rewrites(result: Result) -> list[Rewrite]:
    """The rewrites that are shown as one line each."""
    return [rewrite for rewrite in result.summary.rewrites if rewrite.count >= SMALLEST_RULE][:MOST_RULES]


def _line_finder(result: Result, kind: Kind) -> Callable[[Change], int]:
    """From a change to the number of the line that stands for it, or to 0."""
    if kind is Kind.ADDED:
        series_of = series_finder(result.summary.series)
        return lambda change: series_of(change.key)
    rules = {rewrite.rule: number for number, rewrite in enumerate(_folded_rewrites(result), 1)}
    return lambda change: rules.get(change.rewrite or "", 0)


def unfolded(result: Result, kind: Kind) -> Iterator[Change]:
    """The changes that no line stands for."""
    line_of = _line_finder(result, kind)
    return (change for change in islice(result.changes.of_kind(kind), MOST_SEARCHED) if not line_of(change))


def _rows_of(
    result: Result, kind: Kind, compared: Mapping[str, Collection[str]]
) -> Callable[[int], Iterator[Row]]:
    @cache
    def folded() -> dict[int, list[Change]]:
        """One pass serves all lines."""
        line_of, found = _line_finder(result, kind), defaultdict(list)
        for change in islice(result.changes.of_kind(kind), MOST_FOLDED):
            if line := line_of(change):
                found[line].append(change)
        return found

    def rows(line: int) -> Iterator[Row]:
        for change in folded()[line] if line else unfolded(result, kind):
            yield row_of(change, on_page=compared.get(change.url) if compared else None)

    return rows


def row_of(change: Change, limits: Limits = WHOLE, on_page: Collection[str] | None = None) -> Row:
    """`on_page` names what a visit found changed, if one could tell."""
    fields = change.fields
    notes = [(name, limits.fit(edit_phrase(*values))) for name, values in fields.items()]
    if change.target and change.target != change.to:
        is_redirect = change.hops or change.verdict is not Verdict.CANONICALISED
        notes.insert(0, ("redirects to" if is_redirect else "canonical is", limits.fit(change.target)))
    if (change.hops or change.status) and (change.kind in _VISITED or change.verdict is not Verdict.LIVE):
        answers = f"{change.hops or ''} {change.status or ''}".split()
        notes.append(("status", limits.fit(" → ".join(answers))))
    if change.clicks:
        notes.append(("clicks", f"{change.clicks:,}"))
    if on_page is not None and "lastmod" in fields:
        notes.append(("on the page:", f"{', '.join(on_page)} changed" if on_page else "nothing changed"))
    return Row(
        limits.fit(change.url),
        # That a removed page is unlisted goes without saying.
        change.verdict if change.problem in (None, "unlisted") else change.problem,
        change.to and limits.fit(change.to),
        change.title and limits.fit(change.title),
        tuple(notes),
    )


def _compared_pages(result: Result, kind: Kind) -> dict[str, tuple[str, ...]]:
    """By URL, the fields that visits found changed. Only for the kinds that can have a new lastmod."""
    edits = result.page_changes if kind in (Kind.LASTMOD, Kind.MODIFIED) else ()
    return {url: tuple(fields) for url, fields in edits}


def edit_phrase(old: FieldValue, new: FieldValue, values: int = _LIST_VALUES) -> str:
    if isinstance(old, list) and isinstance(new, list):
        sides = (("added", sorted({*new} - {*old})), ("removed", sorted({*old} - {*new})))
        return "; ".join(f"{word} {some_of(items, values)}" for word, items in sides if items)
    return f"{old or 'none'} → {new or 'none'}"


def _group(result: Result, kind: Kind) -> Group:
    role = role_of(result)
    words, count = role.kinds[kind], result.summary.count(kind)
    rewrites = _folded_rewrites(result) if kind is Kind.MOVED else []
    faults, compared = _faulty_redirects(result, kind), _compared_pages(result, kind)
    lines = [_rule_line(rewrite, faults) for rewrite in rewrites]
    lines += (_series_line(series) for series in result.summary.series if kind is Kind.ADDED)
    listable = 0 if kind is Kind.RESTAMPED else count - sum(line.count for line in lines)
    meaning = words.meaning
    if kind is Kind.RESTAMPED and result.summary.restamped_to:
        meaning += f" One is now {result.summary.restamped_to}."
    # Rules have their own tallies, and a few rows show their own verdicts.
    needs_no_tally = (not listable and kind is not Kind.ADDED) or count == listable <= _FEW_ROWS
    if not role.is_judged:
        needs_no_tally, lines = True, [replace(line, tally=None) for line in lines]
    return Group(
        kind,
        words.title,
        meaning,
        count,
        None if needs_no_tally else _tally_of(result.summary.verdicts.get(kind, {}), count, kind, faults),
        tuple(lines),
        _rows_of(result, kind, compared),
        listable,
        _lastmod_note(result, compared) if kind is Kind.LASTMOD and count > _FEW_ROWS else "",
    )


def _lastmod_note(result: Result, compared: Mapping[str, tuple[str, ...]]) -> str:
    changes = islice(result.changes.of_kind(Kind.LASTMOD), MOST_SEARCHED) if compared else ()
    edited = Counter(bool(compared[change.url]) for change in changes if change.url in compared)
    sentences = [f"The date vanished from {result.summary.undated:,}."] if result.summary.undated else []
    if edited:
        found = f"{edited[True]:,} changed, {edited[False]:,} did not"
        sentences.append(f"Visits compared {edited.total():,} of these pages: {found}.")
    return " ".join(sentences)


def _faulty_redirects(result: Result, kind: Kind) -> list[Change]:
    """The redirects that have a problem, which a summary counts with the healthy ones."""
    expected = result.summary.verdicts.get(kind, {}).get(Verdict.REDIRECTED, 0)
    changes = islice(result.changes.of_kind(kind), MOST_SEARCHED)
    redirects = islice((change for change in changes if change.verdict is Verdict.REDIRECTED), expected)
    return [change for change in redirects if change.problem not in (None, "redirected", "unlisted")]


def series_name(series: Series) -> str:
    glob = f"{series.start}*{series.end}"
    return path_of(glob) if series.start.count("/") >= 3 else glob


def _series_line(series: Series) -> RuleLine:
    return RuleLine(series_name(series), series.count, Row(series.example), None)


def _rule_line(rewrite: Rewrite, faults: list[Change]) -> RuleLine:
    own = (change for change in faults if change.rewrite == rewrite.rule)
    tally = _tally_of(rewrite.verdicts, rewrite.count, Kind.MOVED, own)
    return RuleLine(rewrite.rule, rewrite.count, Row(rewrite.example[0], to=rewrite.example[1]), tally)


def _tally_of(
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
    return Tally(f"Last visit to {sample}", tuple(found))
