import pytest

from sitemon.core.spool import SortedSpool, Spool
from tests.support.website import paths

NEWS = (
    "<news:news><news:publication><news:name>Shop</news:name><news:language>en</news:language>"
    "</news:publication><news:publication_date>2026-03-01</news:publication_date>"
    "<news:title>Sale</news:title></news:news>"
)
IMAGE = "<image:image><image:loc>https://cdn.example/a.jpg</image:loc></image:image>"


def dated(addresses, lastmod):
    return [{"loc": address, "lastmod": lastmod} for address in addresses]


@pytest.mark.parametrize(
    "lastmod",
    [
        "2025",
        "2025-02",
        "2024-02-29",
        "2025-02-03T04:05Z",
        "2025-02-03T04:05:06-08:00",
        "2025-02-03T04:05:06.123456789+05:30",
    ],
)
def test_every_w3c_form_is_a_valid_date(audit, website, lastmod):
    website.deploy(a=dated(["/p"], lastmod))
    assert audit() == {}


@pytest.mark.parametrize(
    "lastmod",
    [
        "2025-2-3",
        "2025/02/03",
        "2025-02-29",
        "2025-W01-1",
        "2025-02-03Z",
        "2025-02-03 04:05:06Z",
        "2025-02-03T04:05:06",
        "2025-02-03T04:05:06+0100",
        "2025-02-03T04:05:06+99:00",
        "2025-02-03T24:00:00Z",
        "1970-01-01T00:00:00Z",
        "２０２５",
    ],
)
def test_other_dates_are_invalid_and_quoted(audit, website, lastmod):
    website.deploy(a=dated(["/p"], lastmod))
    assert lastmod in audit()["invalid-lastmod"]["/p"]


def test_the_dates_of_an_index_are_checked_too(audit, website):
    website.deploy(a=["/"])
    website["/index.xml"] = website["/index.xml"].replace("</loc>", "</loc><lastmod>today</lastmod>")
    assert audit() == {"invalid-lastmod": {"/a.xml": "it says “today”"}}


def test_a_date_is_in_the_future_only_if_it_has_begun_nowhere(audit, website, clock):
    clock.advance(hours=3)  # 11:00 UTC, and already tomorrow in Kiribati
    lastmods = ["2026-03-03", "2026-03-02T11:05:00Z", "2026-03-04", "2026-03-02T14:00:00Z"]
    website.deploy(a=[{"loc": f"/{n}", "lastmod": lastmod} for n, lastmod in enumerate(lastmods)])
    assert list(audit()["future-lastmod"]) == ["/2", "/3"]


def test_times_within_minutes_are_one_build(audit, website):
    built = [{"loc": f"/p{n}", "lastmod": f"2026-01-05T10:0{n % 3}:{n:02}Z"} for n in range(30)]
    website.deploy(a=[*built, *dated(["/old"], "2020-01-01"), "/undated"])
    assert audit()["uniform-lastmod"]["/a.xml"].startswith("30 of 31 dated pages")


def test_a_small_site_may_have_one_date_and_a_large_one_a_busy_day(audit, website):
    busy = dated(paths("b", 80), "2026-01-05") + dated(paths("c", 20), "2025-01-05")
    website.deploy(small=dated(paths("a", 30), "2026-01-05"), large=busy)
    assert audit() == {}


def test_priority_is_a_decimal_up_to_one(audit, website):
    values = ["0", "1.00", ".5", "1.1", "-0.1", "0,5", "1e-1", "nan"]
    website.deploy(a=[{"loc": f"/{n}", "priority": value} for n, value in enumerate(values)])
    assert list(audit()["invalid-priority"]) == ["/3", "/4", "/5", "/6", "/7"]


def test_changefreq_is_one_of_seven_words_in_lower_case(audit, website):
    website.deploy(a=[{"loc": f"/{word}", "changefreq": word} for word in ("daily", "Daily", "often")])
    assert audit()["invalid-changefreq"] == {
        "/Daily": "it says “Daily”, and must be in lower case",
        "/often": "it says “often”",
    }


