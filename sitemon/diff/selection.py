"""Narrowing pages and changes to what the reader asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from sitemon.config.settings import EDITED
from sitemon.config.values import suggestion
from sitemon.diff.changes import ChangeSet
from sitemon.model.address import TOP_LEVEL, as_key, glob_matcher, is_language, page_key, section_of
from sitemon.model.change import Change, Changes, Kind, Silent
from sitemon.model.errors import UsageError
from sitemon.model.result import Result, Summary
from sitemon.model.visit import PageChange

Words = str | Iterable[str] | None  # one value of an option, or several


@dataclass(frozen=True)
class Selection:
    """An empty field selects everything."""

    kinds: tuple[Kind, ...] = ()
    sections: tuple[str, ...] = ()  # "/products"
    globs: tuple[str, ...] = ()
    edited: bool = False  # page changes are named among the kinds

    def has_kind(self, kind: Kind | Silent) -> bool:
        return kind in self.kinds or not (self.kinds or self.edited)

    def has_edit(self, edit: PageChange) -> bool:
        return bool(edit.fields) and (self.edited or not self.kinds) and self.has_page(edit.url)

    def has_page(self, address: str) -> bool:
        if not self.sections and not self.globs:
            return True
        key = as_key(address)
        # A section's own page, such as /products, lies in no folder, but whoever names the section means it.
        sections = (section_of(key), section_of(key.partition("?")[0] + "/page"))
        if self.sections and not any(section in self.sections for section in sections):
            return False
        return not self.globs or glob_matcher(self.globs)(key)

    def has_change(self, change: Change) -> bool:
        if not self.has_kind(change.kind):
            return False
        return self.has_page(change.url) or (change.to is not None and self.has_page(change.to))

    def of(self, result: Result) -> Result:
        if self == Selection():
            return result
        chosen = ChangeSet()
        for kind in filter(self.has_kind, Kind):
            chosen.add_all(change for change in result.changes.of_kind(kind) if self.has_change(change))
        return filtered(result, chosen, chosen.summary(), self.has_edit)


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
    return Selection(chosen, tuple(map(section_named, _each(sections))), globs, EDITED in names)


def _each(words: Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words or ())


def section_named(name: str) -> str:
    """A section as a user may type it: `products`, `/products/` or `/en/products`."""
    folder = name.strip("/")
    key = page_key(f"http://site/{folder}/page") or "http://site/"
    section, steps = section_of(key), [step for step in folder.split("/") if step]
    advice = f"For the pages under /{folder}, give the commands --glob '/{folder}/*'."
    if section == TOP_LEVEL and steps and not is_language(steps[-1]):
        raise UsageError(f"A date is no section. {advice}")
    if len(steps) > (2 if steps and is_language(steps[0]) else 1):
        raise UsageError(f"A section is one folder, such as {section}. {advice}")
    return section
