"""A template loses something, and what follows: a fix, a second loss, an outage, an acknowledgement."""

from datetime import timedelta

import pytest

from sitemon.parse.html import MAX_ELEMENTS
from sitemon.store import problem_pages, upkeep
from tests.support.shop import LISTED, PRODUCTS, TAG, article, deploy, html, schema
from tests.support.watched import alerts
from tests.support.website import page, paths

DESCRIPTION, NOINDEX = '<meta name="description" content="Tents">', '<meta name="robots" content="noindex">'
HEAD = TAG + schema("Product") + DESCRIPTION


def serve(website, pages, head=HEAD):
    website.routes.update({path: html(article(path, head=head)) for path in pages})


@pytest.fixture(autouse=True)
def _baseline(watched, website):
    watched.configure(probe=100)
    deploy(website, head=HEAD)
    serve(website, PRODUCTS)
    watched.check()


def only(result):
    (alert,) = result.alerts
    return alert


@pytest.mark.both_databases
def test_one_alert_names_all_that_a_template_lost_and_ends_with_the_last(watched, website):
    serve(website, PRODUCTS, head="")
    alert = only(watched.check())
    assert (alert.rule, alert.pages) == ("regressions", 12)
    assert (
        alert.headline
        == "/products: 12 of 12 pages have now lost structured data (Product), and 2 more kinds of problem"
    )
    assert dict(alert.table)["Problem"] == (
        "12 have lost structured data (Product); 12 have no analytics tag; 12 have no meta description"
    )
    serve(website, PRODUCTS, head=schema("Product") + DESCRIPTION)
    alert = only(watched.check())
    assert (alert.state, alert.headline) == ("open", "/products: 12 of 12 pages still have no analytics tag")
    serve(website, PRODUCTS)
    alert = only(watched.check())
    assert (alert.headline, watched.problems()) == ("12 pages are fixed", {})
    assert dict(alert.table)["Fixed"] == "12 pages no longer affected, in /products"
    assert dict(alert.table)["Before the fix"] == (
        "12 had lost structured data (Product); 12 had no analytics tag; 12 had no meta description"
    )


def test_a_tag_past_the_limit_of_reading_is_not_lost(watched, website):
    long_body = "<br>" * MAX_ELEMENTS + f"<!--{' ' * 200_000}-->" + TAG + schema("Product") + "</body>"
    website[PRODUCTS[0]] = html(article(PRODUCTS[0], head=DESCRIPTION).replace("</body>", long_body))
    watched.check()
    assert watched.problems() == {}


def test_a_second_loss_is_news(watched, website):
    serve(website, PRODUCTS, head=schema("Product") + TAG)
    watched.check()
    serve(website, PRODUCTS, head=TAG)
    assert alerts(watched.check()) == {"regressions": "raised"}
    assert alerts(watched.check()) == {"regressions": "open"}


def test_a_lesser_second_loss_is_news_too(watched, website):
    serve(website, PRODUCTS, head=TAG + DESCRIPTION)
    watched.check()
    serve(website, PRODUCTS, head=DESCRIPTION)
    assert alerts(watched.check()) == {"regressions": "raised"}
    assert alerts(watched.check()) == {"regressions": "open"}


@pytest.mark.both_databases
def test_an_outage_fixes_no_regression(watched, website):
    serve(website, PRODUCTS, head=TAG + DESCRIPTION)
    watched.check()
    website.routes.update(dict.fromkeys(PRODUCTS, page(status=500)))
    result = watched.check()
    assert alerts(result) == {"broken_pages": "raised", "regressions": "open"}
    assert "still" not in result.alerts[1].headline and "Not rechecked: 12 pages" in result.alerts[1].message
    serve(website, PRODUCTS, head=TAG + DESCRIPTION)
    assert alerts(watched.check()) == {"broken_pages": "resolved", "regressions": "open"}
    assert watched.problems() == dict.fromkeys(PRODUCTS, "missing-schema")


def test_a_repair_loses_nothing_that_only_the_broken_page_had(watched, website):
    serve(website, PRODUCTS, head=HEAD + NOINDEX + schema("FAQPage"))
    assert alerts(watched.check()) == {"broken_pages": "raised"}
    serve(website, PRODUCTS)
    assert (alerts(watched.check()), watched.problems()) == ({"broken_pages": "resolved"}, {})


@pytest.mark.parametrize("fault", [html(article("/", head=NOINDEX)), html("<html><body>Error</body></html>")])
def test_a_repair_that_forgets_the_tag_is_a_regression(watched, website, fault):
    website.routes.update(dict.fromkeys(PRODUCTS, fault))
    assert alerts(watched.check()) == {"broken_pages": "raised"}
    serve(website, PRODUCTS, head=schema("Product") + DESCRIPTION)
    assert alerts(watched.check()) == {"broken_pages": "resolved", "regressions": "raised"}


@pytest.mark.both_databases
def test_an_emptied_page_is_held_against_its_old_text_also_after_pruning(watched, website, db):
    website["/"] = html(
        f"<html><head><title>Shop</title>{HEAD}</head><main><h1>Shop</h1><p>Sorry.</p></main></html>"
    )
    assert only(watched.check()).headline == "the homepage is now almost empty"
    watched.check()
    upkeep.prune(db, watched.stored, watched.stored.last_check)
    assert (alerts(watched.check()), watched.problems()) == ({"protected": "open"}, {"/": "empty"})
    deploy(website, head=HEAD)
    assert alerts(watched.check()) == {"protected": "resolved"}


