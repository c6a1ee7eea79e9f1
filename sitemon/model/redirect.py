"""Proposed redirects, and the rules for a web server that are made of them."""

from collections.abc import Sequence
from datetime import datetime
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
    chosen: bool = False  # by the user. Then it is sure, and without a target it is to have no redirect
    note: str | None = None  # what has become of the user's choice


class Choice(NamedTuple):
    url: str
    target: str | None  # None: it is to have no redirect
    came_back: bool = False  # the page was listed again since, and has left once more
    at: datetime | None = None  # when it was stored


class Answer(StrEnum):
    """What a URL that is not listed did at its last visit."""

    REDIRECT = "redirect"  # one that works
    PAGE = "page"
    OTHER = "other"
    UNVISITED = "unvisited"


class UnlistedUrl(NamedTuple):
    key: str
    answer: Answer
    target: str | None = None  # the key where its redirect ends, or else where it last did or is meant to
    is_temporary: bool = False
    since: datetime | None = None  # when its redirect was first seen


class Redirects(NamedTuple):
    site: str
    proposals: list[Proposal]
    listed: list[str]  # every URL that is listed now, which no rule may catch
    unlisted: Sequence[UnlistedUrl] = ()  # what is stored of the site's other URLs
    notes: tuple[str, ...] = ()  # for the user


class Server(StrEnum):
    NGINX = "nginx"
    APACHE = "apache"
    NETLIFY = "netlify"


class Source(NamedTuple):
    """The requests that a rule catches. It is spelled as in a key: ASCII, with no space or quotation mark."""

    path: str
    pairs: tuple[str, ...] = ()  # the query has these, in any order and among any others
    without: tuple[str, ...] = ()  # the names or pairs that would make it another known URL
    is_folder: bool = False  # it catches what is below the path, and not the path itself


class RedirectRule(NamedTuple):
    source: Source
    target: str  # a path, or a URL on another host
    is_temporary: bool = False
    pages: int = 1

    @property
    def passes_query_on(self) -> bool:
        return not self.source.pairs and "?" not in self.target


class NoRule(StrEnum):
    """Why a proposal is only a comment."""

    NOT_SURE = "not sure"
    SAME_PATH = "same path"
    CATCHES_LISTED = "catches a listed page"
    CONFLICT = "conflict"
    LOOP = "loop"
    INEXPRESSIBLE = "inexpressible"


class RuleSet(NamedTuple):
    """A server needs the first three lists in this order."""

    server: Server
    pages: list[RedirectRule]
    exceptions: list[Source]  # that the folders' rules must leave alone
    folders: list[RedirectRule]
    left_out: list[tuple[Proposal, NoRule]]
    former_hosts: list[str]  # of lost pages, where no page is listed now
    https_hosts: list[str]  # whose pages are listed with https
    unvisited: int  # unlisted URLs that may have a redirect which is not known yet
