"""Long, pruned and filtered histories."""

import csv
import io

import pytest

from sitemon.store import upkeep
from sitemon.store.sites import find_site
from tests.support.command import eventually
from tests.support.website import Answer, page, paths

ROWS = "//ul[contains(@class, 'changes')]/li/div/p[not(@class)]/a"
EVENTS = "//ol[@class='timeline']/li/*[@class='what']"
CHANGES = "/sites/shop/changes"
on_both_databases = pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])


def finished(board, address):
    return eventually(lambda: (response := board.get(address)).status_code == 200 and response)


def table(board, address):
    return list(csv.DictReader(io.StringIO(finished(board, address).data.decode("utf-8-sig"))))


def link(board, address, text):
    return board.page(address).xpath(f"//a[.='{text}']/@href")[0]


def dated(addresses, time):
    return [{"loc": address, "lastmod": time} for address in addresses]


@pytest.fixture
def pruned(board):
    """Each check adds a page. Checks 3 to 5 are kept."""
    for count in range(1, 6):
        board.check(pages=paths("a", count))
    upkeep.prune(board.db, find_site(board.db, "shop"), 3)
    return board


@pytest.mark.parametrize(
    ("span", "is_cut"),
    [
        *(("from=1&to=5", True), ("from=2&to=4", True), ("from=1&to=3", True), ("from=30d", True)),
        *(("from=3&to=5", False), ("from=2&to=3", False), ("to=3", False), ("from=1h", False)),
    ],
)
def test_a_link_into_pruned_history_says_so_and_so_do_its_own_links(pruned, span, is_cut):
    for address in (f"{CHANGES}?{span}", link(pruned, f"{CHANGES}?{span}", "Permanent link")):
        assert ("has been deleted" in pruned.text(address)[0]) is is_cut
    assert finished(pruned, f"/api/sites/shop/changes?{span}").json[0].get("pruned", False) is is_cut
    download = finished(pruned, link(pruned, f"{CHANGES}?{span}", "Download as CSV"))
    assert ("earlier-checks-deleted.csv" in download.headers["Content-Disposition"]) is is_cut


def test_a_span_from_before_the_first_check_is_not_called_pruned(board):
    assert "deleted" not in board.accident().text(f"{CHANGES}?from=30d")[0]


def test_after_a_prune_only_a_kept_start_is_called_the_first(pruned):
    (old,), (new,) = (pruned.text(f"/sites/shop/page?url=/a/page-{n}", EVENTS) for n in (0, 2))
    assert old.startswith("Earlier history has been deleted") and new.startswith("Added")


def test_presets_keep_the_filters(board):
    preset = link(board.accident(), f"{CHANGES}?from=1&kind=added&section=blog&q=page&show=all", "Past week")
    assert preset == f"{CHANGES}?kind=added&section=/blog&q=page&show=all&from=7d"


def test_a_filtered_view_has_one_count(board):
    board.check(a=dated(paths("a", 70), "2026-01-01"), b=paths("b", 9))
    board.check(a=dated(paths("a", 75), "2026-02-01T10:11:12Z"), b=paths("b", 12))
    address = f"{CHANGES}?to=2&section=a"
    assert board.text(address, "//h1") == ["75 changes match the filters"]
    assert board.text(address, "//nav[@class='paging']/span[1]") == ["1–50 of 75"]
    assert board.text(address, "//select[@name='section']/option") == ["All sections", "/a", "/b"]
    assert len(table(board, link(board, address, "Download as CSV"))) == 75


@on_both_databases
def test_everything_that_happened_has_the_pages_that_left_and_came_back(board):
    for count in (30, 28, 30):
        board.check(pages=paths("a", count))
    assert board.text(f"{CHANGES}?from=1", ROWS) == []
    everything = link(board, f"{CHANGES}?from=1", "Everything that happened")
    assert len(board.text(everything, ROWS)) == 4
    steps = [("removed", 2), ("restored", 3)]
    rows = table(board, link(board, f"{everything}&q=page-29", "Download as CSV"))
    assert [(row["kind"], int(row["check"])) for row in rows] == steps
    (served,) = finished(board, f"/api{everything}&q=page-29").json
    assert [(change["kind"], change["check"]) for change in served["changes"]] == steps


def test_everything_that_happened_has_an_edit_that_was_undone(board):
    for title in ("One", "Two", "One"):
        board.website["/a"] = page(f"<title>{title}</title>")
        board.check(pages=["/a"])
    counts = [len(table(board, f"{CHANGES}.csv?from=1&show={show}")) for show in ("net", "all")]
    assert counts == [0, 2]


def test_a_section_beyond_the_busiest_can_be_typed(board):
    board.check(pages=["/"])
    board.check(pages=["/", *(f"/part{n}/page" for n in range(60))])
    assert len(board.page(CHANGES).xpath("//input[@name='section']/../datalist/option")) == 50
    assert board.text(f"{CHANGES}?section=part9", ROWS) == [board.website.url("/part9/page")]


