"""One file from its URL to its content, parsed only if its bytes are new."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from sitemon.fetch.client import Download, NotModified
from sitemon.model.address import site_identity
from sitemon.model.file import Document, Failure, FileKind, Validators
from sitemon.model.freshness import recent_days
from sitemon.model.memory import Content, FileRead, Place

# Some servers answer 304 although the file changed.
TRUST_VALIDATORS_FOR = timedelta(hours=23)

Fetched = Download | NotModified | Failure


class Source(Protocol):
    """The web, or a folder."""

    def download(
        self, url: str, validators: Validators | None = None, *, exempt: bool = False
    ) -> Fetched: ...


@dataclass(frozen=True)
class Task:
    place: Place
    exempt: bool = False  # from robots.txt
    is_html: bool = False
    depth: int = 0  # indexes above it


class Parsed(NamedTuple):
    """A file's document, with the details of its download that the audit needs."""

    document: Document
    status: int
    size: int
    url: str  # after redirects


class Attempt(NamedTuple):
    task: Task
    read: FileRead
    parsed: Parsed | None = None  # None if it failed, or is what was known
    is_damaged: bool = False  # it failed, but its bytes are those of a sitemap


class Reader:
    def __init__(
        self,
        source: Source,
        now: datetime,
        known: Mapping[str, Content],
        *,
        conditional: bool = True,
        is_local: bool = False,
    ) -> None:
        self._source = source
        self._now = now
        self._known = known
        self._conditional = conditional
        self._is_local = is_local

    def read(self, task: Task) -> Attempt:
        return self.interpret(task, self.download(task))

    def download(self, task: Task) -> Fetched:
        """Safe to call from several threads."""
        known = self._known.get(task.place.key)
        validators = None
        if self._conditional and known and known.digest and known.fetched_at:
            is_recent = timedelta(0) <= self._now - known.fetched_at < TRUST_VALIDATORS_FOR
            validators = known.validators if is_recent else None
        return self._source.download(task.place.url, validators, exempt=task.exempt)

    def interpret(self, task: Task, reply: Fetched) -> Attempt:
        known = self._known.get(task.place.key)
        if isinstance(reply, Failure):
            return failed(task, reply)
        if isinstance(reply, NotModified):
            return Attempt(task, FileRead(task.place, known))
        target = None if self._is_local else _redirect_target(task.place.url, reply.url)
        with closing(reply.body):
            # The same bytes mean something else under another status, or if their links start elsewhere.
            digest = f"{reply.body.digest} {reply.status} {reply.url.partition('?')[0]}"
            if known and known.digest == digest:
                return Attempt(
                    task, FileRead(task.place, self._with_validators(known, reply), redirected_to=target)
                )
            document = _parse(task, reply, self._is_local)
        if isinstance(document, Failure):
            return failed(task, document.after_redirect(target))._replace(is_damaged=not document.is_miss)
        # A token is filled in again only for its own origin, so a file elsewhere keeps its URL.
        children = [reply.tokens.for_origin_of(url).hide(url) for url in document.children]
        document = replace(document, children=children)
        is_another_file = target and _file_name(target) != _file_name(task.place.url)
        if is_another_file and not document.entries and not (known and known.is_rolling):
            return failed(task, Failure("that file lists nothing", not_a_sitemap=True).after_redirect(target))
        is_news = document.news_entries > 0 and 2 * document.news_entries >= document.entries
        content = Content(
            document.kind,
            digest,
            children=tuple(document.children),
            is_news=is_news,
            recent_days=recent_days(document.listings, self._now),
        )
        read = FileRead(task.place, self._with_validators(content, reply), redirected_to=target)
        return Attempt(task, read, Parsed(document, reply.status, reply.body.size, reply.url))

    def _with_validators(self, content: Content, reply: Download) -> Content:
        if reply.validators == Validators():
            return replace(content, validators=None, fetched_at=None)
        return replace(content, validators=reply.validators, fetched_at=self._now)


def failed(task: Task, failure: Failure) -> Attempt:
    return Attempt(task, FileRead(task.place, failure=failure))


def _redirect_target(asked: str, answered: str) -> str | None:
    """None if only the spelling differs."""
    return None if site_identity(asked) == site_identity(answered) else answered


def _file_name(url: str) -> str:
    return site_identity(url).partition("?")[0].rstrip("/").rpartition("/")[2]


def _parse(task: Task, reply: Download, is_local: bool) -> Document | Failure:
    # Here, because a check in which no file has changed needs none of them.
    from sitemon.parse.html import parse_html_sitemap
    from sitemon.parse.sitemap import parse_sitemap

    with reply.body.for_parsing() as body:
        # A server's error text would pass for a table.
        if is_local and not task.depth:
            from sitemon.parse.table import is_table, parse_table

            if is_table(body):
                return parse_table(body, reply.url)
        document = (parse_html_sitemap if task.is_html else parse_sitemap)(body, reply.url)
    if reply.status != 404:
        return document
    # WordPress sends whole sitemaps with 404.
    is_whole = isinstance(document, Document) and document.kind is FileKind.URLSET and document.listings
    return document if is_whole else Failure("HTTP 404", status=404)
