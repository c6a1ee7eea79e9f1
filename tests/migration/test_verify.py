"""`verify`, against a staging site on loopback. A second site stands for the live one."""

import csv
import io
import json

import pytest

from sitemon import Sitemon, SitemonError
from sitemon.migration.verification import write_verification
from tests.support.website import Answer, one_after_another, page, paths, redirect

GONE = page("<title>Not found</title>", 404)
NOINDEX = '<meta name="robots" content="noindex">'


@pytest.fixture
def live(new_website):
    return new_website()


@pytest.fixture
def verify(website, live, tmp_path, clock, monkeypatch):
    monkeypatch.chdir(tmp_path)
    website.fallback = GONE

    def run(old, new, **options):
        (tmp_path / "old.xml").write_text(live.urlset(old))
        if new is not None:
            website.deploy(a=new)
        for path in new or ():
            website.routes.setdefault(path, page(f"<title>{path}</title>"))
        with Sitemon(clock=clock) as app:
            return app.verify("old.xml", website.origin, **options)

    return run


def problems(result):
    return {"/" + page.url.split("/", 3)[3]: page.problem for page in result.pages if page.problem}


def test_each_fault_has_its_name_and_the_live_host_gets_no_request(verify, website, live, tmp_path):
    old, new = paths("product", 9), paths("shop", 9)
    website.routes |= {a: redirect(live.url(b)) for a, b in zip(old, new, strict=True)}
    website.routes |= {
        old[0]: GONE,
        old[1]: redirect(live.url("/")),
        old[2]: redirect("/via", 308),
        "/via": redirect(live.url(new[2])),
        new[3]: page(NOINDEX),
        old[4]: redirect(new[4], 302),
        old[5]: redirect(new[8]),
        old[6]: redirect(live.url(old[6])),
        old[7]: page(f'<meta http-equiv="refresh" content="0; url={live.url(new[7])}">'),
        "/about": page('<link rel="canonical" href="/elsewhere">'),
        "/jobs": page(),
    }
    result = verify(["/", "/about", "/jobs", *old], ["/", "/about", *new])
    assert problems(result) == {
        old[0]: "gone",
        old[1]: "redirects-to-start",
        old[2]: "redirect-chain",
        old[3]: "redirects-to-broken",
        old[4]: "temporary-redirect",
        old[5]: "wrong-target",
        old[6]: "redirect-loop",
        "/about": "canonicalised",
        "/jobs": "unlisted",
    }
    (chain,) = [page for page in result.to_dict()["pages"] if page["problem"] == "redirect-chain"]
    assert (chain["hops"], chain["via"]) == ([308, 301], [website.url("/via")])
    assert chain["target"] == chain["expected"] == website.url(new[2])
    assert (result.data.total, result.passed, live.hits) == (12, False, [])
    assert [path.name for path in tmp_path.iterdir()] == ["old.xml"]


def test_a_staging_site_that_only_knows_the_live_url_passes(verify, website, live):
    website.robots(live.url("/index.xml"), rules="Disallow: /")
    website["/index.xml"], website["/a.xml"] = live.index(["/a.xml"]), live.urlset(["/", "/about", "/boots"])
    for path in ("/", "/about", "/boots"):
        website[path] = page(f'{NOINDEX}<link rel="canonical" href="{live.url(path)}">')
    website["/shoes"] = redirect(live.url("/boots"))
    result = verify(["/", "/about", "/shoes"], None)
    assert (result.passed, live.hits) == (True, [])
    assert "noindex is not judged" in result.to_dict()["notes"][0]


def test_on_the_live_host_noindex_counts_and_a_move_to_another_domain_is_followed(
    verify, website, live, tmp_path
):
    website["/"] = page(NOINDEX)
    moved = ["/a", "/b", "/c"]
    website.routes |= {path: redirect(live.url(path)) for path in moved} | {"/b": redirect(live.url("/a"))}
    (tmp_path / "sitemon.toml").write_text(
        f'[sites.shop]\nurl = "{website.origin}"\nsitemaps = ["{live.url("/new.xml")}"]'
    )
    live["/new.xml"] = live.urlset(moved)
    result = verify([website.url(path) for path in ("/", *moved)], ["/"])
    assert problems(result) == {"/": "noindex", "/b": "wrong-target"}
    (tmp_path / "map.csv").write_text("old,new\n/b,/a\n")
    assert problems(verify([website.url("/b")], [], map="map.csv")) == {}


