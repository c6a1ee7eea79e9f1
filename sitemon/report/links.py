"""The page of the dashboard that a message is about."""

from urllib.parse import quote

from sitemon.model.alert import PROBLEM_RULES, Alert
from sitemon.model.result import Result
from sitemon.render.blocks import Block, OwnLink, Sentence

_LONGEST = 800  # a link cannot be cut, and longer ones would not leave a message within its size


def site_link(base_url: str | None, site: str) -> str | None:
    link = f"{base_url}/sites/{quote(site, safe='')}"
    return link if base_url and len(link) <= _LONGEST else None


def result_link(base_url: str | None, result: Result, alert: Alert | None) -> str | None:
    """The problems of `alert` if it is open and has some, else the result's changes."""
    if not (site := site_link(base_url, result.site)):
        return None
    if alert and alert.is_open and alert.rule in PROBLEM_RULES:
        return f"{site}/problems?alert={alert.number}"
    is_span = result.since and result.since.number + 1 != result.check
    start = f"from={result.since.number}&" if result.since and is_span else ""
    return f"{site}/changes?{start}to={result.check}"


def dashboard_blocks(link: str | None) -> list[Block]:
    return [Sentence(OwnLink(link, "Open in the dashboard"))] if link else []
