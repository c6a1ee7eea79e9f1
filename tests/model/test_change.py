import pytest

from sitemon.model.change import Change, Kind, changed_details
from sitemon.model.entry import Details, Entry, Video

OLD, NEW = "https://tea.test/old", "https://tea.test/new"


def test_a_move_shows_both_urls_and_no_fields():
    move = Change(Kind.MOVED, OLD, old_url=OLD, new_url=NEW, new_lastmod="2025")
    assert (move.url, move.to, move.fields) == (OLD, NEW, {})


def test_a_removal_has_only_an_old_side():
    removal = Change(Kind.REMOVED, "key", old_url=OLD, old_lastmod="2025")
    assert (removal.url, removal.to, removal.fields) == (OLD, None, {})
    assert (removal.old, removal.new) == (Entry(OLD, "2025"), None)


def test_only_fields_that_differ_in_meaning_are_shown_and_as_written():
    change = Change(
        Kind.MODIFIED,
        OLD,
        old_url=OLD,
        old_lastmod="2025",
        old_details=Details("daily", "0.50").pack(),
        new_url=OLD,
        new_details=Details("DAILY", "0.8").pack(),
    )
    assert change.fields == {"lastmod": ("2025", None), "priority": ("0.50", "0.8")}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Details(priority="1"), Details(priority="1.00")),
        (Details(images=(OLD + "/é",)), Details(images=(OLD + "/%c3%a9",))),
        (Details(hreflang=(("de-AT", OLD),)), Details(hreflang=(("de-at", OLD),))),
        (Details(videos=(Video(title="a\n b"),)), Details(videos=(Video(title="a b"),))),
    ],
)
def test_another_spelling_is_no_change(old, new):
    assert changed_details(old.pack(), new.pack()) == {}


def test_extensions_are_shown_as_lists_of_text():
    new = Details(None, "0", (NEW,), (Video(NEW, title="Brew"),), (("de", NEW),))
    assert changed_details(None, new.pack()) == {
        "priority": (None, "0"),
        "images": ([], [NEW]),
        "videos": ([], [NEW + " | Brew"]),
        "hreflang": ([], ["de " + NEW]),
    }
