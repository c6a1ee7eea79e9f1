"""A file that fails proves nothing."""

import gzip
from datetime import timedelta

import pytest

from tests.support.watched import counts
from tests.support.website import Answer, one_after_another, page, paths, redirect

DOWN = Answer(status=503)
NEWS = "<news:news><news:title>Story</news:title></news:news>"


def news(*locations):
    return [{"loc": location, "raw": NEWS} for location in locations]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda good: DOWN,
        lambda good: page(status=403),
        lambda good: page(status=404),
        lambda good: page(),
        lambda good: "",
        lambda good: good[:-40],
        lambda good: gzip.compress(good.encode())[:-12],
        lambda good: redirect("/"),
        lambda good: Answer("<urlset></urlset>", 503),
        lambda good: Answer("<urlset></urlset>", 404),
    ],
)
def test_its_pages_are_unknown_until_it_reads_again(watched, website, spoil):
    watched.check(a=paths("a", 4), b=paths("b", 6))
    good = website["/b.xml"]
    website["/b.xml"] = spoil(good)
    result = watched.check()
    assert (counts(result), result.pages) == ({"unknown": 6, "failed": 1}, 10)
    website["/b.xml"] = good
    assert counts(watched.check()) == {}


def test_a_whole_urlset_sent_with_404_is_read(watched, website):
    website.deploy(a=[])
    website["/a.xml"] = Answer(website.urlset(paths("a", 3)), 404)
    assert watched.check().pages == 3


def test_a_failed_index_fails_everything_under_it(watched, website):
    website.robots("/top.xml")
    website["/top.xml"], website["/inner.xml"] = website.index(["/inner.xml"]), website.index(["/a.xml"])
    website["/a.xml"] = website.urlset(paths("a", 5))
    watched.check()
    website["/top.xml"] = DOWN
    result = watched.check()
    assert counts(result) == {"unknown": 5, "failed": 3}
    assert [file.under for file in result.failed_files] == [None, *[website.url("/top.xml")] * 2]


def test_a_page_missing_from_a_healthy_file_waits_for_the_failed_one(watched, website):
    website.sends_etags = True
    watched.check(a=["/stays", "/slid", "/deleted"], b=["/b"])
    website.deploy(a=["/stays", "/new"], b=[])
    website["/b.xml"] = DOWN
    assert counts(watched.check()) == {"added": 1, "unknown": 3, "failed": 1}
    assert counts(watched.check()) == {"unknown": 3, "failed": 1}
    website["/b.xml"] = website.urlset(["/b", "/slid"])
    result = watched.check()
    assert (counts(result), watched.paths(result, "removed")) == ({"removed": 1}, {"/deleted"})


def test_a_page_that_a_healthy_file_also_lists_is_not_unknown(watched, website):
    watched.check(a=["/both"], b=["/both", "/b"], c=["/b"])
    website["/b.xml"] = DOWN
    assert watched.check().unknown == 0
    website["/c.xml"] = DOWN
    assert watched.check().unknown == 1
    website["/a.xml"] = website.urlset([])
    assert counts(watched.check()) == {"unknown": 2, "failed": 2}


def test_a_shard_that_fails_under_its_new_name_keeps_the_pages_of_the_old(watched, website):
    watched.check(**{"from-1-to-9": paths("a", 9)})
    website.deploy(**{"from-1-to-10": []})
    website["/from-1-to-10.xml"] = DOWN
    assert counts(watched.check()) == {"unknown": 9, "failed": 1}
    assert counts(watched.check(**{"from-1-to-10": paths("a", 10)})) == {"added": 1}


def test_a_file_that_has_failed_since_the_baseline_holds_nothing_back_and_joins_silently(watched, website):
    website.deploy(a=paths("a", 9), dead=[])
    website["/dead.xml"] = DOWN
    assert watched.check().baseline
    website["/a.xml"] = website.urlset(paths("a", 8))
    assert counts(watched.check()) == {"removed": 1, "failed": 1}
    website["/dead.xml"], website["/late.xml"] = website.index(["/late.xml"]), website.urlset(["/late"])
    assert (counts(result := watched.check()), result.pages) == ({}, 9)
    website["/late.xml"] = website.urlset(["/late", "/later"])
    assert counts(watched.check()) == {"added": 1}


def test_the_baseline_is_the_first_check_that_reads_pages(watched, website):
    website.deploy(a=[])
    website["/a.xml"] = DOWN
    assert not watched.check().baseline
    assert not watched.check(a=[]).baseline
    assert ((result := watched.check(a=["/"])).baseline, counts(result)) == (True, {})


