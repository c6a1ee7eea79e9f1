from concurrent.futures import ThreadPoolExecutor

import pytest

from sitemon.parse.elements import find_elements

BUY = b'<button class="big buy">Add to\n   cart</button>'


@pytest.mark.parametrize(
    ("body", "selector", "is_there"),
    [
        (BUY, "button.buy", True),
        (BUY, "BUTTON", True),
        (BUY, "a.buy", False),
        (BUY, "a.buy, button", True),
        (BUY, ":root > body > button", True),
        (BUY, 'button:contains("add to cart")', True),
        (BUY, 'button:contains("Sold out")', False),
        (b"<!-- " + BUY + b" -->", "button", False),
        (b"<script>x = '" + BUY + b"'</script>", "button", False),
        (b"<html><body></body></html>" + BUY, "button.buy", True),
        (b"<form>" + BUY + b"</form>", "form:has(button)", True),
        (b"<input disabled>", "input[disabled]", True),
        (b'<a @click="x" :b="1" {{c}} x:y="\x01" id="d">\x02<o"p>\xef\xbf\xbf</a>' + BUY, "#d", True),
        (b"", "button", False),
    ],
)
def test_a_selector_matches_as_in_a_browser(body, selector, is_there):
    assert find_elements(body, None, [selector]) == ((selector, is_there),)


def test_a_selector_with_text_serves_many_pages_side_by_side():
    selector = ':contains("add to cart")'
    with ThreadPoolExecutor(4) as pool:
        found = {*pool.map(lambda body: find_elements(body, None, [selector]), [BUY] * 200)}
    assert found == {((selector, True),)}


def test_text_is_read_in_the_page_s_charset():
    selector = 'p:contains("カート")'
    assert find_elements("<p>カート</p>".encode("cp932"), "shift_jis", [selector]) == ((selector, True),)


def test_what_may_lie_past_a_limit_is_unknown():
    assert find_elements(b"<h1></h1>" + b"<div>" * 600 + BUY, None, ["button", "h1"]) == (("h1", True),)
    assert find_elements(BUY, None, ["button", "h1"], is_whole=False) == (("button", True),)
