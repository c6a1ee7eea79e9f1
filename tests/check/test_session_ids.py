"""URLs that differ on every read."""

from itertools import count

import pytest

from tests.support.watched import counts
from tests.support.website import one_after_another, paths

PAGES = paths("p", 30)


def varying(website, pattern, pages=PAGES):
    reads = count(1)

    def route(request):
        session = next(reads)
        return website.urlset(pattern.format(path=path, id=session) for path in pages)

    return route


@pytest.mark.parametrize("since_baseline", [False, True])
@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("{path}?PHPSESSID={id}", "`PHPSESSID`"),
        ("{path};jsessionid={id}?lang=en", "`jsessionid`"),
        ("/index.php?visit={id}&route={path}&t=1{id}", "`t` and `visit`"),
    ],
)
def test_the_count_stays_nothing_is_removed_and_the_parameter_is_named(
    watched, website, since_baseline, pattern, named
):
    website.deploy(a=["/"], b=PAGES)
    if not since_baseline:
        watched.check()
    website["/b.xml"] = varying(website, pattern)
    if since_baseline:
        watched.check()
    for _ in range(3):
        result = watched.check()
        assert (result.pages, counts(result)) == (31, {"unknown": 30, "failed": 1})
        assert f"in the value of {named}." in result.failed_files[0].error


def test_it_holds_when_the_files_have_the_id_too(watched, website):
    website.robots("/index.xml")
    reads, pages = count(1), varying(website, "{path}?sid={id}")
    website["/index.xml"] = lambda request: website.index([f"/b.xml?sid={next(reads)}"])
    website.fallback = pages
    watched.check()
    for _ in range(3):
        result = watched.check()
        assert (result.pages, counts(result).keys()) == (30, {"unknown", "failed"})


@pytest.mark.parametrize("pattern", ["{path}?osCsid={id}", "{path};jsessionid={id}"])
def test_once_the_id_is_dropped_the_pages_have_moved(watched, website, pattern):
    website.deploy(b=[])
    website["/b.xml"] = varying(website, pattern)
    watched.check(), watched.check()
    assert counts(watched.check(b=PAGES[1:])) == {"moved": 29, "removed": 1}


def test_one_page_with_a_long_id_is_enough_and_can_be_ignored(watched, website):
    website.deploy(b=[], a=["/"])
    website["/b.xml"] = varying(website, "{path}?sid={id:032}", ["/cart"])
    watched.check()
    assert counts(watched.check()) == {"unknown": 1, "failed": 1}
    watched.configure(ignore=("/*sid=*",))
    assert counts(watched.check()) == {}


@pytest.mark.parametrize("new", [1, 5])
def test_pages_that_a_parameter_tells_apart_are_different_pages(watched, website, new):
    def products(start):
        return [f"/product?id={number}" for number in range(start, start + new)]

    watched.check(a=products(0))
    website["/a.xml"] = one_after_another(website.urlset(products(10)), website.urlset(products(20)))
    assert counts(watched.check()) == {"removed": new, "added": 2 * new}
