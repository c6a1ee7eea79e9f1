"""Shorter waits for the commands that a test starts. The real ones are sized for a loaded server."""

import pkgutil
from datetime import timedelta

from tests.support import forks

POLLING = {
    "service.scheduler.TICK_SECONDS": 0.1,
    "service.scheduler.RETRY_AFTER": timedelta(seconds=1),
    "service.follow_ups.FIRST_PAUSE_SECONDS": 0.2,
}
QUEUE_POLLING = {
    "service.queue._LOOK_SECONDS": 0.3,
    "service.recovery.RETRY_AFTER": timedelta(seconds=1),
    "service.worker.TICK_SECONDS": 0.1,
    "service.worker._POLL_SECONDS": 0.2,
    "service.worker._RESCUE_SECONDS": 0.5,
}
# Long enough for a living process to show a sign of life on a busy machine.
TAKEOVER = {
    "service.recovery.SILENCE_SECONDS": 5,
    "service.recovery.GRACE_SECONDS": 3,
    "service.worker._SIGN_OF_LIFE_SECONDS": 0.5,
    "store.postgres.SILENCE_SECONDS": 5,
}
DRAIN = {"service.local.GRACE_SECONDS": 1, "service.worker.GRACE_SECONDS": 1}


def run_with(timers, *args):
    """In the forked process."""
    for path, value in timers.items():
        module_name, _, name = path.rpartition(".")
        module = pkgutil.resolve_name(f"sitemon.{module_name}")
        assert hasattr(module, name), path
        setattr(module, name, value)
    forks._run(*args)
