"""An access token for the mail server, by OAuth 2's client credentials grant."""

import json
import re
from urllib.parse import urlencode

from sitemon.config.settings import Smtp
from sitemon.notify.failure import Blame, DeliveryError
from sitemon.notify.webhook import exchange, first_bytes

_WHO = "the token service in smtp.token_url"
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_ERROR_CODE = re.compile(r"[a-z_]{1,40}")
_MICROSOFT_CODE = re.compile(r"AADSTS[0-9]+")


def access_token(server: Smtp, timeout: float) -> str:
    """A new one for each message, so that none is stored or expires."""
    assert server.token_url and server.client_secret
    form = {
        "grant_type": "client_credentials",
        "client_id": server.client_id,
        "client_secret": server.client_secret.reveal(),
        "scope": server.scope,
    }
    with exchange(_WHO, server.token_url, timeout, urlencode(form).encode(), _FORM) as response:
        status, answer = response.status_code, _as_object(first_bytes(response))
    if status == 200 and isinstance(token := answer.get("access_token"), str) and token:
        return token
    # Only its codes are shown: the description may quote what was sent.
    codes = [
        _ERROR_CODE.fullmatch(str(answer.get("error", ""))),
        _MICROSOFT_CODE.match(str(answer.get("error_description"))),
    ]
    reason = ", ".join([f"HTTP {status}", *(code[0] for code in codes if code)])
    advice = "check that URL, smtp.client_id and smtp.scope, and whether smtp.client_secret has expired"
    raise DeliveryError(f"{_WHO} gave no token ({reason}); {advice}", Blame.CHANNEL)


def _as_object(body: bytes) -> dict[str, object]:
    try:
        found = json.loads(body)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
