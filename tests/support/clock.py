from datetime import UTC, datetime, timedelta

from sitemon.core.clock import Clock


class FakeClock(Clock):
    """Stands still until a test moves it or the program sleeps."""

    def __init__(self):
        self.time = datetime(2026, 3, 2, 8, tzinfo=UTC)
        self.slept = []

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.advance(seconds=seconds)

    def advance(self, **duration):
        self.time += timedelta(**duration)
