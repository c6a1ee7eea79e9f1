"""The row of a page that stayed repeats nothing, and all of it comes back."""

import pytest
from sqlalchemy import select

from sitemon.history import past
from sitemon.model.change import Kind
from sitemon.store import changes, schema


def listed(day, **priorities):
    urls = {"tent": "/tent", "stove": "/stove", "kitchen": "/küche"}
    return [
        {"loc": path, "lastmod": f"2026-0{month}-0{day}", "priority": priorities.get(name, "0.5")}
        for month, (name, path) in enumerate(urls.items(), 1)
    ]


@pytest.mark.both_databases
def test_an_edit_stores_only_what_differs(watched, website):
    watched.check(a=listed(1))
    before = watched.entries_at(1)
    result = watched.check(a=listed(2, stove="0.9"))
    row = schema.changes.c
    with watched.db.read() as connection:
        assert set(connection.execute(select(row.kind, row.old_url, row.new_url, row.new_details))) == {
            ("lastmod", "", "", ""),
            ("lastmod", website.origin + "/küche", "", ""),
            ("modified", "", "", '{"priority":"0.9"}'),
        }

    watched.check(a=["/other"])
    assert watched.entries_at(1) == before
    for kind in (Kind.LASTMOD, Kind.MODIFIED):
        found = list(result.changes.of_kind(kind))
        assert list(changes.StoredChanges(watched.db, watched.stored, 2).of_kind(kind)) == found
        assert set(watched.diff(1, 2).changes.of_kind(kind)) == set(found)
    _, ((_, edit), _) = past.page_history(watched.db, watched.stored, "/stove")
    assert [edit] == found
