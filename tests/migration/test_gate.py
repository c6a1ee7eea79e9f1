"""What the gate counts."""

import io

import pytest

from sitemon.diff.selection import Selection
from sitemon.migration.gate import gate_lines, run_gate
from sitemon.migration.proposals import Redirects
from sitemon.migration.redirects import lost_and_listed, propose
from sitemon.migration.rules import plan_rules
from sitemon.migration.servers import Server, write_rules
from sitemon.model.change import Kind
from sitemon.model.entry import Entry
from sitemon.parse.sitemap import parse_sitemap
from sitemon.report.sitemap_xml import save_sitemap

SITE = "https://shop.test"
SLUGS = ["tent", "küche", "2020/boots"]
BLOG, NEWS = ([f"/{folder}/{slug}" for slug in SLUGS] for folder in ("blog", "news"))


def urlset(paths):
    addresses = (SITE + path if path.startswith("/") else path for path in paths)
    return f"<urlset>{''.join(f'<url><loc>{address}</loc></url>' for address in addresses)}</urlset>"


def refresh(target):
    return f'<meta http-equiv="Refresh" content="0; url={target}">'


@pytest.fixture
def gate(tmp_path, clock):
    def run(old, new, files=None, max_removed=0, side="public", **options):
        files = {"../old.xml": urlset(old), "sitemap.xml": urlset(new), **(files or {})}
        (tmp_path / "public").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "public" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "public" / name).write_text(text)
        run.result, found = run_gate(tmp_path / "old.xml", tmp_path / side, clock, max_removed, **options)
        return found

    return run


def test_moves_count_beside_removals_unless_they_are_allowed(gate):
    found = gate([*BLOG, "/gone"], NEWS, max_removed=3)
    assert (found.removed, found.moved, found.exit_status) == (1, 3, 1)
    first, advice = gate_lines(found)
    assert first == "Gate failed: 1 page removed, 3 pages moved without a redirect, and at most 3 may be."
    assert "--allow-moves" in advice
    allowed = gate([*BLOG, "/gone"], NEWS, max_removed=1, allow_moves=True)
    assert (allowed.exit_status, gate_lines(allowed)) == (0, ["Gate passed: 1 page removed, and 1 may be."])


@pytest.mark.parametrize(
    ("rules", "moved"),
    [
        ("/blog/* /news/:splat 301", 0),
        ("\ufeff# moved\r\n\r\n  /blog/*\t/news/:splat   308! # in May\r\n", 0),
        (f"{SITE}/blog/* {SITE}/news/:splat", 0),
        ("/blog/:year/:slug /news/:year/:slug\n/blog/k%c3%bcche/ /news/küche\n/blog/t* /news/t:splat 302", 0),
        ("/blog/* /old/:splat\n/old/* /news/:splat", 0),
        ("/blog/* /news/tent", 0),
        ("/blog/:slug /news/:slug", 1),
        ("/blog/tent /404.html 404\n/blog/* /news/:splat", 1),
        ("/other/* /news/:splat", 3),
        ("https://other.test/blog/* /news/:splat", 3),
        ("/blog/* /wrong/:splat", 3),
        ("/blog/* / 301", 3),
        ("/blog/* /news/:splat 200", 3),
        ("/blog/* /news/:splat 301 Country=de", 3),
        ("/blog/* id=:id /news/:splat", 3),
        ("/blog/* /news/:splat\n/news/* /blog/:splat", 3),
    ],
)
def test_a_rule_counts_if_it_leads_to_a_listed_page(gate, rules, moved):
    assert gate(["/", *BLOG], ["/", *NEWS], {"_redirects": rules}).moved == moved


@pytest.mark.parametrize(
    ("status", "file", "moved"),
    [("301", "a stale page", 1), ("301!", "a stale page", 0), ("301", refresh("/news/tent"), 0)],
)
def test_a_file_is_served_in_place_of_a_rule_that_is_not_forced(gate, status, file, moved):
    found = gate(BLOG, NEWS, {"_redirects": f"/blog/* /news/:splat {status}", "blog/küche/index.html": file})
    advice = "The build still has blog/küche/index.html"
    assert (found.moved, advice in str(gate_lines(found))) == (moved, bool(moved))


def test_a_forced_catch_all_rule_is_a_loop(gate):
    files = {"_redirects": "/* /en/:splat 301!"} | {f"en{path}/index.html": "a page" for path in BLOG}
    assert gate(BLOG, [f"/en{path}" for path in BLOG], files).total == 3


@pytest.mark.parametrize(
    ("old", "new", "files", "total"),
    [
        ("/blog/tent/", "/news/tent/", {"_redirects": "/blog/tent /news/tent"}, 0),
        ("/blog/tent", "/news/tent", {"_redirects": "/blog/tent /news/tent/"}, 0),
        ("/jobs/", "/careers/", {"_redirects": "/jobs /careers"}, 0),
        ("/jobs", "/jobs/", {"_redirects": "/jobs /jobs/", "jobs/index.html": "a page"}, 0),
        ("/jobs", "/jobs/", {}, 1),
    ],
)
def test_the_host_adds_or_removes_a_trailing_slash(gate, old, new, files, total):
    assert gate(["/", old], ["/", new], files).total == total


def test_a_catch_all_rule_ends_at_the_build_s_own_pages(gate):
    files = {"_redirects": "/* /en/:splat 301"} | {f"en{path}/index.html": "a page" for path in BLOG}
    assert gate(BLOG, [f"/en{path}" for path in BLOG], files).total == 0


