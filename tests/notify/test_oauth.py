"""XOAUTH2, against stand-ins for the token service and the mail server."""

import base64
import json
from urllib.parse import parse_qsl

import pytest
from aiosmtpd.smtp import AuthResult

from sitemon.model.errors import UsageError
from sitemon.notify.sender import send_test
from tests.support.mailserver import MailServer

TOKEN, SECRET = "t" * 600, "s3cret&~+="
TOKEN_URL = "https://login.example.test/token"
TEAM = '[channels.team]\nemail = "a@example.test"\n'


class OAuthServer(MailServer):
    async def auth_XOAUTH2(self, server, arguments):
        given = await server.challenge_auth("")
        if given == f"user=bot@example.test\1auth=Bearer {TOKEN}\1\1".encode():
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=False, handled=False, message=f"535 no: {base64.b64encode(given).decode()}")


@pytest.fixture
def server():
    server = OAuthServer(login=("no", "password"))
    yield server
    server.close()


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", SECRET)
    client = 'client_id = "app"\nclient_secret = "${CLIENT_SECRET}"\n'
    return f'username = "bot@example.test"\ntoken_url = "{TOKEN_URL}"\n{client}'


def test_mail_goes_out_with_a_token_for_the_client_credentials(config_of, clock, server, http, keys):
    http.post(TOKEN_URL, json={"token_type": "Bearer", "access_token": TOKEN})
    assert send_test(config_of(server.table + keys + TEAM), clock) == {"team": None}
    assert len(server.received) == 1
    assert dict(parse_qsl(http.calls[0].request.body.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "app",
        "client_secret": SECRET,
        "scope": "https://outlook.office365.com/.default",
    }


REFUSAL = json.dumps({"error": "invalid_client", "error_description": f"AADSTS7000222: {SECRET} expired"})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"body": REFUSAL, "status": 401}, "gave no token (HTTP 401, invalid_client, AADSTS7000222)"),
        ({"body": "<html>Sign in</html>"}, "gave no token (HTTP 200)"),
        ({"body": "[]"}, "gave no token (HTTP 200)"),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, "gave no token (HTTP 307)"),
        ({"json": {"access_token": "wrong-token"}}, "refused the login (535 no: ***)"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(config_of, clock, server, http, keys, answer, cause):
    http.post(TOKEN_URL, **answer)
    error = send_test(config_of(server.table + keys + TEAM), clock)["team"]
    assert (cause in error, SECRET in error, len(http.calls), server.offered) == (True, False, 1, [])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('client_id = "app"', "", "OAuth needs"),
        ("username", "password", "OAuth needs"),
        ("https://", "http://", "unencrypted"),
    ],
)
def test_half_a_login_or_an_unencrypted_one_is_refused(config_of, server, keys, old, new, complaint):
    with pytest.raises(UsageError, match=complaint):
        config_of(server.table + keys.replace(old, new) + TEAM)
