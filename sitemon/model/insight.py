"""What a check has found worth pointing out. These are stored with it as facts, and worded when shown."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from sitemon.model.change import Kind

RECENT_DAYS = 90


class Reason(StrEnum):
    """Why something is unusual. The most important first."""

    SECTION_LOSS = "section-loss"
    RARE_LOSS = "rare-loss"
    SHARED_EDIT = "shared-edit"
    NEW_SECTION = "new-section"
    SURGE = "surge"


@dataclass(frozen=True)
class Edit:
    """What several pages have changed alike."""

    field: str
    went: str | None  # None: whatever each page had
    came: str


@dataclass(frozen=True)
class Unusual:
    reason: Reason
    at: datetime
    pages: int
    checks: int  # the earlier ones that it was judged against
    examples: tuple[str, ...]
    section: str = ""
    kind: Kind | None = None
    usual: int = 0  # of a loss, the earlier checks that had one; of a surge, the most pages in a usual check
    edit: Edit | None = None
    size: int = 0  # of a section before it lost half of its pages or more


@dataclass(frozen=True)
class Series:
    """New URLs that differ in one word, or in one name of a few words."""

    start: str
    end: str
    most_words: int
    count: int = 0
    example: str = ""


@dataclass(frozen=True)
class DatedPage:
    url: str
    day: date
    title: str | None = None


@dataclass(frozen=True)
class Recent:
    """The pages whose lastmod, at a site's first check, lay within RECENT_DAYS."""

    pages: int
    stamped: int  # further ones, whose date a build has set
    sections: dict[str, int]  # the largest few
    newest: tuple[DatedPage, ...]
