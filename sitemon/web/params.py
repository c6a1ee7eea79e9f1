"""A request's parameters. A bad one raises UsageError, which is answered with 400."""

from dataclasses import dataclass
from typing import Any

from flask import request, url_for

from sitemon.diff.selection import section_named
from sitemon.history.changes import Query
from sitemon.history.sites import SiteHistory
from sitemon.model.address import MAX_URL_LENGTH, language_in
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.fix_list import Wanted
from sitemon.model.problem import UNVISITED
from sitemon.model.text import shorten
from sitemon.page_checks import CHECKS
from sitemon.report.words import KINDS
from sitemon.web.state import dashboard

PROBLEM_FILTERS = ("alert", "problem", "section", "language", "listed", "acknowledged", "q")
_LONGEST_WORDS = 200
_LARGEST_NUMBER = 1_000_000


class BadSpan(UsageError):
    """`from` or `to` cannot be used."""


def text(name: str, longest: int = _LONGEST_WORDS, *, or_posted: bool = False) -> str:
    value = (request.values if or_posted else request.args).get(name, "").strip()
    if len(value) > longest or "\0" in value:
        raise UsageError(f"`{name}` must be plain text of at most {longest:,} characters.")
    return value


def address(name: str) -> str:
    return text(name, MAX_URL_LENGTH)


def number(name: str, default: int, most: int = _LARGEST_NUMBER) -> int:
    value = text(name) or str(default)
    if not (value.isascii() and value.isdigit() and 1 <= int(value) <= most):
        raise UsageError(f"`{name}` must be a whole number from 1 to {most:,}.")
    return int(value)


def kinds() -> list[Kind]:
    """Worst first. Empty if none is named."""
    names = {name.strip().lower() for given in request.args.getlist("kind") for name in given.split(",")}
    if unknown := names - {"", *Kind}:
        raise UsageError(
            f"There is no kind of change “{shorten(min(unknown), 40)}”. Kinds: {', '.join(KINDS)}."
        )
    return [kind for kind in KINDS if kind in names]


def query(site: SiteHistory) -> Query:
    """`from` and `to` mean what they mean to `sitemon diff`."""
    board, start, end = dashboard(), text("from"), text("to")
    try:
        first, last, pruned_from = site.checks.span(start, end, board.clock.now(), board.config.zone)
    except UsageError as error:
        raise BadSpan(str(error)) from None
    if text("show") not in ("", "net", "all"):
        raise UsageError("`show` must be net or all.")
    shows_all = text("show") == "all" and last - first > 1
    return Query(first, last, _section(site), text("q"), shows_all, pruned_from=pruned_from)


def problems(site: SiteHistory) -> Wanted:
    problem = text("problem").lower()
    if problem not in ("", UNVISITED, *CHECKS):
        raise UsageError(f"There is no problem “{shorten(problem, 40)}”. Problems: {', '.join(CHECKS)}.")
    alert = number("alert", 1) if text("alert") else None
    if text("listed").lower() not in ("", "yes", "no", "old", "all"):
        raise UsageError("`listed` must be yes, no, old or all.")
    only_old_urls = text("listed").lower() == "old"
    listed = False if only_old_urls else _yes_or_no("listed", "all")
    acknowledged, language = _yes_or_no("acknowledged", "no"), text("language") or _typed_language(site)
    return Wanted(alert, problem, _section(site), listed, acknowledged, text("q"), language, only_old_urls)


def _typed_language(site: SiteHistory) -> str:
    """`section=/de/journal` means the German pages, as it does in an alert."""
    name, folder = f"/{text('section').strip('/')}", site.folder()
    return language_in(name, folder) if name.count("/") > 1 and name != folder else ""


def place() -> dict[str, Any]:
    """What chooses this page's content, for a form that leads back to it."""
    values = {name: text(name) for name in (*PROBLEM_FILTERS, "page", "period")} | {"url": address("url")}
    return {name: value for name, value in values.items() if value}


def action(endpoint: str, site: str) -> str:
    """Of a form on this page."""
    return url_for(endpoint, name=site, back=request.endpoint, **place())


def _yes_or_no(name: str, default: str) -> bool | None:
    value = text(name).lower() or default
    if value not in ("yes", "no", "all"):
        raise UsageError(f"`{name}` must be yes, no or all.")
    return None if value == "all" else value == "yes"


def _section(site: SiteHistory) -> str:
    if not (name := text("section")):
        return ""
    folder = site.folder()
    # A name from one of our own links is exact, even one that looks like a language.
    parent, slash, last = name.rpartition("/")
    is_exact = name.isascii() and parent == (folder or "") and slash and last
    return name if is_exact else section_named(name, folder)


def link(endpoint: str, site: SiteHistory, query: Query, kinds: list[Kind], **changed: Any) -> str:
    """A URL that keeps its meaning, because it names checks by number."""
    values: dict[str, Any] = {
        "from": query.pruned_from or (query.first if query.is_span else None),
        "to": query.last,
        "kind": ",".join(kinds),
        "section": query.section,
        "q": query.text,
        "show": "all" if query.shows_all else None,
    } | changed
    return url_for(endpoint, name=site.name, **{name: value for name, value in values.items() if value})


@dataclass(frozen=True)
class Paging:
    page: int
    size: int
    total: int

    @property
    def start(self) -> int:
        return (self.page - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.total, self.start + self.size)

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.size))


def paging(total: int, size: int) -> Paging:
    """For people: a page past the end is the last one."""
    return Paging(min(number("page", 1), Paging(1, size, total).pages), size, total)
