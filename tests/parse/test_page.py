import gc
import tracemalloc
from unittest.mock import ANY

import pytest

from sitemon.model.visit import Visit
from sitemon.parse.directives import Refresh
from sitemon.parse.page import ParsedPage, parse_page
from sitemon.parse.stand_in import CHALLENGE, MAINTENANCE
from tests.parse.samples import SITE

PAGE = SITE + "/help/all"


def read(text, status=200):
    return parse_page(text.encode(), PAGE, None, status)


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
    assert parse_page(page.encode(encoding), PAGE, charset).facts.title == "Größe"


@pytest.mark.parametrize(
    ("label", "codec", "title"),
    [
        ("Shift_JIS", "cp932", "テント①～"),
        ("gb2312", "gbk", "朱镕基帐篷"),
        ("euc-kr", "cp949", "똠방각하"),
        ("iso-2022-jp", "iso2022_jp", "テント"),
        ("iso-8859-1", "cp1252", "“Café” – 5 €"),
        ("us-ascii", "cp1252", "“Café”"),
        ("nonsense", "cp1252", "“Café”"),
    ],
)
@pytest.mark.parametrize(
    "tag", ["<meta charset='{}'>", '<META content="text/html;CHARSET={}" http-equiv=content-type>']
)
def test_a_label_means_what_it_means_to_a_browser(label, codec, title, tag):
    start = f"<!-- <meta charset=koi8-r> --><title>{title}</title>{tag.format(label)}".encode(codec)
    page = parse_page(start + b"<meta name=robots content=noindex>", PAGE).facts
    assert (page.title, page.robots) == (title, "noindex")


@pytest.mark.parametrize(
    ("content", "path", "is_instant"),
    [
        ("0; url=/men's-tents", "/men's-tents", True),
        ("0; url='/men's-tents", "/men", True),
        ("0;URL=&quot;/men's&quot;", "/men's", True),
        (" 5 , /a;b ", "/a;b", False),
        (".5;url=/a", "/a", True),
        ("10; urls", "/help/urls", False),
        ("300; url=", None, None),
        ("300; url=''", None, None),
        ("300", None, None),
        ("soon; url=/a", None, None),
    ],
)
def test_a_refresh_is_read_as_a_browser_reads_it(content, path, is_instant):
    assert read(f'<meta http-equiv=refresh content="{content}">').refresh == (
        path and (SITE + path, is_instant)
    )


def test_the_title_is_one_short_safe_line():
    assert read("<title>\n Tea &amp;\t\x1b\0 c\x9bups </title>").facts.title == "Tea & cups"
    assert read(f"<title>{'x' * 999}</title>").facts.title == "x" * 300


@pytest.mark.parametrize("page", ["", "<title> </title>", "<svg><title>Icon</title></svg>", "<!-- <title>x"])
def test_a_page_may_say_nothing(page):
    nothing = Visit(200, is_html=True, text=ANY, text_length=ANY, schema=(), analytics=(), hreflang=())
    assert read(page) == ParsedPage(nothing)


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
    assert bool(read(f'<meta name="{name}" content="{content}">').facts.noindex) is noindex


def test_the_canonical_url_is_absolute_or_missing():
    assert read('<base href="/x/"><link rel="Canonical" href=" a ">').canonicals == (SITE + "/x/a",)
    assert read('<link rel="canonical" href="javascript:a">').canonicals == ()


def test_a_byte_that_the_charset_lacks_loses_nothing():
    assert parse_page(b"<p>\x81<h1>Gr\xf6\xdfe</h1>", PAGE, "windows-1252").facts.h1 == "Größe"


def test_noindex_counts_anywhere_and_a_canonical_only_in_the_head():
    tags = '<link rel="canonical" href="/b"><meta name="robots" content="noindex">'
    for start in (
        "<html><head></head><body>",
        "<title>a</title><main>b</main>",
        "<html><body>a</body></html>",
    ):
        assert (read(start + tags).facts.robots, read(start + tags).canonicals) == ("noindex", ())
    assert read("<head><noscript><img src=a></noscript>" + tags).canonicals == (SITE + "/b",)


def test_a_refresh_counts_unless_it_is_for_browsers_without_scripts():
    tag = """<meta http-equiv="Refresh" content="0.0; url = 'b'">"""
    assert read(tag).refresh == Refresh(SITE + "/help/b", is_instant=True)
    assert read(f"<noscript>{tag}</noscript>").refresh is None


def test_no_field_holds_control_or_direction_characters():
    odd = "a\u202e\x1b&#x200f;\0b"
    page = read(f'<title>{odd}</title><meta name=description content="{odd}"><h1>{odd}</h1><p>{odd}').facts
    assert (page.title, page.description, page.h1, page.text) == ("ab", "ab", "ab", ("ab",))


MENU = "<nav><a href=/a>A</a><a href=/b>B</a><a href=/c>C</a></nav>"


@pytest.mark.parametrize(
    ("page", "status", "found"),
    [
        ("<title>Just a moment...</title>", 200, CHALLENGE),
        ("<title>Tea</title><p>Please verify you are a human", 200, CHALLENGE),
        ("<script src='https://ct.captcha-delivery.com/c.js'></script>", 403, CHALLENGE),
        (f"<title>Tea</title>{MENU}<h1>We’ll be back soon!</h1>", 200, MAINTENANCE),
        (f"<title>Down for maintenance | Tea</title>{MENU}", 200, MAINTENANCE),
        ("<p>Briefly unavailable for scheduled maintenance.", 500, MAINTENANCE),
        ("<title>Page not found</title>", 200, None),
        ("<title>Internal Server Error</title>", 500, None),
        ("<title>403 Forbidden</title>", 403, None),
        (f"<title>Maintenance | Tea</title>{MENU}<p>Descale the kettle.", 200, None),
        ("<title>Bike maintenance: just a moment a day</title>", 200, None),
        ("<title>Just a moment...</title><p>" + "A long poem. " * 200, 200, None),
    ],
    ids=range(12),
)
def test_challenge_and_maintenance_pages_are_told_from_real_ones(page, status, found):
    assert read(page, status).facts.inconclusive == found


def test_a_page_s_links_are_freed_without_a_garbage_collection():
    body = "".join(f'<a href="#{"x" * 200}{number}">More</a>' for number in range(5_000))
    gc.disable()
    tracemalloc.start()
    try:
        read(body)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < len(body) / 4