@pytest.mark.parametrize("base", ["", "/docs"])
def test_refresh_pages(gate, base):
    files = {
        "blog/tent/index.html": refresh(f"{SITE}{base}/news/tent"),
        "blog/küche.html": refresh("../news/küche"),
        "blog/2020/boots/index.html": "No refresh",
    }
    found = gate([base + path for path in BLOG], [base + path for path in NEWS], files)
    assert (found.moved, found.example[0]) == (1, f"{SITE}{base}/blog/2020/boots")


def test_a_renamed_page_that_the_build_redirects_has_moved(gate):
    found = gate(["/", "/jobs", "/team"], ["/", "/careers"], {"_redirects": "/jobs /careers\n/team /"})
    assert (found.total, gate.result.summary.counts) == (1, {Kind.MOVED: 1, Kind.REMOVED: 1})


def test_the_written_netlify_rules_pass(gate):
    old = [*BLOG, "/item.php?id=tent-pegs", *(f"/p/item-{n}" for n in range(10))]
    new = [*NEWS, "/item.html?id=tent-pegs", *(f"/shop/item-{n}" for n in range(10))]
    before, after = ([SITE + path for path in side] for side in (old, new))
    out = io.StringIO()
    write_rules(
        plan_rules(Redirects("shop", propose(*lost_and_listed(before, after)), after), Server.NETLIFY), out
    )
    files = {"_redirects": out.getvalue(), "item.php": "a file at the path of a query"}
    assert (gate(old, new).total, gate(old, new, files).total) == (14, 0)


def test_another_host_always_counts_unless_hosts_are_ignored(gate):
    preview = [f"https://preview.test{path}" for path in NEWS]
    files = {"_redirects": "/blog/* https://preview.test/news/:splat"}
    found = gate(BLOG, preview, files, allow_moves=True)
    assert (found.moved_to_other_hosts, found.exit_status) == (3, 1)
    assert "from shop.test to preview.test" in gate_lines(found)[1]
    assert gate(BLOG, preview, files, ignore_host=True).total == 0
    ignored = gate(BLOG, preview, {"_redirects": ""}, ignore_host=True)
    assert (ignored.moved, "--ignore-host" in str(gate_lines(ignored))) == (3, False)


def test_a_file_tells_nothing_of_redirects(gate):
    found = gate(BLOG, NEWS, side="public/sitemap.xml")
    assert gate_lines(found)[0] == "Gate failed: 3 pages moved, and at most 0 may be."


def test_sections_narrow_the_count_and_kinds_do_not(gate):
    old = [*BLOG, "/shop/a"]
    assert gate(old, NEWS, watched=Selection(sections=("/shop",))).total == 1
    assert gate(old, NEWS, watched=Selection(kinds=(Kind.ADDED,))).total == 4


def test_a_side_that_cannot_be_read_never_passes(gate):
    found = gate(BLOG, NEWS, {"sitemap.xml": urlset(BLOG)[:-20]})
    assert (found.exit_status, gate_lines(found)[0].startswith("Gate undecided")) == (3, True)


def test_a_sitemap_that_was_written_back_shows_no_change(tmp_path, clock):
    flaws = [
        "<lastmod>yesterday</lastmod>",
        "<lastmod>2026/1/2 03:04</lastmod>",
        "<lastmod>2026-03</lastmod>",
        "<priority>1.5</priority><changefreq>often</changefreq>",
        "<priority>0,333333</priority><changefreq>Daily</changefreq>",
        "<image:image><image:loc>/grün.png</image:loc></image:image>",
        "<video:video><video:title>No URL</video:title></video:video>",
        '<xhtml:link rel="alternate" hreflang="de" href="/de"/><xhtml:link hreflang="" href="/x"/>',
    ]
    entries = "".join(f"<url><loc>{SITE}/größe {n}</loc>{flaw}</url>" for n, flaw in enumerate(flaws))
    live, written = tmp_path / "live.xml", tmp_path / "written.xml"
    live.write_text(f"<urlset>{entries}</urlset>")
    save_sitemap([Entry(*row[1:]) for row in parse_sitemap(live.read_bytes(), SITE).listings], written, SITE)
    for sides in ((live, written), (written, live)):
        result = run_gate(*sides, clock)[0]
        assert (result.summary.counts, result.pages) == ({}, len(flaws))
    written.write_text(written.read_text().replace("daily", "weekly").replace("2026-03-01", "2026-04-01"))
    assert run_gate(live, written, clock)[0].summary.counts == {Kind.MODIFIED: 1, Kind.LASTMOD: 1}


def test_an_article_that_expired_since_a_stored_check_is_no_removal(sitemon, website):
    def publish(pages, articles):
        items = "".join(f"<item><link>{website.url(path)}</link></item>" for path in articles)
        website["/feed.xml"] = f'<rss version="2.0"><channel>{items}</channel></rss>'
        website["/pages.xml"] = website.urlset(pages)
        website.robots(website.url("/pages.xml"), website.url("/feed.xml"))

    sitemon.watch(website, "probe = 0")
    publish(["/", "/in-both"], ["/in-both", "/flood", "/vote"])
    sitemon("check")
    publish(["/"], ["/vote"])
    for _ in ("before the next check", "after it"):
        done = sitemon("compare", "shop@1", "shop", "--max-removed", "1")
        assert (done.returncode, "1 page removed, and 1 may be" in done.stdout + done.stderr) == (0, True)
        sitemon("check")
