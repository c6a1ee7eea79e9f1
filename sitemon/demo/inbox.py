"""Just enough of a mail server to receive the demo's messages and keep them as files."""

import email
import email.policy
import socketserver
from itertools import takewhile
from pathlib import Path


class Inbox(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Session)
        self.folder = folder
        self.subjects: list[str] = []

    def keep(self, raw: bytes) -> None:
        """As it arrived, for a mail program, and its HTML part, for a browser."""
        message = email.message_from_bytes(raw, policy=email.policy.default)
        self.subjects.append(str(message["Subject"]))
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{len(self.subjects):02}.eml"
        path.write_bytes(raw)
        if html := message.get_body(("html",)):
            path.with_suffix(".html").write_text(html.get_content(), encoding="utf-8")


class _Session(socketserver.StreamRequestHandler):
    server: Inbox

    def handle(self) -> None:
        self.wfile.write(b"220 demo\r\n")
        for command in self.rfile:
            if command.upper().startswith(b"DATA"):
                self.wfile.write(b"354 send it\r\n")
                lines = takewhile(b".\r\n".__ne__, self.rfile)
                self.server.keep(b"".join(line.removeprefix(b".") for line in lines))
            self.wfile.write(b"221 bye\r\n" if command.upper().startswith(b"QUIT") else b"250 ok\r\n")
