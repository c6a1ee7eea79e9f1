"""Narrowing pages and changes to what the reader asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from sitemon.config.settings import EDITED
from sitemon.config.values import suggestion
from sitemon.diff.changes import ChangeSet
from sitemon.model.address import (
    TOP_LEVEL,
    as_key,
    decoded,
    glob_matcher,
    is_language,
    page_key,
    path_of,
    section_of,
)
from sitemon.model.change import Change, Changes, Kind, Silent
from sitemon.model.errors import UsageError
from sitemon.model.result import Result, Summary
from sitemon.model.visit import PageChange

Words = str | Iterable[str] | None  # one value of an option, or several

WHOLE_SITE = ""  # in place of a section's name


@dataclass(frozen=True)
class Selection:
    """An empty field selects everything."""

    kinds: tuple[Kind, ...] = ()
    sections: tuple[str, ...] = ()  # as typed, until `within` has made them names such as "/products"
    globs: tuple[str, ...] = ()
    edited: bool = False  # page changes are named among the kinds
    folder: str | None = None

    def within(self, folder: str | None) -> "Selection":
        """For a site with this folder, or with none. That decides which section a typed name means."""
        names = tuple(section_named(name, folder) for name in self.sections)
        return replace(self, sections=() if WHOLE_SITE in names else names, folder=folder)

    @property
    def is_everything(self) -> bool:
        return not (self.kinds or self.sections or self.globs or self.edited)

    def has_kind(self, kind: Kind | Silent) -> bool:
        return kind in self.kinds or not (self.kinds or self.edited)

    def has_edit(self, edit: PageChange) -> bool:
        return bool(edit.fields) and (self.edited or not self.kinds) and self.has_page(edit.url)

    def has_page(self, url: str) -> bool:
        if not self.sections and not self.globs:
            return True
        key = as_key(url)
        # A section's own page, such as /products, lies in no folder, but whoever names the section means it.
        sections = (section_of(key, self.folder), section_of(key.partition("?")[0] + "/page", self.folder))
        if self.sections and not any(section in self.sections for section in sections):
            return False
        return not self.globs or glob_matcher(self.globs)(key)

    def has_change(self, change: Change) -> bool:
        if not self.has_kind(change.kind):
            return False
        return self.has_page(change.url) or (change.to is not None and self.has_page(change.to))

    def of(self, result: Result) -> Result:
        wanted, chosen = self.within(result.summary.folder), ChangeSet(result.summary.folder)
        if wanted.is_everything:
            return result
        for kind in filter(wanted.has_kind, Kind):
            chosen.add_all(change for change in result.changes.of_kind(kind) if wanted.has_change(change))
        return filtered(result, chosen, chosen.summary(), wanted.has_edit)


def filtered(
    result: Result,
    changes: Changes,
    summary: Summary,
    has_edit: Callable[[PageChange], bool] = lambda edit: False,
) -> Result:
    """A part of a result. It has no alerts and no robots.txt, since they speak of the whole check."""
    # If none is listed, they all stay, so that each lastmod's row can still say what changed.
    listed = sum(map(has_edit, result.page_changes))
    edits = tuple(edit for edit in result.page_changes if not (listed and edit.fields) or has_edit(edit))
    visits = replace(result.visits, edited=listed)
    return replace(
        result,
        summary=summary,
        changes=changes,
        alerts=(),
        visits=visits,
        page_changes=edits,
        robots_changes=(),
        unusual=(),
        recent=None,
    )


def selection(kinds: Words, sections: Words, globs: Words) -> Selection:
    """From filters as a user types them."""
    names = [name.strip().lower() for given in _each(kinds) for name in given.split(",")]
    known = [*map(str, Kind), EDITED]
    for name in names:
        if name not in known:
            raise UsageError(f"There is no kind of change {name!r}. {suggestion(name, known, 'Kinds')}")
    globs = _each(globs)
    for glob in globs:
        if not glob.startswith(("/", "*", "http://", "https://")):
            meant = f"/{glob}" if "*" in glob else f"*{glob}*"
            raise UsageError(f"A glob matches the whole path, so it starts with / or *. Try '{meant}'.")
    chosen = tuple(Kind(name) for name in names if name != EDITED)
    return Selection(chosen, _each(sections), globs, EDITED in names)


def _each(words: Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words or ())


def section_named(name: str, folder: str | None = None) -> str:
    """A section as a user may type it: `products`, `/products/` or `/en/products`.

    The site's `folder` may be left out. By itself it means WHOLE_SITE.
    """
    typed, parent = "/" + name.strip("/"), folder or ""
    path = path_of(page_key(f"http://site{typed}/") or "http://site/").rstrip("/")
    if path == folder:
        return WHOLE_SITE
    if not path.startswith(f"{parent}/"):
        path, typed = parent + path, decoded(parent) + typed
    section = section_of(f"http://site{path}/page", folder)
    steps = [step for step in path.removeprefix(parent).split("/") if step]
    advice = f"For the pages under {typed}, give the commands --glob '{typed}/*'."
    if section == TOP_LEVEL and steps and not is_language(steps[-1]):
        raise UsageError(f"A date is no section. {advice}")
    if len(steps) > (2 if steps and is_language(steps[0]) else 1):
        raise UsageError(f"A section is one folder, such as {section}. {advice}")
    return section
