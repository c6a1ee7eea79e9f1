"""`redirects --map`: which rows of an edited table are choices."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sitemon.migration.choices import Targets
from sitemon.migration.proposals import Confidence, Proposal
from sitemon.model.address import as_key, path_of
from sitemon.model.errors import UsageError
from sitemon.model.text import counted, shorten, verb
from sitemon.parse.redirect_map import read_old_and_gone_urls
from sitemon.parse.sheets import TableError
from sitemon.parse.table import Record, read_records
from sitemon.sitemaps.survey import STAND_IN_ORIGIN
from sitemon.store.redirect_choices import Choice

_GONE = ("", "-", "404", "410")
_NOT_SURE = (Confidence.LIKELY, Confidence.WEAK)
_MISTAKES_NAMED = 10


class _Row(NamedTuple):
    url: str
    target: str | None  # None: no redirect
    confidence: str = ""
    proposed: str | None = None  # the target when the table was written. None if the table does not say


def read_choices(
    table: bytes, proposals: Sequence[Proposal], targets: Targets
) -> tuple[dict[str, Choice], list[str]]:
    """The choices by key, and notes for the user. One bad target refuses the whole table."""
    by_key = {as_key(proposal.url): proposal for proposal in proposals}
    by_path = defaultdict(list)
    for key, proposal in by_key.items():
        by_path[path_of(key)].append(proposal)
    rows, choices, mistakes = _rows(table), dict[str, Choice](), []
    not_lost = undecided = 0
    for row in rows:
        key = as_key(row.url)
        meant = [by_key[key]] if key in by_key else by_path[path_of(key)]
        not_lost += not meant
        for proposal in meant:
            if _is_untouched(row, proposal):
                undecided += row.confidence in _NOT_SURE
                continue
            try:
                choice = Choice(proposal.url, row.target and targets.checked(row.target))
                if choices.setdefault(as_key(proposal.url), choice) != choice:
                    raise UsageError("An earlier row has another target for it.")
            except UsageError as error:
                mistakes.append(
                    f"{shorten(path_of(key), 120)} → {shorten(row.target or '410', 120)}: {error}"
                )
    if mistakes:
        head = f"{counted(len(mistakes), 'row')} of the map cannot be used, so none was."
        raise UsageError("\n  ".join([head, *mistakes[:_MISTAKES_NAMED]]))
    if not_lost == len(rows):
        raise UsageError("No row of the map is about a page that needs a redirect.")
    return choices, [*_notes(choices.values(), undecided, not_lost, targets)]


def _rows(table: bytes) -> list[_Row]:
    """A table that `redirects` wrote is known by its headings. Any other is a plain map."""
    records: list[Record] = []
    with suppress(TableError):
        records = read_records(table, ("to", "confidence", "proposed"))
    if any("confidence" in record.values for record in records):
        return _own_rows(records)
    mapped, gone = read_old_and_gone_urls(table, STAND_IN_ORIGIN)
    return [
        *(_Row(old, new.removeprefix(STAND_IN_ORIGIN)) for old, new in mapped.items() if new),
        *(_Row(old, None) for old in gone),
    ]


def _own_rows(records: Sequence[Record]) -> list[_Row]:
    if mistake := next((record.mistake for record in records if record.mistake), None):
        raise TableError(mistake)
    if not any("to" in record.values for record in records):
        raise TableError('it has no target under the heading "to"')
    says_proposed = any("proposed" in record.values for record in records)
    rows = []
    for number, values, _ in records:
        if "://" not in values["url"]:
            raise TableError(f"row {number:,} has no URL that starts with https:// or http://")
        target, confidence = values.get("to", ""), values.get("confidence", "").lower()
        proposed = values.get("proposed", "") if says_proposed else None
        if target and target in _GONE:  # also a choice where nothing was proposed
            confidence = ""
        rows.append(_Row(values["url"], None if target in _GONE else target, confidence, proposed))
    return rows


def _is_untouched(row: _Row, proposal: Proposal) -> bool:
    """Whether the row is as `redirects` wrote it. A guess that nobody looked at must not become a rule."""
    if row.confidence in _NOT_SURE:
        return (row.target or "") == (proposal.to or "" if row.proposed is None else row.proposed)
    is_sure_anyway = proposal.confidence is Confidence.SURE and row.target == proposal.to
    return row.confidence == Confidence.SURE and is_sure_anyway and row.proposed in (None, row.target)


def _notes(choices: Collection[Choice], undecided: int, not_lost: int, targets: Targets) -> Iterator[str]:
    yield f"The map has {counted(len(choices), 'choice')}."
    if undecided:
        yield (
            f"{counted(undecided, 'row')} without a sure target "
            f"{verb(undecided, 'was', 'were')} not edited. To accept one, change its confidence to sure."
        )
    if not_lost:
        yield f"Left out: {counted(not_lost, 'row')} whose URL needs no redirect."
    if hosts := targets.other_sites(choices):
        yield f"Targets on other sites were not checked: {', '.join(hosts[:_MISTAKES_NAMED])}."
