"""XOAUTH2, against stand-ins for the token service and the mail server."""

import base64
import json
from urllib.parse import parse_qsl

import pytest
from aiosmtpd.smtp import AuthResult

from sitemon.model.errors import UsageError
from sitemon.notify.sender import send_test
from tests.support.mailserver import MailServer
from tests.support.website import Answer, redirect

TOKEN, SECRET = "t" * 600, "s3cret&~+="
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
def keys(website, monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", SECRET)
    client = 'client_id = "app"\nclient_secret = "${CLIENT_SECRET}"\n'
    return f'username = "bot@example.test"\ntoken_url = "{website.url("/token")}"\n{client}'


def test_mail_goes_out_with_a_token_for_the_client_credentials(configure, clock, server, website, keys):
    website["/token"] = json.dumps({"token_type": "Bearer", "access_token": TOKEN})
    assert send_test(configure(server.table + keys + TEAM), clock) == {"team": None}
    assert len(server.received) == 1
    assert dict(parse_qsl(website.hits[0].body.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "app",
        "client_secret": SECRET,
        "scope": "https://outlook.office365.com/.default",
    }


REFUSAL = json.dumps({"error": "invalid_client", "error_description": f"AADSTS7000222: {SECRET} expired"})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(REFUSAL, 401), "gave no token (HTTP 401, invalid_client, AADSTS7000222)"),
        ("<html>Sign in</html>", "gave no token (HTTP 200)"),
        ("[]", "gave no token (HTTP 200)"),
        (redirect("/elsewhere", 307), "gave no token (HTTP 307)"),
        ('{"access_token": "wrong-token"}', "refused the login (535 no: ***)"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(configure, clock, server, website, keys, answer, cause):
    website["/token"] = answer
    error = send_test(configure(server.table + keys + TEAM), clock)["team"]
    assert (cause in error, SECRET in error, len(website.hits), server.offered) == (True, False, 1, [])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('client_id = "app"', "", "OAuth needs"),
        ("username", "password", "OAuth needs"),
        ("127.0.0.1", "login.example.test", "unencrypted"),
    ],
)
def test_half_a_login_or_an_unencrypted_one_is_refused(configure, server, keys, old, new, complaint):
    with pytest.raises(UsageError, match=complaint):
        configure(server.table + keys.replace(old, new) + TEAM)
