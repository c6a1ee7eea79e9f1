"""A site's open problems as a fix list."""

from collections.abc import Iterable
from typing import TextIO

from sitemon.model.problem import Presence, Problem
from sitemon.report.data import Json, write_json_list, write_table
from sitemon.report.escaping import plain
from sitemon.report.words import timestamp

_COLUMNS = ("url", "problem", "listed", "since", "status", "hops", "target", "moved_to", "acknowledged")


def problem_json(problem: Problem) -> Json:
    return {
        "url": problem.url,
        "problem": problem.kind and str(problem.kind),
        "listed": problem.presence is Presence.LISTED,
        "since": timestamp(problem.since),
        "status": problem.status,
        "hops": problem.hop_statuses,
        "target": problem.target,
        "moved_to": problem.moved_to,
        "acknowledged": problem.acknowledged_at is not None,
    }


def write_problems(problems: Iterable[Problem], format: str, out: TextIO) -> None:
    if format == "json":
        write_json_list(map(problem_json, problems), out)
    elif format == "csv":
        rows = (problem_json(problem) | {"hops": problem.hops} for problem in problems)
        write_table(_COLUMNS, ([row[name] for name in _COLUMNS] for row in rows), out)
    else:
        out.writelines(f"{problem.kind}  {plain(problem.url)}\n" for problem in problems)
