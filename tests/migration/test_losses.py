"""`redirects`, for a stored site and for two lists."""

import pytest

from sitemon import Sitemon, SitemonError
from tests.migration.prose import article
from tests.support.website import page, paths

GONE = page(status=404)


@pytest.fixture
def app(sitemon, website, clock, monkeypatch):
    monkeypatch.chdir(sitemon.folder)
    sitemon.watch(website)
    website.fallback = lambda request: (
        GONE if "no-such" in request.path else page(f"<title>{request.path}</title>")
    )
    with Sitemon(clock=clock) as opened:
        yield opened


def proposed(result, website):
    def path(url):
        return url and url.removeprefix(website.origin)

    return {path(p.url): (path(p.to), p.confidence) for p in result.proposals}


def test_a_lost_page_is_matched_by_its_move_or_what_it_said(app, website):
    old, new = paths("blog", 4), paths("news", 4)
    website["/p/17"] = website["/tents/alpine"] = article("Alpine tent for two")
    website.deploy(a=["/", "/p/17", "/accepted", "/help/returns-policy", *old])
    app.check("shop")
    website.deploy(a=["/", "/tents/alpine", "/service/returns-policy", *new])
    website.routes |= dict.fromkeys(["/p/17", "/accepted", *old, new[3]], GONE)
    app.check("shop")
    app.ack("shop", "/accepted")
    found = proposed(app.redirects("shop"), website)
    assert found.pop(old[3])[0] != new[3]  # its new URL is broken
    assert (
        found
        == {
            "/p/17": ("/tents/alpine", "sure"),
            "/help/returns-policy": ("/service/returns-policy", "likely"),  # it still answers
            **{a: (b, "sure") for a, b in zip(old[:3], new[:3], strict=True)},
        }
    )


def test_two_lists_must_be_whole_and_may_differ_in_host(app, website, tmp_path):
    (tmp_path / "old.txt").write_text("https://shop.example/about\nhttps://shop.example/blog/red-tent\n")
    website.deploy(a=["/about", "/news/red-tent"])
    assert len(app.redirects("old.txt", "shop").to_dict()) == 2
    assert proposed(app.redirects("old.txt", "shop", ignore_host=True), website) == {
        "https://shop.example/blog/red-tent": ("/news/red-tent", "sure")
    }
    website["/a.xml"] = page(status=500)
    with pytest.raises(SitemonError, match="Cannot read all"):
        app.redirects("old.txt", "shop")


def test_the_command_writes_rules_only_for_a_named_server(sitemon, website, tmp_path):
    (tmp_path / "old.xml").write_text(website.urlset(["/blog/red-tent"]))
    (tmp_path / "new.xml").write_text(website.urlset(["/news/red-tent"]))
    command = ["redirects", "old.xml", "new.xml", "--output", "_redirects"]
    assert sitemon(*command).returncode == 2
    assert sitemon(*command, "--format", "netlify").returncode == 0
    assert "/blog/red-tent /news/red-tent 301" in (tmp_path / "_redirects").read_text()
