"""A request's parameters. A bad one raises BadParameter, which is answered with 400."""

from dataclasses import dataclass
from typing import Any

from flask import request, url_for

from sitemon.config.settings import EDITED
from sitemon.diff.selection import section_named
from sitemon.history.changes import Query
from sitemon.history.sites import SiteHistory
from sitemon.model.address import MAX_URL_LENGTH, language_in
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.fix_list import UNHEALTHY, Wanted
from sitemon.model.problem import UNVISITED
from sitemon.model.text import shorten
from sitemon.page_checks import CHECKS
from sitemon.report.words import KINDS
from sitemon.web.state import dashboard

PROBLEM_FILTERS = ("alert", "problem", "section", "language", "listed", "acknowledged", "q")
_LONGEST_WORDS = 200
_LARGEST_NUMBER = 1_000_000


class BadParameter(UsageError):
    """Its message quotes nothing of the config, so a client may read it."""


@dataclass(frozen=True)
class Kinds:
    """The kinds of change that a request names, worst first. None means all."""

    names: tuple[str, ...] = ()

    @property
    def of_changes(self) -> list[Kind]:
        return [kind for kind in KINDS if kind in self.names or not self.names]

    @property
    def has_edits(self) -> bool:
        return EDITED in self.names or not self.names


def text(name: str, longest: int = _LONGEST_WORDS, *, or_posted: bool = False) -> str:
    value = (request.values if or_posted else request.args).get(name, "").strip()
    if len(value) > longest or "\0" in value:
        raise BadParameter(f"`{name}` must be plain text of at most {longest:,} characters.")
    return value


def address(name: str) -> str:
    return text(name, MAX_URL_LENGTH)


def number(name: str, default: int, most: int = _LARGEST_NUMBER) -> int:
    value = text(name) or str(default)
    if not (value.isascii() and value.isdigit() and 1 <= int(value) <= most):
        raise BadParameter(f"`{name}` must be a whole number from 1 to {most:,}.")
    return int(value)


def kinds() -> Kinds:
    known = (*KINDS, EDITED)
    names = {name.strip().lower() for given in request.args.getlist("kind") for name in given.split(",")}
    if unknown := names - {"", *known}:
        raise BadParameter(
            f"There is no kind of change “{shorten(min(unknown), 40)}”. Kinds: {', '.join(known)}."
        )
    return Kinds(tuple(kind for kind in known if kind in names))


def query(site: SiteHistory) -> Query:
    """`from` and `to` mean what they mean to `sitemon diff`."""
    board, start, end = dashboard(), text("from"), text("to")
    try:
        first, last, pruned_from, until_now = site.checks.span(
            start, end, board.clock.now(), board.config.zone
        )
    except UsageError as error:
        raise BadParameter(str(error)) from None
    if text("show") not in ("", "net", "all"):
        raise BadParameter("`show` must be net or all.")
    shows_all = text("show") == "all" and last - first > 1
    return Query(first, last, _section(site), text("q"), shows_all, until_now, pruned_from=pruned_from)


def problems(site: SiteHistory) -> Wanted:
    problem = text("problem").lower()
    if problem not in ("", UNVISITED, UNHEALTHY, *CHECKS):
        raise BadParameter(f"There is no problem “{shorten(problem, 40)}”. Problems: {', '.join(CHECKS)}.")
    alert = number("alert", 1) if text("alert") else None
    if text("listed").lower() not in ("", "yes", "no", "old", "all"):
        raise BadParameter("`listed` must be yes, no, old or all.")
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
        raise BadParameter(f"`{name}` must be yes, no or all.")
    return None if value == "all" else value == "yes"


def _section(site: SiteHistory) -> str:
    if not (name := text("section")):
        return ""
    folder = site.folder()
    # A name from one of our own links is exact, even one that looks like a language.
    parent, slash, last = name.rpartition("/")
    is_exact = name.isascii() and parent == (folder or "") and slash and last
    try:
        return name if is_exact else section_named(name, folder)
    except UsageError:  # its advice is for the commands
        raise BadParameter(
            f"“{shorten(name, 80)}” is not a section. A section is one folder, such as /products. "
            "To find other pages, search for a part of their URL."
        ) from None


def typed_span(query: Query) -> dict[str, Any]:
    """A date stays a date, and a span that runs until now keeps doing so."""
    return {"from": text("from"), "to": text("to") or ("" if query.until_now else query.last)}


def numbered_span(query: Query) -> dict[str, Any]:
    """Later checks do not change its meaning."""
    return {"from": query.pruned_from or (query.first if query.is_span else None), "to": query.last}


def link(endpoint: str, site: SiteHistory, query: Query, kinds: Kinds, **changed: Any) -> str:
    values: dict[str, Any] = {
        **typed_span(query),
        "kind": ",".join(kinds.names),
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
