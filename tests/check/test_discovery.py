"""Finding a site's sitemaps, and walking them."""

import pytest

from sitemon.sitemaps import walk
from sitemon.sitemaps.discovery import USUAL_PATHS
from tests.support.watched import alerts, counts
from tests.support.website import Answer, one_after_another, page, paths, redirect


def errors(result):
    return " ".join(file.error for file in result.failed_files)


@pytest.mark.parametrize("path", [path for group in USUAL_PATHS for path in group])
def test_without_a_sitemap_line_the_usual_paths_are_tried(watched, website, path):
    website[path] = website.urlset(["/"])
    assert ((result := watched.check()).pages, result.complete) == (1, True)


def test_a_stale_sitemap_xml_does_not_hide_the_live_index(watched, website):
    website["/sitemap.xml"], website["/a.xml"] = website.urlset(["/"]), website.urlset(paths("a", 3))
    website["/sitemap_index.xml"] = website.index(["/a.xml"])
    assert watched.check().pages == 4


def test_guesses_that_redirect_to_one_file_count_once(watched, website):
    website["/sitemap_index.xml"] = website.urlset(["/"])
    website["/sitemap.xml"] = website["/wp-sitemap.xml"] = redirect("/sitemap_index.xml")
    assert len(watched.check().files) == 1


def test_an_app_that_answers_every_path_has_no_sitemap(watched, website):
    website.fallback = page()
    assert "no sitemap was found" in errors(watched.check())


def test_a_firewall_is_not_mistaken_for_a_site_without_sitemaps(watched, website):
    website.fallback = page(status=403)
    assert "403" in errors(watched.check())


def test_a_damaged_guess_names_its_own_cause(watched, website):
    website["/sitemap.xml"] = r"{\rtf1\ansi " + website.urlset(["/"])
    assert "rich text" in errors(watched.check())


@pytest.mark.parametrize(
    ("status", "failed"), [(503, {"failed": 1}), (429, {"failed": 1}), (403, {}), (404, {})]
)
def test_the_roots_outlive_robots_txt(watched, website, status, failed):
    watched.check(a=paths("a", 5))
    website["/robots.txt"], website["/sitemap.xml"] = Answer(status=status), website.urlset(["/tiny"])
    website["/a.xml"] = website.urlset(paths("a", 6))
    assert counts(watched.check()) == {"added": 1} | failed


def test_a_remembered_root_that_is_gone_gives_way_to_a_usual_path(watched, website):
    website["/wp-sitemap.xml"] = website.urlset(paths("a", 5))
    watched.check()
    website["/sitemap_index.xml"] = website.routes.pop("/wp-sitemap.xml")
    assert counts(watched.check()) == {}
    assert counts(watched.check()) == {}


@pytest.mark.parametrize(
    "trouble",
    [lambda good: page(), lambda good: one_after_another(page(status=404), good)],
    ids=["challenge", "blip"],
)
def test_trouble_with_a_remembered_root_never_makes_a_smaller_site(watched, website, trouble):
    website["/wp-sitemap.xml"] = website.urlset(paths("a", 5))
    watched.check()
    website["/wp-sitemap.xml"] = trouble(website["/wp-sitemap.xml"])
    website["/sitemap.xml"] = website.urlset(paths("a", 1))
    assert watched.check().pages == 5


def test_with_robots_txt_down_from_the_start_only_typed_urls_are_fetched(watched, website):
    website.deploy(a=paths("a", 3))
    robots, website["/robots.txt"] = website["/robots.txt"], Answer(status=500)
    website["/typed.xml"] = website.urlset(["/typed"])
    watched.configure(sitemaps=(website.url("/typed.xml"),))
    assert watched.check().pages == 1
    assert {hit.path for hit in website.hits} == {"/robots.txt", "/typed.xml"}
    website["/robots.txt"] = robots
    assert (counts(result := watched.check()), result.pages) == ({}, 4)


def test_a_root_that_robots_txt_stops_naming_loses_its_pages(watched, website):
    website["/a.xml"], website["/b.xml"] = website.urlset(["/a"]), website.urlset(["/b"])
    website.robots("/a.xml", "/b.xml")
    watched.check()
    website.robots("/a.xml")
    assert counts(watched.check()) == {"removed": 1}
    website["/c.xml"] = website.urlset(["/c"])
    website.robots("/a.xml", "/c.xml")
    assert counts(watched.check()) == {"added": 1}


