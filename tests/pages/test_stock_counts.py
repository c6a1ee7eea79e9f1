"""A page whose lastmod moves with a count that is left out of its edits."""

from sitemon.model.visit import History, Visit
from sitemon.pages.edits import compare


def test_nothing_changed_is_said_only_if_the_count_has_stayed_too():
    last, left_out, found = None, (), []
    for count in (50, 49, 48, 47, 46, 45, 45, 44):
        visit = Visit(status=200, text=("Tent", f"{count} in stock", "It sleeps two."))
        _, left_out, edits = compare(History(last=last, left_out=left_out), visit, None, is_redated=True)
        last = visit if edits or not last else last
        found.append(edits and [*edits])
    assert found == [None, ["text"], ["text"], ["text"], None, None, {}, None]
