"""A listed page has gained nofollow in a robots tag or header."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_lost


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if has_lost(CHECK, page, visit, lambda seen: "nofollow" not in (seen.robots or "").split(", ")):
        yield Finding()


CHECK = PageCheck(
    "nofollow",
    rank=240,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}has nofollow", "{}have nofollow", "had nofollow"),
    advice=Advice(
        "A robots setting was probably switched on. Search engines follow no link of such a page, so "
        "the pages behind it lose rankings and new ones go unseen.",
        "Take the nofollow off, in the template, the CMS's SEO settings or the server's headers.",
    ),
    listed=True,
    risks_clicks=False,
)
