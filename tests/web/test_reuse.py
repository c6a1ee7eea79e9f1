"""Removing a site, a channel or a link in the browser leaves nothing for the next one."""

import pytest

from sitemon.store import outbox
from tests.support.website import Answer
from tests.web.forms import SETTINGS, marked, problems, saved, table

pytestmark = pytest.mark.both_databases


def notices(board, response):
    assert response.status_code == 303, response.text
    return board.text(response.location)[0]


def new_link(board, tag):
    location = board.submit("/settings", "/settings/links", tag=tag).location
    (link,) = board.now(location).xpath("//input[@aria-label='The client link']/@value")
    return link, location


def test_a_new_site_with_no_name_gets_nothing_of_a_removed_one(new_board, new_website):
    board, other = new_board(name="site").accident(), new_website()
    other.deploy(pages=["/", "/theirs"])
    board.submit("/sites/site/settings", "/remove")
    location = board.submit("/add", "/add", url=other.origin, tags="globex").location
    assert location == "/sites/site-2" and "2 pages listed" in board.text(location)[0]
    link, _ = new_link(board, "globex")
    (shown,) = board.get(f"{link}api/sites").json
    assert (shown["site"], shown["url"], shown["alerts"]) == ("site-2", other.origin, [])
    assert board.get(f"{link}sites/site").status_code == 404


def test_a_name_with_the_history_of_another_url_is_refused_until_that_is_deleted(board):
    board.accident().submit(SETTINGS, "/remove")
    typed = {"url": board.website.url("/other/"), "name": "shop"}
    (cause,) = marked(board.submit("/add", "/add", **typed))["name"]
    assert cause.startswith(f"The history of {board.website.origin} is stored as shop.")
    assert "shop is deleted." in notices(board, board.submit(SETTINGS, "/delete"))
    assert (board.sitemon.status(), board.get("/sites/shop").status_code) == ([], 404)
    board.page(board.submit("/add", "/add", **typed).location)
    assert board.sitemon.stored("shop").last_check == 1


def test_a_site_that_is_watched_again_is_not_deleted_from_an_old_tab(board):
    board.accident().submit(SETTINGS, "/remove")
    action, values = board.form(SETTINGS, "/delete")
    board.write_config()
    assert "still watched" in problems(board.client.post(action, data=values))
    assert board.sitemon.stored("shop").last_check == 3


def test_a_site_that_becomes_a_competitor_shows_a_client_nothing_of_before(new_board):
    board = new_board(settings='tags = ["acme"]').accident()
    said = notices(board, board.submit(SETTINGS, "/settings", role="competitor", tags="globex"))
    assert "is kept apart, as shop-old." in said
    link, _ = new_link(board, "globex")
    (shown,) = board.get(f"{link}api/sites").json
    assert (shown["site"], shown["last_check"], shown["alerts"]) == ("shop", None, [])
    assert board.get(f"{link}sites/shop-old/problems").status_code == 404


def test_a_list_of_rivals_leaves_an_own_site_alone_and_says_so(board):
    before, rivals = saved(board), f"url,role,tags\n{board.website.origin},competitor,globex\n"
    said = notices(board, board.submit("/import", "/import", table=table(rivals)))
    assert "Row 2 changed nothing" in said and "0 changed, 0 already there, 1 row skipped" in said
    assert saved(board) == before


def test_every_mistake_of_a_table_is_named(board):
    rows = "url,name,role\na.test,,rivl\nno site,,\nb.test,..,\nhttp://http://c.test,,\nd.test,,\n"
    said = problems(board.submit("/import", "/import", table=table(rows)))
    assert [number for number in range(2, 7) if f"row {number}: " in said] == [2, 3, 4, 5]


@pytest.fixture
def failing(new_board, website):
    """With two messages that its channel has refused."""
    website["/hook"] = Answer(status=500)
    board = new_board(tables=f'[channels.hook]\nwebhook = "{website.origin}/hook"').accident()
    outbox.save_cursor(board.db, "hook", outbox.Cursor(board.clock.now(), {}))
    assert len(board.sitemon.deliver()) == 2
    return board


def test_a_removed_channel_takes_its_messages_and_its_digest_position_along(failing):
    said = notices(failing, failing.submit("/settings/channels/hook", "/remove"))
    assert "Discarded 2 undelivered messages for hook." in said
    assert (outbox.waiting(failing.db), outbox.load_cursor(failing.db, "hook")) == ([], None)


def test_a_new_channel_gets_no_message_of_an_earlier_one_with_its_name(failing, website):
    failing.edit_config()
    failing.submit("/settings/add/webhook", "/add/webhook", webhook=website.url("/new"), name="hook")
    assert (list(failing.live.config.channels), outbox.waiting(failing.db)) == (["hook"], [])


def test_the_messages_of_a_channel_that_was_removed_by_hand_can_be_discarded(failing):
    failing.edit_config()
    assert "2 messages · the channel has been removed" in failing.text("/settings")[0]
    said = notices(failing, failing.submit("/settings", "/discard"))
    assert "Discarded 2 undelivered messages" in said and "Undelivered messages" not in said
    assert failing.sitemon.status()[0].data.waiting == ()


def test_a_link_is_a_whole_url_and_a_reload_makes_no_second(new_board):
    board = new_board(settings='tags = ["acme"]')
    link, location = new_link(board, "acme")
    assert link.startswith("http://localhost/client/") and board.get(link).status_code == 200
    assert link not in board.get(location).text
    assert len(board.sitemon.links()) == 1


def test_revoking_a_link_says_that_its_tag_has_another(new_board):
    board = new_board(settings='tags = ["acme"]')
    first, second = (board.sitemon.create_link("acme", "") for _ in range(2))
    said = notices(board, board.submit("/settings", f"/{first.link.id}/revoke"))
    assert f"The link {first.link.id} is revoked" in said and "acme still has 1 other link." in said
    assert [board.get(new.address).status_code for new in (first, second)] == [404, 200]
