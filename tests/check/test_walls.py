"""Answers that prove nothing: a firewall's page, an app's shell, and a not-found page with 200."""

import itertools

import pytest

from sitemon.report.visits import visits_line
from tests.support.watched import alerts
from tests.support.website import Answer, paths

PRODUCTS, BLOG = paths("products", 12), paths("blog", 12)
LISTED = ["/", *PRODUCTS, *BLOG]
NOINDEX = '<meta name="robots" content="noindex">'
SCRIPT = '<script src="https://cdn.example/app.js"></script>'
GONE = Answer("<h1>No such page</h1>", 404)
_ids = itertools.count()


def article(title):
    return f"<title>{title}</title><h1>{title}</h1><p>All that there is to say about this, and then some.</p>"


def own_page(path):
    return article(path.translate(str.maketrans("0123456789", "abcdefghij")))


def blank(handler):
    return NOINDEX + SCRIPT


def finnish(handler):
    return f"<title>Hetkinen</title><h1>Hetkinen</h1><p>Olet jonossa sijalla {next(_ids)}.</p>{SCRIPT}"


def quoting(handler):
    return f"<title>Odota</title><h1>Odota</h1><p>Pyyntö {handler.path} tarkistetaan.</p>"


walls = pytest.mark.parametrize("wall", [blank, finnish, quoting])


@pytest.fixture
def shop(watched, website):
    """Its pages are in `shop.pages`. `shop.front` answers in their place, unless it gives None."""
    watched.pages, watched.front = {path: own_page(path) for path in LISTED}, lambda handler: None
    website.fallback = lambda handler: watched.front(handler) or watched.pages.get(handler.path, GONE)
    watched.configure(probe=100)
    website.deploy(a=LISTED)
    return watched


def break_products(shop):
    shop.check()
    shop.pages |= dict.fromkeys(PRODUCTS, GONE)
    assert alerts(shop.check()) == {"broken_pages": "raised"}


def made_up_hits(website):
    return [hit.path.rpartition("/")[0] for hit in website.hits if "no-such-page" in hit.path]


@walls
@pytest.mark.parametrize("passing", [(), ("/",), BLOG[-2:]], ids=["none", "the homepage", "cached pages"])
def test_a_wall_breaks_and_fixes_nothing_for_as_long_as_it_lasts(shop, wall, passing):
    break_products(shop)
    shop.front = lambda handler: None if handler.path in passing else wall(handler)
    for unreadable in ({}, {"unreadable": "raised"}, {"unreadable": "open"}):
        result = shop.check()
        assert (alerts(result), result.visits.edited) == ({"broken_pages": "open", **unreadable}, 0)
        assert shop.follow_up() == shop.recheck() == []
        assert shop.problems() == dict.fromkeys(PRODUCTS, "gone")
    shop.front = lambda handler: None
    result = shop.check()
    assert (alerts(result), result.visits.edited) == ({"broken_pages": "open", "unreadable": "resolved"}, 0)


def test_the_alert_says_what_was_seen(shop):
    shop.check()
    shop.front = finnish
    shop.check()
    (alert,) = shop.check().alerts
    assert "Hetkinen" in alert.message and "firewall" in alert.message and "for everyone" in alert.message


@walls
@pytest.mark.parametrize("after", [3, 12, 22])
def test_a_wall_may_go_up_among_the_visits(shop, wall, after):
    break_products(shop)
    requests = itertools.count()
    shop.front = lambda handler: wall(handler) if next(requests) >= after else None
    for _ in range(2):
        result = shop.check()
        assert (alerts(result)["broken_pages"], result.visits.edited) == ("open", 0)
        assert shop.problems() == dict.fromkeys(PRODUCTS, "gone")


def test_a_wall_is_seen_though_the_homepage_is_not_listed(shop):
    shop.check(a=BLOG)
    shop.front = blank
    assert (shop.check().visits.visited, shop.problems()) == (0, {})


def test_a_baseline_behind_a_wall_is_not_called_healthy_and_its_end_is_no_alert(shop):
    shop.front = finnish
    assert "the content was not seen" in visits_line(shop.check())
    shop.front = lambda handler: None
    result = shop.check()
    assert (alerts(result), visits_line(result)) == ({}, "25 of 25 pages visited: no problem found.")


def test_an_app_is_judged_by_its_tags_and_can_still_get_a_wall(shop):
    shop.front = lambda handler: f"<title>Shop</title>{SCRIPT}<div id=root></div>"
    assert "empty without JavaScript" in visits_line(shop.check())
    shop.front = lambda handler: f"<title>The tent shop</title>{SCRIPT}<div id=root>Loading</div>"
    result = shop.check()
    assert (result.visits.visited, result.alerts, shop.problems()) == (25, (), {})
    for wall in (blank, finnish):
        shop.front = wall
        assert shop.check().visits.visited == 0
    shop.front = lambda handler: f"<title>The tent shop</title>{NOINDEX}{SCRIPT}<div id=root></div>"
    shop.check()
    assert shop.problems() == dict.fromkeys(LISTED, "noindex")


@pytest.mark.parametrize("folder", ["/products/", "/"])
def test_an_app_s_shell_beside_a_rendered_homepage_is_no_not_found_page(shop, folder):
    shell = f"<title>Shop</title>{SCRIPT}<div id=root></div>"
    shop.front = lambda handler: shell if handler.path.startswith(folder) and handler.path != "/" else None
    assert (shop.check().visits.visited, shop.problems()) == (25, {})


def test_a_host_that_sends_the_homepage_for_any_url_may_edit_it(shop):
    shop.front = lambda handler: None if handler.path in shop.pages else shop.pages["/"]
    shop.check()
    shop.pages["/"] = article("Winter sale")
    result = shop.check()
    assert (result.visits.visited, result.visits.edited, result.visits.shells) == (25, 1, 0)


@pytest.mark.parametrize("folder", ["/products/", "/"])
@pytest.mark.parametrize("is_new", [False, True])
def test_a_not_found_page_with_200_is_known_wherever_it_is_used(shop, folder, is_new):
    def not_found(handler):
        is_missing = handler.path.startswith(folder) and handler.path not in shop.pages
        return article(f"Nothing at {handler.path}") if is_missing else None

    shop.front = shop.front if is_new else not_found
    shop.check()
    shop.front, shop.pages = not_found, {path: own_page(path) for path in ("/", *BLOG)}
    assert alerts(shop.check()) == {"broken_pages": "raised"}
    assert (shop.recheck(), alerts(shop.check())) == ([], {"broken_pages": "open"})
    assert shop.problems() == dict.fromkeys(PRODUCTS, "gone")


def test_a_page_that_ignores_the_end_of_its_url_is_not_gone(shop):
    listed = ["/red-tent/p", "/1234/old-name", "/1234/new-name"]
    shop.front = lambda handler: article("Red tent") if handler.path.startswith(("/red", "/1234")) else None
    shop.check(a=["/", *listed])
    assert shop.problems() == {}


def test_few_urls_are_made_up_and_one_in_a_quiet_check(shop, website):
    listed = [f"/{one}{other}/{page}" for one in "abcdefg" for other in "abcdefg" for page in "ab"]
    shop.pages |= {path: own_page(path) for path in listed}
    shop.check(a=["/", *listed])
    assert len(made_up_hits(website)) == 11
    website.hits.clear()
    shop.check()
    assert made_up_hits(website) == [""]
