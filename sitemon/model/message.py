"""A message for one channel. It refers to stored checks, and is put into words when it is sent."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from sitemon.model.file import FileOutcome


class Span(NamedTuple):
    """The checks of one site that a digest covers."""

    site_id: int
    site: str
    alerts_after: int  # 0 in the site's first digest, since an alert can precede the baseline
    first: int  # the check that `last` is compared with
    last: int


@dataclass(frozen=True)
class DigestPeriod:
    """What a digest covers."""

    start: datetime | None  # None for a channel's first digest
    spans: tuple[Span, ...]
    unchecked: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outage:
    """Many sites that cannot be reached at once. It names only those of one channel."""

    since: datetime
    sites: tuple[str, ...]
    is_sample: bool = False  # there were too many to ask them all
    spared: tuple[str, ...] = ()  # those that were seen to answer meanwhile
    ended: datetime | None = None
    still_down: tuple[str, ...] = ()  # when it ended


@dataclass(frozen=True)
class Message:
    channel: str
    id: str  # the same in every try
    created_at: datetime
    check: int | None = None  # None for a digest or an outage
    period: DigestPeriod | None = None  # set for a digest
    outage: Outage | None = None
    site_is: Literal["down", "back"] | None = None  # if that is all it tells, an outage may stand for it
    answered_at: datetime | None = None  # when the outage that holds it back ended, and its site answered
    after_check: bool = False  # it tells of the alert events at `created_at`, and not of the check
    awaits_visits: bool = False  # it says more once the old URLs of its moves are visited
    files: tuple[FileOutcome, ...] = ()  # for a webhook: a stored check keeps only the failed ones
    follows: tuple[str, ...] = ()  # the ids of the messages that began its incidents, oldest first
    reached: tuple[str, ...] = ()  # the recipients that have it already
    set_aside: bool = False  # its last failure was its own, so later messages go ahead of it


class Queued(NamedTuple):
    """A message in the outbox."""

    number: int
    site: str | None  # None for a digest or an outage
    message: Message
    attempts: int
    next_try: datetime
