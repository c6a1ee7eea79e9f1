"""Puts an email into bytes, and hands it to the mail server."""

import base64
import email.policy
import smtplib
import ssl
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime

from sitemon.config.addresses import Mailbox
from sitemon.config.settings import Smtp
from sitemon.model.message import Message
from sitemon.notify.failure import Blame, DeliveryError, network_cause
from sitemon.notify.oauth import access_token
from sitemon.render.email import Email

# Not the sender's domain: a message keeps its id when the config is corrected between two tries.
_ID_DOMAIN = "sitemon.invalid"
# Seven bits pass every server.
_POLICY = email.policy.SMTP.clone(cte_type="7bit")


def compose(content: Email, message: Message, sender: Mailbox, recipients: Sequence[Mailbox]) -> bytes:
    mail = EmailMessage(_POLICY)
    mail["From"] = _address(sender)
    mail["To"] = [_address(recipient) for recipient in recipients]
    mail["Subject"] = _header_text(content.subject)
    mail["Date"] = format_datetime(message.created_at)
    mail["Message-ID"] = _bracketed(message.id)
    if message.follows:
        mail["In-Reply-To"] = _bracketed(message.follows[-1])
        mail["References"] = " ".join(map(_bracketed, message.follows))
    mail["Auto-Submitted"] = "auto-generated"  # spares the sender out-of-office replies
    mail.set_content(content.text)
    mail.add_alternative(content.html, subtype="html")
    if content.csv is not None:
        mail.add_attachment(content.csv, "text", "csv", filename="changes.csv", params={"charset": "utf-8"})
    if content.report is not None:
        mail.add_attachment(
            content.report, "text", "html", filename="report.html", params={"charset": "utf-8"}
        )
    return mail.as_bytes()


def _address(mailbox: Mailbox) -> Address:
    user, _, domain = mailbox.address.rpartition("@")
    return Address(_header_text(mailbox.name), user, domain)


def _header_text(text: str) -> str:
    # Python decodes an encoded word here, line breaks included, and so would let it add a header.
    return " ".join(text.split()).replace("=?", "= ?")


def _bracketed(message_id: str) -> str:
    return f"<{message_id}@{_ID_DOMAIN}>"


_LOGGED_IN, _GO_ON, _CLOSING = 235, 334, 421


def send_email(server: Smtp, email: bytes, recipients: Sequence[str], timeout: float) -> None:
    """Raises DeliveryError unless the server takes it for every recipient."""
    if server.client_secret:
        password = access_token(server, timeout)
    else:
        password = server.password.reveal() if server.password else ""
    try:
        refused = _hand_over(server, password, email, recipients, timeout)
    except smtplib.SMTPRecipientsRefused as error:
        refused, reached = error.recipients, tuple[str, ...]()
    except OSError as error:  # SMTPException is one too
        cause, blame = _explain(error, server)
        raise DeliveryError(_without_password(cause, server, password), blame) from None
    else:
        reached = tuple(address for address in recipients if address not in refused)
    if refused:
        cause = _without_password(_refusals(refused), server, password)
        if any(code == _CLOSING for code, _ in refused.values()):
            raise DeliveryError(cause, Blame.CHANNEL, reached)
        put_off = tuple(address for address, (code, _) in refused.items() if code < 500)
        raise DeliveryError(cause, Blame.MESSAGE, reached, put_off)


def _hand_over(
    server: Smtp, password: str, email: bytes, recipients: Sequence[str], timeout: float
) -> Mapping[str, tuple[int, bytes]]:
    with closing(_connect(server, timeout)) as session:
        if server.chosen_security == "starttls":
            # Without a context, smtplib accepts any certificate.
            session.starttls(context=ssl.create_default_context())
        if server.client_secret:
            _authenticate(session, "XOAUTH2", _bearer(server, password))
        elif server.username:
            _log_in(session, server.username, password)
        refused = session.sendmail(server.sender.address, recipients, email)
        with suppress(OSError):  # the message is delivered, however the goodbye goes
            session.quit()
        return refused


def _connect(server: Smtp, timeout: float) -> smtplib.SMTP:
    if server.chosen_security == "tls":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(server.host, server.chosen_port, timeout=timeout, context=context)
    return smtplib.SMTP(server.host, server.chosen_port, timeout=timeout)


def _log_in(session: smtplib.SMTP, username: str, password: str) -> None:
    if (username + password).isascii():
        session.login(username, password)
        return
    # smtplib's login knows only ASCII, although AUTH PLAIN is defined as UTF-8.
    _authenticate(session, "PLAIN", f"\0{username}\0{password}")


def _bearer(server: Smtp, token: str) -> str:
    return f"user={server.username}\1auth=Bearer {token}\1\1"


def _authenticate(session: smtplib.SMTP, mechanism: str, login: str) -> None:
    session.ehlo_or_helo_if_needed()
    code, reply = session.docmd("AUTH", mechanism)  # a token is too long for this line
    if code == _GO_ON:
        code, reply = session.docmd(_base64(login))
    if code == _GO_ON:  # XOAUTH2 sends details of a refusal, and waits for an empty line
        code, reply = session.docmd("")
    if code != _LOGGED_IN:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _explain(error: OSError, server: Smtp) -> tuple[str, Blame]:
    who = f"the mail server {server.host}:{server.chosen_port}"
    if isinstance(error, smtplib.SMTPResponseException):
        reply = _reply(error.smtp_code, error.smtp_error)
        if isinstance(error, smtplib.SMTPAuthenticationError):
            right = "that the application may send as it" if server.client_secret else "smtp.password"
            return f"{who} refused the login ({reply}); check smtp.username and {right}", Blame.CHANNEL
        # A server that knows the size beforehand refuses a large message in its answer to MAIL.
        if isinstance(error, smtplib.SMTPDataError) or error.smtp_code == 552:
            blame = Blame.MESSAGE if error.smtp_code >= 500 else Blame.UNCLEAR
            return f"{who} refused the message ({reply})", blame
        return f"{who} answered {reply}", Blame.CHANNEL
    if type(error) in (smtplib.SMTPNotSupportedError, smtplib.SMTPException):
        return f"{who} does not fit smtp.security or the login: {error}", Blame.CHANNEL
    cause = network_cause(error)
    advice = "check smtp.host, smtp.port and smtp.security"
    if "certificate" in cause:
        advice = "check smtp.host, or name a private CA in SSL_CERT_FILE"
    return f"{who} cannot be reached: {cause}; {advice}", Blame.CHANNEL


def _refusals(refused: Mapping[str, tuple[int, bytes]]) -> str:
    listed = ", ".join(f"{address} ({_reply(*reply)})" for address, reply in refused.items())
    return f"the mail server refused {listed}"


def _reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {words}"


def _without_password(cause: str, server: Smtp, password: str) -> str:
    """Some servers quote the line that they did not understand."""
    if password:
        logins = f"\0{server.username}\0{password}", _bearer(server, password), password
        for spelling in (*map(_base64, logins), password):
            cause = cause.replace(spelling, "***")
    return cause


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
