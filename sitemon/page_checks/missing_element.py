"""A listed page lacks a CSS selector that `expect` names for it."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    had = dict(page.healthy.elements) if page.healthy else {}
    for selector, is_there in visit.elements:
        if not is_there:
            yield Finding(selector, selector, is_new=had.get(selector, False))


CHECK = PageCheck(
    "missing-element",
    rank=210,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}lacks an expected element", "{}lack an expected element", "lacked an expected element"),
    advice=Advice(
        "A change of the template probably dropped or renamed it, so visitors may be unable to use the page.",
        "Put the element back. If it has a new name, change the selector in the site's settings.",
    ),
    remedy_if_old="Add the element, or correct what the site's settings expect of these pages.",
    listed=True,
    risks_clicks=False,
    raises_protected=True,
    needs_past=False,
)
