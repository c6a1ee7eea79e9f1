"""What is remembered of a host from one check to the next."""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class HostLimit:
    """How many requests at once a host gets, after it has failed under more. Stored as JSON."""

    at_once: int
    since: datetime  # when that number last changed

    def eased(self, now: datetime) -> "HostLimit":
        """With one more request for each whole day that has passed."""
        since = min(self.since, now)  # the clock may be set back
        days = (now - since).days
        return HostLimit(self.at_once + days, since + timedelta(days=days))
