"""An old URL redirects to a healthy page, but not to its chosen target or its new URL."""

from collections.abc import Iterator

from sitemon.model.address import as_key
from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_working_redirect


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    is_elsewhere = page.moved_to and visit.target and as_key(visit.target) != as_key(page.moved_to)
    if is_elsewhere and has_working_redirect(page, visit):
        yield Finding()


CHECK = PageCheck(
    "wrong-target",
    rank=900,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects to the wrong page", "{}redirect to the wrong page", "redirected to the wrong page"),
    advice=Advice(
        "The redirect does not lead to the page's new URL.",
        "Point it at the new URL.",
    ),
    listed=False,
    is_minor=True,
)
