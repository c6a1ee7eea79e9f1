"""A listed page has lost a schema.org type, and no other has come in its place."""

from collections.abc import Iterator

from sitemon.model.problem import Finding
from sitemon.model.visit import Visit
from sitemon.page_checks.base import Advice, Page, PageCheck, Reads


def find(page: Page, visit: Visit) -> Iterator[Finding]:
    types = {*(visit.schema or ())}
    note = ", in JSON-LD that does not parse" if visit.has_invalid_schema else ""
    if page.had is None:
        if CHECK.code in page.lost and not types:
            yield Finding()
    elif types <= (had := {*(page.had.schema or ())}):
        yield from (Finding(name + note, name) for name in sorted(had - types))


CHECK = PageCheck(
    "missing-schema",
    rank=250,
    reads=Reads.HEALTHY_PAGE,
    find=find,
    says=("has {}lost structured data", "have {}lost structured data", "had lost structured data"),
    advice=Advice(
        "The template or an SEO plug-in probably no longer prints it, or prints it with an error. "
        "Search results lose any details that it gave them, such as prices, ratings or dates.",
        "Check the template and the plug-in, and try a page in Google's Rich Results Test.",
    ),
    listed=True,
)
