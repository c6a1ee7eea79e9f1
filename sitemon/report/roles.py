"""What the reports call the changes of an own site and of a competitor, and which of the two they judge."""

from typing import NamedTuple, Protocol

from sitemon.model.change import Kind
from sitemon.render.blocks import Tone


class KindWords(NamedTuple):
    title: str
    verb: str  # follows a number of pages
    meaning: str


class Role(NamedTuple):
    kinds: dict[Kind, KindWords]  # in the order of every count and list
    edited: str  # follows a number of pages with new content
    added_to: str  # stands between a number of pages and a section
    report: str  # what kind of report a check's is
    label: str  # beside the site's name
    tones: dict[str, Tone]  # of the counts, by kind
    unusual: Tone
    is_judged: bool  # its pages get verdicts, health and advice. If not, its changes are only news


OWN = Role(
    kinds={
        Kind.REMOVED: KindWords("Removed", "removed", "No longer listed in any sitemap."),
        Kind.MOVED: KindWords("Moved", "moved", "The same page, listed under a new URL."),
        Kind.ADDED: KindWords("Added", "added", "Newly listed."),
        Kind.RESTORED: KindWords("Restored", "restored", "Listed again after a removal."),
        Kind.MODIFIED: KindWords(
            "Modified", "modified", "Priority, changefreq, images, videos or hreflang changed."
        ),
        Kind.LASTMOD: KindWords(
            "Lastmod", "with a changed lastmod", "In the sitemap, only their lastmod changed."
        ),
        Kind.EXPIRED: KindWords("Expired", "expired", "Aged out of a feed or news sitemap, as is normal."),
        Kind.RESTAMPED: KindWords(
            "Bulk lastmod",
            "with a bulk lastmod change",
            "A build set their lastmod, which says nothing about their content.",
        ),
    },
    edited="edited",
    added_to="added to",
    report="Sitemap report",
    label="",
    tones={Kind.REMOVED: Tone.ALERT, Kind.ADDED: Tone.GOOD, Kind.RESTORED: Tone.GOOD},
    unusual=Tone.WARNING,
    is_judged=True,
)

# A competitor's launches are the news, so they come first.
_NEWS = {
    Kind.ADDED: OWN.kinds[Kind.ADDED]._replace(title="Launched", verb="launched"),
    Kind.REMOVED: OWN.kinds[Kind.REMOVED]._replace(title="Retired", verb="retired"),
}
COMPETITOR = Role(
    kinds=_NEWS | {kind: words for kind, words in OWN.kinds.items() if kind not in _NEWS},
    edited="rewritten",
    added_to="launched in",
    report="Competitor report",
    label="competitor",
    tones={},
    unusual=Tone.NEUTRAL,
    is_judged=False,
)


class _OfASite(Protocol):
    @property
    def is_competitor(self) -> bool: ...


def role_named(name: str) -> Role:
    """By the config's word."""
    return COMPETITOR if name == "competitor" else OWN


def role_of(subject: _OfASite) -> Role:
    """Of a result, a fix list or an alert's facts."""
    return COMPETITOR if subject.is_competitor else OWN