@pytest.mark.parametrize(
    ("status", "at_last"), [(404, {"removed": 4}), (410, {"removed": 4}), (403, {"removed": 1, "unknown": 3})]
)
def test_after_a_week_a_file_is_given_up_and_only_a_gone_one_loses_its_pages(
    watched, website, status, at_last
):
    watched.check(a=paths("a", 30), b=paths("b", 3))
    website["/a.xml"], website["/b.xml"] = website.urlset(paths("a", 29)), page(status=status)
    assert counts(watched.check()) == {"unknown": 4, "failed": 1}
    assert counts(watched.check(after=timedelta(days=6))) == {"unknown": 4, "failed": 1}
    assert counts(watched.check(after=timedelta(days=1))) == at_last | {"failed": 1}
    assert counts(watched.check(b=paths("b", 3), a=paths("a", 29))) == (
        {} if status == 403 else {"restored": 3}
    )


def test_one_good_read_starts_the_week_again(watched, website):
    watched.check(b=paths("b", 3))
    good = website["/b.xml"]
    for answer in (page(status=404), good, page(status=404), page(status=404)):
        website["/b.xml"] = answer
        assert "removed" not in counts(watched.check(after=timedelta(days=5)))


def test_a_failed_news_file_holds_back_no_other_pages(watched, website):
    watched.check(a=paths("a", 9), news=news("/story"))
    website["/a.xml"], website["/news.xml"] = website.urlset(paths("a", 8)), page(status=404)
    assert counts(watched.check()) == {"removed": 1, "unknown": 1, "failed": 1}


def test_a_move_needs_no_healthy_site(watched, website):
    watched.check(a=paths("old", 5), b=["/b"])
    website["/a.xml"], website["/b.xml"] = website.urlset(paths("new", 5)), DOWN
    assert counts(watched.check()) == {"moved": 5, "unknown": 1, "failed": 1}


def test_a_visit_that_finds_a_held_page_gone_settles_it(watched, website):
    watched.configure(probe=10)
    watched.check(a=["/", "/gone", "/live"], b=["/b"])
    website["/a.xml"], website["/b.xml"], website["/gone"] = website.urlset(["/"]), DOWN, page(status=410)
    result = watched.check()
    assert (watched.paths(result, "removed"), result.unknown) == ({"/gone"}, 2)


def test_a_gap_that_passes_within_the_check_is_silent(watched, website, clock):
    watched.check(a=paths("a", 30))
    website["/a.xml"] = one_after_another(website.urlset(paths("a", 2)), website["/a.xml"])
    assert counts(watched.check()) == {}
    assert clock.slept == [5]


def test_a_page_that_either_read_lists_stays_and_is_judged_by_the_next_check(watched, website):
    website.sends_etags = True
    watched.check(a=["/", "/one", "/two"])
    website["/a.xml"] = one_after_another(website.urlset(["/", "/one"]), website.urlset(["/", "/two"]))
    assert counts(watched.check()) == {}
    assert watched.paths(watched.check(), "removed") == {"/one"}


def test_a_second_read_that_fails_confirms_nothing_but_keeps_the_additions(watched, website):
    watched.check(a=["/", "/old"])
    website["/a.xml"] = one_after_another(website.urlset(["/", "/new"]), DOWN)
    assert counts(watched.check()) == {"added": 1, "unknown": 3, "failed": 1}
    assert counts(watched.check(a=["/", "/new"])) == {"removed": 1}


def test_nothing_is_read_twice_when_nothing_is_missing(watched, website, clock):
    watched.check(a=["/"])
    website.hits.clear()
    watched.check(a=["/", "/new"])
    assert ([hit.path for hit in website.hits], clock.slept) == (["/robots.txt", "/index.xml", "/a.xml"], [])


def lying_cache(body):
    return lambda request: (
        Answer(status=304) if request.headers["If-None-Match"] else Answer(body, 200, {"ETag": '"1"'})
    )


def test_a_false_304_does_not_confirm_a_removal(watched, website):
    website.deploy(a=["/", "/slides"], b=[])
    website["/b.xml"] = lying_cache(website.urlset(["/b"]))
    watched.check()
    website["/a.xml"], website["/b.xml"] = (
        website.urlset(["/"]),
        lying_cache(website.urlset(["/b", "/slides"])),
    )
    assert counts(watched.check()) == {}


def test_a_false_304_is_found_out_within_a_day(watched, website):
    website.deploy(a=[])
    website["/a.xml"] = lying_cache(website.urlset(["/", "/old"]))
    watched.check()
    website["/a.xml"] = lying_cache(website.urlset(["/"]))
    assert counts(watched.check(after=timedelta(hours=12))) == {}
    assert counts(watched.check(after=timedelta(hours=12))) == {"removed": 1}


