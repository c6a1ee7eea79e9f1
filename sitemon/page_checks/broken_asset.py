"""A listed page loads a stylesheet or script of the site that does not work."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    yield from page.around.dead_assets


CHECK = PageCheck(
    "broken-asset",
    rank=220,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=(
        "{}loads a broken stylesheet or script",
        "{}load a broken stylesheet or script",
        "loaded a broken stylesheet or script",
    ),
    advice=Advice(
        "A deploy probably deleted or renamed the file. Visitors and search engines get the page "
        "without its layout or its functions, and content that a broken script would load is not indexed.",
        "Put the file back, or correct its URL in the template and clear the page cache.",
    ),
    listed=True,
    raises_protected=True,
    needs_past=False,
)
