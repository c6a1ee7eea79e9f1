"""What changes cost in the database, and that all of it comes back."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event, func, select, update

from sitemon.history import past
from sitemon.model.change import Kind
from sitemon.model.entry import unpack
from sitemon.store import changes, connection, schema, upkeep
from sitemon.store.database import open_database
from tests.support.watched import Watched, counts
from tests.support.website import one_after_another, paths

PAGES = paths("p", 120)


def stamped(locations, minute):
    return [{"loc": path, "lastmod": f"2026-01-01T09:{minute:02}:00Z"} for path in locations]


def translated(locations, languages):
    link = '<link rel="alternate" hreflang="l{0}" href="https://tea.test/l{0}{1}"/>'
    return [
        {"loc": path, "raw": "".join(link.format(n, path) for n in range(languages))} for path in locations
    ]


def total(db, of):
    with db.read() as reading:
        return reading.scalar(select(of))


def rows(db):
    return total(db, func.count(schema.changes.c.kind))


def minutes(watched, check):
    return {path: int(entry.lastmod[14:16]) for path, entry in watched.entries_at(check).items()}


@pytest.mark.parametrize("lacks", [0, 1])
@pytest.mark.parametrize("copied", [[], PAGES[5:60]])
def test_a_restamp_whose_two_reads_differ_takes_no_rows(watched, website, lacks, copied):
    watched.check(a=stamped(PAGES, 0), b=stamped(copied, 0))
    reads = [stamped(PAGES[1:], 10), stamped(PAGES[1:], 11)]
    del reads[lacks][0]
    website["/a.xml"] = one_after_another(*map(website.urlset, reads))
    website["/b.xml"] = one_after_another(*(website.urlset(stamped(copied, minute)) for minute in (10, 11)))
    assert counts(watched.check()) == {"removed": 1, "restamped": 119}
    assert rows(watched.db) == 1
    assert minutes(watched, 1) == dict.fromkeys(PAGES, 0)
    assert minutes(watched, 2) == dict.fromkeys(PAGES[1:], 11) | {PAGES[1]: 10 if lacks else 11}


def test_dates_that_only_the_first_read_gave_are_no_change(watched, website):
    watched.check(a=stamped(PAGES, 0))
    website["/a.xml"] = one_after_another(*(website.urlset(stamped(PAGES[1:], minute)) for minute in (10, 0)))
    assert counts(watched.check()) == {"removed": 1}


def test_a_page_that_joins_a_second_file_between_two_reads_is_restamped_once(watched, website):
    watched.check(a=stamped(PAGES, 0), b=["/other"])
    website["/a.xml"] = one_after_another(
        website.urlset(stamped(PAGES[2:], 10)), website.urlset(stamped(PAGES[1:], 11))
    )
    website["/b.xml"] = website.urlset(["/other", *stamped(PAGES[1:2], 12)])
    assert counts(watched.check()) == {"removed": 1, "restamped": 119}
    assert watched.entries_at(2)[PAGES[1]].lastmod == "2026-01-01T09:12:00Z"


@pytest.mark.both_databases
def test_the_extensions_of_changes_are_compressed_and_come_back(watched):
    watched.check(a=translated(PAGES, 20))
    before = watched.entries_at(1)
    found = list(watched.check(a=translated([*PAGES[1:], "/new"], 21)).changes.of_kind(Kind.MODIFIED))
    assert total(watched.db, func.sum(func.length(schema.change_details.c.texts))) < 40 * len(PAGES)
    assert total(watched.db, func.max(func.length(schema.changes.c.old_details))) < 30

    assert (
        len(found),
        list(changes.StoredChanges(watched.db, watched.stored, 2).of_kind(Kind.MODIFIED)),
    ) == (119, found)
    assert list(watched.diff(1, 2).changes.of_kind(Kind.MODIFIED)) == found
    assert watched.entries_at(1) == before
    _, ((_, added),) = past.page_history(watched.db, watched.stored, "/new")
    assert len(unpack(added.new_details).hreflang) == 21

    watched.check()
    upkeep.prune(watched.db, watched.stored, 3)
    assert total(watched.db, func.count(schema.change_details.c.block)) == 0


def test_extensions_that_the_first_format_kept_in_the_row_still_read(watched):
    watched.check(a=translated(["/a"], 3))
    before = watched.entries_at(1)
    watched.check(a=translated(["/a"], 4))
    with watched.db.write() as writing:
        writing.execute(update(schema.changes).values(old_details=before["/a"].details))
    assert watched.entries_at(1) == before


def test_a_long_write_of_another_process_is_waited_for(tmp_path, website, clock, monkeypatch):
    monkeypatch.setattr(connection, "LOCK_WAIT_SECONDS", 0.05)
    with closing(open_database(tmp_path / "sitemon.db")) as db:
        watched = Watched(db, website, clock)
        watched.check(a=["/"])
        other = sqlite3.connect(db.path, isolation_level=None, check_same_thread=False)
        other.executescript("PRAGMA cache_size = 1; BEGIN IMMEDIATE; CREATE TABLE filler (bytes)")
        waits = []

        @event.listens_for(db.engine, "handle_error")
        def write_as_each_wait_ends(error):
            waits.append(error)
            other.execute("INSERT INTO filler VALUES (zeroblob(100000))")
            if len(waits) == 3:
                other.close()

        assert (counts(watched.check(a=["/", "/new"])), len(waits)) == ({"added": 1}, 3)
