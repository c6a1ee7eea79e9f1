"""Pages made of random tags, with a fixed seed."""

import json

from hypothesis import given, seed
from hypothesis import strategies as st

from sitemon.model.address import page_key
from sitemon.parse.page import parse_page

URL = "https://tea.test/help/all"
TAGS = (
    "div",
    "li",
    "ul",
    "tr",
    "p",
    "main",
    "nav",
    "h1",
    "h2",
    "a",
    "template",
    "svg",
    "script",
    "link",
    "data",
)
ATTRIBUTES = (
    *("", "hidden", 'role="main"', 'class="sidebar"', 'class="related"', 'class="comments"', "itemscope"),
    *(
        'itemprop="price"',
        'itemprop="offers" itemscope',
        'id="B:0"',
        'id="P:1"',
        'hidden id="S:0"',
        'id="S:1"',
    ),
    *(
        'href="../a#b"',
        'href="//"',
        'src="data:;base64,é"',
        'rel="stylesheet" href="?"',
        'type="application/ld+json"',
    ),
)
OTHERS = (
    "<!--$?-->",
    "<!--/$-->",
    "<!--",
    "Related",
    "Tea ",
    "3 days ago",
    "&#0;",
    "\ud7ff",
    "word " * 50,
    "<img>",
)

soup = st.lists(
    st.builds("<{} {}>".format, st.sampled_from(TAGS), st.sampled_from(ATTRIBUTES))
    | st.builds("</{}>".format, st.sampled_from(TAGS))
    | st.sampled_from(OTHERS),
    min_size=10,
    max_size=60,
).map("".join)
names = st.sampled_from(("@type", "@graph", "offers", "price", "priceType", "priceCurrency", "availability"))
data = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
    max_leaves=12,
)
contents = st.recursive(
    st.sampled_from(("<p>Tea</p>", "<h2>Cups</h2>", '<p><a href="/a">Pots</a></p>', "<h1>Shop</h1>")),
    lambda inner: st.builds(
        "<{0}>{1}</{0}>".format,
        st.sampled_from(("div", "section", "nav", "article")),
        st.lists(inner, max_size=3).map("".join),
    ),
    max_leaves=6,
)


def read(page):
    return parse_page(page.encode(), URL).facts


@seed(1)
@given(soup)
def test_any_tags_give_clean_blocks_an_order_of_them_and_keys(markup):
    page = read(markup)
    assert all(block and block == " ".join(block.split()) and "\0" not in block for block in page.text)
    assert sorted(page.text_order) in ([], [*range(len(page.text))])
    assert page.text_length == len(" ".join(page.text))
    assert all(page_key(key) == key and "#" not in key for key in (*page.links, *page.assets))


@seed(1)
@given(data)
def test_any_json_is_valid_markup(value):
    assert not read(f'<script type="application/ld+json">{json.dumps(value)}</script>').has_invalid_schema


@seed(1)
@given(contents, contents, contents, contents)
def test_a_streamed_page_reads_as_the_finished_one(before, fallback, content, after):
    waiting = f'<!--$?--><template id="B:0"></template>{fallback}<!--/$-->'
    streamed = f'<main>{before}{waiting}{after}</main><div hidden id="S:0">{content}</div>'
    assert read(streamed) == read(f"<main>{before}{content}{after}</main>")