def test_a_url_that_is_a_sitemap_is_the_only_root_even_while_it_fails(watched, website):
    website.deploy(other=["/other"])
    website["/map"] = website.urlset(["/one", "/two"])
    watched.configure(url=website.url("/map"))
    assert watched.check().pages == 2
    website["/map"] = page()
    assert counts(watched.check()) == {"unknown": 2, "failed": 1}


def test_a_sitemap_first_met_behind_a_challenge_is_not_taken_for_a_folder_for_good(watched, website):
    watched.configure(url=website.url("/map"))
    assert not watched.check().complete
    website["/map"] = website.urlset(["/one"])
    assert watched.check().pages == 1


@pytest.mark.parametrize("typed", ["/docs", "/docs/"])
def test_a_folder_counts_only_its_own_pages(watched, website, typed):
    website["/docs/sitemap.xml"] = website.urlset(["/docs/own"])
    watched.configure(url=website.url(typed))
    watched.check(a=["/docs", "/docs/a", "/docs-old/a", "/blog/a"])
    assert watched.entries_at(1).keys() == {"/docs", "/docs/a", "/docs/own"}
    del website.routes["/docs/sitemap.xml"]
    assert counts(watched.check()) == {"unknown": 1, "failed": 1}


def test_nested_and_circular_indexes_are_read_once(watched, website):
    website.robots("/top.xml", "/robots.txt.xml")
    website["/top.xml"] = website.index(["/top.xml", "/inner.xml"])
    website["/inner.xml"] = website["/robots.txt.xml"] = website.index(["/top.xml", "/a.xml?from=1&to=2"])
    website["/a.xml?from=1&to=2"] = website.urlset(["/"])
    assert watched.check().pages == 1
    assert len(website.hits) == 5


def test_a_root_may_turn_from_a_urlset_into_an_index(watched, website):
    website["/sitemap.xml"] = website["/en.xml"] = website.urlset(paths("a", 4))
    watched.check()
    website["/sitemap.xml"] = website.index(["/en.xml"])
    assert counts(watched.check()) == {}


def test_a_child_is_read_whatever_its_index_says_about_its_age(watched, website):
    website.sends_etags = True
    website.deploy(a=["/", "/old"])
    website["/index.xml"] = website["/index.xml"].replace("</loc>", "</loc><lastmod>2001-01-01</lastmod>")
    watched.check()
    website["/a.xml"] = website.urlset(["/"])
    assert counts(watched.check()) == {"removed": 1}


def test_a_child_on_another_host_is_followed_and_pages_elsewhere_are_kept(watched, website, new_website):
    storage = new_website()
    storage["/typed.xml"], storage["/a.xml"] = (
        storage.urlset([]),
        storage.urlset(["https://elsewhere.test/a"]),
    )
    website.robots("/index.xml")
    website["/index.xml"] = website.index([storage.url("/a.xml")])
    watched.configure(sitemaps=(storage.url("/typed.xml"),))
    assert watched.check().pages == 1


def test_an_html_sitemap_needs_no_other(watched, website):
    watched.configure(html_sitemaps=(website.url("/overview"),))
    website["/overview"] = '<!doctype html><a href="/one">1</a><a href="/two">2</a>'
    assert ((result := watched.check()).pages, result.complete) == (2, True)


def test_an_endless_chain_of_indexes_ends_at_the_depth_limit(watched, website):
    website.robots("/0.xml")
    website.fallback = lambda request: website.index([f"/{int(request.path[1:-4]) + 1}.xml"])
    assert "10 levels" in errors(watched.check())
    assert len(website.hits) == 1 + 11


def test_an_endlessly_wide_index_ends_at_the_file_limit(watched, website, monkeypatch):
    monkeypatch.setattr(walk, "MAX_FILES", 100)
    website.robots("/x.xml")
    website.fallback = lambda request: website.index(f"{request.path}-{n}.xml" for n in range(30))
    assert "100,000 files" in errors(watched.check())
    assert len(website.hits) < 30


@pytest.mark.parametrize("typed", ["/sitemap.xm", "/prodcts/"])
def test_a_mistyped_path_fails_until_a_page_is_under_it(watched, website, typed):
    website[typed] = page(status=404)
    watched.configure(url=website.url(typed))
    (file,) = watched.check(a=["/", "/products/hat"]).failed_files
    assert f"none of the 2 listed pages is under {typed.rstrip('/')}/" in file.error
    assert alerts(watched.check()) == {"unreadable": "raised"}
    first = watched.check(a=["/", f"{typed.rstrip('/')}/hat"])
    assert (first.baseline, first.complete, alerts(first)) == (True, True, {"unreadable": "resolved"})
    assert counts(watched.check(a=["/"])) == {"removed": 1}
