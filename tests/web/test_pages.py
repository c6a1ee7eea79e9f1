from urllib.parse import quote

import pytest

from sitemon.model.errors import StoreError
from sitemon.store import browse, upkeep
from sitemon.store.sites import find_site
from tests.support.command import eventually
from tests.support.website import Answer, page, paths

ROWS = "//ul[contains(@class, 'changes')]/li//a"
EVENTS = "//ol[@class='timeline']/li/*[@class='what']"
on_both_databases = pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])


def test_with_no_sites_the_overview_says_what_to_do(new_board):
    assert new_board(name=None).form("/", "/add")


@on_both_databases
def test_trouble_sorts_first_and_an_overdue_check_is_trouble(new_board, website):
    others = (
        f'[sites.late]\nurl = "{website.origin}"\nschedule = "5m"\n[sites.lost]\nurl = "{website.origin}"'
    )
    board = new_board("calm", tables=others)
    board.check("lost", pages=paths("a", 30))
    board.check("late", pages=paths("a", 5))
    board.check("lost")
    board.check("calm")
    assert board.text("/", "//tbody//th") == ["lost", "late", "calm"]
    assert board.text("/", "//td[@class='state']/span[1]") == ["Alert", "Overdue", "OK"]
    assert board.text("/", "//h1") == ["2 sites need attention"]
    assert board.page("/").xpath("//svg/@aria-label") == ["From 30 to 5 pages in 2 checks"]


def test_a_site_that_was_never_checked_offers_its_first_check(board):
    assert "Not checked yet" in board.text("/sites/shop")[0]
    assert board.form("/sites/shop", "/check")
    assert "has not been checked yet" in board.get("/sites/shop/changes").text


@on_both_databases
def test_the_site_shows_its_alert_its_course_and_what_happened(board):
    board.accident().check()
    assert board.text("/sites/shop", EVENTS) == [
        "Alert 60 pages removed from /products (60 gone)",
        "1 page added to /blog",
        "Baseline First check, 120 pages found",
    ]
    assert len(board.page("/sites/shop").xpath("//g[@class='mark alert']")) == 1
    assert board.text("/sites/shop/checks", EVENTS)[0] == "No changes"


@on_both_databases
def test_growth_follows_moves_to_their_new_section_and_leaves_config_edits_out(board):
    board.check(pages=paths("blog", 10) + paths("shop", 30))
    board.check(pages=paths("journal", 10) + paths("shop", 33))
    board.edit_config(settings='ignore = ["/shop/page-1"]')
    board.check()
    cells = board.text("/sites/shop", "//section[@class='sections']//tbody/tr/*")
    assert cells == ["/shop", "32", "+3", "/journal", "10", "+10", "/blog", "0", "−10"]


@on_both_databases
def test_a_thinned_chart_keeps_its_ends_and_a_short_dip(board):
    for number in range(1, 21):
        board.check(pages=paths("a", 49 if number == 8 else 50))
    course = browse.course(board.db, find_site(board.db, "shop"), 1, stretches=2)
    assert {1, 8, 20} <= {check.number for check in course}
    assert len(course) <= 6


@on_both_databases
def test_the_summary_follows_what_changes_without_a_check(new_board):
    def said():
        return board.text("/sites/shop?period=all")[0]

    board = new_board(settings="probe = 0")
    board.check(a=paths("a", 3))
    board.website["/a.xml"] = Answer(status=503)
    while not board.check().alerts:
        assert "Closed alerts" not in said()
    assert "Baseline" in said() and "Closed alerts" not in said()
    board.sitemon.ack("shop")
    assert "Closed alerts" in said()
    upkeep.prune(board.db, find_site(board.db, "shop"), 2)
    assert "09:00 UTC" not in said() and "UTC" in said()
    board.path.write_text(board.path.read_text().replace('"UTC"', '"Asia/Tokyo"'))
    eventually(board.live.refresh)
    assert "UTC" not in said()


def test_a_failing_file_shows_its_error(board):
    board.check(a=paths("a", 3), b=paths("b", 4))
    board.website["/b.xml"] = Answer(status=503)
    board.check()
    (failed,) = board.text("/sites/shop/files", "//li[span='failed']")
    assert "/b.xml Sitemap with 4 pages" in failed and "HTTP 503" in failed
    assert "Cannot read /b.xml: HTTP 503" in board.text("/")[0]


def test_an_alert_that_ends_without_a_change_of_pages_is_shown_as_resolved(board, website):
    board.check(products=paths("products", 5))
    website["/products.xml"] = Answer(status=503)
    board.check()
    board.check()
    board.check(products=paths("products", 5))
    assert board.text("/sites/shop", EVENTS)[0] == "Resolved products.xml can be read again"


def test_the_overview_names_a_failing_folder_by_its_whole_url(board, website):
    board.check(site=website.url("/prodcts/"), products=paths("products", 5))
    assert f"Cannot read {website.url('/prodcts/')}: " in board.get("/").text


