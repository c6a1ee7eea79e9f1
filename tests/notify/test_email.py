import email
import email.policy
import ssl
from collections import Counter

import pytest
import trustme

from sitemon.config.addresses import Mailbox
from sitemon.model.message import Message
from sitemon.notify.email import compose
from sitemon.notify.sender import deliver, send_test
from sitemon.render.email import Email
from tests.support.results import NOW

TEAM = '[channels.team]\nemail = ["a@example.test", "Bö <b@example.test>"]\n'
LOGIN = 'username = "me"\npassword = "${MAIL_PASSWORD}"\n'


@pytest.fixture
def certified(tmp_path, monkeypatch):
    def certified(name="127.0.0.1", trusted=True):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        return context

    return certified


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("password", ["hunter2", "größe"])
def test_mail_goes_out_encrypted_and_logged_in(
    configure, clock, new_mailserver, certified, monkeypatch, security, password
):
    monkeypatch.setenv("MAIL_PASSWORD", password)
    server = new_mailserver(security, certified(), login=("me", password))
    assert send_test(configure(server.table + LOGIN + TEAM), clock) == {"team": None}
    assert [mail.recipients for mail in server.received] == [["a@example.test", "b@example.test"]]


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("flaw", [{"trusted": False}, {"name": "other.example.test"}])
def test_a_bad_certificate_stops_the_mail(configure, clock, new_mailserver, certified, security, flaw):
    server = new_mailserver(security, certified(**flaw))
    assert "certificate is not trusted" in send_test(configure(server.table + TEAM), clock)["team"]
    assert server.offered == []


def test_starttls_never_falls_back_to_plain_text(configure, clock, mailserver):
    config = configure(mailserver.table.replace('"none"', '"starttls"') + TEAM)
    assert "smtp.security" in send_test(config, clock)["team"]
    assert mailserver.offered == []


def test_a_wrong_password_is_named_as_the_cause(configure, clock, new_mailserver, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "hunter2")
    server = new_mailserver(login=("me", "other"))
    assert "refused the login (535" in send_test(configure(server.table + LOGIN + TEAM), clock)["team"]


def test_a_password_that_the_server_quotes_is_blanked(configure, clock, new_mailserver, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "hunter2")
    server = new_mailserver(login=("me", "hunter2"))
    server.reply_to_data = lambda mail: "554 not from hunter2, AG1lAGh1bnRlcjI="
    assert "(554 not from ***, ***)" in send_test(configure(server.table + LOGIN + TEAM), clock)["team"]


def test_a_silent_server_is_given_up_on(configure, clock, website):
    # A web server waits for the client to speak first.
    table = f'[smtp]\nhost = "127.0.0.1"\nport = {website.server_port}\nsender = "bot@example.test"\n'
    assert "in time" in send_test(configure(table + TEAM + 'timeout = "0.1s"'), clock)["team"]


def test_a_change_arrives_as_text_html_and_csv(db, configure, clock, mailserver, deploy):
    config = configure(mailserver.table + TEAM, top='base_url = "https://watch.example/"')
    deploy(config, ["/", "/old"])
    deploy(config, ["/", "/new"])
    assert deliver(db, config, clock) == []
    (mail,) = mailserver.received
    (listing,) = mail.message.iter_attachments()
    assert mail.message["Subject"].startswith("shop: ")
    assert mail.message["To"] == "a@example.test, Bö <b@example.test>"
    assert mail.message["Date"].datetime == clock.now()
    assert all("/old" in text for text in (mail.body(), mail.body("html"), listing.get_content()))
    assert "https://watch.example/sites/shop" in mail.body()


def test_a_resolved_alert_threads_under_the_raised_one(db, configure, clock, mailserver, deploy):
    config = configure(mailserver.table + TEAM)
    for pages in (["/", "/a"], ["/a"], ["/", "/a"]):
        clock.advance(hours=1, microseconds=7)
        deploy(config, pages)
    deliver(db, config, clock)
    raised, resolved = (mail.message for mail in mailserver.received)
    assert resolved["In-Reply-To"] == resolved["References"] == raised["Message-ID"]


