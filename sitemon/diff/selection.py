"""Narrowing pages and changes to what the reader asked for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sitemon.config.values import suggestion
from sitemon.diff.changes import ChangeSet
from sitemon.model.address import as_key, glob_matcher, is_language, page_key, section_of
from sitemon.model.change import Change, Changes, Kind
from sitemon.model.errors import UsageError
from sitemon.model.result import Result, Summary

Words = str | Iterable[str] | None  # one value of an option, or several


@dataclass(frozen=True)
class Selection:
    """An empty field selects everything."""

    kinds: tuple[Kind, ...] = ()
    sections: tuple[str, ...] = ()  # "/products"
    globs: tuple[str, ...] = ()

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
        if self.kinds and change.kind not in self.kinds:
            return False
        return self.has_page(change.url) or (change.to is not None and self.has_page(change.to))

    def of(self, result: Result) -> Result:
        if self == Selection():
            return result
        chosen = ChangeSet()
        for kind in dict.fromkeys(self.kinds or Kind):
            chosen.add_all(filter(self.has_change, result.changes.of_kind(kind)))
        return filtered(result, chosen, chosen.summary())


def filtered(result: Result, changes: Changes, summary: Summary) -> Result:
    """A part of a result. It has no alerts, since they speak of the whole check."""
    return replace(result, summary=summary, changes=changes, alerts=())


def selection(kinds: Words, sections: Words, globs: Words) -> Selection:
    """From filters as a user types them."""
    names = [name.strip().lower() for given in _each(kinds) for name in given.split(",")]
    for name in names:
        if name not in list(Kind):
            raise UsageError(
                f"There is no kind of change {name!r}. {suggestion(name, list(map(str, Kind)), 'Kinds')}"
            )
    globs = _each(globs)
    for glob in globs:
        if not glob.startswith(("/", "*", "http://", "https://")):
            meant = f"/{glob}" if "*" in glob else f"*{glob}*"
            raise UsageError(f"A glob matches the whole path, so it starts with / or *. Try '{meant}'.")
    return Selection(tuple(map(Kind, names)), tuple(map(section_named, _each(sections))), globs)


def _each(words: Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words or ())


def section_named(name: str) -> str:
    """A section as a user may type it: `products`, `/products/` or `/en/products`."""
    folder = name.strip("/")
    key = page_key(f"http://site/{folder}/page") or "http://site/"
    section, steps = section_of(key), [step for step in folder.split("/") if step]
    if len(steps) > (2 if steps and is_language(steps[0]) else 1):
        advice = f"For the pages under /{folder}, give the commands --glob '/{folder}/*'."
        raise UsageError(f"A section is one folder, such as {section}. {advice}")
    return section
