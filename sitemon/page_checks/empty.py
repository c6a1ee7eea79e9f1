"""A listed page has lost four fifths of its main text."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads

_LEAST_TEXT = 200  # characters


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    had, length = page.had.text_length if page.had else None, visit.text_length or 0
    if had is None:
        is_emptied = CHECK.code in page.lost and length <= _LEAST_TEXT // 5
    else:
        is_emptied = had >= _LEAST_TEXT and 5 * length <= had
    if is_emptied:
        yield Finding()


CHECK = PageCheck(
    "empty",
    rank=200,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("is {}almost empty", "are {}almost empty", "{was} almost empty"),
    advice=Advice(
        "The template or the data behind it probably fails. Search engines treat a page without "
        "content as a soft 404, and drop it.",
        "Open one of the pages, and check the template and the service that supplies its content.",
    ),
    listed=True,
    raises_protected=True,
)
