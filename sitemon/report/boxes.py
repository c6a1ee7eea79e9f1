"""What needs a reader's attention, as several reports and the dashboard say it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from typing import NamedTuple

from sitemon.model.address import origin_of, page_key
from sitemon.model.alert import Rule
from sitemon.model.file import FileOutcome
from sitemon.model.freshness import Stale
from sitemon.model.insight import Reason, Unusual
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.blocks import (
    Badge,
    Block,
    Box,
    FactTable,
    Heading,
    Item,
    Items,
    Link,
    Quoted,
    Sentence,
    Strong,
    Tone,
)
from sitemon.report import words
from sitemon.report.alert_view import AlertView
from sitemon.report.incidents import ALSO, ranked
from sitemon.report.moves import unredirected, unredirected_reason
from sitemon.report.phrases import date_name
from sitemon.report.roles import role_of
from sitemon.report.unusual import unusual_headline, unusual_reason
from sitemon.report.words import capitalised, day_and_time

_SIGNS = {"+": Tone.GOOD, "-": Tone.ALERT}
_STALE_FILES = 3
_MOST_UNUSUAL = 5
_MOST_EXAMPLES = 15
_MOST_LINES = 50  # of files, or of robots.txt


class Notice(NamedTuple):
    """Something to look at that is no alert."""

    badge: Badge
    headline: str
    reason: str
    examples: list[Link]


def known_origin(url: str | None) -> str:
    """The start that a site's own URLs share."""
    key = page_key(url or "")
    return origin_of(key) if key else ""


def alert_box(alert: AlertView) -> Box:
    return Box(alert.badge.tone, alert_blocks(alert))


def alert_blocks(alert: AlertView) -> list[Block]:
    heading = Heading("" if alert.leads else alert.headline, badge=alert.badge)
    # The rows after such a one are about the incident's next alert.
    rows = [(label, Strong(fact) if label == ALSO and alert.advice else fact) for label, fact in alert.table]
    return [heading, FactTable(rows), *what_to_do(alert.advice)]


def what_to_do(advice: str) -> list[Block]:
    return [Sentence([Strong("What to do:"), f" {advice}"])] if advice else []


def notice_boxes(result: Result, zone: tzinfo) -> Iterator[Box]:
    notices = *moves_to_fix(result, with_commands=True), *unusual_notices(result, zone)
    for badge, headline, reason, examples in notices:
        yield Box(badge.tone, [Heading(headline, badge=badge), Sentence(reason), Items(map(Item, examples))])


def moves_to_fix(result: Result, with_commands: bool) -> Iterator[Notice]:
    origin = known_origin(result.url)
    # An open alert about the moves has its own numbers and examples.
    has_alert = any(alert.rule is Rule.REMOVALS and alert.is_open for alert in ranked(result.alerts))
    if not has_alert and (found := unredirected(result)):
        pages = counted(len(found.changes), "moved page")
        yield Notice(
            Badge(Tone.WARNING, "To fix"),
            f"{'At least ' if found.unjudged else ''}{pages} without a working redirect",
            unredirected_reason(result, found, with_commands),
            [Link(change.url, origin=origin) for change in found.changes[:_MOST_EXAMPLES]],
        )


def unusual_notices(result: Result, zone: tzinfo) -> Iterator[Notice]:
    origin = known_origin(result.url)
    for one in result.unusual[:_MOST_UNUSUAL]:
        when = f", on {words.day(one.at, zone)}" if result.is_span else ""
        yield Notice(
            words.unusual_badge(result),
            capitalised(unusual_headline(one, role_of(result)) + when),
            unusual_reason(one),
            [Link(url, origin=origin) for url in _examples(one, result)],
        )


def _examples(one: Unusual, result: Result) -> tuple[str, ...]:
    """None where the lists that follow name the same pages."""
    is_loss = one.reason in (Reason.SECTION_LOSS, Reason.RARE_LOSS)
    return (
        one.examples[:_MOST_EXAMPLES] if is_loss or (role_of(result).is_judged and not result.is_span) else ()
    )


def unread_boxes(result: Result, zone: tzinfo) -> Iterator[Box]:
    if not (failed := result.failed_files):
        return
    urls = {file.url for file in failed}
    children = Counter(file.under for file in failed)
    causes = [file for file in failed if file.under not in urls] or failed
    files = file_items([(file.url, failure_of(file, zone, children[file.url])) for file in causes])
    yield Box(Tone.WARNING, [Heading("What could not be read"), files, Sentence(_left_open(result))])


def file_items(files: list[tuple[str, str]], origin: str = "", most: int = _MOST_LINES) -> Items:
    """Each URL with what there is to say of it."""
    items = [Item(Link(url, origin=origin), [detail]) for url, detail in files[:most]]
    return Items(items, and_more(len(files) - len(items), "file"))


def and_more(number: int, noun: str) -> str:
    return f"and {counted(number, f'more {noun}')}" if number > 0 else ""


def failure_of(file: FileOutcome, zone: tzinfo, children: int = 0) -> str:
    facts = [file.error or "not read"]
    if file.failing_since:
        facts.append(f"failing since {day_and_time(file.failing_since, zone)}")
    if file.pages:
        facts.append(f"last listed {counted(file.pages, 'page')}")
    if children:
        facts.append(f"{counted(children, 'file')} under it could not be tried")
    return "; ".join(facts)


def robots_blocks(result: Result, level: int = 2) -> Iterator[Block]:
    if lines := result.robots_changes:
        meaning = (
            "That file tells search engines what they may read. A line with + is new, and one with - is gone."
        )
        yield Heading("robots.txt changed", level, meaning=meaning)
        signed = ((line[0], line[2:]) for line in lines[:_MOST_LINES])
        items = [Item([Badge(_SIGNS[sign], sign), " ", Quoted(line)]) for sign, line in signed]
        yield Items(items, and_more(len(lines) - len(items), "line"))


def stale_lines(files: Mapping[str, Stale]) -> tuple[str, ...]:
    lines = [
        f"{url} looks stale: the newest date in it is {date_name(since)}, and until then "
        f"it had a new one every {'day' if gap.days == 1 else counted(gap.days, 'day')}."
        for url, (since, gap) in list(files.items())[:_STALE_FILES]
    ]
    if more := len(files) - len(lines):
        lines.append(f"The same goes for {counted(more, 'more file')}.")
    return tuple(lines)


def _left_open(result: Result) -> str:
    if result.check is None:
        return "The comparison is incomplete: it cannot tell which pages would be lost."
    if not result.pages:
        return "No page is known yet. The first check that reads a sitemap becomes the baseline."
    if result.unknown:
        pages = "1 page is" if result.unknown == 1 else f"{result.unknown:,} pages are"
        said = f"{pages} unknown: still counted as listed, and not reported as removed."
    else:
        said = "No known page depends on this, but new ones may have gone unseen."
    if any(file.holds_back for file in result.failed_files):
        said += (
            " A page missing from another file counts as unknown too, since it may only have changed files."
        )
    return said
