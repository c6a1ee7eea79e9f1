"""The demo: its shop and mailbox under real checks, day by day."""

import email
import email.policy
import os
import shutil
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from sitemon.app import Sitemon
from sitemon.core.clock import Clock
from sitemon.demo import rivals
from sitemon.demo.shop import DAYS, Shop
from sitemon.model.errors import SitemonError, UsageError
from sitemon.notify.digests import queue_digest
from sitemon.report.folder import INDEX
from sitemon.report.words import log_line


class Inbox(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Session)
        self.folder = folder
        self.subjects: list[str] = []

    def keep(self, raw: bytes) -> None:
        """As it arrived, for a mail program, and its HTML parts, for a browser."""
        message = email.message_from_bytes(raw, policy=email.policy.default)
        self.subjects.append(str(message["Subject"]))
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{len(self.subjects):02}.eml"
        path.write_bytes(raw)
        if html := message.get_body(("html",)):
            path.with_suffix(".html").write_text(html.get_content(), encoding="utf-8")
        for part in message.iter_attachments():
            if part.get_content_type() == "text/html":
                path.with_suffix(".report.html").write_text(part.get_content(), encoding="utf-8")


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


_MARK = "# Written by `sitemon demo`, which replaces this folder's files each time it runs."
_CONFIG = """{mark}
[defaults]
schedule = "1d"
confirm_after = "0s"
retries = 0

[sites.shop]
url = "{shop.origin}"

[sites.peakgear]
url = "{peakgear.origin}"
role = "competitor"

[sites.trailhead]
url = "{trailhead.origin}"
role = "competitor"

[smtp]
host = "127.0.0.1"
port = {inbox.server_address[1]}
security = "none"
sender = "sitemon@example.com"

[channels.team]
email = ["seo@example.com"]
send = "important"

[channels.weekly]
email = ["management@example.com"]
send = "digest"
attach_report = true
"""

Server = TypeVar("Server", bound=socketserver.BaseServer)


@dataclass
class _Rewound(Clock):
    days: int

    def now(self) -> datetime:
        return super().now() - timedelta(days=self.days)


@dataclass(frozen=True)
class Stage:
    app: Sitemon
    clock: _Rewound
    shop: Shop
    inbox: Inbox
    peakgear: rivals.Rival
    trailhead: rivals.Rival


@contextmanager
def staged(folder: Path) -> Iterator[Stage]:
    _clear(folder)
    # A proxy could not reach the shop, which is on this machine.
    os.environ["no_proxy"] = ",".join(filter(None, ("127.0.0.1", os.environ.get("no_proxy"))))
    with ExitStack() as stack:
        clock = _Rewound(len(DAYS))
        start = clock.now()
        shop = stack.enter_context(_serving(Shop(start)))
        peakgear = stack.enter_context(_serving(rivals.peakgear(start)))
        trailhead = stack.enter_context(_serving(rivals.trailhead(start)))
        inbox = stack.enter_context(_serving(Inbox(folder / "emails")))
        path = folder / "sitemon.toml"
        config = _CONFIG.format(mark=_MARK, shop=shop, inbox=inbox, peakgear=peakgear, trailhead=trailhead)
        path.write_text(config, encoding="utf-8")
        yield Stage(stack.enter_context(Sitemon(path, clock=clock)), clock, shop, inbox, peakgear, trailhead)


def tell(stage: Stage, say: Callable[[str], None]) -> None:
    app, subjects, alarm = stage.app, stage.inbox.subjects, None
    say(
        f"A shop is running at {stage.shop.origin}, with two rivals. sitemon checks them on {len(DAYS)} days."
    )
    say("The team gets only what is important at once, and the management a digest.")
    for day, (event, deploy) in enumerate(DAYS, 1):
        stage.clock.days, seen = len(DAYS) - day, len(subjects)
        deploy(stage.shop, app.clock.now())
        news = rivals.deploy(day, stage.peakgear, stage.trailhead, app.clock.now())
        done = app.check_all()
        if errors := [*done.errors, *(message.error for message in done.waiting if message.error)]:
            raise SitemonError(errors[0])
        result, *others = done.results
        alarm = alarm or (result.report if result.data.as_check().raised else None)
        say(f"\nDay {day}. {event} {news}".rstrip())
        for checked in (result, *(other for other in others if other.data.has_news)):
            say(f"  {log_line(checked.data)}")
        say(f"  {_emails(subjects[seen:])}")
    seen = len(subjects)
    queue_digest(app.db, app.config, "weekly", app.clock)
    if waiting := app.deliver():
        raise SitemonError(f"The demo's mail was not delivered: {waiting[0].error}")
    say(f"\nThe digest is due.\n  {_emails(subjects[seen:])}")
    say(f"\nThe accident's report: {alarm}\nAll reports:           {app.config.report_dir / INDEX}")
    say(f"The emails:            {stage.inbox.folder.absolute()}")
    say(f"What the rivals cover: sitemon gaps shop --config {app.config.path}")
    say(f"Look back with:        sitemon history shop --config {app.config.path}")


def _emails(subjects: list[str]) -> str:
    return "\n  ".join(f"Email: {subject}" for subject in subjects) or "No email."


def _clear(folder: Path) -> None:
    """Delete what an earlier demo left, and nothing else."""
    config = folder / "sitemon.toml"
    if config.is_file() and config.read_bytes().startswith(_MARK.encode()):
        for path in (*folder.glob("sitemon.db*"), folder / "reports", folder / "emails"):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    elif folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} holds files that are not the demo's. Name another folder with --dir.")
    folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def _serving(server: Server) -> Iterator[Server]:
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()
