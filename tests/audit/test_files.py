import gzip
from types import SimpleNamespace

import pytest

from sitemon.audit.files import MAX_BYTES, Location
from sitemon.fetch.robots import RobotsFile
from sitemon.model.memory import Scope
from sitemon.sitemaps.survey import Survey
from tests.support.website import Answer, page, paths, redirect


def test_a_clean_site_has_no_findings_and_no_page_is_visited(audit, website):
    website.deploy(a=["/", "/p"])
    assert audit() == {}
    assert [hit.path for hit in website.hits] == ["/robots.txt", "/index.xml", "/a.xml"]


def test_each_faulty_file_is_named_and_the_others_are_still_read(audit, website):
    website.deploy(ok=["/"], down=[], lost=[], amp=["/p?a&b"], bare=[], empty=[], inner=[], news=[])
    website["/down.xml"] = Answer(status=500)
    website["/lost.xml"] = Answer(website.urlset(["/lost"]), 404)
    website["/amp.xml"] = website["/amp.xml"].replace("&amp;", "&")
    website["/bare.xml"] = f"<urlset><url><loc>{website.url('/bare')}</loc></url></urlset>"
    website["/inner.xml"] = website.index(["/ok.xml"])
    assert {code: list(cases) for code, cases in audit().items()} == {
        "unreadable": ["/down.xml"],
        "bad-status": ["/lost.xml"],
        "malformed-xml": ["/amp.xml"],
        "nested-index": ["/inner.xml"],
        "wrong-namespace": ["/bare.xml"],
        "empty": ["/empty.xml"],
    }
    assert audit.last.pages == 4


def test_a_file_holds_50000_entries(audit, website):
    website.deploy(full=paths("a", 50_000), over=paths("b", 50_001))
    assert audit() == {"too-many-urls": {"/over.xml": "it has 50,001 entries"}}


def test_the_size_of_a_file_counts_unpacked(audit, website):
    website.deploy(a=[])
    website["/a.xml"] = gzip.compress(website.url("/").encode() + b"\n" * MAX_BYTES, 1)
    assert list(audit()) == ["too-large"]


def test_two_urls_of_one_file_make_no_duplicates(audit, website):
    website.deploy(a=["/"], b=[])
    website["/b.xml"] = redirect("/a.xml")
    assert audit() == {}


def test_the_rules_for_googlebot_count(audit, website):
    website.deploy(a=["/open/p", "/shut/p"])
    website.robots(
        "/index.xml", rules="Disallow: /open/\nUser-agent: Googlebot\nDisallow: /shut/\nDisallow: /a."
    )
    assert audit() == {
        "sitemap-blocked": {"/a.xml": "robots.txt says `Disallow: /a.`"},
        "blocked-by-robots": {"/shut/p": "robots.txt says `Disallow: /shut/`"},
    }


def test_robots_txt_does_not_speak_for_another_host(audit, website, new_website):
    other = new_website()
    website.deploy(a=["/", other.url("/shut/p")])
    website.robots("/index.xml", rules="Disallow: /shut/")
    assert (list(audit()), other.hits) == (["out-of-scope"], [])


def test_a_failing_robots_txt_is_an_error_and_nothing_is_judged_by_it(audit, website):
    website["/robots.txt"] = Answer(status=500)
    website["/maps/a.xml"] = website.urlset(["/p"])
    assert audit(at="/maps/a.xml") == {"unreadable": {"/robots.txt": "HTTP 500"}}


def test_a_sitemap_speaks_for_its_folder_until_robots_txt_names_it(audit, website):
    website["/blog/map.xml"] = website.urlset(["/blog", "/blog/p", "/shop/p"])
    assert audit(at="/blog/map.xml") == {
        "out-of-scope": {"/shop/p": "it is not under /blog/, where the sitemap is"},
        "not-in-robots": {"/blog/map.xml": ""},
    }
    website.robots("/blog/map.xml")
    assert audit(at="/blog/map.xml") == {}


def test_a_sitemap_under_a_named_index_may_be_audited_alone(audit, website):
    website.deploy(**{"maps/a": ["/p"]})
    assert audit(at="/maps/a.xml") == {}


def test_an_index_at_the_top_lends_its_reach_to_its_files(audit, website):
    website["/sitemap.xml"] = website.index(["/maps/a.xml"])
    website["/maps/a.xml"] = website.urlset(["/p"])
    assert audit() == {"not-in-robots": {"/sitemap.xml": ""}}


def test_a_configured_sitemap_that_nothing_points_to_is_noted(audit, website):
    website.deploy(a=["/"])
    website["/extra.xml"] = website.urlset(["/p"])
    typed = (website.url("/extra.xml"), website.url("/a.xml"))
    assert audit(sitemaps=typed) == {"not-in-robots": {"/extra.xml": ""}}


