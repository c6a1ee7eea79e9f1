"""A listed page links to a URL of the site that does not work."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    yield from page.around.dead_links


CHECK = PageCheck(
    "broken-link",
    rank=230,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}links to a broken URL", "{}link to a broken URL", "linked to a broken URL"),
    advice=Advice(
        "The link has a typo, or its target is gone. Visitors and search engines end at an error page, "
        "and the link helps no page to rank.",
        "Correct or remove the link, or redirect its target to a page that works.",
    ),
    listed=True,
    risks_clicks=False,
    needs_past=False,
)
