"""A listed page has changed its title to one that five pages or more have."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads

_SHARED_BY = 5


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    has_changed = page.had.title != visit.title if page.had else CHECK.code in page.lost
    # Pages that shared a title before, as in a single-page app, lose nothing by a new one.
    was_its_own = CHECK.code in page.lost or page.around.pages_with_old_title < _SHARED_BY
    if has_changed and was_its_own and page.around.pages_with_title >= _SHARED_BY:
        yield Finding(f"“{visit.title}”")


CHECK = PageCheck(
    "duplicate-title",
    rank=310,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=(
        "{}shares its title with other pages",
        "{}share one title with other pages",
        "shared a title with other pages",
    ),
    advice=Advice(
        "The template probably no longer gets each page's own title. Searchers cannot tell the "
        "results apart, and the pages lose their main keywords.",
        "Check the template's <title> and the SEO plug-in.",
    ),
    listed=True,
)
