"""A sign of life for a service that notices when sitemon itself stops."""

from sitemon.config.config import Config
from sitemon.model.errors import SitemonError
from sitemon.notify.failure import run_bounded

_TIMEOUT = 10
_WHO = "the heartbeat URL"
# Healthchecks answers these with status 200, and records no ping.
_IGNORED = {
    "OK (not found)": "it knows no such check; correct `heartbeat`",
    "OK (rate limited)": "it ignored the ping as one too many",
}


def beat(config: Config) -> str | None:
    """Request the heartbeat URL, if there is one. Returns what went wrong."""
    if config.heartbeat is None:
        return None
    try:
        url = config.heartbeat.reveal()
        run_bounded(lambda: _ping(url), _TIMEOUT)
    except SitemonError as error:
        return str(error)
    return None


def _ping(url: str) -> None:
    from sitemon.notify.webhook import exchange, first_bytes, require_success

    with exchange(_WHO, url, _TIMEOUT) as response:
        require_success(_WHO, response.status_code)
        answer = first_bytes(response).decode(errors="replace").strip()
    if answer in _IGNORED:
        raise SitemonError(f'{_WHO} answered "{answer}": {_IGNORED[answer]}')
