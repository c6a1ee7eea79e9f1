import pytest

from sitemon.model.visit import TEXT_CUT
from sitemon.parse.main_text import MAX_TEXT_CHARACTERS
from sitemon.parse.page import parse_page

CONTENT = "<h1>Ridge tent</h1><p>Sleeps <b>two</b>, weighs 2&nbsp;kg.</p><ul><li>Green</li><li>Red</li></ul>"
TEXT = ("Sleeps two, weighs 2 kg.", "Green", "Red")
CARDS = "".join(
    f'<li><a href="/{n}"><img src="{n}.jpg"></a><h3>Stove {n}</h3><span>9 €</span></li>' for n in range(4)
)


def read(page):
    return parse_page(page.encode(), "https://tea.test/")


@pytest.mark.parametrize("frame", ["<main>{}</main>", '<div role="main">{}</div>', '<div id="page">{}</div>'])
@pytest.mark.parametrize(
    "other",
    [
        "<nav>Home</nav><aside>Offer</aside><footer>Imprint</footer>",
        "<script>app('9f2c')</script><style>p {}</style>",
        "<noscript>Enable it</noscript><svg><text>x</text></svg>",
        '<div hidden>Sold out</div><span aria-hidden="true">★</span><button>Buy</button>',
        '<div class="CookieBanner"><p>We use cookies.</p></div><div role="dialog">Subscribe</div>',
        '<section class="up-sells products"><p>Stove</p></section>',
        "<section><h2>You may also like</h2><p>Stove</p></section>",
        f"<ul>{CARDS}</ul>",
        "<p>Last updated: March 3, 2026 at 14:02 UTC</p><p>Built on 2026-03-03T14:02:11Z</p>",
        "<p><time>3 March 2026</time></p><p>Updated 2 days ago.</p><p>Build 9f2c3ab</p><p>© 2026 Tea</p>",
    ],
)
def test_what_surrounds_the_content_is_no_part_of_it(frame, other):
    page = read(frame.format(other + CONTENT + other))
    assert (page.h1, page.text) == ("Ridge tent", TEXT)


def test_a_page_without_main_loses_its_header_and_its_lists_of_links():
    top = '<header>Tea</header><div id="topbar">Sale</div><div><a href=/>Home</a> | <a>Shop</a></div>'
    assert read(f"{top}<table><tr><td>{CONTENT}</table><p><a href=/c>Contact</a>").text == TEXT


def test_links_in_an_article_are_no_menu():
    assert read('<article><p>See</p><p><a href="/a">this</a></p></article>').text == ("See", "this")


def test_only_main_counts_if_there_is_one():
    assert read(f"<p>Free delivery<main hidden>Old</main><main>{CONTENT}</main><p>Call us").text == TEXT


@pytest.mark.parametrize(
    "page",
    [
        '<div class="sidebar-layout"><h1>Tent</h1><p>Kept</p></div>',
        '<div class="has-sidebar pt-[var(--navbar)]"><p>Kept</p></div>',
        '<body class="modal-open"><section id="cookies"><p>Kept</p></section>',
        '<main><div class="menu"><p>Kept</p></div></main>',
        "<main><header><p>Kept</p></header></main>",
        '<main><ul><li><a href="/a">Kept</a></li></ul></main>',
        "<main><h2>Related</h2><p>Stove</p><h2>Kept</h2></main>",
    ],
)
def test_content_is_kept_whatever_it_is_called(page):
    assert read(page).text == ("Kept",)


def test_a_description_beside_a_gallery_and_a_date_in_a_sentence_are_kept():
    words = "The sale of these tents, which sleep two and weigh two kilos, ends on 3 March 2026."
    assert read(f"<main><div>{'<a href=/a><img></a>' * 3}<p>{words}</p></div></main>").text == (words,)


def test_a_permalink_is_no_part_of_a_heading():
    assert (
        read('<h1>Ridge<br>tent<a class="headerlink" href="#a">¶</a></h1><h1>Other</h1>').h1 == "Ridge tent"
    )


@pytest.mark.parametrize("piece", ["word ", "<p>word"])
def test_a_long_text_is_cut(piece):
    text = read(piece * 9_000).text
    assert text[-1] == TEXT_CUT and MAX_TEXT_CHARACTERS - 10 < len(" ".join(text[:-1])) <= MAX_TEXT_CHARACTERS


@pytest.mark.parametrize("filler", ["<b>" * 50_000, "<br>" * 150_000], ids=["deep", "many"])
def test_reading_stops_at_the_limits(filler):
    page = read(f"<title>Tent</title>{filler}<h1>Late</h1>")
    assert (page.title, page.h1) == ("Tent", None)