def test_unusable_urls_are_shown_as_written(audit, website):
    odd = "<url><loc>None</loc></url><url><loc/></url><url><loc>/near</loc></url></urlset>"
    website.deploy(a=[])
    website["/a.xml"] = website.urlset(["/", "/a b", "/c"]).replace("</urlset>", odd)
    assert audit() == {
        "invalid-url": {"None": "", "/a.xml": "an entry has no URL", "/a b": "it has a space in it"},
        "relative-url": {"/near": ""},
    }


def test_a_url_is_too_long_from_2048_characters(audit, website):
    longest = "/" + "x" * (2046 - len(website.origin))
    website.deploy(a=[longest, longest + "x"])
    assert audit() == {"url-too-long": {longest + "x": "it has 2,048 characters"}}


def test_sitemaps_among_the_pages_are_noticed(audit, website):
    sitemaps = ["/post-sitemap.xml", "/sitemap_2.xml.gz?page=1", "/sitemaps/a.xml"]
    website.deploy(a=[*sitemaps, "/sitemap", "/blog/what-is-a-sitemap.xml-file", "/prices.xml"])
    assert list(audit()["sitemap-as-page"]) == sitemaps


def test_a_page_counts_once_however_often_it_is_repeated(audit, website):
    website.deploy(a=dated(["/p", "/p", "/q"], "soon"), b=dated(["/%70", "/r"], "soon"))
    assert audit()["duplicate-url"] == {"/p": "also in /b.xml"}
    counts = {finding.rule.code: finding.count for finding in audit.last.findings}
    assert (audit.last.pages, counts) == (3, {"duplicate-url": 1, "invalid-lastmod": 3})


def test_news_image_and_feed_files_may_repeat_the_pages_of_an_ordinary_one(audit, website):
    website.deploy(a=["/", "/p"], n=[{"loc": "/p", "raw": NEWS}], i=[{"loc": "/p", "raw": IMAGE}], feed=[])
    item = f"<item><link>{website.url('/p')}</link></item>"
    website["/feed.xml"] = f"<rss><channel>{item}{item}</channel></rss>"
    assert audit() == {}


@pytest.mark.parametrize("kind", ["image", "video", "news"])
def test_an_incomplete_extension_names_what_is_missing(audit, website, kind):
    website.deploy(a=[{"loc": "/p", "raw": f"<{kind}:{kind}/>"}])
    assert audit()[f"incomplete-{kind}"]["/p"].startswith("missing: ")


def test_a_news_sitemap_holds_a_thousand_articles(audit, website):
    articles = [{"loc": path, "raw": NEWS} for path in paths("news", 2001)]
    website.deploy(full=articles[:1000], over=articles[1000:])
    assert audit() == {"too-many-news": {"/over.xml": "it has 1,001 articles"}}


def test_ignored_pages_have_no_findings(audit, website):
    website.deploy(a=["/", *dated(["/tag/a", "/tag/a"], "soon")])
    assert (audit(ignore=("/tag/*",)), audit.last.pages) == ({}, 1)


def test_findings_are_the_same_once_they_spill_to_disk(audit, website, monkeypatch):
    website.deploy(a=dated(paths("p", 60), "soon"), b=paths("p", 90, 30))
    in_memory = audit()
    monkeypatch.setattr(Spool, "capacity", 7)
    monkeypatch.setattr(SortedSpool, "capacity", 7)
    assert audit() == in_memory
    assert [(f.count, len(f.examples)) for f in audit.last.findings] == [(30, 25), (60, 25)]


def test_the_overview_counts_each_page_once_by_section_and_age(audit, website):
    old = dated(["/de/shop/b"], "2019-01-01")
    website.deploy(a=["/", "/shop/a", *old], b=dated(["/shop/a"], "2026-03-01"))
    audit()
    assert audit.last.sections == (("/shop", 2), ("/", 1))
    assert {age: n for age, n in audit.last.ages.items() if n} == {"week": 1, "older": 1, "missing": 1}
