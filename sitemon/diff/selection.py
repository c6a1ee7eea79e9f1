"""Narrowing pages and changes to what the reader asked for."""

from dataclasses import dataclass, replace

from sitemon.diff.changes import ChangeSet
from sitemon.model.address import as_key, glob_matcher, page_key, section_of
from sitemon.model.change import Change, Kind
from sitemon.model.result import Result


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
        return replace(result, summary=chosen.summary(), changes=chosen)


def section_named(name: str) -> str:
    """A section as a user may type it: `products`, `/products/` or `/en/products`."""
    return section_of(page_key(f"http://site/{name.strip('/')}/page") or "http://site/")
