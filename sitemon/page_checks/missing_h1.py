"""A listed page had a main heading, and has none."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_lost


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if has_lost(CHECK, page, visit, lambda seen: seen.h1):
        yield Finding()


CHECK = PageCheck(
    "missing-h1",
    rank=300,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}has no main heading (h1)", "{}have no main heading (h1)", "had no main heading (h1)"),
    advice=Advice(
        "The template probably gives the heading another tag now. Search engines use it to learn a "
        "page's topic, and for its title in results.",
        "Make the page's heading an <h1> again.",
    ),
    listed=True,
)
