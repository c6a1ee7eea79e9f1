"""Where things stand now, for `status`, the report index and the dashboard."""

from dataclasses import dataclass
from datetime import datetime

from sitemon.model.alert import Alert
from sitemon.model.file import FileOutcome
from sitemon.model.result import Check


@dataclass(frozen=True)
class Waiting:
    """A message that has not been delivered yet."""

    channel: str
    site: str | None  # None for a digest
    created_at: datetime
    attempts: int
    next_try: datetime
    error: str | None


@dataclass(frozen=True)
class SiteStatus:
    site: str
    url: str
    last_check: Check | None
    last_change: Check | None = None
    last_complete_at: datetime | None = None
    next_check: datetime | None = None  # None if the site is not in the config
    overdue: bool = False
    failing_files: tuple[FileOutcome, ...] = ()
    alerts: tuple[Alert, ...] = ()  # the open ones
    waiting: tuple[Waiting, ...] = ()
