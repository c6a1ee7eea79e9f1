import weakref

from sitemon.diff.changes import ChangeSet
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import ChangeSpool
from sitemon.model.change import Change, Kind


def test_a_result_keeps_no_second_list_of_the_pages_that_went_and_came():
    """Each list may hold a temporary file open, and a round of checks keeps every site's result."""
    old = [Change(Kind.REMOVED, url, old_url=url) for url in ("http://e.test/a", "http://e.test/gone")]
    new = [Change(Kind.ADDED, url, new_url=url) for url in ("https://e.test/a", "https://e.test/new")]
    changes, pairing = ChangeSet(), Pairing(ChangeSpool(old), ChangeSpool(new)).by_rules()
    changes.add_paired(pairing)
    lists = weakref.ref(pairing.missing), weakref.ref(pairing.new)
    del pairing
    assert [alive() for alive in lists] == [None, None]
    assert [(change.url, change.to) for change in changes.dropped()] == [
        ("http://e.test/gone", None),
        ("http://e.test/a", "https://e.test/a"),
    ]
    assert [change.url for change in changes.arrived()] == ["https://e.test/new", "https://e.test/a"]
