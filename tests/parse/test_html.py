import pytest

from sitemon.model.file import Failure, FileKind
from sitemon.parse.html import parse_html_sitemap
from tests.parse.samples import SITE, paths

PAGE = SITE + "/help/all"


def links(*targets):
    return "".join(f'<a href="{target}">x</a>' for target in targets)


def read(text):
    return parse_html_sitemap(text.encode(), PAGE)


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
