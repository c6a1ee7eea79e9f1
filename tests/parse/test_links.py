import pytest

from sitemon.parse.links import MAX_ASSETS, MAX_LINKS, header_links
from sitemon.parse.page import parse_page

SITE = "https://tea.test"


def read(page, path="/help/all"):
    return parse_page(page.encode(), SITE + path).facts


@pytest.mark.parametrize(
    ("page", "links"),
    [
        ('<a href="b#top"></a><nav><a href=" /a "></a></nav><a href="/help/b"></a>', ["/help/b", "/a"]),
        ('<a href="a"></a><base href="/x/"><base href="/y/">', ["/x/a"]),
        (
            '<a href="/k\nüche?a=1&amp;b=2"></a><a href="?page=2">',
            ["/k%C3%BCche?a=1&b=2", "/help/all?page=2"],
        ),
        ('<a rel="ugc,NoFollow" href="/a"></a><a rel="me nofollow" href="/b"></a><a rel=me href=/c>', ["/c"]),
        (
            '<a href="mailto:a@tea.test"></a><a href="javascript:go()"></a><a href="#top"></a><a href=""><a>',
            [],
        ),
        ('<template><a href="/a"></a></template><!-- <a href="/b"> --><noscript><a href="/c">', ["/c"]),
        (f'<a href="/{"ü" * 900}"></a><a href="http://[">', []),
    ],
    ids=range(7),
)
def test_links_are_keys_in_the_order_of_the_page(page, links):
    assert read(page).links == tuple(SITE + path for path in links)


def test_a_link_is_resolved_for_its_own_page_and_may_lead_to_any_host():
    page = '<a href="a"></a><a href="//Cups.test:443"></a>'
    assert read(page, "/x/").links == (SITE + "/x/a", "https://cups.test/")
    assert read(page, "/y/").links[0] == SITE + "/y/a"


def test_assets_are_what_a_browser_loads():
    page = read(
        '<link rel="Stylesheet" href="/a.css?v=2"><link rel="icon" href="/a.ico"><script src="b.js"></script>'
        '<p><script type="module" src="/c.js"></script><script type="text/plain" src="/d.js"></script>'
        '<template><script src="/e.js"></script></template><link rel="stylesheet" href="/a.css?v=2">'
    )
    assert page.assets == (SITE + "/a.css?v=2", SITE + "/help/b.js", SITE + "/c.js")


def test_links_and_assets_are_limited():
    page = read(
        "".join(f'<a href="/{n}"></a><link rel=stylesheet href="/{n}">' for n in range(MAX_LINKS + 9))
    )
    assert (len(page.links), len(page.assets)) == (MAX_LINKS, MAX_ASSETS)


def test_hreflang_counts_only_in_the_head():
    link = '<link rel="alternate" hreflang="{0}" href="/{0}">'.format
    page = read(
        link("fr") + link("DE") + link("") + '<link rel="alternate" href="/feed"><div></div>' + link("it")
    )
    assert page.hreflang == (("de", SITE + "/DE"), ("fr", SITE + "/fr"))


@pytest.mark.parametrize("attribute", ["hreflang", "lang", "media", "type"])
def test_a_canonical_that_google_ignores_is_none(attribute):
    assert parse_page(f'<link rel="canonical" {attribute}="x" href="/b">'.encode(), SITE).canonicals == ()


def test_a_link_header_may_quote_anything_and_use_any_case():
    assert header_links(
        '</a,b;c>; title="x=1, <y>; z"; crossorigin; REL = "canonical"; rel=next,</d>;rel=up'
    ) == [
        {"href": "/a,b;c", "title": "x=1, <y>; z", "crossorigin": "", "rel": "canonical"},
        {"href": "/d", "rel": "up"},
    ]


@pytest.mark.parametrize(("first", "outside"), [("", ()), ("<img>", ("canonical", "hreflang"))])
def test_links_that_come_after_the_head_has_ended_are_noted(first, outside):
    tags = '<link rel="canonical" href="/a"><link rel="alternate" hreflang="de" href="/de/a">'
    assert (
        parse_page(f"<head>{first}{tags}</head>".encode(), "https://tea.test/").facts.outside_head == outside
    )
