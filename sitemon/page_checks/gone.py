"""The page answers 404 or 410, or with the site's not-found page."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import BRING_BACK, Advice, Page, PageCheck, Reads, status_of


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if visit.is_gone and not visit.target:
        yield Finding(status_of(visit))


CHECK = PageCheck(
    "gone",
    rank=10,
    reads=Reads.ROUTE,
    find=find,
    says=("is {}gone", "are {}gone", "{was} gone"),
    advice=Advice(
        "A deploy probably broke a route or left files out.",
        "Check the last deploy. Redirect whatever is meant to go, and stop listing it.",
    ),
    advice_if_unlisted=Advice("The pages themselves were probably deleted or unpublished.", BRING_BACK),
    remedy_if_old="Bring the pages back, or redirect them and stop listing them.",
)
