"""An old URL has a 302, 303 or 307 among its redirects."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_working_redirect


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if visit.is_temporary and has_working_redirect(page, visit):
        yield Finding()


CHECK = PageCheck(
    "temporary-redirect",
    rank=910,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects only temporarily", "{}redirect only temporarily", "redirected only temporarily"),
    advice=Advice(
        "Search engines may keep the old URL.",
        "Make the redirect a 301 or 308.",
    ),
    listed=False,
    is_minor=True,
)
