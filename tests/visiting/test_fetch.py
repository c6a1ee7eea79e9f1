import itertools
import time
from datetime import timedelta
from urllib.parse import unquote

import pytest

from sitemon.fetch.limits import Budget
from sitemon.visiting.visitor import Visitor
from tests.fetch.clients import OK, SHORT, client_for, endless
from tests.support.command import eventually
from tests.support.website import Answer, page, paths, redirect
from tests.visiting.visits import visit, visit_all

LISTED = paths("a", 50)
NOT_FOUND = "<title>Page not found</title>"


def conclusive(visits):
    return {path: visit.status for path, visit in visits.items() if not visit.inconclusive}


def test_results_are_keyed_and_ordered_as_given_and_each_is_counted(website):
    urls = [website.url(path).replace("http", "HTTP") + "#top" for path in paths("a", 12)] + ["no URL"]
    counted = []
    with client_for(website.origin) as client:
        visitor, budget = Visitor(client, website.url("/")), Budget(client.clock)
        assert visitor.visit([], budget) == {}
        found = visitor.visit(urls, budget, progress=lambda: counted.append(1))
    assert (list(found), len(conclusive(found)), len(counted)) == (urls, 12, 13)


def test_the_budget_cuts_a_dripping_page_short_without_blaming_it(website, skip_seconds):
    def use_up_the_budget():
        eventually(lambda: website.hits_on("/slow"))
        skip_seconds(15)

    website["/slow"] = endless(OK + b"\r\n")
    visits, _ = visit_all(website, ["/slow", "/a"], budget=timedelta(seconds=15), progress=use_up_the_budget)
    assert list(visits) == ["/a"]


def test_the_budget_covers_robots_txt_and_leaves_it_unjudged(website):
    website["/robots.txt"] = endless(OK + b"\r\n")
    with client_for(website.origin) as client:
        assert Visitor(client, website.url("/")).visit([website.url("/a")], Budget(client.clock, SHORT)) == {}
        website["/robots.txt"] = ""
        assert client.robots(website.origin).failure is None


def test_the_budget_goes_to_the_first_pages_under_a_long_crawl_delay(website, clock):
    website.robots(rules="Crawl-delay: 25")
    website.fallback = page(status=404)
    urls = list(map(website.url, LISTED))
    with client_for(website.origin, clock) as client:
        client.robots(website.origin)
        found = Visitor(client, website.url("/")).visit(urls, Budget(clock, timedelta(seconds=60)))
    assert (list(found), clock.slept) == (urls[:3], [25, 25])


def test_the_budget_goes_to_the_first_pages_under_a_low_rate(website, clock):
    website.fallback = page(status=404)
    visits, _ = visit_all(website, LISTED, clock, timedelta(seconds=30), {"rate": 0.25})
    assert list(visits) == LISTED[:7]
    assert [hit.path for hit in website.hits] == ["/robots.txt", *LISTED[:7]]


def test_starts_keep_the_given_pace(website, clock):
    assert len(visit_all(website, LISTED[:6], clock, per_second=5)[0]) == 6
    assert clock.slept == [0.2] * 5


def test_an_error_in_the_callers_code_stops_the_visits(website):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        visit_all(website, LISTED, progress=interrupt)
    assert sum(hit.path in LISTED for hit in website.hits) <= 4


def test_a_fresh_visit_takes_a_new_connection_and_bypasses_caches(website):
    ports = []
    website["/a"] = lambda handler: ports.append(handler.client_address[1]) or page(status=404)
    with client_for(website.origin) as client:
        visitor = Visitor(client, website.url("/"))
        for fresh in (False, False, True):
            visitor.visit([website.url("/a")], Budget(client.clock), fresh=fresh)
    assert ports[0] == ports[1] != ports[2]
    assert [hit.headers["Cache-Control"] for hit in website.hits_on("/a")] == [None, None, "no-cache"]


