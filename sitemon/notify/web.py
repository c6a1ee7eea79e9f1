"""One HTTP request to a secret address of the user's own."""

import requests
from requests.utils import get_auth_from_url

from sitemon import __version__
from sitemon.config.addresses import basic_auth
from sitemon.notify.failure import Blame, DeliveryError, blame_for_status, network_cause


def post_json(address: str, body: bytes, message_id: str, timeout: float) -> None:
    headers = {"Content-Type": "application/json", "Sitemon-Message-Id": message_id}
    request("the webhook", address, timeout, body, headers)


def request(
    who: str, address: str, timeout: float, body: bytes | None = None, headers: dict[str, str] | None = None
) -> None:
    """GET, or POST if there is a body. Raises DeliveryError unless the answer is 2xx."""
    try:
        with requests.request(
            "GET" if body is None else "POST",
            address,
            data=body,
            headers={"User-Agent": f"sitemon/{__version__}", **(headers or {})},
            # Without any auth, requests would send what ~/.netrc has for the host.
            auth=_login_from_address,
            timeout=timeout,
            allow_redirects=False,  # a redirected POST becomes a GET, which delivers nothing
            stream=True,
        ) as response:
            status = response.status_code
    except (OSError, ValueError) as error:
        raise DeliveryError(f"{who} cannot be reached: {network_cause(error)}", Blame.CHANNEL) from None
    if 300 <= status < 400:
        cause = f"{who} answered with a redirect (HTTP {status}); put its final address in the config"
        raise DeliveryError(cause, Blame.CHANNEL)
    if not 200 <= status < 300:
        raise DeliveryError(f"{who} answered HTTP {status}", blame_for_status(status))


def _login_from_address(prepared: requests.PreparedRequest) -> requests.PreparedRequest:
    user, password = get_auth_from_url(prepared.url or "")
    if user or password:
        prepared.headers["Authorization"] = basic_auth(f"{user}:{password}")
    return prepared
