"""A protected page is often one of the pages of a larger alert. Both must read as one accident."""

from collections.abc import Iterable

from sitemon.model.alert import Alert, Rule
from sitemon.model.text import counted, verb
from sitemon.report.phrases import joined, short_path

_PAGES_OF = {Rule.REMOVALS: "lost page", Rule.BROKEN_PAGES: "broken page", Rule.BROKEN_REDIRECTS: "old URL"}


def is_part_of(alert: Alert, larger: Alert) -> bool:
    return 0 < _shared_pages(alert, larger) == alert.pages


def among_them(protected: Alert) -> str:
    """Ends the headline of the alert that it is part of."""
    is_start_page = [short_path(page.url) for page in protected.facts.problems.examples] == ["/"]
    return f"{'the start page' if is_start_page else counted(protected.pages, 'protected page')} among them"


def overlap_note(alert: Alert, beside: Iterable[Alert]) -> str:
    """Empty unless an alert that is shown beside this one counts some of its pages too."""
    sentences = []
    for other in beside:
        if shared := _shared_pages(alert, other):
            pages = counted(other.pages, _PAGES_OF[other.rule])
            whole = verb(
                shared,
                "this one, which is named apart because it is protected",
                "these, which are named apart because they are protected",
            )
            which = whole if shared == alert.pages else f"at least {shared:,} of these"
            sentences.append(f"The other alert's {pages} {verb(other.pages, 'includes', 'include')} {which}.")
    return joined(sentences)


def _shared_pages(alert: Alert, other: Alert) -> int:
    """At least this many. An alert's facts name only a few of its pages."""
    if not (alert.rule is Rule.PROTECTED and other.rule in _PAGES_OF and alert.is_open and other.is_open):
        return 0
    ours, theirs = alert.facts.problems, other.facts.problems
    first, last = ours.checks
    if first == last and first in theirs.checks:  # an alert takes all the like problems of a check
        pages = {(count.presence, count.kind): count.pages for count in theirs.counts}
        return sum(c.pages for c in ours.counts if c.pages <= pages.get((c.presence, c.kind), 0))
    return len({*ours.examples} & {*theirs.examples})
