"""One HTTP request to a secret URL of the user's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice

import requests
from requests.utils import get_auth_from_url

from sitemon import __version__
from sitemon.config.addresses import basic_auth
from sitemon.notify.failure import Blame, DeliveryError, blame_for_status, network_cause

_MOST_BYTES = 65_536


def post_json(url: str, body: bytes, message_id: str, timeout: float) -> None:
    headers = {"Content-Type": "application/json", "Sitemon-Message-Id": message_id}
    request("the webhook", url, timeout, body, headers)


def request(
    who: str, url: str, timeout: float, body: bytes | None = None, headers: dict[str, str] | None = None
) -> None:
    """Raises DeliveryError unless the answer is 2xx. Its body is not waited for."""
    with exchange(who, url, timeout, body, headers) as response:
        require_success(who, response.status_code)


@contextmanager
def exchange(
    who: str, url: str, timeout: float, body: bytes | None = None, headers: dict[str, str] | None = None
) -> Iterator[requests.Response]:
    """GET, or POST if there is a body."""
    try:
        with requests.request(
            "GET" if body is None else "POST",
            url,
            data=body,
            headers={"User-Agent": f"sitemon/{__version__}", **(headers or {})},
            # Without any auth, requests would send what ~/.netrc has for the host.
            auth=_login_from_url,
            timeout=timeout,
            allow_redirects=False,  # a redirected POST becomes a GET, which delivers nothing
            stream=True,
        ) as response:
            yield response
    except (OSError, ValueError) as error:
        raise DeliveryError(f"{who} cannot be reached: {network_cause(error)}", Blame.CHANNEL) from None


def first_bytes(response: requests.Response) -> bytes:
    return bytes(islice(chain.from_iterable(response.iter_content(_MOST_BYTES)), _MOST_BYTES))


def require_success(who: str, status: int) -> None:
    if 300 <= status < 400:
        cause = f"{who} answered with a redirect (HTTP {status}); put its final URL in the config"
        raise DeliveryError(cause, Blame.CHANNEL)
    if not 200 <= status < 300:
        raise DeliveryError(f"{who} answered HTTP {status}", blame_for_status(status))


def _login_from_url(prepared: requests.PreparedRequest) -> requests.PreparedRequest:
    user, password = get_auth_from_url(prepared.url or "")
    if user or password:
        prepared.headers["Authorization"] = basic_auth(f"{user}:{password}")
    return prepared
