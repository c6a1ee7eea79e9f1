from datetime import timedelta

import pytest

from sitemon.fetch.limits import Budget
from sitemon.model.host import HostLimit
from sitemon.visiting.visitor import Visitor
from tests.fetch.clients import SHORT, client_for
from tests.support.website import Answer, one_after_another, page, paths, redirect
from tests.visiting.visits import visit, visit_all

LISTED = paths("a", 40)
IN_ORDER = {"role": "competitor"}  # one visit at a time


def host(website):
    return website.origin.removeprefix("http://")


def fail_once(website, listed, status=500):
    for path in listed:
        website[path] = one_after_another(page(status=status), page())


def tried_twice(website, listed):
    return [path for path in listed if len(website.hits_on(path)) == 2]


def limits_after(website, clock, listed, **settings):
    with client_for(website.origin, clock, **IN_ORDER, **settings) as client:
        Visitor(client, website.url("/")).visit(list(map(website.url, listed)), Budget(clock))
        return client.host_limits()


@pytest.mark.parametrize("status", [500, 502, 503, 508])
def test_a_page_that_answers_at_the_second_try_is_healthy(website, status):
    found = visit(website, one_after_another(page(status=status), page()))
    assert (found.status, found.inconclusive, found.title) == (200, None, "Page")


@pytest.mark.parametrize("status", [503, 508])
def test_no_page_is_tried_again_when_the_host_asks_for_a_pause(website, status):
    assert visit(website, Answer(status=status, headers={"Retry-After": "5"})).status == status
    assert len(website.hits_on("/a")) == 1


def test_the_second_try_is_alone(website, clock):
    def probe_and_answer(handler):
        with client_for(website.origin, clock, obey_robots=False) as other:
            Visitor(other, website.url("/")).visit([website.url("/b")], Budget(clock, SHORT))
        return page()

    website["/a"] = lambda handler: (
        page(status=500) if len(website.hits_on("/a")) == 1 else probe_and_answer(handler)
    )
    assert visit_all(website, ["/a"])[0]["/a"].status == 200
    assert not website.hits_on("/b")


def test_overloads_of_parallel_visits_are_no_problem_and_limit_the_host(website, clock):
    fail_once(website, LISTED)
    with client_for(website.origin, clock) as client:
        visits = Visitor(client, website.url("/")).visit(list(map(website.url, LISTED)), Budget(clock))
        assert client.host_limits() == {host(website): HostLimit(1, clock.now())}
    assert [found.status for found in visits.values()] == [200] * 40


def test_a_broken_section_gets_three_more_requests(website):
    website.routes.update(dict.fromkeys(LISTED, page(status=500)))
    visits, _ = visit_all(website, LISTED)
    assert [found.status for found in visits.values()] == [500] * 40
    assert len(tried_twice(website, LISTED)) == 3


def test_a_broken_section_ends_the_retries_of_no_other_section_or_status(website):
    website.routes.update(dict.fromkeys(LISTED[:4], page(status=500)))
    fail_once(website, ["/b/page"])
    fail_once(website, ["/a/busy"], 508)
    for other in ("/b/page", "/a/busy"):
        assert visit_all(website, [*LISTED[:4], other], settings=IN_ORDER)[0][other].status == 200


def test_a_site_that_is_down_gets_six_more_requests_however_many_sections_it_has(website):
    listed = [f"/{number}/tent" for number in range(30)]
    website.routes.update(dict.fromkeys(listed, page(status=500)))
    visit_all(website, [*listed[:20], "/healthy", *listed[20:]], settings=IN_ORDER)
    assert tried_twice(website, listed) == listed[:6] + listed[20:26]


def test_broken_pages_do_not_end_the_retries_of_an_overloaded_host(website):
    website.routes.update(dict.fromkeys(LISTED[1:], page(status=500)))
    fail_once(website, [LISTED[0], LISTED[5]])
    visits, _ = visit_all(website, LISTED, settings=IN_ORDER)
    assert visits[LISTED[5]].status == 200
    assert tried_twice(website, LISTED) == LISTED[:36]


@pytest.mark.parametrize(("failing", "at_once"), [(4, None), (5, 3), (9, 3), (10, 2), (40, 1)])
def test_each_five_overloads_take_one_request_away(website, clock, failing, at_once):
    fail_once(website, LISTED[:failing])
    wanted = {host(website): HostLimit(at_once, clock.now())} if at_once else {}
    assert limits_after(website, clock, LISTED) == wanted


def test_stray_errors_do_not_limit_a_host(website, clock):
    listed = paths("a", 100)
    fail_once(website, listed[::10])
    assert limits_after(website, clock, listed) == {}


def test_broken_pages_do_not_limit_a_host(website, clock):
    website.routes.update(dict.fromkeys(LISTED[::2], page(status=500)))
    assert limits_after(website, clock, LISTED) == {}


def test_an_overload_lowers_the_stored_limit_and_starts_its_day_anew(website, clock):
    fail_once(website, LISTED[:5])
    stored = {host(website): HostLimit(2, clock.now() - timedelta(hours=30))}
    wanted = {host(website): HostLimit(2, clock.now())}
    assert limits_after(website, clock, LISTED, host_limits=stored) == wanted


def test_the_limit_is_for_the_host_that_failed_at_the_end_of_a_redirect(website, new_website, clock):
    other = new_website()
    fail_once(other, LISTED[:5])
    website.routes.update({path: redirect(other.url(path)) for path in LISTED[:5]})
    assert list(limits_after(website, clock, LISTED[:5], sitemaps=(other.origin,))) == [host(other)]


def test_an_overload_of_the_made_up_url_hides_no_soft_404(website):
    not_found = page("<title>Not found</title>")
    website["/"], website["/robots.txt"] = page(), ""
    website.fallback = one_after_another(page(status=500), not_found)
    assert visit(website, not_found).soft_404
