"""One file from its address to its content, parsed only if its bytes are new."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from sitemon.fetch.client import Download, NotModified
from sitemon.model.file import Document, Failure, FileKind, Validators
from sitemon.model.memory import Content, FileRead, Place
from sitemon.parse.html import parse_html_sitemap
from sitemon.parse.sitemap import parse_sitemap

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
    """A file's bytes, for those who look closer than a check does."""

    document: Document
    status: int
    size: int
    url: str  # after redirects


class Arrival(NamedTuple):
    task: Task
    read: FileRead
    parsed: Parsed | None = None  # None if it failed, or is what was known
    is_damaged: bool = False  # it failed, but its bytes are those of a sitemap


class Reader:
    def __init__(
        self, source: Source, now: datetime, known: Mapping[str, Content], *, conditional: bool = True
    ) -> None:
        self._source = source
        self._now = now
        self._known = known
        self._conditional = conditional

    def read(self, task: Task) -> Arrival:
        return self.interpret(task, self.download(task))

    def download(self, task: Task) -> Fetched:
        """Safe to call from several threads."""
        known = self._known.get(task.place.key)
        validators = None
        if self._conditional and known and known.digest and known.fetched_at:
            is_recent = timedelta(0) <= self._now - known.fetched_at < TRUST_VALIDATORS_FOR
            validators = known.validators if is_recent else None
        return self._source.download(task.place.url, validators, exempt=task.exempt)

    def interpret(self, task: Task, reply: Fetched) -> Arrival:
        known = self._known.get(task.place.key)
        if isinstance(reply, Failure):
            return failed(task, reply)
        if isinstance(reply, NotModified):
            return Arrival(task, FileRead(task.place, known))
        with closing(reply.body):
            # The same bytes mean something else under another status, or if their links start elsewhere.
            digest = f"{reply.body.digest} {reply.status} {reply.url.partition('?')[0]}"
            if known and known.digest == digest:
                return Arrival(task, FileRead(task.place, self._with_validators(known, reply)))
            document = _parse(task, reply)
        if isinstance(document, Failure):
            return failed(task, document)._replace(is_damaged=not document.is_miss)
        is_news = document.news_entries > 0 and 2 * document.news_entries >= document.entries
        content = Content(document.kind, digest, children=tuple(document.children), is_news=is_news)
        read = FileRead(task.place, self._with_validators(content, reply))
        return Arrival(task, read, Parsed(document, reply.status, reply.body.size, reply.url))

    def _with_validators(self, content: Content, reply: Download) -> Content:
        if reply.validators == Validators():
            return replace(content, validators=None, fetched_at=None)
        return replace(content, validators=reply.validators, fetched_at=self._now)


def failed(task: Task, failure: Failure) -> Arrival:
    return Arrival(task, FileRead(task.place, failure=failure))


def _parse(task: Task, reply: Download) -> Document | Failure:
    document = (parse_html_sitemap if task.is_html else parse_sitemap)(reply.body.read(), reply.url)
    if reply.status != 404:
        return document
    # WordPress sends whole sitemaps with 404.
    is_whole = isinstance(document, Document) and document.kind is FileKind.URLSET and document.listings
    return document if is_whole else Failure("HTTP 404", status=404)
