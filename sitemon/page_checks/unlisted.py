"""A page has left the sitemap, but could still be indexed."""

from collections.abc import Iterator

from sitemon.model.problem import UNLISTED, Finding, Presence
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if page.presence is Presence.REMOVED and visit.is_readable and not visit.noindex:
        yield Finding()


CHECK = PageCheck(
    UNLISTED,
    rank=100,
    reads=Reads.ROUTE,
    find=find,
    says=("is still live", "are still live", "{was} still live"),
    advice=Advice(
        "The pages exist, so the fault is probably in what builds the sitemap.",
        "Check the sitemap generator and the last deploy, then publish the sitemap again.",
    ),
    remedy_if_old="List the pages that are meant to be found, and redirect the others.",
    listed=False,
)