def test_staging_stands_in_for_the_new_domain_that_it_lists(verify, website, new_website):
    future = new_website()
    website.routes |= {"/": page(), "/boots": page(), "/shoes": redirect(future.url("/boots"))}
    result = verify(["/", "/shoes"], [future.url("/"), future.url("/boots")])
    assert (result.passed, future.hits) == (True, [])
    assert str(future.server_port) in result.to_dict()["notes"][0]


@pytest.mark.parametrize("status", [404, 500, 503, 403])
def test_one_bad_moment_is_no_fault(verify, website, status):
    pages = paths("a", 30)
    website.routes |= {path: one_after_another(page(status=status), page()) for path in pages}
    assert verify(["/", *pages], ["/", *pages]).passed


def test_one_bad_moment_is_no_fault_among_pages_that_have_that_fault(verify, website):
    pages = paths("a", 12)
    website.routes |= dict.fromkeys(pages[1:], GONE) | {pages[0]: one_after_another(GONE, page())}
    assert problems(verify(pages, pages)) == dict.fromkeys(pages[1:], "gone")


def test_staging_is_recognised_after_a_bad_moment_of_its_homepage(verify, website):
    website.routes |= {"/": one_after_another(page(status=503), page(NOINDEX)), "/a": page(NOINDEX)}
    assert verify(["/", "/a"], ["/", "/a"]).passed


def test_a_pause_that_the_host_asks_for_is_waited_out(verify, website):
    pages = paths("a", 20)
    website[pages[3]] = one_after_another(Answer(status=429, headers={"Retry-After": "30"}), page())
    assert verify(["/", *pages], ["/", *pages]).passed


def test_a_host_that_is_down_never_passes_and_is_left_alone(verify, website):
    pages = paths("a", 300)
    website.routes |= dict.fromkeys(["/", *pages], page(status=503))
    found = verify(pages, pages).data
    assert (found.exit_status, found.inconclusive, found.counts) == (3, 300, {})
    assert len(website.hits) < 100


def test_without_a_sitemap_only_the_map_can_pass_a_page(verify, website, tmp_path):
    website.routes |= {"/": page(), "/boots": page(), "/shoes": redirect("/boots")}
    (tmp_path / "map.csv").write_text("old,new\n/shoes,/boots\n")
    assert verify(["/shoes"], None, map="map.csv").passed
    found = verify(["/", "/shoes"], None, map="map.csv").data
    assert (found.exit_status, found.inconclusive) == (3, 1)


def test_a_map_says_what_is_expected(verify, website, live, tmp_path):
    website.routes |= {"/a": redirect("/x"), "/b": redirect("/x"), "/c": page()}
    (tmp_path / "map.csv").write_text(f"From;To\n/a;{live.url('/x')}\n{live.url('/b')};/y\n/c;/y\n/d;/y\n")
    result = verify(["/a", "/b", "/c"], ["/", "/x", "/y"], map="map.csv")
    assert problems(result) == {"/b": "wrong-target"}
    assert (result.data.not_redirected, result.data.only_in_map) == (1, 1)
    with pytest.raises(SitemonError, match="The map has no URL"):
        verify(["/z"], ["/"], map="map.csv")


def test_a_previous_result_shows_what_is_fixed(verify, website, tmp_path):
    pages = ["/", "/fixed", "/still", "/newly"]
    website.routes |= {"/fixed": GONE, "/still": GONE}
    (tmp_path / "before.json").write_text(json.dumps([verify(pages, pages).to_dict()]), "utf-16")
    website.routes |= {"/fixed": page(), "/newly": GONE}
    after = verify(pages, pages, previous="before.json").to_dict()
    assert after["since_previous"] == {"fixed": 1, "still-broken": 1, "newly-broken": 1}
    assert [page["since_previous"] for page in after["pages"]] == [
        "newly-broken",
        "still-broken",
        None,
        "fixed",
    ]
    with pytest.raises(SitemonError, match="not a result"):
        verify(pages, pages, previous="old.xml")


