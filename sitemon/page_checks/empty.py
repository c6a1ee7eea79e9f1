"""A listed page has lost four fifths of its main text."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads

_LEAST_TEXT = 200  # characters


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    had, length = page.had, visit.text_length or 0
    if had is None or had.text_length is None:
        is_emptied = CHECK.code in page.lost and length <= _LEAST_TEXT // 5
    else:
        # Once the content is gone, a sidebar that was beside it holds most of the words, and is read as text.
        former_asides = 0 if had.restored_length else min(visit.restored_length, had.aside_length)
        is_emptied = had.text_length >= _LEAST_TEXT and 5 * (length - former_asides) <= had.text_length
    if is_emptied:
        yield Finding()


CHECK = PageCheck(
    "empty",
    rank=200,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("is {}almost empty", "are {}almost empty", "{was} almost empty"),
    advice=Advice(
        "The template or the data behind it probably fails. Search engines may treat a page without "
        "content as a soft 404, and drop it from their results.",
        "Open one of the pages, and check the template and the service that supplies its content.",
    ),
    listed=True,
    raises_protected=True,
)
