"""The main journeys, in a real browser against the real commands."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.command import Sitemon, eventually
from tests.support.website import Answer, paths, redirect
from tests.web.served import serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with serving(Sitemon(tmp_path_factory.mktemp("demo")), "demo", "--serve") as process:
        yield process.url


@pytest.fixture
def tab(page):  # noqa: F811
    """A breach of the Content-Security-Policy, or a request to another host, fails the test."""
    said, asked = [], []
    page.on("console", lambda message: said.append(message.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    assert not [text for text in said if "Content Security Policy" in text]
    assert len({url.split("/")[2] for url in asked if url.startswith("http")}) == 1


def press(tab, text):
    """Reach a link or button with Tab alone, and use it."""
    for _ in range(60):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.textContent").strip().startswith(text):
            with tab.expect_navigation():
                tab.keyboard.press("Enter")
            return
    pytest.fail(f"Tab does not reach {text}")


def test_the_demos_accident_leads_to_a_lost_pages_history(tab, demo):
    tab.goto(demo)
    tab.get_by_role("link", name="shop", exact=True).click()
    tab.get_by_role("link", name="120 pages removed").click()
    tab.locator(".changes a").first.click()
    expect(tab.locator(".timeline b")).to_have_text(["Restored", "Removed", "Bulk lastmod", "First seen"])


def test_work_that_ends_does_not_cancel_a_click(tab, demo):
    script = re.search(r'href="([^"]*/)[^"/]*\.css', tab.request.get(demo).text())[1] + "dashboard.js"
    working = '<div data-progress><p role="status"><b>Working.</b></p></div><a href="/slow">Next</a>'
    held = {}

    def answer(route):
        if route.request.is_navigation_request():
            route.fulfill(content_type="text/html", body=f'{working}<script src="{script}"></script>')
        else:
            held["progress"] = route

    def once_held(name):
        """Playwright runs a route's handler only during one of its own calls."""
        return eventually(lambda: tab.wait_for_timeout(1) or held.get(name))

    tab.route("**/working", answer)
    tab.route("**/slow", lambda route: held.update(click=route))
    with tab.expect_request(lambda request: "x-following-progress" in request.headers):
        tab.goto(f"{demo}/working")
    with tab.expect_request("**/slow"):
        tab.get_by_text("Next").click(no_wait_after=True)
    once_held("progress").fulfill(content_type="text/html", body="Done")
    tab.wait_for_timeout(500)
    once_held("click").fulfill(content_type="text/html", body="The next page")
    expect(tab.get_by_text("The next page")).to_be_visible()


def test_changes_are_compared_filtered_and_downloaded(tab, demo):
    tab.goto(f"{demo}/sites/shop/changes")
    tab.get_by_text("Compare any two").click()
    tab.get_by_label("From").fill("30d")
    tab.get_by_role("button", name="Compare").click()
    tab.get_by_label("Kind", exact=True).select_option("added")
    tab.get_by_label("Search the changes").fill("glacier")
    tab.get_by_role("button", name="Filter").click()
    expect(tab.locator(".changes li")).to_have_count(3)
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 4


def test_an_audit_appears_when_it_is_done(tab, demo):
    tab.goto(f"{demo}/sites/shop/audit")
    tab.get_by_role("button", name="Run the audit").click()
    expect(tab.get_by_text("361 pages in")).to_be_visible()


def test_every_page_fits_a_phone_in_the_dark(tab, demo):
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.emulate_media(color_scheme="dark")
    pages = (
        "",
        "/changes?from=1",
        "/changes?to=9",
        "/problems?acknowledged=all",
        "/problems?alert=1",
        "/checks",
        "/files",
        "/crawl",
        "/audit",
        "/report",
        "/page?url=/",
        "/page?url=a",
    )
    for path in ("/", *(f"/sites/shop{rest}" for rest in pages)):
        assert tab.goto(demo + path).ok
        expect(tab.locator("[data-progress]")).to_have_count(0, timeout=30_000)  # the page then reloads
        tab.wait_for_load_state()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375, path
        assert len({link.bounding_box()["y"] for link in tab.locator(".tabs a").all()}) == 1, path
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(19, 22, 27)"


def test_an_alert_is_acknowledged_with_the_keyboard_after_signing_in(tab, sitemon, website):
    sitemon.watch(website, tables='[dashboard]\npassword = "sesame"')
    for count in (30, 10):
        website.deploy(pages=paths("a", count))
        sitemon("check")
    with serving(sitemon, "serve") as process:
        tab.goto(f"{process.url}/sites/shop")
        expect(tab.get_by_label("password")).to_be_focused()
        tab.keyboard.type("sesame")
        press(tab, "Sign in")
        press(tab, "Acknowledge")
        expect(tab.locator("h1")).to_have_text("shop OK")


def test_lost_pages_are_seen_partly_fixed_rechecked_and_the_rest_acknowledged(tab, sitemon, website):
    sitemon.watch(website)
    website.deploy(pages=paths("a", 30))
    sitemon("check")
    for path in paths("a", 30, 10):
        website[path] = Answer(status=404)
    website.deploy(pages=paths("a", 10))
    sitemon("check")
    with serving(sitemon, "serve") as process:
        tab.goto(f"{process.url}/sites/shop")
        tab.get_by_role("link", name="See its pages").click()
        expect(tab.locator(".fixes li")).to_have_count(20)
        for path in paths("a", 25, 10):
            website[path] = redirect("/a/page-1")
        tab.get_by_role("button", name="Recheck").click()
        expect(tab.locator("h1")).to_contain_text("5 pages still missing")
        expect(tab.get_by_role("button", name="Recheck")).to_be_enabled()
        expect(tab.get_by_role("checkbox")).to_have_count(5)  # `all` does not wait
        for box in tab.get_by_role("checkbox").all():
            box.check()
        tab.get_by_role("button", name="Acknowledge the ticked pages").click()
        expect(tab.locator(".events .badge")).to_have_text(["Raised", "Partly fixed", "Acknowledged"])
        expect(tab.locator(".fixes li")).to_have_count(5)
    assert sitemon.json("problems", "shop") == []


@pytest.mark.parametrize("scripts", [True, False])
def test_check_now_shows_progress_and_then_the_result(browser, sitemon, website, scripts):  # noqa: F811
    website.deploy(pages=paths("a", 3))
    go, body = threading.Event(), website["/pages.xml"]
    website["/pages.xml"] = lambda handler: go.wait(60) and body
    sitemon.watch(website)
    with serving(sitemon, "serve") as process, browser.new_context(java_script_enabled=scripts) as context:
        tab = context.new_page()
        tab.goto(f"{process.url}/sites/shop")
        tab.get_by_role("button", name="Check now").click()
        expect(tab.get_by_role("status")).to_contain_text("Reading: 1 of 2")
        go.set()
        expect(tab.get_by_role("link", name="First check, 3 pages found")).to_be_visible()


def test_back_applies_the_filter_that_a_stored_report_shows(page, sitemon, website, tmp_path):  # noqa: F811
    sitemon.watch(website)
    for listed in (["/"], ["/", "/stove", *paths("a", 20)]):
        website.deploy(pages=listed)
        sitemon("check")
    sitemon("diff", "shop", "--format", "html", "--output", str(report := tmp_path / "report.html"))
    page.goto(report.as_uri())
    page.get_by_role("searchbox").fill("stove")
    page.goto(website.url("/"))
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("stove")
    expect(page.locator(".filter output")).to_have_text("1 match")
