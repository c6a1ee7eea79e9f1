"""A listed page names another URL as its canonical."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads, names_another_canonical, other_host


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if visit.canonical and names_another_canonical(page.key, visit):
        yield Finding(other_host(page, visit.canonical))


CHECK = PageCheck(
    "canonicalised",
    rank=80,
    reads=Reads.CONTENT,
    find=find,
    says=(
        "is {}canonicalised to another URL",
        "are {}canonicalised to another URL",
        "{was} canonicalised to another URL",
    ),
    advice=Advice(
        "The template or the base URL is probably wrong, and search engines will follow it.",
        "Correct the canonical, or list the URLs that it names.",
    ),
    listed=True,
    points_elsewhere=True,
)
