"""No chain of links leads from the homepage to a listed page. Only the end of a crawl can tell."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if CHECK.code in page.lost:
        yield Finding()


CHECK = PageCheck(
    "orphan",
    rank=320,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("is {}orphaned", "are {}orphaned", "{was} orphaned"),
    advice=Advice(
        "No chain of links leads there from the homepage, probably since a menu has changed. Search "
        "engines visit such pages seldom and rank them poorly.",
        "Link to the pages from a menu or an overview, or take them out of the sitemap.",
    ),
    listed=True,
    needs_half_a_section=True,
    needs_past=False,
)
