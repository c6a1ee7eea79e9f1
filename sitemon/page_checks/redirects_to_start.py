"""The page redirects to the homepage, or to a language's."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import BRING_BACK, Advice, Page, PageCheck, Reads, is_sent_home


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if is_sent_home(page, visit):
        yield Finding()


CHECK = PageCheck(
    "redirects-to-start",
    rank=50,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects to the homepage", "{}redirect to the homepage", "redirected to the homepage"),
    advice=Advice(
        "Search engines treat a redirect to the homepage like a 404.",
        BRING_BACK,
    ),
)
