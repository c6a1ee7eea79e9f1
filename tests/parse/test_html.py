import pytest

from sitemon.model.file import Failure, FileKind
from sitemon.parse.html import PageHead, parse_html_sitemap, parse_page_head
from tests.parse.samples import SITE, paths

PAGE = SITE + "/help/all"


def links(*targets):
    return "".join(f'<a href="{target}">x</a>' for target in targets)


def read(text):
    return parse_html_sitemap(text.encode(), PAGE)


def head(text):
    return parse_page_head(text.encode(), PAGE, None)


MENU = links(*(f"/{number}" for number in range(20)))


def test_only_distinct_links_to_the_same_site_count():
    document = read(
        links("/a#top", "/a", "b", "#menu", "http://www.tea.test/c", "//shop.tea.test/", "mailto:a@tea.test")
        + links("javascript:go()", "/cdn-cgi/l/email-protection", "https://tea.test:8443/", "http://[")
    )
    assert (document.kind, paths(document)) == (FileKind.HTML, ["/a", "/help/b", "http://www.tea.test/c"])


def test_the_base_is_honoured():
    assert paths(read('<base href="/shop/">' + links("a"))) == ["/shop/a"]


def test_unclosed_tags_lose_no_link():
    assert len(read("".join("<div>" + links(f"/{n}") for n in range(3_000))).listings) == 3_000


@pytest.mark.parametrize("title", ["Sitemap", "Maintenance Supplies Ltd", "Site map | 404 Records"])
def test_a_real_list_passes_whatever_the_site_is_called(title):
    assert len(read(f"<title>{title}</title>{MENU}<input type=password>").listings) == 20


@pytest.mark.parametrize(
    "page",
    [
        "",
        "<p>Hello",
        links("https://else.test/", PAGE, "#top"),
        "<title>Just a moment...</title>" + links("/"),
        "<title>Tea</title><h1>Your request was <b>blocked</b></h1>" + links("/", "/contact"),
        "<title>Page not found – Tea</title>" + MENU,
        "<title>Tea</title><h1>503 Service Unavailable</h1>" + MENU,
        "<input type=password>" + links("/forgot"),
        '<meta http-equiv="Refresh" content="0;url=/x">' + links("/x"),
    ],
)
def test_a_page_that_stands_in_for_the_list_fails(page):
    assert isinstance(read(page), Failure)


def test_a_cut_page_fails():
    start = "<html><head></head><body>" + MENU
    assert "cut off" in read(start).cause
    assert len(read(start + "</body></html>").listings) == 20


@pytest.mark.parametrize(
    ("page", "encoding", "charset"),
    [
        ("<title>Größe</title>", "utf-8", None),
        ("<title>Größe</title>", "utf-8", "nonsense"),
        ("<title>Größe</title>", "latin-1", "ISO-8859-1"),
        ("<title>Größe</title>", "utf-16", "ISO-8859-1"),
        ("<title>Größe</title><meta charset=latin1>", "latin-1", None),
        ('<meta http-equiv="Content-Type" content="text/html; charset=cp1252"><title>Größe', "cp1252", None),
        ("<meta charset=latin1><title>Größe</title>", "utf-8", "utf-8"),
        ("<meta charset=utf-16><title>Größe</title>", "utf-8", None),
        ('<?xml version="1.0" encoding="utf-8"?><html><title>Größe</title>', "utf-8", None),
    ],
)
def test_the_title_is_decoded_as_a_browser_would(page, encoding, charset):
    assert parse_page_head(page.encode(encoding), PAGE, charset).title == "Größe"


def test_the_title_is_one_short_safe_line():
    assert head("<title>\n Tea &amp;\t\x1b\0 c\x9bups </title>").title == "Tea & cups"
    assert head(f"<title>{'x' * 999}</title>").title == "x" * 300


@pytest.mark.parametrize("page", ["", "<title> </title>", "<svg><title>Icon</title></svg>", "<!-- <title>x"])
def test_a_page_may_say_nothing(page):
    assert head(page) == PageHead(None, False, None)


@pytest.mark.parametrize(
    ("name", "content", "noindex"),
    [
        ("ROBOTS", "NoIndex,follow", True),
        ("googlebot", "none", True),
        ("robots", "nofollow noindex", True),
        ("robots", "index, max-image-preview: none", False),
        ("description", "noindex", False),
    ],
)
def test_noindex_comes_from_the_robots_tags(name, content, noindex):
    assert head(f'<meta name="{name}" content="{content}">').noindex is noindex


def test_the_canonical_address_is_absolute_or_missing():
    assert head('<base href="/x/"><link rel="Canonical" href=" a ">').canonical == SITE + "/x/a"
    assert head('<link rel="canonical" href="javascript:a">').canonical is None
