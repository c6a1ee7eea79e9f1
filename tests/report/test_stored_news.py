"""What only real checks can show: stale sitemaps, vanished dates, and a page's edits in its history."""

from datetime import UTC, date, timedelta

import pytest

from sitemon.history import past
from sitemon.report import words
from sitemon.report.messages import DigestContent
from sitemon.store.freshness import stale_by_site
from tests.support import results as make
from tests.support.website import page, paths


def daily(newest, count=30):
    return [
        {"loc": path, "lastmod": str(newest - timedelta(days=n))} for n, path in enumerate(paths("a", count))
    ]


def test_dates_that_vanish_are_not_called_new(watched):
    watched.check(a=daily(date(2020, 5, 1)))
    result = watched.check(a=paths("a", 30))
    assert words.headline(result) == "lastmod vanished from 30 pages"
    assert words.headline(watched.diff(1, 2)) == "lastmod vanished from 30 pages"


@pytest.mark.both_databases
def test_a_digest_names_a_stale_sitemap_and_not_a_fresh_one(watched, website, clock):
    news = [entry | {"loc": f"/news{entry['loc']}"} for entry in daily(clock.now().date())]
    at = watched.check(blog=daily(date(2020, 5, 1)), fresh=news).at
    stale = stale_by_site(watched.db, {"shop": at})["shop"]
    assert list(stale) == [website.url("/blog.xml")]
    email = DigestContent(make.digest(make.result(stale=stale), make.result(site="calm")), UTC).as_email()
    assert email.subject == "Sitemap digest: shop: no changes; 1 stale sitemap"
    assert all("the newest date in it is 1 May 2020" in body for body in (email.text, email.html))
    both = make.digest(make.result(stale=stale), make.result(site="other", stale=stale))
    assert DigestContent(both, UTC).as_email().subject == "Sitemap digest: 2 sites have stale sitemaps"


def test_status_and_history_show_what_visits_found(sitemon, website):
    sitemon.watch(website)
    website.deploy(a=daily(date(2020, 5, 1)))
    website["/a/page-1"] = page(status=404)
    assert "30 of 30 pages visited: 1 is 404" in sitemon("check").stdout
    website["/a/page-2"] = page("<title>Other</title>")
    sitemon("check")
    assert "title: Page → Other" in sitemon("history", "shop", "/a/page-2").stdout
    (step,) = sitemon.json("history", "shop", "/a/page-2")
    assert (step["check"], step["kind"], step["fields"]) == (2, "edited", {"title": ["Page", "Other"]})
    assert [check["check"] for check in sitemon.json("history", "shop", "--kind", "edited")] == [2]
    (status,) = sitemon.json("status")
    assert (status["state"], status["problems"], status["visits_left"]) == ("stale", 1, False)
    assert "a.xml looks stale" in sitemon("status").stdout


def test_a_page_s_history_has_all_of_a_long_text_edit(watched, website):
    watched.configure(probe="all")
    for word in ("old", "new"):
        website["/plans"] = page(f"<title>Plans</title><p>{f'{word} words ' * 200}{word}-ending</p>")
        result = watched.check(a=["/plans"])
    ((_, listed),), ((_, whole),) = result.page_changes, past.page_edits(watched.db, watched.stored, "/plans")
    assert "ending" not in listed["text"][1]
    assert "old-ending" in whole.fields["text"][0] and "new-ending" in whole.fields["text"][1]
