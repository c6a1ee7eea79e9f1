"""What a visit says was edited on a listed page, apart from what changes there by itself."""

from dataclasses import replace
from typing import NamedTuple

from sitemon.diff.content import edits_between, unstable_blocks
from sitemon.model.visit import History, PageEdits, PageToVisit, Visit
from sitemon.pages.confirm import UNSTEADY


class Compared(NamedTuple):
    visit: Visit
    left_out: tuple[str, ...]
    edits: PageEdits | None  # as in `Visited`


def needs_second_look(page: PageToVisit, history: History, visit: Visit) -> bool:
    if not page.listed or history.last is None or visit.text == history.last.text:
        return False
    return "text" in edits_between(history.last, visit, history.left_out)


def compare(page: PageToVisit, history: History, visit: Visit, looks: tuple[Visit, Visit] | None) -> Compared:
    """`looks` are the first and the second, if the page needed two. The visit may prove inconclusive."""
    left_out = history.left_out
    if looks:
        first, second = looks
        if second.status == first.status and not second.inconclusive:
            left_out = unstable_blocks(first, second, left_out)
        else:
            visit = replace(first, inconclusive=second.inconclusive or UNSTEADY)
    if not page.listed or history.last is None or visit.inconclusive:
        return Compared(visit, left_out, None)
    edits = edits_between(history.last, visit, left_out)
    return Compared(visit, left_out, edits or ({} if page.is_redated else None))


def has_new_facts(visit: Visit, last: Visit | None, left_out: tuple[str, ...]) -> bool:
    """Apart from its text, which counts only if it is an edit."""
    if last is None:
        return True
    length = None if last.text_length is None else visit.text_length
    return replace(visit, text=()) != replace(last, text=(), text_length=length, validators=None)
