# ruff: noqa: F811 (fixtures are imported)
import re
from datetime import UTC

import pytest

from sitemon.model.change import Verdict
from sitemon.render import html
from sitemon.render.templating import TEMPLATES
from sitemon.report.chart import chart_of
from sitemon.report.result import write_results
from sitemon.web.rendering import templates
from tests.report.edited import edit, edited
from tests.support import results as make
from tests.support.browser import browser, page  # noqa: F401


@pytest.fixture
def show(page, tmp_path):
    def open_report(*results):
        with (tmp_path / "report.html").open("w", encoding="utf-8") as out:
            write_results(results, "html", out, UTC)
        page.goto((tmp_path / "report.html").as_uri())

    return open_report


def rows(page):
    return page.locator(".list li:visible")


def test_a_phone_shows_the_verdict_and_the_advice_without_scrolling_or_a_network(page, show):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 375, "height": 667})
    show(make.accident())
    assert page.inner_text("h1") == "212 pages removed from /products (80 gone)"
    advice = page.locator(".box").bounding_box()
    assert advice["y"] + advice["height"] < 667
    assert len(asked) == 1


def test_long_texts_do_not_widen_a_phones_page(page, show):
    long = "x" * 400
    changes = [make.added(f"/{long}/a", title=long), make.removed("/b/c")]
    changes += [make.moved(f"/{n}", f"/{long}/{n}", f"/ → /{long}/") for n in range(3)]
    page.set_viewport_size({"width": 375, "height": 667})
    show(make.result(changes, site=long, files=(make.failed_file(f"/{long}"),)), make.accident())
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_filter_reaches_the_last_of_50_000_changes(page, show):
    show(make.result(make.removed(f"/products/item-{n}") for n in range(50_000)))
    assert rows(page).count() == 15
    page.fill("input", "ITEM-49999 products")
    assert rows(page).all_inner_texts() == [make.url("/products/item-49999")]
    page.fill("input", "no such page")
    assert (rows(page).count(), page.inner_text("output")) == (0, "0 matches")
    page.fill("input", "")
    assert rows(page).count() == 15


def test_the_keyboard_pages_through_a_list(page, show):
    show(make.repair())
    page.get_by_role("button", name="Show more").press("Enter")
    assert rows(page).count() == 212 and not page.locator("button").is_visible()
    assert page.evaluate("document.activeElement.href") == make.url("/products/trail-shoe-15")


def test_a_rewrite_is_one_line_until_it_is_opened_or_searched(page, show):
    show(make.migration())
    assert rows(page).count() == 0 and "300 pages" in page.inner_text("summary")
    page.fill("input", "articles/post-299")
    assert make.url("/blog/post-299") in rows(page).inner_text()
    page.fill("input", "")
    page.locator("summary").press("Enter")
    assert rows(page).count() == 15


def test_beyond_the_cap_the_page_says_how_to_get_the_rest(page, show, monkeypatch):
    monkeypatch.setattr(html, "MAX_ROWS", 100)
    show(make.repair())
    page.fill("input", "trail-shoe-211")
    assert "does not hold every row" in page.inner_text("main") and "sitemon diff shop" in page.inner_text(
        "main"
    )


def test_rows_look_the_same_with_and_without_the_script(page, show, browser):
    show(make.accident())
    scriptless = browser.new_page(java_script_enabled=False)
    scriptless.goto(page.url)
    assert rows(scriptless).all_inner_texts() == rows(page).all_inner_texts()
    assert not scriptless.locator("input").is_visible()
    scriptless.close()


def test_a_strangers_text_stays_text(page, show):
    markup = '"></script><!--<script><img src=x onerror=oops()>'
    changes = [make.added(f"/{markup}", title=markup), make.added("javascript:oops()", verdict=Verdict.LIVE)]
    show(make.result(changes, site=markup, alerts=(make.alert(message=f"`{markup}` {markup}"),)))
    assert page.inner_text(".page-title") == markup and page.locator("img").count() == 0
    assert page.locator("a[href^=javascript]").count() == 0 and rows(page).count() == 2


def test_the_page_follows_the_dark_theme_but_prints_on_white_with_more_rows(page, show):
    show(make.repair())
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(background) == "rgb(255, 255, 255)" and rows(page).count() == 212


def test_shared_macros_work_under_a_content_security_policy():
    source = (TEMPLATES / "macros.html").read_text(encoding="utf-8")
    assert not re.search(r"\s(style|on[a-z]+)=|<script|<style", source)


@pytest.mark.parametrize("sizes", [(0, 0), (1, 1), (100, 101), (1480, 1270), (10_000_000, 0), (999, 1001)])
def test_the_chart_keeps_every_check_inside_its_grid(sizes):
    chart = chart_of([make.check(n, pages, raised=True) for n, pages in enumerate(sizes)], UTC)
    assert [mark.x for mark in chart.marks] == [0, 100]
    assert all(0 <= mark.y <= 100 for mark in chart.marks)


def test_a_sparkline_survives_a_clock_that_stood_still_and_is_described_in_words():
    chart = chart_of([make.check(1, 5, at=make.NOW), make.check(2, 7, at=make.NOW)], UTC)
    drawn = templates().get_template("macros.html").module.sparkline(chart)
    assert 'd="M0 ' in drawn and "lowest 5, highest 7" in drawn


def test_the_filter_finds_a_url_in_either_form_and_an_edits_words(page, show):
    changes = [make.added("/k%C3%BCche/topf"), make.added("/bad/wanne")]
    show(edited(edit("/plans", text=("with three seats", "with eleven seats")), changes=changes))
    for typed in ("KÜCHE", "k%c3%bcche", "K%C3%9CCHE"):
        page.fill("input", typed)
        assert rows(page).all_inner_texts() == [make.url("/küche/topf")]
    page.fill("input", "eleven")
    assert (rows(page).count(), page.inner_text("del"), page.inner_text("ins")) == (1, "three", "eleven")


def test_a_print_has_every_filtered_row_the_filter_and_the_moved_urls(page, show):
    changes = [make.removed(f"/{name}/{n}") for name in ("tents", "boots") for n in range(1_500)]
    changes += [make.moved(f"/tents/old-{n}", f"/camp/old-{n}", "/tents/ → /camp/") for n in range(20)]
    show(make.result(changes))
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.get_by_text("/camp/old-19").is_visible()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert rows(page).count() == 15
    page.fill("input", "tents")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert rows(page).count() == 1_520
    assert page.get_by_text("Filtered by “tents”: 1,520 matches").is_visible()
