import pytest

from sitemon.parse.blocks import MAX_TEXT_CHARACTERS
from sitemon.parse.checksum import checksum_of_rest
from sitemon.parse.page import parse_page

CONTENT = "<h1>Ridge tent</h1><p>Sleeps <b>two</b>, weighs 2&nbsp;kg.</p><ul><li>Green</li><li>Red</li></ul>"
TEXT = ("Sleeps two, weighs 2 kg.", "Green", "Red")
CARDS = "".join(
    f'<li><a href="/{n}"><img src="{n}.jpg"></a><h3>Stove {n}</h3><span>9 €</span></li>' for n in range(4)
)


def read(page):
    return parse_page(page.encode(), "https://tea.test/").facts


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


@pytest.mark.parametrize("main", ["<main>", '<div role="main">'])
def test_main_counts_inside_a_menu_that_was_never_closed(main):
    assert read(f"<p>Sale</p><nav><ul><li><a href=/>Home</a></li></ul>{main}<p>Tents</p>").text == ("Tents",)


def test_a_picture_that_is_hidden_from_screen_readers_still_makes_a_card():
    cards = CARDS.replace("<a ", '<a aria-hidden="true" ')
    assert read(f"<main>{CONTENT}<ul>{cards}</ul></main>").text == TEXT


def test_a_hidden_heading_still_announces_related_pages():
    assert read(f"{CONTENT}<section><h2 hidden>Related</h2><p>Stove</p></section>").text == TEXT


@pytest.mark.parametrize(("name", "price"), [("offer", "9"), ("related", None)])
def test_a_price_in_an_aside_counts_unless_it_is_that_of_a_related_product(name, price):
    aside = f'<aside><div class="{name}"><span itemprop="price">9</span></div></aside>'
    assert read(CONTENT + aside).price == price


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


@pytest.mark.parametrize(
    ("page", "h1"),
    [
        ('<header><h1><a href="/"><img alt="Tea"></a></h1></header><main><h1>Tent</h1></main>', "Tent"),
        ("<h1> </h1><h1>Tent</h1>", "Tent"),
        ('<h1><img alt="New">Tent</h1>', "Tent"),
        ('<h1><a href="/"><img alt="Tea"></a></h1><p>Hello</p>', "Tea"),
        ('<h1><svg></svg><span class="sr-only">Tea</span></h1>', "Tea"),
        ('<h1 aria-label="Tea"></h1>', "Tea"),
        ('<h1><img src="a.png"></h1><img alt="Tea">', None),
    ],
)
def test_the_h1_is_the_first_with_words_or_else_a_logo(page, h1):
    assert read(page).h1 == h1


def test_a_long_text_is_cut_and_its_length_is_that_of_all():
    page = read("<p>Sixteen letters." * 9_000)
    assert checksum_of_rest(page.text) and page.text_length == 17 * 9_000 - 1
    assert MAX_TEXT_CHARACTERS - 20 < len(" ".join(page.text[:-1])) <= MAX_TEXT_CHARACTERS


STORY = "A tent that has stood in the wind for a week. " * 6 + "The end."


@pytest.mark.parametrize(
    "page",
    [
        '<h1>Tent</h1><p>Hello</p><div class="content-sidebar-wrap"><p>{}</p></div>',
        '<main><div class="sidebar-right"><a href="/">Up</a><div class="toc-content">{}</div></div>',
        '<main><h1>Tent</h1><div class="related-terms">{}</div></main>',
        '<main><h1>Tent</h1><div class="cookie-policy">{}</div></main>',
        "<main><h1>Tent</h1><h2>Latest articles</h2><p>{}</p></main>",
        '<div id="app" aria-hidden="true"><h1>Tent</h1><p>{}</p></div><div role="dialog">Subscribe</div>',
        "<header><a href=/>Home</a><h1>Tent</h1><p>{}</p>",
        '<main><h1>Tent</h1><div hidden="until-found">{}</div></main>',
    ],
)
def test_no_guess_drops_most_of_a_page(page):
    assert read(page.format(STORY)).text[-1] == STORY


@pytest.mark.parametrize(
    "other",
    [
        '<div id="cookie-notice">{}</div>',
        '<div class="comments-area">{}</div>',
        '<div class="wp-block-post-comments">{}</div>',
        '<ol class="comment-list"><li>{}</li></ol>',
        "<footer>{}</footer>",
    ],
)
def test_a_consent_banner_comments_and_a_footer_are_no_content_however_long(other):
    assert read(CONTENT + other.format(STORY)).text == TEXT


def test_a_sidebar_beside_a_longer_text_is_dropped():
    assert read(f'<p>{STORY}</p><p>Yes</p><div class="sidebar">{STORY}</div>').text == (STORY, "Yes")


def waiting(number, fallback="<p>Loading</p>"):
    return f'<!--$?--><template id="B:{number}"></template>{fallback}<!--/$-->'


def streamed(number, content):
    return f'<div hidden id="S:{number}">{content}</div><script>$RC("B:{number}","S:{number}")</script>'


@pytest.mark.parametrize(
    "page",
    [
        f"<main>{waiting(0)}</main>{streamed(0, CONTENT)}",
        f"{waiting(0, '<h1>Wait</h1><!--$--><p>Soon</p><!--/$-->')}{streamed(0, CONTENT)}",
        f"<main>{waiting(0)}</main>{streamed(0, waiting('a'))}{streamed('a', CONTENT)}",
        f'<main><template id="P:1"></template></main>{streamed(1, CONTENT)}{streamed(2, "No place")}',
        f"<nav>{waiting(0)}</nav><main>{CONTENT}</main>{streamed(0, '<p>Your cart</p>')}",
    ],
    ids=range(5),
)
def test_streamed_content_is_read_where_a_browser_shows_it(page):
    assert (read(page).h1, read(page).text) == ("Ridge tent", TEXT)


@pytest.mark.parametrize("filler", ["<b>" * 50_000, "<br>" * 150_000], ids=["deep", "many"])
def test_reading_stops_at_the_limits(filler):
    page = read(f"<title>Tent</title>{filler}<h1>Late</h1>")
    assert (page.title, page.h1) == ("Tent", None)
