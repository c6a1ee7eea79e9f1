"""A message for one channel. It refers to stored checks, and is put into words when it is sent."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sitemon.model.file import FileOutcome


class Span(NamedTuple):
    """The checks of one site that a digest covers."""

    site_id: int
    site: str
    alerts_after: int  # 0 in the site's first digest, since an alert can precede the baseline
    first: int  # the check that `last` is compared with
    last: int


@dataclass(frozen=True)
class Period:
    """What a digest covers."""

    start: datetime | None  # None for a channel's first digest
    spans: tuple[Span, ...]
    unchecked: tuple[str, ...] = ()


@dataclass(frozen=True)
class Message:
    channel: str
    id: str  # the same in every try
    created_at: datetime
    check: int | None = None  # None for a digest
    period: Period | None = None  # set for a digest
    after_check: bool = False  # it tells of the alert events at `created_at`, and not of the check
    files: tuple[FileOutcome, ...] = ()  # for a webhook: a stored check keeps only the failed ones
    follows: tuple[str, ...] = ()  # the ids of the messages that raised its alerts, oldest first
    reached: tuple[str, ...] = ()  # the recipients that have it already
    set_aside: bool = False  # its last failure was its own, so later messages go ahead of it


class Queued(NamedTuple):
    """A message in the outbox."""

    number: int
    site: str | None  # None for a digest
    message: Message
    attempts: int
    next_try: datetime
