from unittest.mock import patch
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemon.model.address import page_key
from sitemon.model.entry import Details
from sitemon.model.file import Document, Failure
from sitemon.parse import plain, sitemap, stream
from sitemon.parse.html import parse_html_sitemap
from sitemon.parse.page import parse_page
from sitemon.parse.robots import Robots, robots_text
from tests.parse.samples import FILE, SITE, entry, index, parse, read, urlset

addresses = st.text("ab/?&=%é緑'", max_size=6).map(lambda path: f"{SITE}/{path}")
pages = st.tuples(
    addresses,
    st.none() | st.dates().map(str),
    st.sampled_from([None, "daily", "Never"]),
    st.sampled_from([None, "1", "0.50"]),
)
FRAGMENTS = [
    *"<>&; \n\r\0\x0b\x85é\ufffe/",
    *["<!--", "-->", "<![CDATA[", "]]>", "<?xml ", "?>", "&amp;", "&#0;", "&#xD800;", "&nbsp;", "None"],
    *["<urlset>", "</urlset>", "<url>", "</url>", "<loc>", "</loc>", "<a:b/>", "<rss>", "<channel>"],
    *["<title>", "<a href=", "<meta charset=", "<base href=", "Sitemap: ", "Disallow: ", "User-agent: *\n"],
    SITE,
    entry("/a"),
]
noise = st.sampled_from([fragment.encode() for fragment in FRAGMENTS]) | st.binary(max_size=3)


def written(listed, space=""):
    def tags(page):
        values = zip(("loc", "lastmod", "changefreq", "priority"), page, strict=True)
        return space.join(f"<{tag}>{escape(value)}</{tag}>" for tag, value in values if value is not None)

    return urlset(*(f"<url>{space}{tags(page)}{space}</url>" for page in listed)).encode()


@st.composite
def spoiled(draw):
    body = written(draw(st.lists(pages, min_size=1, max_size=4)))
    for piece in draw(st.lists(noise, max_size=2)):
        at = draw(st.sampled_from([n for n in range(len(body)) if body[n - 1] in b">/" or body[n] in b"<"]))
        body = body[:at] + piece + body[at + draw(st.integers(0, 1)) :]
    return body


def without_fast_path(body):
    with patch.object(sitemap, "read_plain_urlset", return_value=None):
        return parse(body)


@given(st.lists(pages, max_size=6, unique_by=lambda page: page_key(page[0])), st.integers(1, 200))
def test_what_is_written_is_read_back_wherever_the_pieces_end(listed, piece_bytes):
    with patch.object(stream, "PIECE_BYTES", piece_bytes):
        document = without_fast_path(written(listed))
    assert document.listings == [
        (page_key(url), url, date, Details(*rest).pack()) for url, date, *rest in listed
    ]


@given(st.lists(pages, min_size=1, max_size=8), st.sampled_from(["", "\r\n\t"]), st.integers(250, 900))
def test_the_fast_path_takes_plain_files_and_agrees_with_the_general_one(listed, space, batch_bytes):
    body = written(listed, space)
    with patch.object(plain, "_BATCH_BYTES", batch_bytes):
        assert plain.read_plain_urlset(body, FILE) == without_fast_path(body)


@settings(max_examples=400)
@given(spoiled())
def test_the_fast_path_changes_no_outcome_for_a_damaged_file(body):
    assert parse(body) == without_fast_path(body)


@pytest.mark.parametrize("start", ["<?xml-stylesheet a><!-- b ?>", "<!-- a ><?xml-stylesheet b -->"])
def test_the_fast_path_leaves_markup_that_ends_at_a_later_bracket(start):
    body = (start + f"<urlset>{entry('/a')}</urlset>").encode()
    assert plain.read_plain_urlset(body, FILE) is None


@given(spoiled() | st.lists(noise, max_size=12).map(b"".join))
def test_any_bytes_give_a_value_that_can_be_stored(body):
    robots = Robots(robots_text(body), FILE)
    outcomes = [
        parse(body),
        parse_html_sitemap(body, FILE),
        parse_page(body, FILE),
        robots.sitemaps,
    ]
    texts = [*outcomes[2][:4], *outcomes[2].text, *outcomes[2].canonicals, *robots.sitemaps]
    for outcome in outcomes[:2]:
        if isinstance(outcome, Document):
            texts += [text for row in outcome.listings + outcome.remarks for text in row]
        else:
            texts.append(outcome.cause)
    assert b"\0" not in "".join(filter(None, texts)).encode()


WHOLE = {
    "plain": urlset(entry("/a"), entry("/b")),
    "index": index(f"<sitemap>\n{SITE}/a.xml\n</sitemap>"),
    "line by line": f"<!--\n{SITE}/a\n--><urlset><url><loc>\n{SITE}/a\n</loc></url></urlset>",
    "junk first": "Notice: x\n&lt;?xml?>" + urlset(entry("/a&b")),
    "false ends": urlset(entry("/a"), "<!-- </urlset> -->", entry("/b", "<a><![CDATA[</urlset>]]></a>")),
    "feed": f"<rss><channel><item><link>{SITE}/a</link></item></channel></rss>",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", WHOLE)
def test_no_prefix_is_read_as_whole(name, encoding):
    body = WHOLE[name].encode(encoding)
    assert read(body).entries
    assert [end for end in range(len(body)) if not isinstance(parse(body[:end]), Failure)] == []


def test_no_prefix_of_a_second_document_passes():
    first = urlset(entry("/a"))
    body = first + urlset(entry("/b"))
    assert [end for end in range(len(body)) if not isinstance(parse(body[:end]), Failure)] == [len(first)]


@given(st.lists(pages, max_size=4), st.floats(0, 1, exclude_max=True))
def test_any_cut_fails_and_counts_as_damage(listed, share):
    body = written(listed)
    assert not parse(body[: max(1, int(len(body) * share))]).not_a_sitemap