@pytest.mark.parametrize(
    ("answer", "most"),
    [
        (page(status=503), 17),
        (page(status=403), 15),
        (page(status=400), 15),
        (Answer(status=429, headers={"Retry-After": "5"}), 4),
        (Answer(status=508, headers={"Retry-After": "5"}), 4),
    ],
)
def test_a_host_in_trouble_is_given_up(website, answer, most):
    website.fallback = answer
    visits, given_up = visit_all(website, LISTED, settings={"obey_robots": False})
    assert visits and not conclusive(visits) and len(website.hits) <= most
    assert given_up == {website.origin.removeprefix("http://")}


def test_a_host_that_was_given_up_gets_no_request(website):
    with client_for(website.origin) as client:
        visitor = Visitor(client, website.url("/"), [website.origin.removeprefix("http://")])
        assert visitor.visit([website.url("/a")], Budget(client.clock)) == {}
    assert not website.hits


def test_blocked_pages_do_not_give_a_host_up(website):
    website.robots(rules="Disallow: /a/")
    assert conclusive(visit_all(website, [*LISTED, "/b"])[0]) == {"/b": 200}


@pytest.mark.parametrize("status", [400, 401, 403, 451])
def test_refusals_are_errors_while_other_pages_answer(website, status):
    website.routes.update(dict.fromkeys(LISTED, page(status=status)))
    visits, given_up = visit_all(website, LISTED)
    assert (conclusive(visits), given_up) == (dict.fromkeys(LISTED, status), set())


def test_a_firewall_that_begins_halfway_makes_no_errors_although_it_spares_the_homepage(website):
    requests = itertools.count()
    website["/"] = page("<title>Home</title>")
    website.fallback = lambda handler: page(
        f"<title>{next(requests)}</title>", 403 if len(website.hits) > 20 else 200
    )
    visits, given_up = visit_all(website, LISTED)
    assert set(conclusive(visits).values()) == {200} and given_up


@pytest.mark.parametrize("status", [200, 404])
def test_a_page_that_says_what_a_made_up_url_does_is_gone(website, status):
    website.fallback, website["/"], website["/real"] = (
        page(NOT_FOUND, status),
        page(),
        page("<title>Real</title>"),
    )
    website.routes.update(dict.fromkeys(LISTED[:9], page(NOT_FOUND)))
    visits, _ = visit_all(website, ["/real", *LISTED[:9]], settings={"obey_robots": False})
    assert [path for path, visit in visits.items() if visit.is_gone] == LISTED[:9]
    # The made-up URL and the homepage. A 200 may be a firewall's, so the real page is requested again.
    assert len(website.hits) == 12 + (status == 200)


@pytest.mark.parametrize("path", ["/shop/tent", "/k%C3%BCche/?a=1", "/shop"])
def test_a_not_found_page_may_quote_the_path(website, path):
    website["/"] = page()
    website.fallback = lambda handler: Answer(f"<h1>Oh</h1>No {unquote(handler.path)} here. Back to the shop")
    assert visit_all(website, [path])[0][path].soft_404


def test_a_site_that_gives_every_url_the_same_shell_has_no_soft_404(website):
    assert not visit(website, page()).soft_404


def test_a_made_up_url_that_redirects_proves_nothing(website):
    website.fallback, website["/robots.txt"], website["/"] = redirect("/a"), "", page("<title>Home</title>")
    assert not visit(website, page()).soft_404
    assert not website.hits_on("/")


def test_a_soft_404_is_not_fixed_by_a_bad_moment_of_the_made_up_url(website):
    website.fallback, website["/"], website["/robots.txt"] = page(NOT_FOUND), page(), ""
    known = visit(website, page(NOT_FOUND))
    website.fallback = page(status=429)
    assert visit(website, page(NOT_FOUND), known).soft_404


def test_a_slow_homepage_is_not_requested_again_for_a_comparison(website):
    website["/"] = lambda handler: time.sleep(0.5) or page()
    assert len(conclusive(visit_all(website, ["/", *LISTED[:6]])[0])) == 7
    assert len(website.hits_on("/")) == 1