def test_a_lesser_regression_of_a_protected_page_raises_nothing_and_leaves_it_healthy(watched, website):
    serve(website, ["/"], head=DESCRIPTION + schema("Product"))
    result = watched.check()
    assert (alerts(result), watched.problems()) == ({}, {"/": "missing-analytics"})
    assert (result.visits.problems, result.trend[-1].unsound) == ({"missing-analytics": 1}, 0)


@pytest.mark.parametrize("is_acknowledged", [True, False])
def test_what_a_page_had_is_forgotten_when_acknowledged_or_after_90_days(watched, website, is_acknowledged):
    serve(website, PRODUCTS[:1], head=TAG + DESCRIPTION)
    watched.check()
    if is_acknowledged:
        watched.ack()
    watched.check(timedelta(days=1 if is_acknowledged else 91))
    watched.check()
    assert [*problem_pages.listing(watched.db, watched.stored, acknowledged=True)] == []


def test_pages_that_leave_the_sitemap_are_not_called_fixed(watched, website):
    serve(website, PRODUCTS, head=TAG + DESCRIPTION)
    watched.check()
    found = {alert.rule: alert for alert in watched.check(a=[p for p in LISTED if p not in PRODUCTS]).alerts}
    assert found["regressions"].headline == "12 faulty pages have left the sitemap"
    assert (found["removals"].state, found["removals"].pages) == ("raised", 12)


def test_an_element_that_a_page_never_had_raises_nothing(watched, website):
    watched.configure(expect={"/products/*": ["button.buy", "form.reviews"]})
    assert (alerts(watched.check()), set(watched.problems().values())) == ({}, {"missing-element"})
    website.routes.update({path: html(article(path, head=HEAD).replace("=buy", "=b")) for path in PRODUCTS})
    assert only(watched.check()).headline.endswith("now lack an expected element (button.buy)")


@pytest.mark.parametrize("is_acknowledged", [True, False])
def test_a_large_section_is_counted_whole_with_one_message(watched, website, is_acknowledged):
    shop = paths("shop", 300)
    watched.configure(probe=30, follow_up=60)
    serve(website, shop)
    watched.check(a=LISTED + shop)
    watched.check()
    serve(website, shop, head=schema("Product") + DESCRIPTION)
    assert alerts(watched.check()) == {"regressions": "raised"}
    if is_acknowledged:
        watched.ack()
    later = [watched.check().alerts for _ in range(5)]
    assert not [alert for found in later for alert in found if alert.is_news]
    assert [alert.pages for alert in later[-1]] == ([] if is_acknowledged else [300])


def test_a_competitor_has_no_regressions(watched, website):
    watched.configure(role="competitor")
    serve(website, PRODUCTS, head="")
    assert (alerts(watched.check()), watched.problems()) == ({}, {})


@pytest.mark.parametrize(("before", "raised"), [("Page {}", {"regressions": "raised"}), ("Shop", {})])
def test_one_title_for_all_is_a_loss_only_for_pages_that_had_their_own(watched, website, before, raised):
    def with_title(title):
        for path in paths("tents", 12):
            website[path] = html(article(path).replace(f"Page {path}", title.format(path)))

    with_title(before)
    watched.check(a=LISTED + paths("tents", 12))
    with_title("The tent shop")
    assert alerts(watched.check()) == raised
    assert len(watched.problems()) == 12 * len(raised)


def test_a_loss_in_a_repair_is_counted_also_on_pages_that_were_only_ever_seen_broken(watched, website):
    many = paths("shop", 300)
    serve(website, many)
    watched.check(a=[*LISTED, *many])
    serve(website, many, head=HEAD + NOINDEX)
    watched.check()
    serve(website, many, head=schema("Product") + DESCRIPTION)
    assert {alert.rule: alert.pages for alert in watched.check().alerts}["regressions"] == 300


@pytest.mark.both_databases
def test_a_fix_ends_the_alert_though_some_never_visited_pages_never_had_what_was_lost(watched, website):
    many = paths("shop", 300)

    def deploy_descriptions():
        serve(website, many), serve(website, many[::3], head=TAG)

    deploy_descriptions()
    watched.check(a=[*LISTED, *many])
    serve(website, many, head=TAG + schema("Product")), serve(website, many[::3], head=TAG)
    assert only(watched.check()).pages > 200
    deploy_descriptions()
    alert = only(watched.check())
    assert (alert.state, alert.headline, watched.problems()) == ("resolved", "200 pages are fixed", {})
    assert "that probably never had it" in alert.message


def lose_the_description(watched, website, never_had_every=None):
    """On 300 pages. Returns them, and those that had a visit before."""
    many = paths("shop", 300)
    (
        serve(website, many),
        serve(website, many[::never_had_every] if never_had_every else (), head=TAG + schema("Product")),
    )
    watched.check(a=[*LISTED, *many])
    known = {hit.path for hit in website.hits}.intersection(many)
    serve(website, many, head=TAG + schema("Product"))
    assert alerts(watched.check()) == {"regressions": "raised"}
    return many, known


def test_a_sweep_that_outlasts_the_fix_presumes_no_further_losses(watched, website):
    watched.configure(follow_up=60)
    many, _ = lose_the_description(watched, website, never_had_every=2)
    serve(website, many[1::2])
    states = [state for _ in range(5) for state in alerts(watched.check()).values() if state != "open"]
    assert (states, watched.problems()) == (["resolved"], {})


@pytest.mark.both_databases
@pytest.mark.parametrize("others", [None, page(status=500)], ids=["known acknowledged", "others down"])
def test_presumed_losses_end_only_after_a_fix_and_a_look(watched, website, others):
    many, known = lose_the_description(watched, website)
    if others:
        website.routes.update(dict.fromkeys(many, others)), serve(website, known)
    else:
        watched.ack(*known)
    assert [alerts(watched.check()).get("regressions") for _ in range(4)] == ["open"] * 4
