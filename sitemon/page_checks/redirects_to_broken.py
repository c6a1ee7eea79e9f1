"""The page's redirects end at one that cannot be indexed."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, dead_end


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if cause := dead_end(page, visit):
        yield Finding(cause)


CHECK = PageCheck(
    "redirects-to-broken",
    rank=60,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects to a dead end", "{}redirect to a dead end", "redirected to a dead end"),
    advice=Advice(
        "The redirects end at pages that cannot be indexed, so they save nothing.",
        "Fix the pages that they lead to, or redirect permanently to ones that work.",
    ),
)
