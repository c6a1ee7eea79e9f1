"""A server's TLS certificate, as far as its dates go. Stored as JSON."""

from dataclasses import dataclass
from datetime import datetime

EXPIRED = "the certificate has expired"  # why a request failed


@dataclass(frozen=True)
class Certificate:
    host: str  # with its port, if that is unusual
    starts: datetime | None = None  # None if it was first seen expired: a failed handshake shows no dates
    ends: datetime | None = None
    has_expired: bool = False
