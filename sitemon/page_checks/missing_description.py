"""A listed page had a meta description, and has none."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_lost


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if has_lost(CHECK, page, visit, lambda seen: seen.description):
        yield Finding()


CHECK = PageCheck(
    "missing-description",
    rank=290,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}has no meta description", "{}have no meta description", "had no meta description"),
    advice=Advice(
        "The template or an SEO plug-in probably no longer prints it. Search engines then choose the "
        "text under each result, which often gets fewer clicks.",
        "Put the meta description back in the template's <head>.",
    ),
    listed=True,
)