def test_the_fix_list_takes_any_section_too(board):
    board.check(pages=["/", *(f"/part{n}/page" for n in range(60))])
    board.check(pages=["/"])
    assert len(board.page("/sites/shop/problems").xpath("//input[@name='section']/../datalist/option")) == 50


def test_a_mistyped_date_keeps_the_form(board):
    response = board.accident().get(f"{CHANGES}?from=2026-13-01&to=3&kind=added")
    assert response.status_code == 400 and "Cannot tell when" in response.text
    assert 'name="from" value="2026-13-01"' in response.text and 'name="kind" value="added"' in response.text


@pytest.mark.parametrize(
    ("pasted", "listed"),
    [
        ("/a?utm_source=mail&utm_medium=x", "/a"),
        ("/a#reviews", "/a"),
        ("/b?gclid=1&id=7#top", "/b?id=7"),
        ("/c?utm_source=feed", "/c?utm_source=feed"),
    ],
)
def test_a_pasted_url_finds_its_page(board, pasted, listed):
    board.check(pages=["/a", "/b", "/b?id=7", "/c", "/c?utm_source=feed"])
    for address in (pasted, board.website.url(pasted)):
        text = board.get("/sites/shop/page", query_string={"url": address}).text
        assert f"<title>{board.website.url(listed)} · " in text


def test_an_unknown_parameter_leads_to_the_pages_without_it(board):
    board.check(pages=["/shoes"])
    assert board.text("/sites/shop/page?url=/shoes%3Fsize%3D9", "//li//a") == [board.website.url("/shoes")]


@on_both_databases
def test_the_feed_keeps_its_news_through_any_number_of_restamps(new_board):
    board = new_board(settings="probe = 0")
    for number in range(103):
        board.check(
            pages=dated(paths("a", 20 + bool(number)), f"2026-02-01T10:{number // 60:02}:{number % 60:02}Z")
        )
    assert board.get("/sites/shop/feed.atom").text.count("<entry>") == 2


@on_both_databases
def test_a_failing_file_comes_first_is_named_and_takes_one_line(board):
    board.accident().edit_config(settings="probe = 0")
    files = {f"part{n:02}": [f"/{n}"] for n in range(55)}
    board.check(products=paths("products", 40), blog=paths("blog", 21), **files)
    board.website["/part54.xml"] = Answer(status=503)
    board.check()
    board.check()
    assert "/part54.xml" in board.text("/sites/shop/files", "//ul[@class='rows files']/li")[0]
    for _ in range(14):
        board.check()
    lines = board.text("/sites/shop", EVENTS)
    assert lines[0].startswith("Incomplete 1 file could not be read: /part54.xml The last of 1")
    assert len(lines) <= 7 and "Alert 60 pages removed from /products (60 gone)" in lines


def test_an_open_alert_stays_in_what_happened(board):
    board.accident()
    for count in range(22, 36):
        board.check(products=paths("products", 40), blog=paths("blog", count))
    assert board.text("/sites/shop", EVENTS)[-1].startswith("Alert 60 pages removed")


@on_both_databases
def test_a_count_that_jumps_when_a_file_is_first_read_is_explained(board):
    board.website.deploy(a=paths("a", 5), b=paths("b", 30))
    board.website["/b.xml"] = Answer(status=503)
    board.check()
    board.check(a=paths("a", 5), b=paths("b", 30))
    for address in ("/sites/shop", "/sites/shop/checks", f"{CHANGES}?to=2"):
        assert "30 more pages counted, but not as added: a file was read" in board.text(address)[0]


def test_a_count_that_a_config_edit_changes_is_explained(board):
    board.check(pages=paths("a", 5) + paths("b", 3))
    for settings in ('ignore = ["/b/*"]', ""):
        board.edit_config(settings=settings)
        board.check()
    back, left, _ = board.text("/sites/shop", EVENTS)
    assert "3 more pages counted" in back and "3 pages no longer counted" in left


def test_a_paused_site_is_called_paused(new_board):
    board = new_board(settings="paused = true")
    assert "It is paused" in board.text("/sites/shop")[0]
    assert board.accident().text("/sites/shop", "//h1") == ["shop Alert Paused"]


def test_a_competitor_gets_no_advice_and_no_fix_list(new_board):
    board = new_board(settings='role = "competitor"').accident()
    board.website["/blog.xml"] = Answer(status=503)
    for _ in range(4):
        board.check()
    assert board.state.status("shop").alerts
    for address in ("/sites/shop", "/sites/shop/page?url=/products/page-99", f"{CHANGES}?to=3"):
        text = board.text(address, "//body")[0]
        assert not any(words in text for words in ("What to do", "Health", "Problem")), address
