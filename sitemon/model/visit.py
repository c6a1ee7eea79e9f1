"""What a request for one page saw."""

from dataclasses import dataclass, field

from sitemon.model.file import Validators

# The old and new value of each field that differs between two visits.
PageEdits = dict[str, tuple[str | None, str | None]]

PERMANENT_REDIRECTS = (301, 308)
TEXT_CUT = "…"  # the last block of a text that was too long to keep whole


@dataclass(frozen=True)
class Visit:
    """All but `hops` and `via` describe the answer at the end of the redirects. Stored as JSON."""

    status: int | None = None  # None if no answer came, or the redirects never end
    hops: tuple[int, ...] = ()  # each redirect's status. A meta refresh is 301 if instant, else 302
    target: str | None = None  # where the redirects end or were stopped, if that is another page
    loops: bool = False
    inconclusive: str | None = None  # why it proves nothing: "HTTP 429", "a challenge page"
    blocked: bool = False  # robots.txt bars sitemon from the address, so nothing was requested
    soft_404: bool = False  # 200 with what a made-up address gets, while the start page has something else
    is_html: bool = False
    noindex: str | None = None  # what says so: "meta tag" or "X-Robots-Tag header"
    robots: str | None = None  # the directives that bind Googlebot, from tags and headers
    canonical: str | None = None  # absolute, also if it is the page's own address
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    price: str | None = None  # "49 EUR"
    text: tuple[str, ...] = ()  # the main text, block by block
    has_main: bool = False  # the page marks its main text, as with <main>
    validators: Validators | None = None
    via: tuple[str, ...] = field(default=(), compare=False)  # where each hop led, apart from `target`

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410) or self.soft_404

    @property
    def is_temporary(self) -> bool:
        return any(hop not in PERMANENT_REDIRECTS for hop in self.hops)
