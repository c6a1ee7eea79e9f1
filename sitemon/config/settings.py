"""The validated settings that the rest of the program reads."""

from datetime import timedelta
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict


class Secret:
    """Text that must never be shown or stored."""

    def __init__(self, text: str) -> None:
        self._text = text

    def reveal(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return "Secret(***)"


class Threshold(NamedTuple):
    amount: float
    is_percentage: bool


class Site(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    name: str
    url: str  # absolute, and without any password that the user typed into it
    sitemaps: tuple[str, ...] = ()  # likewise
    html_sitemaps: tuple[str, ...] = ()  # likewise
    ignore: tuple[str, ...] = ()
    ignore_sitemaps: tuple[str, ...] = ()
    protect: tuple[str, ...] | None = None  # None: the start page
    max_removed: Threshold = Threshold(10, is_percentage=True)
    probe: int = 100
    confirm_after: timedelta = timedelta(seconds=5)
    give_up_after: timedelta = timedelta(days=7)
    timeout: timedelta = timedelta(seconds=120)
    retries: int = 2
    obey_robots: bool = True
    user_agent: str | None = None  # None: sitemon's own
    headers: dict[str, Secret] = {}  # for the origin of `url` only
    logins: dict[str, Secret] = {}  # origin → Authorization value, from a password typed into an address
