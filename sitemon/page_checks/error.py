"""The server fails on the page, or refuses it while other pages answer."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, is_error, status_of


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if is_error(visit):
        yield Finding(status_of(visit))


CHECK = PageCheck(
    "error",
    rank=20,
    reads=Reads.STATUS,
    find=find,
    says=("{}gives an error", "{}give an error", "gave an error"),
    advice=Advice(
        "The server or the application behind it is probably failing.",
        "Check the server's log and the last deploy.",
    ),
    remedy_if_old="Look for these URLs in the server's log.",
)
