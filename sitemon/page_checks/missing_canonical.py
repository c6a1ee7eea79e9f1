"""A listed page had a canonical link, and has none."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_lost


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if has_lost(CHECK, page, visit, lambda seen: seen.canonical):
        yield Finding("only one outside the head" if "canonical" in visit.outside_head else None)


CHECK = PageCheck(
    "missing-canonical",
    rank=280,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}has no canonical link", "{}have no canonical link", "had no canonical link"),
    advice=Advice(
        "The template or an SEO plug-in no longer prints it, or prints it after the head has ended, where "
        "Google ignores it. Search engines may index copies of the page, such as those with a query, in "
        "its place.",
        "Put the canonical link back in the <head>, before any tag that ends it, such as <div> or <img>.",
    ),
    listed=True,
)
