"""A listed page had a title, and has none."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    had_title = (page.had and page.had.title) or CHECK.code in page.lost
    if had_title and visit.is_html and not visit.title:
        yield Finding()


CHECK = PageCheck(
    "untitled",
    rank=90,
    reads=Reads.CONTENT,
    find=find,
    says=("{}has no title", "{}have no title", "had no title"),
    advice=Advice(
        "The template probably no longer gets or prints the title.",
        "Check the template's <title> and the SEO plug-in.",
    ),
    listed=True,
)
