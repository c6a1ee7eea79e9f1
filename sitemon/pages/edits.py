"""What a visit says was edited on a listed page, apart from what changes there by itself."""

from dataclasses import replace
from typing import NamedTuple

from sitemon.diff import noise
from sitemon.diff.content import edits_between, is_plain
from sitemon.model.visit import History, PageEdits, Visit
from sitemon.visiting.confirm import UNSTEADY


class Compared(NamedTuple):
    visit: Visit
    left_out: noise.Marks
    edits: PageEdits | None  # as in `Visited`


def needs_second_look(history: History, visit: Visit) -> bool:
    if history.unlisted or history.last is None:
        return False
    return _may_be_noise(edits_between(history.last, visit, noise.before_visit(history.left_out)))


def compare(
    history: History, visit: Visit, looks: tuple[Visit, Visit] | None, *, is_redated: bool
) -> Compared:
    """`looks` are the first and the second, if the page needed two. The visit may prove inconclusive."""
    marks = noise.before_visit(history.left_out)
    if looks:
        first, second = looks
        if second.status != first.status or second.inconclusive:
            visit = replace(first, inconclusive=second.inconclusive or UNSTEADY)
        elif is_plain(first) and is_plain(second):
            marks = noise.after_second_look(marks, first, second)
    if history.unlisted or history.last is None or visit.inconclusive:
        return Compared(visit, marks, None)
    edits = edits_between(history.last, visit, marks)
    if is_plain(visit):
        marks = noise.after_visit(marks, history.last if _may_be_noise(edits) else None, visit)
    if noise.left_out_places(marks):
        # The stored facts may have an older version of those parts, which a 304 would seem to confirm.
        visit = replace(visit, validators=None)
    # A part that is left out, such as a stock count, may be the reason for the new lastmod.
    is_as_it_was = is_redated and not noise.has_just_changed(marks)
    return Compared(visit, marks, edits or ({} if is_as_it_was else None))


def _may_be_noise(edits: PageEdits) -> bool:
    return "text" in edits or any(all(edits[name]) for name in noise.PROSE_FIELDS if name in edits)
