"""The dashboard with the programs that people put beside it."""

import json
import re
from pathlib import Path

import feedparser
import pytest
import requests
import trustme
from playwright.sync_api import expect

from tests.support.browser import browser  # noqa: F401
from tests.support.command import eventually
from tests.support.firefox import firefox
from tests.support.ports import reserved_port
from tests.support.webservers import NGINX, program, running
from tests.support.website import Answer, page, paths
from tests.web.served import serving

PASSWORD = "voilà=sesame"
LOCKED = f'[dashboard]\npassword = "{PASSWORD}"'


@pytest.fixture
def port():
    with reserved_port() as number:
        yield number


def lose_pages(sitemon, website, **config):
    sitemon.watch(website, **config)
    website.deploy(pages=paths("a", 30))
    sitemon("check")
    for path in paths("a", 30, 10):
        website[path] = Answer(status=404)
    website["/küche"] = website["/k%C3%BCche"] = page("<title>Pots &amp; &lt;b&gt;pans</title>")
    website.deploy(pages=[*paths("a", 10), "/k%C3%BCche"])
    sitemon("check")


def test_prometheus_scrapes_the_metrics_with_either_kind_of_login(sitemon, website, tmp_path, port):
    prometheus = program("prometheus")
    lose_pages(sitemon, website, tables=LOCKED)
    logins = {
        "authorization": {"credentials": PASSWORD},
        "basic_auth": {"username": "p", "password": PASSWORD},
    }
    with serving(sitemon, "serve") as dashboard:
        targets = [{"targets": [dashboard.url.removeprefix("http://")]}]
        jobs = [{"job_name": kind, kind: login, "static_configs": targets} for kind, login in logins.items()]
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]

        def scraped():
            query = {"query": 'sitemon_open_problems{site="shop"}'}
            reply = requests.get(f"http://127.0.0.1:{port}/api/v1/query", query)
            series = reply.json()["data"]["result"] if reply.ok else []
            return len(series) == len(logins) and [one["value"][1] for one in series]

        with running([prometheus, *options, f"--web.listen-address=127.0.0.1:{port}"], port):
            assert eventually(scraped) == ["20", "20"]


def test_a_feed_parser_reads_the_feed(board):
    board.check(pages=["/"])
    board.check(pages=["/", "/k%C3%BCche?a=1&b=2"])
    response = board.get("/sites/shop/feed.atom")
    feed = feedparser.parse(response.data, response_headers={"content-type": response.content_type})
    assert (feed.bozo, feed.version, feed.feed.title) == (False, "atom10", "Sitemap changes of shop")
    newest, first = feed.entries
    assert newest.updated_parsed > first.updated_parsed and newest.id != first.id
    assert "/küche?a=1&amp;b=2" in newest.content[0].value
    assert board.text(newest.link, "//h1") == [newest.title] == ["1 page added"]


@pytest.mark.parametrize("slash", ["", "/"], ids=["keeps-the-path", "strips-the-path"])
def test_the_manuals_nginx_serves_owner_and_client_with_tls_under_a_path(
    browser,  # noqa: F811
    sitemon,
    website,
    tmp_path,
    port,
    slash,
):
    nginx = program("nginx", "nginx-light")
    base = f"https://127.0.0.1:{port}/sitemon"
    tables = f'[sites.blog]\nurl = "{website.origin}/pages.xml"\ntags = ["acme"]\n{LOCKED}'
    lose_pages(sitemon, website, general=f'base_url = "{base}"', tables=tables)
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    manual = (Path(__file__).parents[2] / "docs/dashboard.md").read_text()
    with serving(sitemon, "serve") as dashboard, browser.new_context(ignore_https_errors=True) as context:
        location = re.search("```nginx\n(.*?)```", manual, re.DOTALL)[1]
        location = location.replace("http://127.0.0.1:8080", dashboard.url.removesuffix("/sitemon") + slash)
        (tmp_path / "rules.conf").write_text(
            f"ssl_certificate tls.pem; ssl_certificate_key tls.pem; {location}"
        )
        (tmp_path / "server.conf").write_text(NGINX.format(port=f"{port} ssl", folder=tmp_path))
        with running([nginx, "-p", tmp_path, "-e", "error.log", "-c", tmp_path / "server.conf"], port):
            tab, failed = context.new_page(), []
            tab.on(
                "response", lambda reply: reply.status not in (200, 303, 304, 401) and failed.append(reply)
            )
            tab.goto(f"{base}/sites/shop")
            tab.get_by_label("password").fill(PASSWORD)
            tab.get_by_role("button", name="Sign in").click()
            tab.get_by_role("button", name="Acknowledge").click()
            expect(tab.locator("h1")).to_have_text("shop OK", timeout=30_000)
            assert [(cookie["secure"], cookie["path"]) for cookie in context.cookies()] == [
                (True, "/sitemon")
            ]
            tab.get_by_role("link", name="Settings").click()
            tab.get_by_label("Check every").fill("1d")
            padding = f"{website.url('/' + 'x' * 1_000)},0\n" * 19_000
            export = f"Top pages,Clicks\n{website.url('/a/page-1')},7\n{padding}".encode()
            assert len(export) > 19_000_000
            (tmp_path / "clicks.csv").write_bytes(export)
            tab.get_by_label("The export of Performance").set_input_files(tmp_path / "clicks.csv")
            tab.get_by_role("button", name="Import clicks").click()
            expect(tab.get_by_text("Last imported")).to_contain_text("7 clicks", timeout=30_000)
            expect(tab.get_by_label("Check every")).to_have_value("1d")
            tab.get_by_role("button", name="Sign out").click()
            tab.get_by_label("password").wait_for()
            tab.goto(sitemon("link", "create", "acme").stdout.strip())
            tab.get_by_role("link", name="blog").click()
            expect(tab.locator("h1")).to_contain_text("blog", timeout=30_000)
            assert tab.url.startswith(f"{base}/client/") and not failed


def test_back_shows_no_page_after_signing_out(browser, sitemon, website):  # noqa: F811
    sitemon.watch(website, tables=LOCKED)
    caching = browser.browser_type.launch(
        executable_path=program("chromium"), ignore_default_args=["--disable-back-forward-cache"]
    )
    with serving(sitemon, "serve") as dashboard, caching:
        tab = caching.new_page()
        tab.goto(f"{dashboard.url}/sites/shop")
        tab.get_by_label("password").fill(PASSWORD)
        tab.get_by_role("button", name="Sign in").click()
        tab.get_by_role("link", name="Audit").click()
        tab.get_by_role("button", name="Sign out").click()
        tab.get_by_label("password").wait_for()
        for address in ("/sites/shop/audit", "/sites/shop"):
            tab.go_back(wait_until="commit")
            expect(tab).to_have_url(dashboard.url + address)
            expect(tab.locator("h1")).to_have_text("Sign in", timeout=30_000)


def test_firefox_prints_every_row_of_a_report_and_of_the_fix_list(sitemon, website, tmp_path):
    lose_pages(sitemon, website)
    sitemon("diff", "shop", "-o", tmp_path / "report.html")
    with firefox(tmp_path / "profile") as tab, serving(sitemon, "serve") as dashboard:
        for address in ((tmp_path / "report.html").as_uri(), f"{dashboard.url}/sites/shop/problems"):
            tab.ask("Navigate", url=address)
            paper = tab.printed()
            assert [path for path in paths("a", 30, 10) if path not in paper] == []
            assert "Show more" not in paper and "Recheck" not in paper
