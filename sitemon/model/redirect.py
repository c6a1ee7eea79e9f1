"""Proposed redirects, and the rules for a web server that are made of them."""

from enum import StrEnum
from typing import NamedTuple


class Confidence(StrEnum):
    SURE = "sure"
    LIKELY = "likely"
    WEAK = "weak"


class Proposal(NamedTuple):
    url: str
    to: str | None  # None if nothing is near
    confidence: Confidence
    alternatives: tuple[str, ...] = ()
    clicks: int | None = None


class Redirects(NamedTuple):
    site: str
    proposals: list[Proposal]
    listed: list[str]  # every URL that is listed now, which no rule may catch


class Server(StrEnum):
    NGINX = "nginx"
    APACHE = "apache"
    NETLIFY = "netlify"


class Match(StrEnum):
    """Which requests a rule catches. A server needs the rules in this order."""

    EXACT = "exact"  # the path with just the query that the source has, if any
    PATH = "path"  # the path with any query, which is passed on
    FOLDER = "folder"  # whatever is below the path. The rest of the request is passed on


class RedirectRule(NamedTuple):
    """Both sides are spelled as in a key, so they are ASCII and have no spaces or quotation marks."""

    match: Match
    source: str  # a path
    target: str  # a path, or a URL on another host
    pages: int = 1


class NoRule(StrEnum):
    """Why a proposal is only a comment."""

    NOT_SURE = "not sure"
    SAME_PATH = "same path"
    CATCHES_LISTED = "catches a listed page"
    CONFLICT = "conflict"
    INEXPRESSIBLE = "inexpressible"


class RuleSet(NamedTuple):
    server: Server
    rules: list[RedirectRule]
    left_out: list[tuple[Proposal, NoRule]]
    former_hosts: list[str]  # of lost pages, where no page is listed now
