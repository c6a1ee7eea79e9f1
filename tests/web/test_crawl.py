"""Crawl now, a crawl's progress, and the sitemap against the site."""

import re
import threading
from datetime import timedelta

import pytest

from sitemon.check.later_visits import QueuedVisits
from sitemon.core import progress
from sitemon.fetch.limits import Budget
from tests.support.command import eventually
from tests.support.shop import BLOG, LISTED, MENU, article, deploy, html
from tests.support.website import paths

CRAWL = "/sites/shop/crawl"
SAID = "//section[contains(@class, 'crawled')]"


@pytest.fixture
def shop(new_board, website):
    deploy(website, listed=[*LISTED, "/lonely"])
    website["/fresh"], website[BLOG[0]] = html(article("/fresh")), html(article(BLOG[0], [*MENU, "/fresh"]))
    board = new_board(settings='tags = ["acme"]')
    board.check()
    return board


@pytest.mark.both_databases
def test_crawl_now_shows_the_sitemap_against_the_site(shop):
    assert "has not been crawled yet" in shop.text(CRAWL)[0]
    assert shop.submit(CRAWL, "/crawl").status_code == 303
    assert shop.text(CRAWL, SAID) == ["Crawled 29 URLs."]
    assert shop.text(CRAWL, "//ul[@class='figures']//b") == ["27", "1", "1"]
    assert shop.text(CRAWL, "//section[@class='depths']//td") == ["1", "2", "24"]
    near = shop.text(f"{CRAWL}?depth=1", "//section[@id='list']//li/p[1]")
    assert {*near} == {*map(shop.website.url, MENU[1:])}
    lists = shop.page(CRAWL).xpath("//ul[@class='figures']//a/@href")
    rows = [shop.text(link, "//form[@class='fixes']//li/div/p[1]") for link in lists]
    assert rows == [[shop.website.url("/lonely")], [shop.website.url("/fresh")]]
    assert "2 clicks from the homepage" in shop.text(f"/sites/shop/page?url={BLOG[0]}")[0]
    assert "no chain of links leads here" in shop.text("/sites/shop/page?url=/lonely")[0]
    assert "Last crawled just now" in shop.text("/sites/shop")[0]
    assert "sitemon_last_crawl_age_seconds{" in shop.get("/metrics").text


def test_the_result_names_the_alert_that_the_crawl_raised(shop, website):
    shop.sitemon.crawl("shop")
    deploy(website, ["/", "/products/"], listed=[*LISTED, "/lonely"])
    shop.submit(CRAWL, "/crawl")
    assert "orphaned" in shop.text(CRAWL, SAID)[0]


def test_the_site_s_page_puts_a_crawl_s_alert_down_to_no_check(shop, website):
    shop.sitemon.crawl("shop")
    deploy(website, ["/", "/products/"], listed=[*LISTED, "/lonely"])
    shop.sitemon.crawl("shop")
    (text,) = shop.text("/sites/shop")
    assert "in check 1" not in text and "no problem found" not in text
    newest = shop.text("/sites/shop", "//section[.//h2='What happened']//li")[0]
    assert "Alert" in newest and newest.endswith("orphaned, mostly in /blog Recheck or crawl")


def test_the_crawl_of_another_process_shows_its_progress_until_it_falls_silent(shop, website):
    deploy(website, listed=LISTED + paths("shop", 200))
    shop.check()
    next(
        QueuedVisits(
            shop.db, shop.live.config.site("shop"), shop.clock, lambda _: [], Budget(shop.clock)
        ).crawl()
    )
    crawl = shop.state.status("shop").crawl
    (bar,) = shop.now(CRAWL).xpath("//progress")
    assert 0 < int(bar.get("value")) == crawl.visited < int(bar.get("max")) == crawl.urls
    shop.clock.time += timedelta(minutes=5)
    said = f"The crawl stopped after {crawl.visited} of {crawl.urls} URLs. Crawl now goes on from there."
    assert shop.text(CRAWL, SAID) == [said]


def test_a_crawl_of_this_process_says_how_long_it_will_take(shop, website, monkeypatch):
    monkeypatch.setattr(progress, "_WATCHED_FOR_SECONDS", 0)
    go, last = threading.Event(), html(article("/shop/page-40"))
    deploy(website, listed=LISTED + paths("shop", 50))
    shop.check()
    website["/shop/page-40"] = lambda handler: go.wait(60) and last
    shop.submit(CRAWL, "/crawl")
    try:
        eventually(lambda: re.search(r"URLs visited: \d+ of \d+, about \d+ \w+ left", shop.get(CRAWL).text))
    finally:
        go.set()
    assert shop.text(CRAWL, SAID)[0].startswith("Crawled")


def test_a_client_sees_the_crawl_and_cannot_start_one(shop):
    shop.sitemon.crawl("shop")
    address = shop.sitemon.create_link("acme", "").address.rstrip("/") + CRAWL
    assert shop.text(address, SAID) == ["Crawled 29 URLs."] and not shop.page(address).xpath("//form")
    _, fields = shop.form(CRAWL, "/crawl")
    assert shop.client.post(address, data=fields).status_code == 404
    assert shop.state.crawls.get("shop") is None


@pytest.mark.parametrize(("setting", "status"), [("probe = 0", 200), ('role = "competitor"', 404)])
def test_no_crawl_is_offered_or_started_without_visits_or_for_a_competitor(new_board, setting, status):
    board = new_board(settings=setting)
    board.check(a=["/"])
    response = board.get(CRAWL)
    assert (response.status_code, "Crawl now" in response.text) == (status, False)
    assert board.client.post(CRAWL, data=board.form("/sites/shop", "/check")[1]).status_code == 409
