"""A page is linked and can be indexed, but no sitemap lists it. Only the end of a crawl can tell."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, names_another_canonical


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if CHECK.code in page.lost and not (visit.noindex or names_another_canonical(page.key, visit)):
        yield Finding()


CHECK = PageCheck(
    "not-in-sitemap",
    rank=330,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=(
        "is {}missing from the sitemap",
        "are {}missing from the sitemap",
        "{was} missing from the sitemap",
    ),
    advice=Advice(
        "What builds the sitemap probably skips these pages, or no longer runs. Search engines find "
        "them and their changes later.",
        "List the pages that are meant to be found, and give the others noindex or a canonical link.",
    ),
    listed=False,
    needs_past=False,
)
