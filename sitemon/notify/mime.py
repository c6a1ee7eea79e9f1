"""Puts an email into the bytes that go to the mail server."""

import email.policy
from collections.abc import Sequence
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime

from sitemon.config.addresses import Mailbox
from sitemon.model.message import Message
from sitemon.report.email import Email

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
    return mail.as_bytes()


def _address(mailbox: Mailbox) -> Address:
    user, _, domain = mailbox.address.rpartition("@")
    return Address(_header_text(mailbox.name), user, domain)


def _header_text(text: str) -> str:
    # Python decodes an encoded word here, line breaks included, and so would let it add a header.
    return " ".join(text.split()).replace("=?", "= ?")


def _bracketed(message_id: str) -> str:
    return f"<{message_id}@{_ID_DOMAIN}>"
