"""An old URL takes two hops or more."""

from collections.abc import Iterator

from sitemon.model.problem import Finding, Presence
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_working_redirect


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    # A twin often goes to https first and then to the right host, as HSTS preloading demands.
    most = 2 if page.presence is Presence.TWIN else 1
    if len(visit.hops) > most and has_working_redirect(page, visit):
        yield Finding()


CHECK = PageCheck(
    "redirect-chain",
    rank=920,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects in several hops", "{}redirect in several hops", "redirected in several hops"),
    advice=Advice(
        "Each hop costs time, and can break.",
        "Point the first redirect at the last URL.",
    ),
    listed=False,
    is_minor=True,
)
