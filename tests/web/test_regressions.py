"""Regressions, links and linked URLs, as the fix list and the other screens show them."""

import csv
import io

import pytest

from sitemon.model.fix_list import Wanted
from sitemon.report.edits import Edits
from sitemon.report.period_lists import still_to_fix
from sitemon.report.period_summary import health_sentence
from sitemon.report.problems import pieces
from sitemon.store import fix_list
from tests.support.shop import BLOG, GONE, LISTED, MENU, PRODUCTS, TAG, article, deploy, html, schema
from tests.support.website import Answer, redirect
from tests.web.test_acknowledging import form_on, notices, send
from tests.web.test_problems import LIST

HEADINGS = "//*[@class='fixes']//h2"
SETTINGS = "probe = 100\nrate = 1000"


@pytest.fixture
def shop(new_board, website):
    deploy(website, head=TAG)
    board = new_board(settings=SETTINGS)
    board.check()
    return board


@pytest.fixture
def broken(shop, website):
    """Every page has a typo in its menu. The blog's have a second, and have lost their analytics tag."""
    deploy(website, [*MENU, "/newxomers/"], TAG)
    website.routes.update({path: html(article(path, [*MENU, "/newxomers/", "/rss"])) for path in BLOG})
    website["/rss"] = Answer(status=500)
    shop.check()
    return shop


def headings(board, query=""):
    return [found.text.strip() for found in board.page(f"{LIST}?{query}").xpath(HEADINGS)]


def written(board, format):
    listing = board.sitemon.site("shop").health.fix_list(Wanted())
    return "".join(pieces(listing, format, board.clock.now(), board.live.config.zone))


ALL = [
    "27 pages link to /newxomers/, which is 404",
    "12 pages link to /rss, which is 500",
    "12 listed pages have no analytics tag",
]


@pytest.mark.both_databases
def test_a_page_stands_under_each_of_its_regressions_and_counts_once(broken, monkeypatch):
    monkeypatch.setattr(fix_list, "_ROWS_AT_ONCE", 7)  # which ends in the middle of a page's problems
    assert headings(broken) == ALL
    assert broken.text(LIST, "//h1") == ["27 open problems"]
    assert broken.text(LIST, "//nav[@class='paging']/span[1]") == ["1–50 of 51"]
    for format in ("text", "markdown", "html"):
        text = written(broken, format).replace("`", "")
        assert all(heading in text for heading in ALL) and "27 open problems" in text
        assert text.count("Correct or remove the link") == 1
    response = broken.get("/api/sites/shop/problems")
    assert (response.headers["X-Total-Count"], len({row["url"] for row in response.json})) == ("27", 27)
    rows = {row["url"]: row for row in csv.DictReader(io.StringIO(written(broken, "csv")))}
    row, url = rows[broken.website.url(BLOG[0])], broken.website.url
    assert (len(rows), [*row][-2:]) == (27, ["details", "linked_from"])
    assert {*row["details"].split(" | ")} == {url("/newxomers/"), url("/rss")}
    assert (row["also"], row["linked_from"]) == ("missing-analytics", url("/blog/"))


def test_a_filter_leaves_only_the_headings_that_it_matches(broken):
    assert headings(broken, "problem=missing-analytics") == ALL[2:]
    assert headings(broken, "q=rss") == ALL[1:2]
    assert headings(broken, "problem=broken-link&section=/products") == [ALL[0].replace("27", "12")]
    assert headings(broken, "problem=unhealthy") == []


def test_old_and_new_links_to_one_url_are_one_heading_and_an_old_link_comes_last(new_board, website):
    deploy(website, [*MENU, "/imprint"])
    website["/"] = html(article("/", [*MENU, "/imprint", "/sale"]))
    board = new_board(settings=SETTINGS)
    board.check()
    website[BLOG[0]] = html(article(BLOG[0], [*MENU, "/imprint", "/sale"]))
    board.check()
    assert headings(board) == [
        "2 pages link to /sale, which is 404",
        "27 pages link to /imprint, which is 404",
    ]
    assert board.page(LIST).xpath(f"{HEADINGS}/span[1]/@class") == ["verdict alert", "verdict warning"]


def test_an_asset_a_type_and_a_selector_have_their_headings(new_board, website):
    website["/app.js"] = Answer("start()", headers={"Content-Type": "text/javascript"})
    deploy(website, head='<script src="/app.js"></script>' + schema("Product"))
    board = new_board(settings=SETTINGS + '\nexpect = { "/" = "button.buy" }')
    board.check()
    website["/app.js"] = GONE
    website["/"] = html(article("/", MENU).replace("class=buy", ""))
    board.check()
    assert {*headings(board)} == {
        "26 pages load /app.js, which is 404",
        "1 page lacks the element button.buy",
        "1 page lacks the schema.org type Product",
    }


