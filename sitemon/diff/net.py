"""The net change over a span of stored checks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, pairwise

from sitemon.core.spool import Spool, batched
from sitemon.diff.changes import ChangeSet, add_edits
from sitemon.diff.edits import change_between
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import ChangeSpool, RawDiff
from sitemon.model.address import page_key
from sitemon.model.change import KEY, NEW, VISIT, Change, ChangeRow, Kind, Silent, change_of
from sitemon.model.dates import same_date
from sitemon.model.page import PageHistory, Redate

# A key that a page only passed through, how it left, and for a move the next URL and the rule
Hop = tuple[str, Kind | Silent, str | None, str | None]


def net_changes(
    blocks: Iterable[tuple[list[PageHistory], list[Redate]]],
    clicks_of: Callable[[Iterable[Change]], Mapping[str, int]],
    folder: str | None,
) -> ChangeSet:
    """`clicks_of` gives the clicks of the last import by key. It may be later than the span."""
    changes, found = ChangeSet(folder), RawDiff()
    hops: Spool[Hop] = Spool()
    for histories, redates in blocks:
        hops.extend(filter(None, map(_hop, histories)))
        found.redated.extend(redate for redate in redates if not same_date(redate[3], redate[4]))
        for change in filter(None, map(_net, histories)):
            found.add(change)
    add_edits(changes, found, {})
    clicks = clicks_of(found.missing)
    pairing = Pairing(found.missing, found.new).by_target(_recorded_move).by_rules()
    if hops and pairing.missing:
        pairing.missing = ChangeSpool(_as_they_ended(pairing.missing, hops))
        pairing.by_target(_recorded_move)

    pairing.missing = ChangeSpool(map(_without_its_move, pairing.missing))

    def with_clicks(row: ChangeRow) -> Change:
        page, now = change_of(row), clicks.get(row[KEY])
        return page if page.clicks == now else page._replace(clicks=now)

    changes.add_paired(pairing, with_clicks)
    return changes


def _recorded_move(page: Change) -> tuple[str, str] | None:
    return (page_key(page.new_url) or "", page.rewrite) if page.new_url and page.rewrite else None


def _hop(history: PageHistory) -> Hop | None:
    first, last = history.steps[0], history.steps[-1]
    if first.kind is Silent.ARRIVED and last.kind in (Kind.MOVED, Kind.EXPIRED, Silent.LEFT):
        return last.key, last.kind, last.new_url, last.rewrite
    return None


def _as_they_ended(missing: Iterable[Change], hops: Spool[Hop]) -> Iterator[Change]:
    """Follow each recorded move: no rule need lead from a page's first URL to its last.

    A page that then expired, or that the config then left out, was not removed.
    """
    for travelling in batched(missing, 50_000):
        while travelling:
            wanted = {move[0] for move in map(_recorded_move, travelling) if move}
            onward = {hop[0]: hop for hop in hops if hop[0] in wanted} if wanted else {}
            pages, travelling = travelling, []
            for page in pages:
                move = _recorded_move(page)
                if move is None or move[0] not in onward:
                    yield page
                    continue
                _, fate, url, rule = onward[move[0]]
                if fate is Kind.EXPIRED:
                    yield page._replace(kind=fate)
                elif fate is Kind.MOVED and rule:
                    rules = move[1] if move[1].endswith(rule) else f"{move[1]}, then {rule}"
                    travelling.append(page._replace(new_url=url, rewrite=rules))


def _without_its_move(page: Change) -> Change:
    """The page that it moved to has left as well, or was there before."""
    return (
        page._replace(new_url=None, new_lastmod=None, new_details=None, rewrite=None)
        if page.rewrite
        else page
    )


def _net(history: PageHistory) -> Change | None:
    steps = history.steps
    first, last = steps[0], steps[-1]
    if last.kind is Silent.LEFT:
        return None
    # For all that is known, a page that joined through the config was there all along.
    before = first.new if first.kind is Silent.JOINED else first.old
    after = None if last.kind is Kind.MOVED else last.new
    if before and history.earlier:
        before = before._replace(lastmod=history.earlier[3])
    if after and history.later:
        after = after._replace(lastmod=history.later[4])
    change = change_between(last.key, last.page, last.file, before, after, last.kind is Kind.EXPIRED)
    if change is None:
        return None
    if not after:  # with its visit, and the move that was recorded
        return Change._make(change[:NEW] + last[NEW:])
    if not before:
        came = next(step for step in reversed(steps) if step.old_url is None)
        is_move = came.kind is Silent.ARRIVED
        return change if is_move else Change._make(change[:VISIT] + came[VISIT:])
    edits = [step for step in steps if step.kind not in (Silent.RESPELLED, Silent.JOINED, Silent.LEFT)]
    if change.kind is Kind.LASTMOD and not _is_redated_by_hand(edits):
        change = change._replace(kind=Kind.RESTAMPED)
    return change if edits or history.earlier or history.later else None


def _is_redated_by_hand(steps: list[Change]) -> bool:
    """Whether anything but a restamp gave the page another date, also while it was away."""
    edits = ((s.old_lastmod, s.new_lastmod) for s in steps if s.kind in (Kind.LASTMOD, Kind.MODIFIED))
    returns = ((left.old_lastmod, back.new_lastmod) for left, back in pairwise(steps) if back.old_url is None)
    return not all(same_date(*dates) for dates in chain(edits, returns))
