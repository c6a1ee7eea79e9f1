"""A real SMTP server on loopback that keeps what it is sent."""

import asyncio
import email
import email.policy
import threading
from email.message import EmailMessage
from typing import NamedTuple

from aiosmtpd.smtp import SMTP, AuthResult


class Mail(NamedTuple):
    recipients: list[str]
    message: EmailMessage
    raw: bytes

    def body(self, subtype="plain"):
        return self.message.get_body((subtype,)).get_content()


class MailServer:
    """`security` is as in the config; "starttls" and "tls" need a `tls` context. `login` is a pair."""

    def __init__(self, security="none", tls=None, login=None):
        self.security, self.login = security, login
        self.received = []  # what it accepted
        self.offered = []  # also what it then refused
        self.refused_recipients = {}  # address → reply
        self.reply_to_data = lambda mail: "250 ok"
        self._loop = asyncio.new_event_loop()
        listening = self._loop.create_server(
            lambda: self._session(tls), "127.0.0.1", 0, ssl=tls if security == "tls" else None
        )
        self._server = self._loop.run_until_complete(listening)
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def table(self):
        """The [smtp] table for this server, open for further keys."""
        return (
            f'[smtp]\nhost = "127.0.0.1"\nport = {self.port}\nsecurity = "{self.security}"\n'
            'sender = "sitemon <bot@example.test>"\n'
        )

    def to(self, address):
        return [mail for mail in self.received if address in mail.recipients]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _hang_up(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    def _session(self, tls):
        starttls = self.security == "starttls"
        return SMTP(
            self,
            hostname="mail.example.test",
            loop=self._loop,
            tls_context=tls if starttls else None,
            require_starttls=starttls,
            authenticator=self._authenticate,
            auth_require_tls=starttls,
        )

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(part.decode() for part in given) == self.login, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 log in first"
        if address in self.refused_recipients:
            return self.refused_recipients[address]
        envelope.rcpt_tos.append(address)
        return "250 ok"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail = Mail(envelope.rcpt_tos, message, envelope.content)
        self.offered.append(mail)
        reply = self.reply_to_data(mail)
        if reply.startswith("250"):
            self.received.append(mail)
        return reply
