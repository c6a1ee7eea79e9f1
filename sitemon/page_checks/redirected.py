"""A listed page redirects."""

from collections.abc import Iterator

from sitemon.model.address import as_key
from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import (
    Advice,
    Page,
    PageCheck,
    Reads,
    ends_at_a_homepage,
    folders_of,
    is_homepage,
    other_host,
)


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if not visit.target:
        return
    target = as_key(visit.target)
    chooses_a_language = is_homepage(page) and ends_at_a_homepage(page, target) and folders_of(page, target)
    if not chooses_a_language:
        yield Finding(other_host(page, target))


CHECK = PageCheck(
    "redirected",
    rank=70,
    reads=Reads.ROUTE,
    find=find,
    says=("{}redirects elsewhere", "{}redirect elsewhere", "redirected elsewhere"),
    advice=Advice(
        "A new redirect rule or a login is probably in the way.",
        "Take the redirect out, or list the URLs that it leads to.",
    ),
    listed=True,
    points_elsewhere=True,
)
