"""Has the first release write the two files beside this one. It needs the package protego.

    git worktree add ../first-release 62678f1
    PYTHONPATH=../first-release python tests/store/format_0001/make.py

database.sql.gz is a dump of its SQLite database, and seen.json.gz is what it read back and sent.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import story
from sitemon.monitor import check_site

from sitemon.config.load import load_config
from sitemon.notify.digests import queue_digest
from sitemon.notify.routing import messages_for
from sitemon.notify.sender import deliver
from sitemon.store import outbox
from sitemon.store.database import open_database
from tests.support.clock import FakeClock
from tests.support.mailserver import MailServer
from tests.support.website import Answer, Website


def make(folder):
    websites = {name: Website() for name in (*story.STORIES, "receiver")}
    mailserver, receiver, clock = MailServer(), websites["receiver"], FakeClock()
    (folder / "sitemon.toml").write_text(story.config(websites, mailserver, receiver, "sitemon.db"))
    config, raised_by = load_config(folder / "sitemon.toml"), {}

    def route(result):
        messages = messages_for(result, config)
        for alert in result.alerts:
            if alert.opened_in == result.check:
                raised_by[f"{result.site} {alert.rule}"] = next(m.id for m in messages if m.channel == "mail")
        return messages

    with closing(open_database(config.database)) as db:
        for check in range(1, story.CHECKS + 1):
            for name, deploy in story.STORIES.items():
                deploy(websites[name], check)
                clock.advance(minutes=12, microseconds=123)
                check_site(db, config.site(name), clock, route)
            if check in (3, 6):
                queue_digest(db, config, "weekly", clock)
            if check == 6:  # nothing gets through from now on
                mailserver.reply_to_data = lambda mail: "451 try later"
                receiver["/hook"] = Answer(status=503)
            deliver(db, config, clock)
        subprocess.run([sys.executable, "-m", "sitemon", "ack", "cafe"], cwd=folder, check=True)
        waiting = {name: [row.message.id for row in outbox.queued(db, name)] for name in config.channels}
        seen = {"history": story.as_seen(db), "waiting": waiting, "raised_by": raised_by}
    with closing(sqlite3.connect(config.database)) as connection:
        dump = "\n".join(connection.iterdump())
    dump = dump.replace(f"127.0.0.1:{mailserver.port}", "mail.example")
    for name, text in {"database.sql.gz": dump, "seen.json.gz": json.dumps(seen)}.items():
        packed = gzip.compress(story.without_ports(text, websites).encode(), mtime=0)
        Path(__file__).with_name(name).write_bytes(packed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make(Path(temporary))
