from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from sitemon.audit.run import audit_target
from sitemon.audit.visits import sample
from sitemon.config.settings import Site
from tests.support.website import Answer, page, paths, redirect


def sampled(sizes, size):
    pages = [(f"https://a.example/s{s}/{n}", s, n) for s, many in enumerate(sizes) for n in range(many)]
    total, chosen = sample(pages, {f"/s{s}" for s in range(len(sizes))}, size)
    return total, [(section, number) for _, section, number in chosen]


@given(st.lists(st.integers(1, 40), max_size=8), st.integers(1, 200))
def test_a_sample_has_exactly_the_size_asked_for_or_all_pages(sizes, size):
    total, chosen = sampled(sizes, size)
    assert total == len(set(chosen)) == min(size, sum(sizes))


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
    assert audit(probe=None) == {
        "page-gone": {"/gone": "", "/dead-end": "it redirects to /gone, which does not exist"},
        "page-noindex": {"/hidden": ""},
        "page-error": {"/down": ""},
        "page-redirected": {"/old": "it leads to /"},
        "page-canonicalised": {"/copy": "it names /"},
    }
    assert audit.last.sampled == 7


def test_a_page_that_only_sitemon_may_not_visit_is_no_finding(audit, website):
    website.deploy(a=["/p"])
    website.robots("/index.xml", rules="Allow: /\nUser-agent: sitemon\nDisallow: /p")
    assert (audit(probe=None), audit.last.visits, website.hits_on("/p")) == ({}, {"blocked": 1}, [])


def test_the_pages_of_a_local_file_are_visited_on_request(audit, website, tmp_path):
    (tmp_path / "map.xml").write_text(website.urlset(["/", "/gone"]))
    website["/gone"] = page(status=410)
    assert audit(tmp_path / "map.xml", probe=2) == {"page-gone": {"/gone": ""}}


def test_progress_counts_the_visits(website, clock):
    website.deploy(a=paths("p", 9))
    steps = []
    audit_target(Site(name="shop", url=website.origin), clock, probe=3, progress=lambda *s: steps.append(s))
    assert steps[-3:] == [("visiting pages", done, 3) for done in (1, 2, 3)]
    assert sum(hit.path.startswith("/p/") for hit in website.hits) == 3


def test_visits_keep_to_the_crawl_delay_however_long_they_take(audit, website, clock):
    website.deploy(a=paths("p", 30))
    website.robots("/index.xml", rules="Crawl-delay: 10")
    assert (audit(probe=None), audit.last.sampled) == ({}, 30)
    assert sum(clock.slept) >= 290
