import json
from unittest.mock import patch
from xml.sax.saxutils import escape

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sitemon.model.address import page_key
from sitemon.model.entry import Details, Video
from sitemon.model.file import Document, Failure
from sitemon.parse import layouts, sitemap, stream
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


values = st.text("ab &<>]'\"é\x85\r\n", max_size=4)
attributes = st.text("ab &'é", max_size=3).map(escape)
texts = st.one_of(
    values.map(escape),
    values.filter(lambda value: "]]>" not in value).map(" <![CDATA[{}]]>".format),
    values.map(lambda value: "".join(f"&#{ord(character)};" for character in value)),
)
words = texts.map("w{}".format).filter(lambda text: "CDATA" not in text) | st.just("<![CDATA[<b>&amp;]]>")


def markup(template, *parts):
    return st.builds(template.format, *parts)


whole_parts = st.one_of(
    markup("<lastmod>{}</lastmod>", texts),
    markup("<priority>{}</priority>", texts),
    markup("<image:image><image:loc>{}</image:loc><image:title>{}</image:title></image:image>", words, texts),
    markup('<xhtml:link rel="alternate" hreflang="{}" href="{}"/>', attributes, attributes),
    markup("<xhtml:link\n href='/a'\n rel='{}' hreflang='de' />", st.sampled_from(["alternate", "amphtml"])),
    markup(
        "<video:video><video:thumbnail_loc>{}</video:thumbnail_loc><video:title>{}</video:title><video:description>"
        'd</video:description><video:player_loc allow_embed="yes">p</video:player_loc></video:video>',
        words,
        words,
    ),
    markup(
        "<news:news><news:publication><news:name>n</news:name><news:language>en</news:language></news:publication>"
        "<news:publication_date>2025</news:publication_date><news:title>{}</news:title></news:news>",
        words,
    ),
    st.sampled_from(["\r\n\t", "<mobile/>"]),
)
flawed_parts = st.sampled_from(["<image:image/>", "<loc>/b</loc>", "<lastmod>a<![CDATA[b]]></lastmod>", "x"])


def with_extensions(parts):
    entries = markup(
        "<url><loc>{}</loc>{}</url>", addresses.map(escape), st.lists(parts, max_size=4).map("".join)
    )
    # Repeats, so that damage also meets a layout that is already known.
    return st.lists(entries, min_size=1, max_size=4).map(lambda found: urlset(*found, *found[-2:]).encode())


def by_layouts(body):
    return layouts.read_by_layouts(body, FILE, sitemap._read)


@st.composite
def spoiled(draw):
    body = draw(
        st.lists(pages, min_size=1, max_size=4).map(written) | with_extensions(whole_parts | flawed_parts)
    )
    for piece in draw(st.lists(noise, max_size=2)):
        at = draw(st.sampled_from([n for n in range(len(body)) if body[n - 1] in b'>/"[' or body[n] in b"<"]))
        body = body[:at] + piece + body[at + draw(st.integers(0, 1)) :]
    return body


def without_fast_path(body):
    with patch.object(sitemap, "read_by_layouts", return_value=None):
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
    with patch.object(layouts, "_BATCH_BYTES", batch_bytes):
        assert by_layouts(body) == without_fast_path(body)


@settings(max_examples=200)
@given(with_extensions(whole_parts))
def test_the_fast_path_takes_extensions_and_agrees_with_the_general_one(body):
    document = by_layouts(body)
    assume(document or b"&#" not in body)  # a reference to a space is no value, which only the parser sees
    assert document == without_fast_path(body)


@pytest.mark.parametrize(
    "value",
    [
        "&",
        "&nbsp;",
        "&#0;",
        "&#xD800;",
        "&#9999999;",
        "&#32;",
        "]]>",
        "<",
        "a\tb",
        "\x0b",
        "\uffff",
        '"',
        "\0",
        "\x0bled",
        "a\0b",
        "\xa0",
        "\xa0led",
    ],
)
@pytest.mark.parametrize(
    "part", ["<priority>{}</priority>", "<a>{}</a>", '<xhtml:link hreflang="de" href="{}"/>']
)
def test_a_known_layout_lets_no_odd_value_pass(part, value):
    body = urlset(entry("/a", part.format("sound")), entry("/b", part.format(value)))
    assert parse(body) == without_fast_path(body)


def test_a_file_of_ever_new_layouts_is_left_to_the_parser():
    body = urlset(*(entry(f"/{number}", f"<a{number}/>") for number in range(100))).encode()
    assert (by_layouts(body), read(body).entries) == (None, 100)


@given(st.text(), st.lists(st.text(), max_size=3, unique=True).map(sorted))
def test_details_are_spelled_as_the_first_format_stored_them(text, images):
    stored = {
        "priority": "1",
        "images": images,
        "videos": [[text, "", "", "", ""]],
        "hreflang": [["de", text]],
    }
    stored = {name: value for name, value in stored.items() if value}
    details = Details(None, "1", tuple(images), (Video(text),), (("de", text),))
    assert details.pack() == json.dumps(stored, separators=(",", ":"), ensure_ascii=False)


@settings(max_examples=400)
@given(spoiled())
def test_the_fast_path_changes_no_outcome_for_a_damaged_file(body):
    assert parse(body) == without_fast_path(body)


@pytest.mark.parametrize("start", ["<?xml-stylesheet a><!-- b ?>", "<!-- a ><?xml-stylesheet b -->"])
def test_the_fast_path_leaves_markup_that_ends_at_a_later_bracket(start):
    body = (start + f"<urlset>{entry('/a')}</urlset>").encode()
    assert by_layouts(body) is None


@given(spoiled() | st.lists(noise, max_size=12).map(b"".join))
def test_any_bytes_give_a_value_that_can_be_stored(body):
    robots = Robots(robots_text(body), FILE)
    outcomes = [
        parse(body),
        parse_html_sitemap(body, FILE),
        parse_page(body, FILE),
        robots.sitemaps,
    ]
    page, canonicals, _ = outcomes[2]
    texts = [page.title, page.description, page.h1, page.price, *page.text, *canonicals, *robots.sitemaps]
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