def test_a_child_that_robots_txt_comes_to_bar_is_unknown_and_not_fetched(watched, website):
    watched.check(a=["/a"], b=["/b"])
    website.robots("/index.xml", rules="Disallow: /b.xml")
    assert counts(watched.check()) == {"unknown": 1, "failed": 1}
    assert len(website.hits_on("/b.xml")) == 1


@pytest.mark.parametrize("target", ["/index.xml", "/top.xml", "/empty.xml", "/", "/lost.xml", "/cut.xml"])
def test_a_file_that_redirects_to_no_pages_has_failed_and_names_the_redirect(watched, website, target):
    website.sends_etags = True
    website.deploy(a=["/"], b=paths("b", 6))
    website.robots("/top.xml")
    website["/top.xml"], website["/empty.xml"] = website.index(["/index.xml"]), website.urlset([])
    website["/cut.xml"] = website["/b.xml"][:-40]
    watched.check()
    website["/b.xml"] = redirect(target)
    for result in (watched.check(), watched.check()):
        assert counts(result) == {"unknown": 6, "failed": 1}
        assert result.failed_files[0].error.startswith(f"it redirects to {website.url(target)}: ")


def test_a_file_that_answers_with_its_own_index_has_failed(watched, website):
    watched.configure(ignore_sitemaps=("/tags.xml",))
    watched.check(a=["/"], b=paths("b", 6), tags=[])
    website["/b.xml"] = website["/index.xml"]
    assert counts(watched.check()) == {"unknown": 6, "failed": 1}


def test_a_redirect_to_the_same_file_elsewhere_or_to_its_parts_is_followed(watched, website):
    watched.check(a=["/"], b=paths("b", 6), empty=[])
    website["/empty.xml"], website["/cdn/empty.xml"] = redirect("/cdn/empty.xml"), website.urlset([])
    website["/b.xml"], website["/parts.xml"] = redirect("/parts.xml"), website.index(["/b1.xml"])
    website["/b1.xml"] = website.urlset(paths("b", 5))
    website["/sitemap.xml"] = redirect("/index.xml")
    website.robots("/index.xml", "/sitemap.xml")
    assert counts(watched.check()) == {"removed": 1}


@pytest.mark.parametrize("wrong_check", [0, 1, 2])
@pytest.mark.parametrize("days_off", [-365, -30, 8, 30])
def test_a_clock_that_is_wrong_for_one_check_gives_up_no_file(watched, website, clock, wrong_check, days_off):
    watched.check(a=["/"], b=paths("b", 3))
    website["/b.xml"], start = page(status=404), clock.time
    for check in range(4):
        clock.time = start + timedelta(days=days_off if check == wrong_check else 0, seconds=check)
        result = watched.check()
        assert counts(result) == {"unknown": 3, "failed": 1}
    assert timedelta(0) < clock.time - result.failed_files[0].failing_since < timedelta(minutes=1)
    assert "removed" not in counts(watched.check(after=timedelta(days=6)))
    assert counts(watched.check(after=timedelta(days=1)))["removed"] == 3


def test_monthly_checks_give_a_file_up_at_its_third_failure(watched, website):
    watched.check(a=["/"], b=paths("b", 3))
    website["/b.xml"] = page(status=404)
    assert [counts(watched.check(after=timedelta(days=30))).get("removed") for _ in range(3)] == [
        None,
        None,
        3,
    ]


def test_a_file_that_redirects_to_an_index_beside_it_has_failed(watched, website):
    website.deploy(b=paths("b", 6), inner=[])
    website["/inner.xml"], website["/a.xml"] = website.index(["/a.xml"]), website.urlset(["/"])
    watched.check()
    website["/b.xml"] = redirect("/inner.xml")
    assert counts(watched.check()) == {"unknown": 6, "failed": 1}


def test_news_that_expires_is_not_read_twice(watched, website, clock):
    watched.check(a=["/"], news=news("/old", "/story"))
    website.hits.clear()
    assert counts(watched.check(a=["/"], news=news("/story"))) == {"expired": 1}
    assert (len(website.hits_on("/a.xml")), clock.slept) == (1, [])


def test_files_that_always_hang_keep_no_other_file_unknown(watched, website):
    watched.check(**{f"f{n}": [f"/page-{n}"] for n in range(12)})
    watched.configure(timeout=timedelta(seconds=1.5))  # enough for the other files on a busy machine
    last_to_hang = website["/f9.xml"]
    for n in range(10):
        website[f"/f{n}.xml"] = lambda handler: handler.rfile.read() or None
    assert [watched.check().unknown for _ in range(2)] == [12, 10]
    website["/f9.xml"] = last_to_hang
    watched.check()
    assert watched.check().unknown == 9