@pytest.mark.both_databases
def test_a_tick_accepts_only_the_problem_of_its_heading(broken):
    tree = broken.page(LIST)
    under_rss = tree.xpath("//section[contains(h2, '/rss')]//input/@value")
    done = send(broken, form_on(tree, "/problems?back"), chosen=under_rss)
    assert "Acknowledged 12 pages." in notices(done)
    assert headings(broken) == [ALL[0], ALL[2]]
    assert headings(broken, "acknowledged=yes") == [ALL[1]]
    message = broken.state.status("shop").alerts[0].message
    assert "/rss" not in message and "For those that link to a broken URL" in message
    assert "Undo for the ticked pages" in broken.text(f"{LIST}?acknowledged=all")[0]
    assert "acknowledgement of 12 pages" in notices(send(broken, form_on(done, "/undo")))
    assert headings(broken) == ALL


def test_a_pages_screen_has_each_problem_and_who_links_to_it(broken):
    screen = f"/sites/shop/page?url={BLOG[0]}"
    assert broken.text(screen, "//section[contains(@class, 'box')]/div/p/b") == [
        "This page links to /newxomers/, which is 404.",
        "This page links to /rss, which is 500.",
    ]
    assert broken.text(screen, "//section[contains(@class, 'linking')]//li") == [broken.website.url("/blog/")]
    send(broken, form_on(broken.page(screen), "/problems?back"))
    assert headings(broken) == [ALL[0].replace("27", "26"), *ALL[1:]]


def test_a_broken_link_target_is_not_called_healthy(broken):
    (text,) = broken.text("/sites/shop/page?url=/newxomers/")
    assert "gone, HTTP 404" in text and "Linked from 27 pages" in text and "has linked to it" in text
    assert "healthy" not in text and "old URL" not in text and "Visit in every check" not in text


def test_a_lost_page_names_the_pages_that_still_link_to_it(shop, website):
    website[PRODUCTS[0]] = website["/blog/"] = GONE
    shop.check(a=[path for path in LISTED if path != PRODUCTS[0]])
    notes = shop.text(f"{LIST}?problem=gone", "//p[@class='note linked']")
    assert "linked from /products/" in notes and any(note.endswith("and 20 more") for note in notes)
    assert f"linked from {website.url('/products/')}" in written(shop, "text")


def test_a_page_with_a_regression_is_healthy_everywhere_and_still_to_fix(broken):
    (health,) = broken.text("/sites/shop", "//section[contains(@class, 'health')]")
    assert (
        "27 healthy." in health and "27 healthy pages have a problem that does not block indexing" in health
    )
    assert broken.page("/sites/shop").xpath("//table[@aria-label='Health by section']//a") == []
    metrics = broken.get("/metrics").text
    assert 'unsound_pages{site="shop"} 0' in metrics and 'open_problems{site="shop"} 27' in metrics
    (site,), zone = broken.sitemon.report("1d").data.sites, broken.live.config.zone
    section = still_to_fix(site, zone)
    assert ([item.text.text for item in section.items], section.pages, section.more) == (ALL, 27, 0)
    assert "none has a serious problem" in health_sentence(site, zone)


def test_an_edit_does_not_repeat_the_regression_that_an_alert_tells(new_board, website):
    deploy(website, head=TAG + schema("Product") + '<meta name="description" content="Tents">')
    board = new_board(settings=SETTINGS)
    board.check()
    deploy(website, head='<meta name="robots" content="nofollow">')
    result = board.check()
    assert (result.visits.edited, Edits(result).group()) == (27, None)


@pytest.mark.both_databases
def test_a_url_that_is_only_linked_is_no_old_url_and_gets_no_redirect(shop, website):
    deploy(website, [*MENU, "/fresh", "/short", "/typo"], TAG)
    website.routes |= {"/fresh": html(article("/fresh", MENU)), "/short": redirect(BLOG[0])}
    shop.check()
    shop.sitemon.crawl("shop")
    assert "1 linked page is missing from the sitemap" in headings(shop, "listed=no")
    assert "always there" not in shop.text(f"{LIST}?listed=no")[0]
    assert (headings(shop, "listed=old"), shop.sitemon.site("shop").health.old_urls().total) == ([], 0)
    found = shop.sitemon.redirects("shop").data
    assert (found.proposals, [url for url in found.unlisted if url.target]) == ([], [])
    assert "/short" not in shop.get("/sites/shop/redirects.nginx").text
    assert {page.url for page in shop.sitemon.verify("shop", website.origin).pages} <= {
        *map(website.url, LISTED)
    }
    assert "1 linked page is missing from the sitemap" in shop.text("/sites/shop/report?from=1d")[0]
    assert shop.check().summary.counts == {}
