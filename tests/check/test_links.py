"""The links and assets of the pages that a check visits."""

import pytest

from sitemon.store import problem_pages
from sitemon.store.alerts import timeline
from tests.support.shop import BLOG, GONE, LISTED, MENU, PRODUCTS, article, deploy, html
from tests.support.watched import alerts
from tests.support.website import Answer, one_after_another, page, paths, redirect

SCRIPT = Answer("start()", headers={"Content-Type": "text/javascript"})


@pytest.fixture(autouse=True)
def _with_visits(watched):
    watched.configure(probe=100)


def rows(watched):
    found = problem_pages.listing_with_links(watched.db, watched.stored)
    return {row.url.removeprefix(watched.website.origin): row for row in found}


@pytest.mark.both_databases
def test_an_old_broken_link_raises_nothing_and_hides_no_new_one(watched, website):
    deploy(website, [*MENU, "/imprint"])
    assert (alerts(watched.check()), alerts(watched.check())) == ({}, {})
    assert watched.problems() == dict.fromkeys(LISTED, "broken-link")
    deploy(website, [*MENU, "/imprint", "/contcat"])
    (alert,) = watched.check().alerts
    assert alert.headline == "27 of 27 pages now link to a broken URL (/contcat: HTTP 404)"
    assert len(website.hits_on("/contcat")) == 2
    assert rows(watched)[BLOG[0]].details == (website.url("/contcat"), website.url("/imprint"))
    deploy(website, [*MENU, "/imprint", "/contcat", "/abuot"])
    assert alerts(watched.check()) == {"regressions": "raised"}
    deploy(website, [*MENU, "/imprint"])
    assert alerts(watched.check()) == {"regressions": "resolved"}


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (page(status=500), "HTTP 500"),
        (redirect("/terms"), "a redirect loop"),
        (redirect("/nowhere"), "HTTP 404"),
    ],
)
def test_a_target_that_used_to_work_breaks(watched, website, answer, fault):
    website["/terms"] = html(article("/terms"))
    deploy(website, [*MENU, "/terms"])
    watched.check()
    assert watched.problems() == {}
    website["/terms"] = answer
    (alert,) = watched.check().alerts
    assert alert.headline.endswith(f"(/terms: {fault})")


@pytest.mark.parametrize(
    "answers", [[GONE], [page(status=500)] * 4, [page(status=403)] * 9, [Answer(status=503)] * 9]
)
def test_a_bad_moment_or_a_refusal_breaks_no_link(watched, website, answers):
    website["/terms"] = terms = html(article("/terms"))
    deploy(website, [*MENU, "/terms"])
    watched.check()
    website["/terms"] = one_after_another(*answers, terms)
    assert (alerts(watched.check()), watched.problems()) == ({}, {})


def test_a_broken_link_stays_so_while_its_target_gives_no_answer(watched, website):
    deploy(website)
    watched.check()
    deploy(website, [*MENU, "/contcat"])
    watched.check()
    website["/contcat"] = Answer(status=429)
    assert (alerts(watched.check()), len(watched.problems())) == ({"regressions": "open"}, 27)


@pytest.mark.both_databases
def test_a_target_that_works_again_ends_its_problems_on_pages_that_are_not_visited(watched, website):
    deploy(website, [*MENU, "/imprint"])
    watched.check()
    watched.configure(probe=3)
    website["/imprint"] = redirect("/")
    watched.check()
    assert watched.problems() == {}


def test_a_link_to_a_listed_page_is_broken_only_by_a_request_now(watched, website):
    deploy(website)
    website[PRODUCTS[0]] = GONE
    watched.check()
    assert watched.problems() == {PRODUCTS[0]: "gone", "/products/": "broken-link"}
    assert rows(watched)[PRODUCTS[0]].linked_from == (website.url("/products/"),)
    deploy(website)
    website["/"] = html(article("/", [*MENU, PRODUCTS[0]]))
    watched.configure(probe=1)
    watched.check()
    assert "broken-link" not in watched.problems().values()


@pytest.mark.parametrize("answer", [GONE, html(article("/"))])
def test_a_deleted_script_raises_protected_too(watched, website, answer):
    website["/app.js"] = SCRIPT
    deploy(website, head='<script src="/app.js"></script>')
    watched.check()
    website["/app.js"] = answer
    assert alerts(watched.check()) == {"regressions": "raised", "protected": "raised"}
    website["/app.js"] = SCRIPT
    assert alerts(watched.check()) == {"regressions": "resolved", "protected": "resolved"}


def test_a_deploy_between_a_page_and_its_script_breaks_nothing(watched, website):
    def deploying(handler):
        website["/old.js"], website["/new.js"] = GONE, SCRIPT
        deploy(website, head='<script src="/new.js"></script>')
        return GONE

    website["/old.js"] = SCRIPT
    deploy(website, head='<script src="/old.js"></script>')
    watched.check()
    website["/old.js"] = deploying
    assert (alerts(watched.check()), watched.problems()) == ({}, {})


def test_a_check_requests_at_most_probe_unlisted_targets_and_the_untried_first(watched, website):
    tags = paths("tag", 50)
    watched.configure(probe=30)
    deploy(website, [*MENU, *tags])
    website.routes.update({path: html(article(path)) for path in tags})
    for tried in (30, 50):
        before = len(website.hits)
        watched.check()
        assert sum(hit.path in tags for hit in website.hits[before:]) == 30
        assert len({hit.path for hit in website.hits} & {*tags}) == tried


def test_a_page_with_endless_links_fills_no_more_than_the_limit(watched, website, db):
    watched.configure(crawl_limit=40, probe=5)
    deploy(website, listed=["/"])
    for start in (0, 1_000):
        website["/"] = html(article("/", paths("calendar", start + 1_000, start)))
        website.fallback = page()
        watched.check()
    with db.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM pages").scalar() <= 1 + 40 + 5


def test_a_linked_url_that_joins_the_sitemap_is_added_and_its_move_is_watched(watched, website):
    website["/store/page-0"] = html(article("/store/page-0"))
    deploy(website, [*MENU, "/store/page-0", "/fresh"])
    website["/fresh"] = html(article("/fresh"))
    watched.check()
    assert watched.paths(watched.check(a=[*LISTED, "/fresh"]), "added") == {"/fresh"}


@pytest.mark.parametrize("role", ["own", "competitor"])
def test_the_pages_of_the_menu_get_a_visit_in_the_baseline(watched, website, role):
    watched.configure(probe=10, role=role)
    website["/"] = html(article("/", ["/shop/pricing", "/unlisted"], '<script src="/app.js"></script>'))
    watched.check(a=["/", *paths("shop", 500), "/shop/pricing"])
    watched.follow_up()
    requested = {hit.path for hit in website.hits} & {"/shop/pricing", "/unlisted", "/app.js"}
    assert requested == (
        {"/shop/pricing"} if role == "competitor" else {"/shop/pricing", "/unlisted", "/app.js"}
    )


def test_fixing_one_of_two_broken_links_is_a_step_in_the_timeline(watched, website):
    for typos in ([], ["/contcat", "/blgo"], ["/contcat"]):
        deploy(website, [*MENU, *typos])
        watched.check()
    assert [event.kind for event, _ in timeline(watched.db, watched.stored)] == ["raised", "open"]
