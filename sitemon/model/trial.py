"""What the selectors of `expect` found on a page that they were tried on."""

from typing import NamedTuple


class TriedSelectors(NamedTuple):
    url: str
    found: dict[str, bool | None]  # by selector. None if it may be in a part that was not read
    failure: str | None = None  # why the page could not be read
