"""The moved pages whose old URL has no working redirect. Too few of them raise no alert."""

import shlex
from itertools import islice
from typing import NamedTuple

from sitemon.model.change import Change, Kind, Verdict
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.page_checks import MINOR
from sitemon.report.roles import role_of

MOST_SEARCHED = 100_000  # changes of one kind, for the few that stand out
_MAY_BE_INCONCLUSIVE = (Verdict.ERROR, Verdict.BLOCKED)


class Unredirected(NamedTuple):
    changes: list[Change]
    unjudged: int  # old URLs that may add to them

    @property
    def phrase(self) -> str:
        return f"{'at least ' if self.unjudged else ''}{len(self.changes):,} without a working redirect"


def unvisited_moves(result: Result) -> int:
    return result.summary.count(Kind.MOVED) - sum(result.summary.verdicts.get(Kind.MOVED, {}).values())


def unredirected(result: Result) -> Unredirected | None:
    """Only those that a visit has found. None if there are none."""
    moved = result.summary.count(Kind.MOVED)
    visited = moved - unvisited_moves(result)
    if not (visited and role_of(result).is_judged):
        return None
    searched = islice(result.changes.of_kind(Kind.MOVED), MOST_SEARCHED)
    found, judged = [], 0
    for change in islice((change for change in searched if change.verdict), visited):
        judged += bool(change.problem) or change.verdict not in _MAY_BE_INCONCLUSIVE
        if change.problem and change.problem not in MINOR:
            found.append(change)
    return Unredirected(found, moved - judged) if found else None


def unredirected_reason(result: Result, found: Unredirected, with_command: bool) -> str:
    sentences = ["Redirect each old URL to its new one."]
    if found.unjudged:
        sentences.append(f"Nothing is known yet of {counted(found.unjudged, 'more moved page')}.")
    if with_command and result.check is not None:
        sentences.append(
            f"`sitemon problems {shlex.quote(result.site)}` lists them all, until they are fixed."
        )
    return " ".join(sentences)
