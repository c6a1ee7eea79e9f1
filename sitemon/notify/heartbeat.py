"""A sign of life for a service that notices when sitemon itself stops."""

from sitemon.config.config import Config
from sitemon.model.errors import SitemonError
from sitemon.notify.failure import run_bounded

_TIMEOUT = 10


def beat(config: Config) -> str | None:
    """Request the heartbeat address, if there is one. Returns what went wrong."""
    if config.heartbeat is None:
        return None
    from sitemon.notify.web import request

    try:
        address = config.heartbeat.reveal()
        run_bounded(lambda: request("the heartbeat address", address, _TIMEOUT), _TIMEOUT)
    except SitemonError as error:
        return str(error)
    return None
