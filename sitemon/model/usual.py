"""What a site's homepage and made-up URLs usually answer. Stored as JSON."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gist:
    """An answer, apart from its words with a digit."""

    status: int | None
    title: str = ""  # a digest. Empty if it has none
    text: str = ""  # likewise, and empty if it has next to none
    noindex: bool = False

    def replaces(self, before: "Gist") -> bool:
        """Whether this is another page. A new title alone makes none, and nor does a new status alone."""
        if (self.title, self.text) == (before.title, before.text):
            return self.status != before.status and not (self.title or self.text)
        has_new_noindex = self.noindex and not before.noindex
        is_renamed = bool(self.title) and (self.status, self.text) == (before.status, before.text)
        return has_new_noindex or not is_renamed


@dataclass(frozen=True)
class Usual:
    """Of one origin, as last seen with no firewall in the way. None is unknown."""

    made_up: Gist | None = None
    homepage: Gist | None = None
    is_shared: bool | None = None  # the two had the same answer, as in a single-page app
    ordinary_page: str | None = None  # the URL of a page that had an answer of its own
    folders: tuple[str, ...] = ()  # the URLs of those with a not-found page of their own
