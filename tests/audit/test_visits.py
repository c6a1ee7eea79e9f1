from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.audit.run import audit_target
from sitemon.audit.visits import choose
from sitemon.config.settings import Site
from sitemon.core.spool import Spool
from tests.support.website import Answer, one_after_another, paths, redirect


def page(head="<title>Page</title>", status=200):
    markup = (
        f'<html><head>{head}<meta name="description" content="Text"></head><body><h1>Text</h1></body></html>'
    )
    return Answer(markup, status, {"Content-Type": "text/html"})


@pytest.fixture(autouse=True)
def _own_titles(website):
    def answer(handler):
        return page(f"<title>{handler.path}</title>", 404 if "sitemon-" in handler.path else 200)

    website.fallback = answer


def sampled(sizes, size):
    pages = [(f"https://a.example/s{s}/{n}", s, n) for s, many in enumerate(sizes) for n in range(many)]
    chosen = choose(Spool(pages), size, None)
    return len(chosen), [(section, number) for _, section, number in chosen]


@given(st.lists(st.integers(1, 40), max_size=8), st.integers(1, 200))
def test_a_sample_has_exactly_the_size_asked_for_or_all_pages(sizes, size):
    total, chosen = sampled(sizes, size)
    assert total == len(set(chosen)) == min(size, sum(sizes))


def test_a_sample_has_every_kind_of_page_that_alternates():
    _, chosen = sampled([600], 100)
    assert min(Counter(number % 6 for _, number in chosen)[kind] for kind in range(6)) >= 10


def test_a_sample_reaches_small_sections_and_the_far_end_of_large_ones():
    _, chosen = sampled([1000, 500, 2], 20)
    assert Counter(section for section, _ in chosen) == {0: 12, 1: 6, 2: 2}
    assert max(number for _, number in chosen) > 900


def test_each_verdict_has_its_finding(audit, website):
    website.deploy(a=["/", "/gone", "/dead-end", "/old", "/hidden", "/copy", "/down"])
    website["/gone"], website["/down"] = page(status=404), Answer(status=500)
    website["/old"], website["/dead-end"] = redirect("/"), redirect("/gone")
    website["/hidden"] = page('<meta name="robots" content="noindex">')
    website["/copy"] = page('<link rel="canonical" href="/">')
    assert audit(probe="all") == {
        "page-gone": {"/gone": "HTTP 404", "/dead-end": "it redirects to /gone, which does not exist"},
        "page-noindex": {"/hidden": "meta tag"},
        "page-error": {"/down": "HTTP 500"},
        "page-redirected": {"/old": "it leads to the homepage, /"},
        "page-canonicalised": {"/copy": "it names /"},
    }
    assert audit.last.sample.size == 7


def test_a_page_that_only_sitemon_may_not_visit_is_no_finding(audit, website):
    website.deploy(a=["/p"])
    website.robots("/index.xml", rules="Allow: /\nUser-agent: sitemon\nDisallow: /p")
    assert (audit(probe="all"), audit.last.sample.verdicts, website.hits_on("/p")) == ({}, {"blocked": 1}, [])


def test_the_pages_of_a_local_file_are_visited_on_request(audit, website, tmp_path):
    (tmp_path / "map.xml").write_text(website.urlset(["/", "/gone"]))
    website["/gone"] = page(status=410)
    assert audit(tmp_path / "map.xml", probe=None) == {} and not website.hits
    assert audit(tmp_path / "map.xml", probe=2) == {"page-gone": {"/gone": "HTTP 410"}}


def test_progress_counts_the_visits(website, clock):
    website.deploy(a=paths("p", 9))
    steps = []
    audit_target(Site(name="shop", url=website.origin), clock, probe=3, progress=lambda *s: steps.append(s))
    assert steps[-3:] == [("visiting pages", done, 3) for done in (1, 2, 3)]
    assert sum(hit.path.startswith("/p/") for hit in website.hits) == 3


def test_visits_keep_to_the_crawl_delay_however_long_they_take(audit, website, clock):
    website.deploy(a=paths("p", 30))
    website.robots("/index.xml", rules="Crawl-delay: 10")
    assert (audit(probe="all"), audit.last.sample.size) == ({}, 30)
    assert sum(clock.slept) >= 290