def test_a_refused_recipient_is_retried_alone(db, configure, clock, mailserver, change):
    config = configure(mailserver.table + TEAM)
    mailserver.refused_recipients["b@example.test"] = "450 greylisted"
    change(config)
    deliver(db, config, clock)
    (waiting,) = deliver(db, config, clock)
    assert "b@example.test (450 greylisted)" in waiting.error
    mailserver.refused_recipients.clear()
    assert deliver(db, config, clock) == []
    assert [mail.recipients for mail in mailserver.received] == [["a@example.test"], ["b@example.test"]]
    assert len({mail.message["Message-ID"] for mail in mailserver.received}) == 1


@pytest.mark.parametrize("put_off", [["b@example.test"], ["a@example.test", "b@example.test"]])
def test_mail_that_is_put_off_keeps_its_order_and_holds_up_no_other_recipient(
    db, configure, clock, mailserver, deploy, put_off
):
    class Twice(dict):
        """Refuses each address in its first two tries."""

        def __contains__(self, address):
            tries[address] += 1
            return address in put_off and tries[address] <= 2

    def resolved(address):
        return ["resolved" in mail.message["Subject"].lower() for mail in mailserver.to(address)]

    config, tries = configure(mailserver.table + TEAM), Counter()
    mailserver.refused_recipients = Twice.fromkeys(put_off, "450 greylisted")
    for pages in (["/", "/a"], ["/a"], ["/", "/a"]):
        clock.advance(seconds=1)
        deploy(config, pages)
        waiting = deliver(db, config, clock, due_only=True)
    assert ["450 greylisted" in message.error for message in waiting] == [True, True]
    assert resolved("a@example.test") == ([] if "a@example.test" in put_off else [False, True])
    clock.advance(seconds=5)  # only the second is due
    assert deliver(db, config, clock, due_only=True) == []
    assert resolved("a@example.test") == resolved("b@example.test") == [False, True]


def test_taking_a_dead_address_out_of_the_config_ends_the_wait(db, configure, clock, mailserver, change):
    config = configure(mailserver.table + TEAM)
    mailserver.refused_recipients["b@example.test"] = "550 no such user"
    change(config)
    assert len(deliver(db, config, clock)) == 1
    assert deliver(db, configure(mailserver.table + '[channels.team]\nemail = "a@example.test"'), clock) == []
    assert len(mailserver.received) == 1


@pytest.mark.parametrize(("reply", "delivered"), [("554 looks like spam", 1), ("451 try later", 0)])
def test_only_a_final_refusal_lets_later_mail_pass(
    db, configure, clock, mailserver, change, reply, delivered
):
    config = configure(mailserver.table + TEAM)
    mailserver.reply_to_data = lambda mail: reply if len(mailserver.offered) == 1 else "250 ok"
    change(config)
    change(config)
    assert reply in deliver(db, config, clock)[0].error
    assert len(mailserver.received) == delivered


def test_an_unset_password_leaves_the_mail_waiting(db, configure, clock, new_mailserver, change, monkeypatch):
    server = new_mailserver(login=("me", "hunter2"))
    config = configure(server.table + LOGIN + TEAM)
    change(config)
    assert "smtp.password: the environment variable MAIL_PASSWORD" in deliver(db, config, clock)[0].error
    monkeypatch.setenv("MAIL_PASSWORD", "hunter2")
    assert (deliver(db, config, clock), len(server.received)) == ([], 1)


@pytest.mark.parametrize(
    "subject", ["a\r\nX-Added: 1", "a\u2028X-Added: 1\n", "=?utf-8?q?a=0D=0AX-Added:_1?=", "ö" * 300]
)
def test_a_subject_adds_no_header_and_no_line_is_too_long(subject):
    box = Mailbox("", "a@example.test")
    raw = compose(Email(subject, "ü" * 3000, "x" * 3000), Message("team", "1", NOW), box, [box])
    assert "X-Added" not in email.message_from_bytes(raw, policy=email.policy.default)
    assert raw.isascii()
    assert max(map(len, raw.splitlines())) < 100
