"""Where `redirects` gets what pages say, and how many visits that takes."""

import pytest

from sitemon import Sitemon
from tests.migration.prose import article
from tests.support.website import Website, page

TITLES = ["Sleep warm", "Pitch in wind", "Cook outside", "Dry boots"]
OLD, NEW = [f"/guides/{letter * 3}" for letter in "abcd"], [f"/journal/{9 - n}" for n in range(4)]


@pytest.fixture
def app(sitemon, website, clock, monkeypatch):
    monkeypatch.chdir(sitemon.folder)
    sitemon.watch(website)
    website.fallback = page(status=404)
    website["/"] = article("Shop")
    website.routes |= dict(zip(OLD, map(article, TITLES), strict=True))
    website.deploy(a=["/", *OLD])
    with Sitemon(clock=clock) as opened:
        yield opened


@pytest.fixture
def staging():
    site = Website()
    site.fallback = page(status=404)
    site.routes |= dict(zip(NEW, map(article, TITLES), strict=True))
    yield site
    site.close()


def sure_paths(result):
    return sorted(
        ("/" + p.url.split("/", 3)[3], "/" + p.to.split("/", 3)[3])
        for p in result.proposals
        if p.confidence == "sure"
    )


def visits(site, paths):
    return sum(len(site.hits_on(path)) for path in paths)


def test_two_build_folders(app, website, tmp_path):
    for name, paths in (("old", OLD), ("new", NEW)):
        for path, title in zip(paths, TITLES, strict=True):
            (tmp_path / name / path[1:]).mkdir(parents=True)
            (tmp_path / name / path[1:] / "index.html").write_text(article(title).body)
        (tmp_path / name / "sitemap.xml").write_text(website.urlset(paths))
    assert sure_paths(app.redirects("old", "new")) == list(zip(OLD, NEW, strict=True))
    assert sure_paths(app.redirects("old/sitemap.xml", "new")) == []
    assert website.hits == []


def test_stored_text_and_a_staging_site_that_names_the_live_host(app, website, staging):
    app.check("shop")
    staging.deploy(a=[website.url(path) for path in ["/", *NEW]])
    staging.robots("/index.xml", rules="Disallow: /")
    website.hits.clear()
    found = app.redirects("shop@1", staging.origin, ignore_host=True)
    assert sure_paths(found) == list(zip(OLD, NEW, strict=True))
    assert (website.hits, visits(staging, NEW)) == ([], 4)


def test_both_sites_are_visited_within_the_limit(app, website, staging):
    staging.deploy(a=["/", *NEW])
    assert sure_paths(app.redirects("shop", staging.origin, ignore_host=True, probe=0)) == []
    assert visits(website, OLD) + visits(staging, NEW) == 0
    found = app.redirects("shop", staging.origin, ignore_host=True, probe=3)
    assert (visits(website, OLD), visits(staging, NEW)) == (3, 3)
    assert found.data.notes == ("2 pages could not be visited this time, so there may be better targets.",)
    found = app.redirects("shop", staging.origin, ignore_host=True)
    assert (sure_paths(found), found.data.notes) == (list(zip(OLD, NEW, strict=True)), ())


def test_what_urls_settle_takes_no_visit(app, website, staging):
    for site, folder in ((website, "blog"), (staging, "news")):
        site.deploy(a=[f"/{folder}/{slug}" for slug in ("red-tent", "blue-boots")])
    assert len(sure_paths(app.redirects("shop", staging.origin, ignore_host=True))) == 2
    assert [hit.path for hit in website.hits + staging.hits if "-tent" in hit.path] == []


def test_a_site_s_new_pages_that_no_check_has_read_are_visited_once(app, website):
    app.check("shop")
    website.deploy(a=["/", *NEW])
    website.routes |= dict.fromkeys(OLD, page(status=404)) | dict.fromkeys(NEW, page(status=429))
    app.check("shop")
    website.routes |= dict(zip(NEW, map(article, TITLES), strict=True))
    website.hits.clear()
    for _ in range(2):
        assert sure_paths(app.redirects("shop")) == list(zip(OLD, NEW, strict=True))
    assert (visits(website, OLD), visits(website, NEW)) == (0, 4)
