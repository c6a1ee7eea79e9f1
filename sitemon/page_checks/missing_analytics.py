"""A listed page had the tag of an analytics service or tag manager, and has none."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_lost


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if has_lost(CHECK, page, visit, lambda seen: seen.analytics):
        yield Finding()


CHECK = PageCheck(
    "missing-analytics",
    rank=260,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}has no analytics tag", "{}have no analytics tag", "had no analytics tag"),
    advice=Advice(
        "A new theme or template probably lacks it. Visits and sales on such a page are not counted, "
        "including those from search, and cannot be recovered later.",
        "Put the tag back in the template, or check the plug-in that adds it. If another script now loads "
        "it, it may still work: sitemon runs no JavaScript.",
    ),
    listed=True,
    risks_clicks=False,
)
