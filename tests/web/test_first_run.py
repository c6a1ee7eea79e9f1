"""From an empty folder to a received alert, in a real browser and with no file edited."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.command import eventually
from tests.support.mailserver import MailServer
from tests.support.website import Answer, paths
from tests.web.served import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def mail():
    """Before the browser, whose event loop would be in the way of this one's start."""
    with closing(MailServer()) as server:
        yield server


def test_an_empty_folder_leads_to_a_received_alert(mail, page, sitemon, website):  # noqa: F811
    website.deploy(products=paths("products", 20))
    with serving(sitemon, "run", "--serve") as process:
        page.goto(process.url)
        page.get_by_label("URL").fill(website.origin)
        page.keyboard.press("Enter")
        expect(page.get_by_text("First check, 20 pages found")).to_be_visible()
        expect(page.get_by_text("/products.xml")).to_be_visible()

        page.get_by_role("link", name="Add an email channel").click()
        page.get_by_label("Send to").fill("seo@example.test")
        page.get_by_label("Server", exact=True).fill("127.0.0.1")
        page.get_by_label("From address").fill("bot@example.test")
        page.get_by_label("Encryption").select_option("none")
        page.get_by_label("Port", exact=True).fill(str(mail.port))
        page.get_by_role("button", name="Save and send a test").click()
        expect(page.get_by_text("A test message was sent")).to_be_visible()
        assert mail.to("seo@example.test")

        eventually(lambda: (sitemon.json("status")[0]["last_crawl"] or {}).get("ended_at"))
        website.deploy(products=paths("products", 8))
        for path in paths("products", 20, 8):
            website[path] = Answer(status=404)
        page.get_by_role("link", name="sitemon", exact=True).click()
        page.get_by_role("link", name="site", exact=True).click()
        page.get_by_role("button", name="Check now").click()
        eventually(lambda: any("12 of 20 removed" in sent.body() for sent in mail.to("seo@example.test")))
        assert "Traceback" not in process.log()
