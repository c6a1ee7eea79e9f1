"""A listed page has lost its hreflang links, or they all lead to hosts that it did not name before."""

from collections.abc import Iterator

from sitemon.model.address import as_key, host_of, without_www
from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, has_lost


def _hosts(visit: Visit) -> set[str]:
    return {without_www(host_of(as_key(url))) for _, url in visit.hreflang or ()}


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    hosts, had = _hosts(visit), _hosts(page.had) if page.had else set()
    if has_lost(CHECK, page, visit, _hosts):
        yield Finding("they are outside the head" if "hreflang" in visit.outside_head else None)
    elif had and had.isdisjoint(hosts):
        yield Finding(f"they lead to {min(hosts)}")


CHECK = PageCheck(
    "missing-hreflang",
    rank=270,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("{}lacks working hreflang links", "{}lack working hreflang links", "lacked working hreflang links"),
    advice=Advice(
        "The template lost them, has a wrong base URL, or prints them after the head has ended. Search "
        "engines may show visitors the page in another language or for another country.",
        "Check the template's <head>, the translation plug-in and the site's base URL.",
    ),
    listed=True,
)