def test_a_live_site_gets_the_visits_of_its_probe(website, clock):
    website.deploy(a=paths("p", 9))
    assert audit_target(Site(name="shop", url=website.origin, probe=4), clock).sample.visited == 4


def test_loops_dead_ends_and_not_found_pages_with_200_are_named(audit, website):
    website.deploy(a=["/", "/loop", "/old", "/soft"])
    website.fallback = page("<title>Not found</title>")
    website["/"], website["/en/"] = redirect("/en/"), page("<title>Start</title>")
    website["/loop"], website["/old"], website["/down"] = (
        redirect("/loop"),
        redirect("/down"),
        page(status=500),
    )
    assert audit(probe="all") == {
        "page-gone": {"/soft": "a not-found page sent with 200"},
        "page-error": {"/loop": "its redirects never end"},
        "page-redirected": {"/old": "it leads to /down, which gives HTTP 500"},
    }


def test_a_server_error_is_believed_only_the_second_time(audit, website, clock):
    website.deploy(a=["/", "/blip", "/down", "/busy"])
    failed_visit = [Answer(status=500)] * 2  # the second request is made alone
    website["/blip"] = one_after_another(*failed_visit, page())
    website["/busy"] = one_after_another(*failed_visit, Answer(status=503))
    website["/down"] = Answer(status=502)
    assert audit(probe="all", confirm_after="7s") == {"page-error": {"/down": "HTTP 502"}}
    assert (clock.slept.count(7), len(website.hits_on("/down"))) == (1, 4)
    assert [found[:2] for found in audit.last.sample.inconclusive] == [
        ("an error at first, and then: HTTP 503", 1)
    ]


@pytest.mark.parametrize(
    ("status", "found"), [(400, "HTTP 400"), (403, "HTTP 403"), (451, "HTTP 451"), (503, None), (508, None)]
)
def test_a_refusal_is_an_error_and_a_busy_host_is_none(audit, website, status, found):
    website.deploy(a=["/", "/p"])
    website["/p"] = Answer(status=status)
    assert audit(probe="all") == ({"page-error": {"/p": found}} if found else {})


def test_a_fault_in_one_language_of_a_section_is_found(audit, website):
    website.deploy(a=[*paths("en/journal", 400), *paths("de/journal", 3)])
    website.routes |= dict.fromkeys(paths("de/journal", 3), page(status=404))
    assert len(audit(probe=10)["page-gone"]) == 3


@pytest.mark.parametrize(("busy", "is_complete"), [(2, True), (3, False)])
def test_inconclusive_visits_are_no_findings_and_most_of_them_leave_it_incomplete(
    audit, website, busy, is_complete
):
    website.deploy(a=paths("p", 4))
    website.routes |= dict.fromkeys(paths("p", busy), Answer(status=503))
    assert audit(probe="all") == {}
    assert (audit.last.sample.visited, audit.last.is_complete) == (4 - busy, is_complete)
    assert audit.last.cannot_pass == (None if is_complete else "3 of 4 visits proved nothing: HTTP 503.")


def test_a_host_that_keeps_failing_is_left_alone_in_later_batches_too(audit, website):
    website.deploy(a=paths("p", 450))
    website.fallback = Answer(status=503)
    assert (audit(probe="all"), audit.last.sample.size) == ({}, 450)
    assert len(website.hits) < 30 and "not requested" in audit.last.sample.inconclusive[0].cause


def test_titles_are_judged_on_html_pages_that_can_be_indexed(audit, website):
    website.deploy(a=["/", "/a", "/b", "/c", "/hidden", "/bare", "/manual.pdf"])
    website.routes |= dict.fromkeys(["/a", "/b", "/c"], page("<title>Tents</title>"))
    website["/hidden"] = page('<title>/</title><meta name="robots" content="noindex">')
    website["/bare"], website["/manual.pdf"] = (
        page(""),
        Answer("%PDF", headers={"Content-Type": "application/pdf"}),
    )
    assert audit(probe="all", skip=["page-noindex"]) == {
        "missing-title": {"/bare": ""},
        "duplicate-title": dict.fromkeys(["/a", "/b", "/c"], "“Tents”"),
    }
