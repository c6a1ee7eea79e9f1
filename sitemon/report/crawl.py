"""Where a crawl stands, in words and as data."""

from datetime import tzinfo

from sitemon.model.crawl import Crawl
from sitemon.model.text import counted, verb
from sitemon.report.data import Json
from sitemon.report.words import day, timestamp


def crawl_line(crawl: Crawl, is_waiting: bool) -> str:
    """How far it got, and what it could not judge."""
    if not crawl.is_running:
        return f"Crawled {counted(crawl.visited, 'URL')}. {why_no_orphans(crawl)}".rstrip()
    if is_waiting:
        return (
            f"The site stopped answering or asked for a pause after {so_far(crawl)}, "
            "so the crawl waits for the next check."
        )
    return f"The crawl stopped after {so_far(crawl)}."


def so_far(crawl: Crawl) -> str:
    return f"{crawl.visited:,} of {counted(crawl.urls, 'URL')}"


def why_no_orphans(crawl: Crawl) -> str:
    """Empty if they were judged. The audit's crawl says the same."""
    if crawl.judged_orphans:
        return ""
    if left := crawl.urls - crawl.visited:
        cause = f"{left:,} more {verb(left, 'is', 'are')} on a host that stopped answering"
    elif crawl.is_cut:
        cause = "The site has more than `crawl_limit` allows, or a page is too large to read"
    elif crawl.unread:
        cause = f"The links of {counted(crawl.unread, 'page')} could not be read"
    else:
        cause = "Without JavaScript, the homepage's links lead to next to no page that can be indexed"
    return f"{cause}, so orphans were not judged."


def crawl_cell(crawl: Crawl, zone: tzinfo) -> str:
    """For a table of sites."""
    if crawl.is_running:
        return f"at {so_far(crawl)}"
    return day(crawl.ended_at, zone) + ", cut short" * crawl.is_cut if crawl.ended_at else "–"


def crawl_json(crawl: Crawl) -> Json | None:
    if crawl.began_at is None:
        return None
    return {
        "began_at": timestamp(crawl.began_at),
        "ended_at": timestamp(crawl.ended_at) if crawl.ended_at and not crawl.is_running else None,
        "urls": crawl.urls,
        "visited": crawl.visited,
        "cut_short": crawl.is_cut,
        "judged_orphans": crawl.judged_orphans,
    }
