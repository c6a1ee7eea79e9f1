"""Has the second release write the two files beside this one.

    git worktree add ../second-release 9c1ab4e
    PYTHONPATH=../second-release python tests/store/format_0002/make.py

database.sql.gz is a dump of its SQLite database, and seen.json.gz is what it reported and sent.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import story

from sitemon import Sitemon
from sitemon.store import audits, client_links
from tests.store.format_0001.story import without_ports
from tests.support.clock import FakeClock
from tests.support.mailserver import MailServer
from tests.support.website import Website


def make(folder):
    websites = {name: Website() for name in story.STORIES}
    mailserver, clock, raised_by = MailServer(), FakeClock(), {}
    (folder / "sitemon.toml").write_text(story.config(websites, mailserver, None, "sitemon.db"))
    with Sitemon(folder / "sitemon.toml", clock=clock) as app:
        for check, age in enumerate(story.AGES, 1):
            clock.time = story.END - age
            for name, deploy in story.STORIES.items():
                deploy(websites[name], check)
                clock.advance(minutes=1, microseconds=123)
                for alert in app.check(name).data.alerts:
                    if alert.opened_in == check:
                        mail = mailserver.to("team@example.test")[-1]
                        raised_by[f"{name} {alert.rule}"] = (
                            mail.message["Message-ID"].strip("<>").split("@")[0]
                        )
                if clicked := story.CLICKS.get((name, check)):
                    rows = "".join(f"{websites[name].url(path)},10\n" for path in clicked)
                    (folder / "clicks.csv").write_text(f"Page,Clicks\n{rows}")
                    app.import_clicks(name, folder / "clicks.csv")
            if check == 6:
                app.ack("cafe")
        audits.save(app.db, "shop", audits.StoredAudit(app.audit("shop", probe=0).data, False), b"cases")
        _, token = client_links.create(app.db, "acme", clock.now())
        seen = {"reported": story.as_seen(app), "raised_by": raised_by, "token": token}
    with closing(sqlite3.connect(folder / "sitemon.db")) as connection:
        dump = "\n".join(connection.iterdump())
    dump = dump.replace(f"127.0.0.1:{mailserver.port}", "mail.example")
    dump = story.in_visits(dump, lambda visit: without_ports(visit, websites))
    for name, text in {"database.sql.gz": dump, "seen.json.gz": json.dumps(seen)}.items():
        packed = gzip.compress(without_ports(text, websites).encode(), mtime=0)
        Path(__file__).with_name(name).write_bytes(packed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make(Path(temporary))
