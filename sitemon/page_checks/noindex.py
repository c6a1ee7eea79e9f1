"""A meta tag or a header keeps the page out of search results."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    if visit.noindex:
        yield Finding(visit.noindex)


CHECK = PageCheck(
    "noindex",
    rank=30,
    reads=Reads.CONTENT,
    find=find,
    says=("{}has noindex", "{}have noindex", "had noindex"),
    advice=Advice(
        "A noindex setting was probably switched on, or came along from staging. "
        "It takes pages out of search results.",
        "Take the noindex off, in the template, the CMS's SEO settings or the server's headers.",
    ),
    advice_if_unlisted=Advice(
        "A noindex setting was probably switched on, and generators often leave such a page out.",
        "Take the noindex off and list the pages again, or redirect each to its nearest replacement.",
    ),
)
