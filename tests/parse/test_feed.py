import pytest

from sitemon.model.file import FileKind
from tests.parse.samples import SITE, paths, read, refuse


def rss(*items):
    return f"<rss><channel><link>{SITE}/</link>{''.join(f'<item>{i}</item>' for i in items)}</channel></rss>"


def atom(*entries, base=""):
    listed = "".join(f"<entry>{entry}</entry>" for entry in entries)
    return f'<feed xmlns="http://www.w3.org/2005/Atom" {base}><link href="{SITE}/"/>{listed}</feed>'


def test_rss_lists_its_items_and_not_its_channel():
    document = read(rss(f"<guid>{SITE}/?p=1</guid><link>{SITE}/a</link>", f"<guid>{SITE}/b</guid>"))
    assert (document.kind, paths(document), document.remarks) == (FileKind.FEED, ["/a", "/b"], [])


@pytest.mark.parametrize(
    ("written", "lastmod"),
    [
        ("Tue, 04 Mar 2025 09:30:00 +0200", "2025-03-04T09:30:00+02:00"),
        ("4 Mar 25 09:30 EST", "2025-03-04T09:30:00-05:00"),
        ("04 Mar 2025 09:30:00", "2025-03-04T09:30:00+00:00"),
        ("2025-03-04T09:30:00Z", "2025-03-04T09:30:00Z"),
        ("31 Feb 2025 09:30:00", "31 Feb 2025 09:30:00"),
        ("", None),
    ],
)
def test_an_rss_date_becomes_an_iso_lastmod(written, lastmod):
    assert read(rss(f"<link>{SITE}/a</link><pubDate>{written}</pubDate>")).listings[0][2] == lastmod


def test_rdf_has_its_items_beside_the_channel():
    body = (
        '<rdf:RDF xmlns:rdf="urn:rdf" xmlns:dc="urn:dc" xmlns="http://purl.org/rss/1.0/">'
        f"<channel><link>{SITE}/</link></channel>"
        f"<item><link>{SITE}/a</link><dc:date>2025-03-04</dc:date></item></rdf:RDF>"
    )
    assert read(body).listings == [(SITE + "/a", SITE + "/a", "2025-03-04", None)]


def test_atom_takes_the_first_alternate_link_and_the_update():
    links = f'<link rel="edit" href="{SITE}/e"/><link href="{SITE}/a"/><link href="{SITE}/a.pdf"/>'
    document = read(atom(links + "<published>2020</published><updated>2025</updated>"))
    assert document.listings == [(SITE + "/a", SITE + "/a", "2025", None)]


def test_atom_links_may_be_relative():
    assert paths(read(atom('<link href="a"/>', base='xml:base="/blog/"'))) == ["/blog/a"]


def test_a_long_feed_is_read_whole():
    listed = [f"/{number}" for number in range(5_000)]
    assert paths(read(rss(*(f"<link>{SITE}{path}</link>" for path in listed)))) == listed


@pytest.mark.parametrize("body", [rss(), atom()])
def test_a_quiet_feed_is_empty(body):
    document = read(body)
    assert (document.kind, document.listings) == (FileKind.FEED, [])


@pytest.mark.parametrize("body", ["<feed><product/></feed>", "<rss/>", '<r:RDF xmlns:r="urn:r"><a/></r:RDF>'])
def test_a_root_name_alone_makes_no_feed(body):
    assert refuse(body).not_a_sitemap