def test_the_www_twin_is_in_scope_under_its_own_robots_txt_and_http_is_not():
    own, twin, insecure = "https://shop.example", "https://www.shop.example", "http://shop.example"
    texts = {own: "User-agent: *\nDisallow: /a\nSitemap: /map.xml", twin: "User-agent: *\nDisallow: /b"}
    client = SimpleNamespace(robots=lambda origin: RobotsFile(f"{origin}/robots.txt", texts.get(origin, "")))
    location = Location(Survey(None, Scope(), texts[own], client=client), own)
    listed = [f"{twin}/a", f"{twin}/b", f"{insecure}/a"]
    assert [url for url in listed if location.blocks_google(url, url)] == [f"{twin}/b"]
    assert list(filter(location.scope_test(f"{own}/map.xml", f"{own}/map.xml"), listed)) == [f"{insecure}/a"]


def test_the_links_of_an_html_sitemap_are_left_out(audit, website):
    website.deploy(a=["/"])
    website.robots("/index.xml", rules="Disallow: /cart")
    website["/all"] = page('</head><body><a href="/cart">Cart</a><a href="/">Home</a>')
    assert audit(html_sitemaps=(website.url("/all"),)) == {}


@pytest.mark.parametrize("html_sitemaps", [(), ("/all",)])
def test_a_site_without_a_sitemap_is_unreadable(audit, website, html_sitemaps):
    assert list(audit(html_sitemaps=tuple(map(website.url, html_sitemaps)))) == ["unreadable"]
    assert audit.last.saw_nothing


def test_a_local_file_has_no_host_scope_or_robots_txt(audit, website, tmp_path):
    (tmp_path / "robots.txt").write_text("User-agent: *\nDisallow: /")
    (tmp_path / "map.xml").write_text(website.urlset(["/a", "https://other.example/b"]))
    assert (audit(tmp_path / "map.xml"), website.hits) == ({}, [])


def test_a_build_folder_is_judged_by_its_robots_txt(audit, website, tmp_path):
    (tmp_path / "robots.txt").write_text("User-agent: *\nDisallow: /shut")
    (tmp_path / "sitemap.xml").write_text(website.urlset(["/", "/shut", "https://other.example/shut"]))
    assert audit(tmp_path) == {
        "blocked-by-robots": {"/shut": "robots.txt says `Disallow: /shut`"},
        "not-in-robots": {str(tmp_path / "sitemap.xml"): ""},
    }


def test_relative_urls_of_a_local_file_get_no_made_up_host(audit, website, tmp_path):
    entries = ["/a", {"loc": "/a", "lastmod": "soon"}]
    (tmp_path / "index.xml").write_text(website.index(["/a.xml", "/b.xml"]).replace(website.origin, ""))
    (tmp_path / "a.xml").write_text(website.urlset(entries).replace(website.origin, ""))
    found = audit(tmp_path / "index.xml", probe=5)
    assert [list(found[code]) for code in ("unreadable", "duplicate-url")] == [["/b.xml"], ["/a"]]
    assert ".invalid" not in repr(audit.last)
    assert "cannot be visited" in audit.last.caveats[-1]


def test_an_index_saved_on_its_own_is_incomplete_but_not_at_fault(audit, website, tmp_path):
    (tmp_path / "index.xml").write_text(website.index(["/a.xml", "/b.xml"]))
    assert (audit(tmp_path / "index.xml"), len(audit.last.failed_files)) == ({}, 2)


def test_only_a_news_sitemap_may_be_empty(audit, website):
    names = ["newsletter", "renewsale", "news-sitemap", "sitemap_news", "googlenews", "news/2026"]
    website.deploy(a=["/"], **dict.fromkeys(names, ()))
    assert audit() == {"empty": {"/newsletter.xml": "", "/renewsale.xml": ""}}


def test_a_rule_matches_the_url_as_it_is_listed(audit, website):
    website.deploy(a=["/p?size[]=1", "/a%2Cb", "/a,c"])
    website.robots("/index.xml", rules="Disallow: /*[\nDisallow: /*%2C")
    assert list(audit()["blocked-by-robots"]) == ["/a%2Cb", "/p?size[]=1"]


def test_a_sitemap_that_is_blocked_for_all_is_blocked_and_not_unreadable(audit, website):
    website.deploy(a=["/"], b=["/b"], c=[])
    website["/c.xml"] = redirect("/maps/c.xml")
    website.robots("/index.xml", rules="Disallow: /b.xml\nDisallow: /maps/")
    assert audit() == {
        "sitemap-blocked": {
            "/b.xml": "robots.txt says `Disallow: /b.xml`",
            "/c.xml": "robots.txt says `Disallow: /maps/`",
        }
    }
    assert "obey_robots" not in repr(audit.last)


@pytest.mark.parametrize(("agent", "codes"), [("*", ["sitemap-blocked"]), ("sitemon", [])])
def test_a_blocked_sitemap_at_a_usual_path_is_a_fault_only_if_google_is_blocked(audit, website, agent, codes):
    website["/robots.txt"] = f"User-agent: {agent}\nDisallow: /"
    website["/sitemap.xml"] = website.urlset(["/"])
    assert list(audit()) == codes
    assert "`Disallow: /`" in audit.last.cannot_pass


def test_a_rule_that_bars_only_an_unlikely_guess_blocks_no_sitemap(audit, website):
    website.robots(rules="Disallow: /wp-")
    assert list(audit()) == ["unreadable"]