def test_an_alert_that_is_over_asks_for_no_action(board):
    assert "close the alert with “Acknowledge”" in board.accident().text("/sites/shop/changes?to=3")[0]
    for path in paths("products", 100, 40):
        board.website[path] = page()
    board.check(products=paths("products", 100), blog=paths("blog", 21))
    board.sitemon.recheck("shop")
    (text,) = board.text("/sites/shop/changes?to=3")
    assert text.startswith("Past alert") and "What to do" not in text


@on_both_databases
def test_a_page_tells_its_life_and_links_both_ends_of_a_move(board):
    board.check(pages=paths("blog", 5))
    board.check(pages=paths("journal", 5))
    old, new = (board.website.url(f"/{section}/page-1") for section in ("blog", "journal"))
    moved, first = board.text("/sites/shop/page?url=/blog/page-1", EVENTS)
    assert moved.startswith(f"Moved to {new}") and first == "First seen"
    assert board.text(f"/sites/shop/page?url={new}", EVENTS) == [f"Moved here from {old}"]


@on_both_databases
def test_pages_are_found_by_part_of_their_url(board):
    board.check(pages=["/Café/menu", "/a_b", "/axb"])
    assert board.text("/sites/shop/page?url=café", ROWS) == [board.website.url("/Café/menu")]
    assert board.text("/sites/shop/page?url=a_b", ROWS) == [board.website.url("/a_b")]


def test_a_url_in_a_request_is_never_fetched(board, new_website):
    other = new_website()
    board.check(pages=["/a"])
    assert board.get(f"/sites/shop/page?url={other.origin}/a").status_code == 404
    _, fields = board.form("/sites/shop", "/check")
    for action in ("check", "audit"):
        assert (
            board.client.post(f"/sites/{quote(other.origin, safe='')}/{action}", data=fields).status_code
            == 404
        )
    assert not other.hits


@pytest.mark.parametrize(
    "name", ["example.com/docs", "a:8080/changes", "Café & <b>?#%2F", "https://x.test//"]
)
def test_every_link_works_whatever_the_site_is_called(new_board, name):
    board = new_board(name).accident()
    start = f"/sites/{quote(name, safe='')}"
    assert board.text(start, "//h1") == [f"{name} Alert"]
    links = {
        link
        for address in ("/", start, f"{start}/changes")
        for link in board.page(address).xpath("//a/@href")
    }
    for link in {*links, f"/api{start}/changes"}:
        if link.startswith("/"):
            assert board.get(link.partition("#")[0]).status_code in (200, 202), link


def test_a_proxy_may_decode_the_slash_in_a_name(new_board):
    board = new_board("example.com/docs").accident()
    assert board.text("/sites/example.com/docs", "//h1") == ["example.com/docs Alert"]
    assert len(board.text("/sites/example.com/docs/changes", ROWS)) == 50


def test_a_strangers_text_stays_text(board):
    path = "/a/<script>alert(1)</script>\"'"
    board.website.fallback = page("<title>&lt;img src=x onerror=alert(1)&gt;</title>")
    board.check(pages=["/"])
    board.check(pages=["/", path])
    changes = board.page("/sites/shop/changes")
    for tree in (changes, board.page(changes.xpath(f"{ROWS}/@href")[0])):
        assert "<img src=x" in tree.text_content() and "<script>" in tree.text_content()
        assert not tree.xpath("//script | //img")


def test_the_oldest_check_left_by_pruning_keeps_its_changes(board):
    upkeep.prune(board.accident().db, find_site(board.db, "shop"), 3)
    for query in ("to=3", "from=2&to=3", "from=30d"):
        assert len(board.text(f"/sites/shop/changes?{query}", ROWS)) == 50
    assert board.text("/sites/shop/checks", "//h1") == ["1 check"]


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("/changes?from=soon", "Give a check"),
        ("/changes?to=99", "Its last is 3"),
        ("/changes?from=3&to=2", "Swap the two"),
        ("/changes?to=2001-01-01", "no check that early"),
        ("/changes?kind=lost", "Kinds: removed"),
        ("/changes?page=-1", "whole number"),
        ("/changes?q=%00", "plain text"),
        (f"/changes?to={'9' * 5000}", "at most 200"),
        ("?period=ever", "must be one of"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_parameter_is_explained(board, address, advice):
    response = board.accident().get(f"/sites/shop{address}")
    assert response.status_code == 400 and advice in response.text


def test_an_unusable_database_is_a_503_that_gives_the_cause(board, monkeypatch):
    def fail():
        raise StoreError("The disk is full.")

    monkeypatch.setattr(board.db, "read", fail)
    assert board.get("/").status_code == 503 and "The disk is full." in board.get("/").text
    assert board.get("/api/sites").json == {"error": "The disk is full."}
    health = board.get("/healthz")
    assert health.status_code == 503 and "disk" not in health.text


def test_a_url_with_a_trailing_slash_leads_to_its_page(board):
    board.check(a=["/"])
    for path in ("/sites/shop", "/sites/shop/changes", "/settings", "/api/sites"):
        assert board.get(f"{path}/").location == path
    assert board.get("/sites/shop/?period=7d").location == "/sites/shop?period=7d"
    for path in ("/sites/nobody/", "/nothing/", "/sites/", "/sites/shop/check/"):
        assert board.get(path, follow_redirects=True).status_code == 404