def test_every_format_names_each_hop_and_keeps_a_url_text(verify, website, clock):
    website.routes |= {"/a": redirect("/via"), "/via": redirect("/k%C3%BCche")}
    result = verify(["/a", "/<b>x"], ["/", "/k%C3%BCche"])
    written = {}
    for format in ("text", "markdown", "html", "csv", "json"):
        write_verification(result.data, format, out := io.StringIO(), clock.now().tzinfo)
        written[format] = out.getvalue()
    for format in ("text", "markdown", "html"):
        assert "301 → /via 301 → /küche 200" in written[format]
    assert "<b>x" not in written["html"]
    assert [row["hops"] for row in csv.DictReader(io.StringIO(written["csv"]))] == ["", "301 301"]
    assert json.loads(written["json"]) == [result.to_dict()]


def test_the_command_takes_a_stored_check_as_old(sitemon, website):
    sitemon.watch(website, "probe = 0")
    website.deploy(a=["/", "/shoes"])
    sitemon("check")
    website.deploy(a=["/", "/boots"])
    website["/shoes"] = redirect("/boots", 302)
    assert sitemon("verify", "shop@1", "shop").returncode == 0
    website["/shoes"] = GONE
    done = sitemon("verify", "shop@1", "shop")
    assert (done.returncode, "1 of 2 pages has a problem" in done.stdout) == (1, True)
    assert sitemon("compare", "shop@1", "shop", "--max-removed", "0").returncode == 1
    assert "Cannot tell when" in sitemon("verify", "shop@soon", "shop").stderr


def test_a_stored_sites_clicks_order_its_causes_pages_and_proposals(sitemon, website, live, tmp_path, clock):
    sitemon.watch(website)
    website.deploy(a=["/", "/a", "/b", "/c"])
    live.deploy(a=["/"])
    live.routes |= {"/a": GONE, "/b": GONE, "/c": redirect("/")}
    (tmp_path / "pages.csv").write_text(f"Page,Clicks\n{website.url('/b')},5\n{website.url('/c')},1200\n")
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        app.import_clicks("shop", tmp_path / "pages.csv")
        expected = [(website.url("/c"), 1200), (website.url("/b"), 5), (website.url("/a"), None)]
        for old in ("shop", "shop@1"):
            result = app.verify(old, live.origin)
            assert [(page["url"], page["clicks"]) for page in result.to_dict()["pages"]][:3] == expected
        write_verification(result.data, "text", out := io.StringIO(), app.config.zone)
        assert "(1,200 clicks)" in out.getvalue()
        website.routes |= dict.fromkeys(["/a", "/b", "/c"], GONE)
        website.deploy(a=["/"])
        app.check("shop")
        assert [(p["url"], p["clicks"]) for p in app.redirects("shop").to_dict()] == expected


def test_only_the_robots_txt_of_new_does_not_bind(sitemon, website, new_website, clock):
    third = new_website()
    third.robots(rules="Disallow: /private")
    third["/empty.xml"] = third.urlset([])
    sitemon.watch(website, f'sitemaps = ["{third.url("/empty.xml")}"]')  # a local host must be in the config
    website.deploy(a=["/"])
    website.robots("/index.xml", rules="Disallow: /")
    website.routes |= {"/a": redirect(third.url("/private")), "/b": redirect(third.url("/open"))}
    (old := sitemon.folder / "old.xml").write_text(website.urlset(["/", "/a", "/b"]))
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        result = app.verify(old, "shop")
    doubts = {page.url: page.inconclusive for page in result.pages if page.inconclusive}
    assert doubts == {website.url("/a"): "robots.txt blocks it"}
    assert not third.hits_on("/private") and third.hits_on("/open")


@pytest.mark.parametrize("wall", [page(NOINDEX), page("<title>Hetkinen</title>")])
def test_no_page_passes_with_the_answer_of_the_homepage_and_a_made_up_url(verify, website, wall):
    website.fallback = wall
    website.routes |= dict.fromkeys(["/", *paths("shop", 5)], wall)
    result = verify(["/", *paths("product", 5)], ["/", *paths("shop", 5)])
    assert [bool(page.inconclusive) for page in result.pages] == [True] * 6 and not problems(result)


def test_a_dead_url_does_not_pass_where_any_url_gets_the_homepage(verify, website):
    website["/"] = website.fallback = page("<title>Home</title>")
    result = verify(["/", "/about", "/dead"], ["/", "/about"])
    assert [page.url.rpartition("/")[2] for page in result.pages if page.inconclusive] == ["dead"]
