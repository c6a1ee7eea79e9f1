"""What robots tags, refresh tags and the headers of those names tell a crawler."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from sitemon.model.dates import moment_of
from sitemon.model.text import one_line

NOINDEX = frozenset(("noindex", "none"))

_MAX_DIRECTIVES = 30
_DIRECTIVE = re.compile(
    r"unavailable_after\s*+:\s*+(?:[a-z]++,)?[^,]*+|[\w-]++(?:\s*+:\s*+[\w-]*+)?"
).findall  # "max-image-preview: none" is one
_AGENTS_THAT_COUNT = ("", "*", "robots", "googlebot")
_RULES_WITH_A_VALUE = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_AGENT_PREFIX = re.compile(r"\s*([a-z*][a-z0-9_-]*)\s*:(.*)", re.DOTALL).match
# Only the quote that begins a URL ends it.
_REFRESH = re.compile(
    r"""\s*+(?=[\d.])(\d*+)[\d.]*+[\s;,]++(?:url\s*+=\s*+)?+(?:'([^']*+)|"([^"]*+)|(.*+))""",
    re.IGNORECASE | re.DOTALL,
).match


class Refresh(NamedTuple):
    url: str
    is_instant: bool


def refresh_in(content: str, absolute: Callable[[str], str | None]) -> Refresh | None:
    """None if it only reloads the page."""
    match = _REFRESH(content)
    if not match:
        return None
    seconds, *spellings = match.groups("")
    written = "".join(spellings).strip()
    url = absolute(written) if written else None
    return Refresh(url, is_instant=not seconds.strip("0")) if url else None


def directives_in(rules: str) -> tuple[str, ...]:
    found = {one_line(re.sub(r"\s*+:\s*+", ":", rule), 60) for rule in _DIRECTIVE(rules[:10_000].lower())}
    return tuple(sorted(found, key=lambda rule: (rule not in NOINDEX, rule))[:_MAX_DIRECTIVES])


def for_googlebot(header: str) -> tuple[str, ...]:
    """In `otherbot: noindex, nofollow`, the name holds for the rules that follow it."""
    agent, rules = "", []
    for rule in header.lower().split(","):
        prefixed = _AGENT_PREFIX(rule)
        if prefixed and prefixed[1] not in _RULES_WITH_A_VALUE:
            agent, rule = prefixed.groups()
        if agent in _AGENTS_THAT_COUNT:
            rules.append(rule)
    return directives_in(",".join(rules))


def has_expired(directives: Iterable[str], now: datetime) -> bool:
    """Whether an `unavailable_after` has passed. A date without a time lasts for its whole day."""
    for name, _, date in (directive.partition(":") for directive in directives):
        if name == "unavailable_after" and (moment := _moment(date)):
            grace = timedelta(days=0 if ":" in date else 1)
            if now - moment > grace:
                return True
    return False


def _moment(date: str) -> datetime | None:
    """Of ISO 8601, RFC 822 or RFC 850, which are the forms that Google names."""
    if iso := moment_of(date):
        return iso.instant if iso.precision >= len("2026-01-31") else None
    try:
        moment = parsedate_to_datetime(date if ":" in date else f"{date} 00:00 GMT")
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
