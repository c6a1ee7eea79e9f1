"""One accident that raises two alerts reads as one."""

from datetime import UTC

from sitemon.report.lists import WHOLE
from sitemon.report.view import view_of
from sitemon.report.words import subject
from tests.support.watched import alerts
from tests.support.website import page, paths

PAGES = ["/", "/pricing", *paths("a", 20), *paths("b", 20)]


def protected_message(result):
    (message,) = [a.message for a in view_of(result, UTC, WHOLE).alerts if "rule protected" in a.advice]
    return message


def lose(watched, *lost):
    return watched.check(a=[path for path in PAGES if path not in lost])


def test_protected_pages_are_among_the_lost_ones(watched):
    watched.configure(protect=["/a/page-1*"])
    lose(watched)
    result = lose(watched, *paths("a", 20))
    assert alerts(result) == {"removals": "raised", "protected": "raised"}
    assert subject(result) == "shop: 20 pages removed from /a, 11 protected pages among them"
    assert protected_message(result).startswith("The other alert's 20 lost pages include these,")


def test_the_start_page_is_among_the_broken_ones(watched, website):
    watched.configure(probe=100)
    lose(watched)
    website.routes |= dict.fromkeys(PAGES, page('<title>Page</title><meta name="robots" content="noindex">'))
    result = lose(watched)
    assert subject(result).endswith("now have noindex (meta tag), the start page among them")
    assert protected_message(result).startswith("The other alert's 42 broken pages include this one,")


def test_an_earlier_loss_of_a_protected_page_stays_an_accident_of_its_own(watched):
    watched.configure(protect=["/pricing", "/b/page-1"])
    lose(watched)
    lose(watched, "/pricing")
    result = lose(watched, "/pricing", *paths("a", 20))
    assert subject(result).endswith(", and 1 more alert")
    assert "other alert" not in protected_message(result)
    result = lose(watched, "/pricing", *paths("a", 20), *paths("b", 20))
    assert subject(result).endswith(", and 1 more alert")
    assert protected_message(result).startswith(
        "The other alert's 40 lost pages include at least 1 of these."
    )
