import pytest

from sitemon.parse.robots import Robots, robots_text
from tests.parse.samples import SITE

RULES = "User-agent: *\nDisallow: /cart\n"


def robots(text):
    return Robots(text, SITE + "/robots.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_the_first_line_survives_any_way_of_saving(encoding):
    assert robots_text(RULES.encode(encoding)) == RULES


@pytest.mark.parametrize("start", ["<!DOCTYPE html>", "\n<HTML lang=en>", "<?xml?><!-- app --><html>"])
def test_of_a_web_page_only_the_rules_count(start):
    assert robots_text(f"{start}\n<p>Hello: there</p>\n{RULES}</html>".encode()) == RULES
    assert robots_text(f"{start}<script>links = {{\nsitemap: '/map',\nallow: true".encode()) == ""


def test_a_notice_before_the_rules_does_not_void_them():
    assert not robots(robots_text(f"<br /><b>Notice</b>\n{RULES}".encode())).allows(SITE + "/cart")


def test_a_huge_file_is_cut_between_rules():
    text = robots_text(b"Disallow: /abcdef\n" * 400_000)
    assert len(text) <= 512 * 1024
    assert text.endswith("/abcdef\n")


def test_loose_sitemap_lines_are_read():
    lines = [
        "sitemap : /Map.xml # ours",
        RULES,
        f"  SITEMAP:{SITE}/Map.xml",
        "Site-map: <https://cdn.test/a.xml>",
        f"Sitemap: {SITE}/b.xml, {SITE}/c.xml",
        "Sitemap:",
        "Sitemap: ftp://tea.test/d.xml",
        "# Sitemap: /old.xml",
    ]
    expected = [SITE + "/Map.xml", "https://cdn.test/a.xml", SITE + "/b.xml", SITE + "/c.xml"]
    assert robots("\r\n".join(lines)).sitemaps == expected


def test_the_longest_rule_wins_and_stars_match():
    rules = robots("User-agent: *\nDisallow: /a\nAllow: /a/open\nDisallow: /*/print$")
    assert [rules.allows(SITE + path) for path in ("/a/x", "/a/open", "/b/print", "/b")] == [0, 1, 0, 1]


def test_each_agent_has_its_own_group():
    rules = robots(
        "User-agent: Googlebot\nDisallow: /\nCrawl-delay: 9\n\nUser-agent: sitemon\nCrawl-delay: 1.5"
    )
    assert (rules.allows(SITE + "/"), rules.allows(SITE + "/", "Googlebot")) == (True, False)
    assert rules.crawl_delay == 1.5


@pytest.mark.parametrize("value", ["", "soon", "-1", "nan", "inf"])
def test_a_senseless_delay_is_none(value):
    assert robots(f"User-agent: *\nCrawl-delay: {value}").crawl_delay is None


@pytest.mark.parametrize(
    ("name", "barred"),
    [
        ("Googlebot/2.1", ["Googlebot"]),
        ("googlebot*", ["Googlebot"]),
        ("Sitemon/1.0 # ours", ["sitemon"]),
        ("Google", []),
        ("Googlebot-Image", []),
        ("site", []),
    ],
)
def test_a_group_binds_the_agent_of_its_whole_name(name, barred):
    rules = robots(f"User-agent: {name}\nDisallow: /")
    assert [agent for agent in ("Googlebot", "sitemon") if not rules.allows(SITE + "/", agent)] == barred


@pytest.mark.parametrize(
    ("rules", "path", "line"),
    [
        ("Disallow: /*?*\nAllow: /blog", "/blog?x=1", None),
        ("Disallow: /products\nAllow: /*?page=", "/products?page=2", "Disallow: /products"),
        ("Disallow: /*?", "/what-is-x%3F", None),
        ("Disallow: /*?", "?a=1", "Disallow: /*?"),
        ("Disallow: /*?", "/a#b?", None),
        ("Disallow: /a\nDisallow: /a/b # old", "/a/b/c", "Disallow: /a/b"),
        ("Disallow: /tea\nAllow: /t*a", "/tea", None),
        ("Disallow: /tea*\nAllow: /tea", "/tea", "Disallow: /tea*"),
        ("Disallow: /a$b", "/a$b", "Disallow: /a$b"),
        ("Disallow: /*ab*b$", "/ab", None),
        ("Disallow: *.pdf$", "/a.pdf.pdf", "Disallow: *.pdf$"),
        ("Disallow: tea", "/tea", None),
        ("Disallow:", "/", None),
        ("Disallow: /küche", "/k%c3%bcche", "Disallow: /küche"),
        ("Disallow: /k%c3%bcche", "/küche", "Disallow: /k%c3%bcche"),
        ("Disallow: /%74ea", "/tea", None),
        ("Disallow: /*[", "/a?size[]=1", "Disallow: /*["),
        ("Disallow: /\nAllow: /tea/index.html", "/tea/", None),
        ("Disallow: /\nAllow: /tea/index.html", "/tea/green", "Disallow: /"),
        ("Dissalow: /tea", "/tea", "Dissalow: /tea"),
        ("Disallow /tea", "/tea", "Disallow /tea"),
        ("Disallow /tea now", "/tea", None),
        ("Crawl-delay: 1\n\nUser-agent: GPTBot\nDisallow: /", "/", "Disallow: /"),
        ("Content-Signal: search=yes\nSitemap: /a.xml\nUser-agent: GPTBot\nDisallow: /", "/", "Disallow: /"),
        ("Disallow:\nUser-agent: GPTBot\nDisallow: /", "/", None),
        ("Disallow: /\nUser-agent: Googlebot", "/", None),
        ("Allow: /\nUser-agent: GPTBot\nAllow: /\nUser-agent: *\nDisallow: /a", "/a", "Disallow: /a"),
        ("Disallow: /" + "*a" * 500 + "b", "/" + "a" * 2000, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_deciding_line_is_the_one_that_google_goes_by(rules, path, line):
    assert robots(f"User-agent: *\n{rules}").disallow_line(SITE + path, "Googlebot") == line


def test_another_agent_s_delay_is_not_ours():
    assert robots("User-agent: Bingbot\nCrawl-delay: 9\nUser-agent: *\nDisallow: /a").crawl_delay is None
    assert robots("User-agent: *\nCrawl-delay: 1\nUser-agent: Bingbot\nCrawl-delay: 9").crawl_delay == 1
