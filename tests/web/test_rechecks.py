from tests.support.website import page, paths, redirect
from tests.web.test_problems import LIST

SITE = "/sites/shop"


def recheck(board, address=LIST):
    """What it says that it found."""
    (found,) = board.text(board.submit(address, "/recheck").location, "//*[contains(@class, 'rechecked')]")
    return found


def last_check(board):
    return board.state.status("shop").last_check.number


def break_pages(board, answer):
    board.check(pages=["/", *paths("a", 20)])
    for path in paths("a", 20):
        board.website[path] = answer
    board.check()
    board.sitemon.recheck("shop")


def test_it_says_once_what_it_found_and_makes_no_check_for_listed_pages(new_board):
    board = new_board(settings="probe = 30")
    break_pages(board, page(status=404))
    for path in paths("a", 8):
        board.website[path] = page()
    found = recheck(board)
    assert "Rechecked 20 pages. 12 problems are open, down from 20." in found and "Still open" in found
    assert last_check(board) == 2
    assert "What the recheck found" not in board.text(LIST)[0]
    assert "9 healthy, and 12 with a problem" in board.text(SITE)[0]
    assert 'sitemon_unsound_pages{site="shop"} 12.0' in board.get("/metrics").text
    assert board.state.status("shop").last_check.unsound == 20
    events = board.text(f"{LIST}?alert=1", "//ol/li")
    assert "Partly fixed /a: 12 of 20" in events[-1] and events[-1].endswith("Recheck or crawl")


def test_it_says_so_when_no_page_could_be_visited(new_board):
    board = new_board(settings="probe = 30")
    break_pages(board, page(status=404))
    for path in paths("a", 20):
        board.website[path] = page(status=429)
    found = recheck(board)
    assert "No page could be rechecked" in found and "HTTP 429" in found


def test_a_fix_that_moves_the_pages_is_not_held_against_the_old_sitemap(new_board):
    board = new_board(settings="probe = 30")
    break_pages(board, page(status=404))
    board.website.routes.update(zip(paths("a", 20), map(redirect, paths("b", 20)), strict=True))
    board.website.deploy(pages=["/", *paths("b", 20)])
    found = recheck(board)
    assert "Read the sitemap, as check 3: 20 pages moved" in found and "Resolved" in found
    assert board.text(f"{LIST}?alert=1", "//ol/li//*[contains(@class, 'badge')]") == ["Raised", "Resolved"]


def test_it_reads_the_sitemap_first_when_pages_were_removed(board):
    board.accident().website.deploy(products=paths("products", 100), blog=paths("blog", 21))
    for path in paths("products", 100, 40):
        board.website[path] = page()
    found = recheck(board, SITE)
    assert "Read the sitemap, as check 4: 60 pages restored" in found and "Resolved" in found
    assert board.state.status("shop").alerts == ()
    assert "60 pages removed" in board.text(SITE, "//section[h2='Closed alerts']")[0]


def test_it_reads_the_sitemap_for_a_protected_page_that_left(new_board):
    board = new_board(settings='protect = ["/a/page-1"]')
    board.check(pages=paths("a", 30))
    board.check(pages=paths("a", 30, 2))
    board.website.deploy(pages=paths("a", 30))
    assert "Resolved" in recheck(board, f"{LIST}?alert=1") and last_check(board) == 3


def test_an_alert_about_files_offers_it_even_without_visits(new_board):
    board = new_board(settings="probe = 0")
    board.check(pages=paths("a", 5))
    assert "Recheck" not in board.text(LIST, "//button")
    sitemap, board.website["/pages.xml"] = board.website["/pages.xml"], page(status=500)
    while not board.check().alerts:
        assert last_check(board) < 6
    assert f"could not read {board.website.url('/pages.xml')}: HTTP 500" in recheck(board, f"{LIST}?alert=1")
    board.website["/pages.xml"] = sitemap
    assert "Resolved" in recheck(board, f"{LIST}?alert=1")


def test_a_timeline_has_each_further_loss(board):
    board.accident().check(products=paths("products", 35), blog=paths("blog", 21))
    for path in paths("products", 100, 35):
        board.website[path] = redirect("/products/page-1")
    recheck(board)
    badges = board.text(f"{LIST}?alert=1", "//ol//*[contains(@class, 'badge')]")
    assert badges[:2] == ["Raised", "Grew"] and badges[-1] == "Resolved"


def test_a_whole_fix_is_not_told_as_a_partial_one_and_outdates_the_last_check(new_board):
    board, pages = new_board(settings="probe = 200"), paths("a", 120)
    board.check(pages=["/", *pages])
    board.website.routes.update(dict.fromkeys(pages, page("")))
    board.check()
    assert "In the last check, 121 of 121 pages visited: 120 have no title" in board.text(SITE)[0]
    board.website.routes.update(dict.fromkeys(pages, page()))
    recheck(board)
    assert board.text(f"{LIST}?alert=1", "//ol//*[contains(@class, 'badge')]") == ["Raised", "Resolved"]
    assert board.text(f"{LIST}?alert=1", "//*[.='Began']/following-sibling::*[1]") == [
        "2 Mar 2026, 10:00 UTC"
    ]
    (text,) = board.text(SITE)
    assert "In the last check" not in text and "At its worst: 120 pages in /a had no title" in text
    newest = board.text(SITE, "//section[.//h2='What happened']//li")[0]
    assert newest.endswith("Resolved 120 pages work again Recheck or crawl")
