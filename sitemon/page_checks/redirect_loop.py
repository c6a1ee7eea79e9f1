"""The page's redirects never end."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if visit.loops:
        yield Finding()


CHECK = PageCheck(
    "redirect-loop",
    rank=40,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects in a loop", "{}redirect in a loop", "redirected in a loop"),
    advice=Advice(
        "Two redirect rules probably undo each other.",
        "Look at the newest redirect rules, and at those for the trailing slash, www and https.",
    ),
    remedy_if_old="Look at the redirect rules for the trailing slash, www and https.",
)
