"""Deciding redirects in the dashboard."""

import lxml.html
import pytest

from tests.support.website import page

SCREEN = "/sites/shop/redirects"
KEPT = ["/", "/tents/", "/tents/zephyr-pegs", "/careers"]


@pytest.fixture
def board(board):
    lost = ["/tents/zephyr", "/jobs", "/blog/red-stove"]
    board.check(a=[*KEPT, *lost])
    board.website.routes |= dict.fromkeys(lost, page(status=404))
    board.check(a=[*KEPT, "/news/red-stove"])
    board.sitemon.recheck("shop")
    return board


def row_of(tree, path):
    (row,) = tree.xpath(f"//li[.//input[@name='url' and contains(@value, '{path}')]]")
    return row


def press(board, path, label, address=SCREEN, **typed):
    """Returns the page that the browser shows next."""
    button = row_of(board.page(address), path).xpath(f".//button[text()='{label}']")[0]
    form = next(button.iterancestors("form"))
    values = dict(form.form_values()) | typed | {button.get("name", "save"): button.get("value", "")}
    response = board.client.post(form.action, data=values, follow_redirects=True)
    return lxml.html.fromstring(response.text)


def rules(board):
    lines = board.get(f"{SCREEN}.netlify").text.splitlines()
    return dict(line.split()[:2] for line in lines if line.startswith("/"))


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_each_kind_of_choice_reaches_the_download(board):
    assert board.text(SCREEN, "//h1") == ["2 redirects to decide"]
    assert board.text(SCREEN, "//nav[@class='counts']/a") == ["2 to decide", "0 chosen", "1 sure"]
    assert "Decide 2 redirects that are not sure" in board.text("/sites/shop/problems")[0]
    shown = press(board, "/tents/zephyr", "Accept")
    assert "chosen" in row_of(shown, "/tents/zephyr").text_content()  # it stays in view
    accepted = rules(board)["/tents/zephyr"]
    press(board, "/tents/zephyr", "Pick", f"{SCREEN}?show=chosen")
    assert {accepted, rules(board)["/tents/zephyr"]} == {"/tents/", "/tents/zephyr-pegs"}
    press(board, "/tents/zephyr", "Take the choice back", f"{SCREEN}?show=chosen")
    press(board, "/jobs", "Save", target="/careers")
    press(board, "/blog/red-stove", "No redirect", f"{SCREEN}?show=sure")
    board.check()
    assert board.text(SCREEN, "//h1") == ["1 redirect to decide"]
    assert rules(board) == {"/jobs": "/careers"}


def test_a_bad_target_stays_in_its_field_with_the_cause(board):
    row = row_of(press(board, "/jobs", "Save", target='/carreers"<b>'), "/jobs")
    assert row.xpath(".//input[@aria-invalid]/@value") == ['/carreers"<b>']
    assert "No sitemap of the site lists that page" in row.text_content()
    assert "/jobs" not in rules(board)


def test_a_choice_for_a_page_that_has_come_back_meanwhile_is_refused(board):
    (form,) = row_of(board.page(SCREEN), "/jobs").xpath(".//form[contains(@class, 'typing')]")
    board.check(a=[*KEPT, "/jobs"])
    response = board.client.post(form.action, data=dict(form.form_values()) | {"target": "/careers"})
    assert "The choice was not saved" in response.text and "needs no redirect" in response.text


def test_the_list_is_searched_and_a_wrong_one_refused(board):
    assert len(board.page(f"{SCREEN}?q=JOBS").xpath("//ul[contains(@class, 'redirects')]/li")) == 1
    assert board.get(f"{SCREEN}?show=other").status_code == 400
