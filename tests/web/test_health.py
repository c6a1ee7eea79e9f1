import ast
from pathlib import Path

import pytest

import sitemon.web
from sitemon.model.problem import Presence
from sitemon.pages import old_urls
from sitemon.store.transaction import writing
from tests.support.website import page, paths, redirect
from tests.web.forms import SETTINGS, problems, table
from tests.web.test_problems import LIST, shown

SITE = "/sites/shop"


def test_a_baseline_of_missing_pages_is_not_ok_until_that_is_acknowledged(board):
    for path in paths("a", 4):
        board.website[path] = page(status=404)
    board.check(pages=paths("a", 4))
    assert board.text(SITE, "//h1") == ["shop Unhealthy"]
    assert board.text("/", "//h1") == ["1 site needs attention"]
    assert "4 of 4 visited pages have a problem." in board.text("/")[0]
    assert board.get("/api/sites").json[0]["state"] == "unhealthy"
    board.sitemon.ack("shop")
    assert board.text(SITE, "//h1") == ["shop OK"]


def test_counts_that_rest_on_a_sample_say_so(board):
    board.check(pages=paths("a", 3))
    assert "sample" not in board.text(SITE)[0] + board.text(LIST)[0]
    board.check(pages=paths("a", 200))
    visited = board.state.status("shop").visited
    assert f"This is a sample: nothing is known of the other {200 - visited}." in board.text(SITE)[0]
    assert f"Only {visited} of 200 listed pages have been visited" in board.text(LIST)[0]
    assert f"{visited} of 200 visited" in board.text("/")[0]


@pytest.mark.both_databases
def test_each_language_has_its_row_and_its_link_lists_just_what_it_counts(new_board):
    board = new_board(settings="probe = 30")
    broken = {"/journal": paths("journal", 1), "/de/journal": paths("de/journal", 2)}
    for path in (*broken["/journal"], *broken["/de/journal"]):
        board.website[path] = page(status=404)
    board.check(pages=[*paths("journal", 3), *paths("de/journal", 3), *paths("fr/journal", 3)])
    rows = board.page(SITE).xpath("//table[@aria-label='Health by section']/tbody/tr")
    assert [row[0].text for row in rows] == ["/de/journal", "/journal", "/fr/journal"]
    for row in rows[:2]:
        assert shown(board, row.xpath(".//a/@href")[0].partition("?")[2]) == broken[row[0].text]
    assert shown(board, "section=/de/journal") == shown(board, "language=de") == broken["/de/journal"]
    assert len(shown(board, "section=/journal")) == 3


@pytest.fixture
def migrated(new_board):
    """Twelve imported URLs redirect, and one never did."""
    board = new_board(settings="probe = 30")
    board.check(pages=["/", *paths("new", 12)])
    rows = [*zip(paths("old", 12), paths("new", 12), strict=True)]
    for old, new in rows:
        board.website[old] = redirect(new)
    board.website["/typo"] = page(status=404)
    text = "".join(f"{old},{new}\n" for old, new in [*rows, ("/typo", "/")])
    assert board.submit(SETTINGS, "/old-urls", table=table(text)).status_code == 303
    assert "Watching 13 old URLs for good" in board.text(SETTINGS)[0]
    return board


@pytest.mark.both_databases
def test_old_urls_are_counted_listed_and_alerted_on(migrated):
    def counts():
        return migrated.text(SITE, "//p[@class='old-urls']")[0]

    assert counts() == "13 old URLs outside the sitemap are watched: 13 are not tested yet."
    migrated.sitemon.recheck("shop")
    assert counts().startswith("13 old URLs outside the sitemap are watched: 12 work, 1 has never worked.")
    for path in (*paths("old", 11), "/new/page-0"):
        migrated.website[path] = page(status=404)
    migrated.check()
    migrated.sitemon.recheck("shop")
    assert counts().startswith(
        "13 old URLs outside the sitemap are watched: 1 works, 11 have stopped working, 1 has never worked."
    )
    assert sorted(shown(migrated, "listed=old")) == sorted([*paths("old", 11), "/typo"])
    (alert,) = migrated.state.status("shop").alerts
    assert alert.rule == "broken_redirects" and len(shown(migrated, f"alert={alert.number}")) == 11


def test_an_unlisted_urls_screen_says_where_it_is_from_and_what_it_does(migrated):
    def screen(path):
        return migrated.text(f"{SITE}/page?url={path}")[0]

    assert "Last visitnone yet" in screen("/old/page-1") and "Problem:" not in screen("/old/page-1")
    migrated.sitemon.import_clicks("shop", f"Page,Clicks\n{migrated.website.url('/clicked')},5\n".encode())
    migrated.sitemon.recheck("shop")
    working = screen("/old/page-1")
    assert working.startswith("Old URL") and "imported redirect table" in working and "clicks" not in working
    assert f"Redirects to{migrated.website.url('/new/page-1')} HTTP 301 → 200" in working
    assert "No visit has found it working" in screen("/typo") and "Problem: gone" in screen("/typo")
    assert "It has clicks" in screen("/clicked")


def test_a_twins_screen_says_that_it_is_one(board):
    """A loopback site has no twins of its own, so one of its URLs stands in."""
    board.check(pages=["/", "/a"])
    board.website["/twin"] = redirect("/a")
    with writing(board.db, board.live.config.site("shop"), board.clock.now()) as tx:
        old_urls.watch(tx, {board.website.url("/twin"): None}, Presence.TWIN)
    board.check()
    board.sitemon.recheck("shop")
    (text,) = board.text(f"{SITE}/page?url=/twin")
    assert text.startswith("Old URL") and "the homepage with or without www." in text and "healthy" in text


def test_a_table_of_another_site_is_refused(board):
    board.check(pages=["/"])
    answer = board.submit(SETTINGS, "/old-urls", table=table("https://other.example/a\n"))
    assert "other.example" in problems(answer)


def test_no_module_of_the_dashboard_takes_the_database():
    """The import contract cannot see an attribute."""
    for file in Path(sitemon.web.__file__).parent.rglob("*.py"):
        names = {
            node.attr for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Attribute)
        }
        assert not names & {"db", "_db", "existing_db"}, file
