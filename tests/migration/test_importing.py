"""`import sitemap`"""

import json
import os
import subprocess

import pytest

from sitemon import Sitemon, SitemonError
from sitemon.notify.digests import queue_digest
from tests.support.website import page, paths

GONE = page(status=404)


@pytest.fixture
def app(sitemon, website, clock, monkeypatch):
    monkeypatch.chdir(sitemon.folder)
    sitemon.watch(website)
    with Sitemon(clock=clock) as opened:
        yield opened


@pytest.fixture
def old(app, website, tmp_path):
    def store(pages, at):
        (tmp_path / "old.xml").write_text(website.urlset(pages))
        return app.import_sitemap("shop", "old.xml", at=at)

    return store


@pytest.fixture
def commit(tmp_path):
    def git(*arguments, day="2020-01-01"):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
        env = os.environ | {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z", "GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", "-C", tmp_path, *who, *arguments], env=env, check=True, capture_output=True)

    def write(day, files):
        for name, text in files.items():
            path = tmp_path / "public" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text) if text else path.unlink()
        git("add", "public")
        git("commit", "-m", day, day=day)

    git("init")
    return write


def counts(result):
    return {str(kind): count for kind, count in result.summary.counts.items()}


def test_an_imported_loss_is_history_and_raises_nothing_later(app, old, website):
    old(["/", *paths("a", 50)], "2020-03-01")
    assert counts(old(["/", *paths("a", 20)], "2020-06-01").checks[0]) == {"removed": 30}
    assert (website.hits, [*app.problems("shop")], len([*app.urls("shop", "2020-04-01")])) == ([], [], 51)
    website.deploy(a=["/", *paths("a", 10)], b=paths("a", 21, 10))
    result = app.check("shop").data
    assert (counts(result), result.alerts) == ({"restored": 1}, ())


def test_a_loss_since_the_import_is_an_alert(app, old, website):
    old(["/", *paths("a", 50)], "2020-03-01")
    website.deploy(a=["/", *paths("a", 20)])
    website.routes |= dict.fromkeys(paths("a", 50, 20), GONE)
    assert [alert.rule for alert in app.check("shop").data.alerts] == ["removals"]


def test_the_first_digest_starts_at_the_last_imported_sitemap(sitemon, app, old, website, clock):
    old(["/", *paths("a", 50)], "2020-03-01")
    old(["/", *paths("a", 20)], "2020-06-01")
    website.deploy(a=["/", *paths("a", 21)], b=["/new"])
    app.check("shop")
    sitemon.watch(website, tables=f'[channels.weekly]\nwebhook = "{website.origin}/hook"\nsend = "digest"')
    with Sitemon(clock=clock) as later:
        queue_digest(later.db, later.config, "weekly", clock)
        later.deliver()
    (told,) = json.loads(website.hits_on("/hook")[0].body)["sites"]
    assert {kind: count for kind, count in told["counts"].items() if count} == {"added": 2}


@pytest.mark.parametrize("failing", ["/robots.txt", "/index.xml", "/b.xml"])
def test_a_failing_first_check_removes_no_imported_page(app, old, website, failing):
    old(["/", *paths("a", 20), *paths("b", 20)], "2020-03-01")
    website.deploy(a=["/", *paths("a", 20)], b=paths("b", 20))
    good, website[failing] = website[failing], page(status=500)
    results = [app.check("shop").data for _ in range(2)]
    website[failing] = good
    results.append(app.check("shop").data)
    assert [(counts(result), result.pages) for result in results] == [({}, 41)] * 3
    assert {alert.rule for result in results for alert in result.alerts} <= {"unreadable"}


def test_a_host_that_the_import_lacks_is_not_foreign(app, old, website, new_website):
    old(["/"], "2020-03-01")
    website.deploy(a=["/", new_website().url("/blog")])
    assert app.check("shop").data.alerts == ()


def test_an_import_after_a_check_ends_the_problems_that_it_outdates(app, old, website, clock):
    for pages in (["/", "/a"], ["/"]):
        website.deploy(a=pages)
        app.check("shop")
    assert len([*app.problems("shop")]) == 1
    clock.sleep(7200)
    old(["/", "/a"], "1h")
    assert [*app.problems("shop")] == []


@pytest.mark.parametrize(
    ("at", "cause"), [("2020-01-01", "no later"), ("2999-01-01", "future"), ("x", "when")]
)
def test_a_wrong_time_is_refused(app, old, at, cause):
    old(["/"], "2020-03-01")
    with pytest.raises(SitemonError, match=cause) as refusal:
        old(["/", "/a"], at)
    assert (refusal.value.exit_status, app.stored("shop").last_check) == (2, 1)


def test_each_commit_becomes_a_check_across_a_rename_and_a_broken_version(app, website, commit):
    commit("2020-01-01", {"map.xml": website.urlset(paths("a", 9))})
    commit("2020-02-01", {"other.txt": "text"})
    commit("2020-03-01", {"map.xml": None, "sitemap.xml": website.urlset(paths("a", 10))})
    commit("2020-04-01", {"sitemap.xml": website.urlset(paths("a", 10))[:-60]})
    commit(
        "2020-05-01", {"sitemap.xml": website.index(["/en/a.xml"]), "en/a.xml": website.urlset(paths("a", 7))}
    )
    imported = app.import_sitemap("shop", "public/sitemap.xml", git=True)
    assert [(check.at.month, check.pages) for check in imported.checks] == [(1, 9), (3, 10), (5, 7)]
    assert ["left out" in warning for warning in imported.warnings] == [True]
    with pytest.raises(SitemonError, match="no later"):
        app.import_sitemap("shop", "public/sitemap.xml", git=True)
    commit("2020-06-01", {"sitemap.xml": website.urlset(paths("a", 8))})
    (later,) = app.import_sitemap("shop", "public/sitemap.xml", git=True).checks
    assert counts(later) == {"restored": 1}


def test_the_command_needs_one_of_at_and_git(sitemon, website, tmp_path):
    sitemon.watch(website)
    (tmp_path / "old.csv").write_text("Page,Clicks\n/a,1\n/b,2\n")
    assert sitemon("import", "sitemap", "shop", "old.csv").returncode == 2
    assert sitemon("import", "sitemap", "shop", "missing.xml", "--at", "1d").returncode == 3
    assert "2 pages" in sitemon("import", "sitemap", "shop", "old.csv", "--at", "1d").stdout


def test_a_commit_that_changes_only_a_child_of_an_index_becomes_a_check(app, website, commit):
    index = website.index(["/en/a.xml"])
    commit("2020-01-01", {"en/a.xml": website.urlset(paths("a", 1))})
    commit("2020-02-01", {"sitemap.xml": index, "en/a.xml": website.urlset(paths("a", 9))})
    commit("2020-03-01", {"about.txt": "text", "en/a.xml": website.urlset(paths("a", 5))})
    commit("2020-04-01", {"en/unlisted.xml": website.urlset(paths("b", 3))})
    commit("2020-05-01", {"sitemap.xml": None, "en/a.xml": website.urlset(paths("a", 4))})
    commit("2020-06-01", {"en/a.xml": website.urlset(paths("a", 3))})
    commit("2020-07-01", {"sitemap.xml": index})
    commit("2020-08-01", {"en/a.xml": website.urlset(paths("a", 2))})
    imported = app.import_sitemap("shop", "public/sitemap.xml", git=True)
    assert [(check.at.month, check.pages) for check in imported.checks] == [(2, 9), (3, 5), (7, 3), (8, 2)]
    assert not imported.warnings


def test_a_shallow_clone_is_refused_and_no_setting_hides_the_first_commit(app, website, commit, tmp_path):
    commit("2020-01-01", {"sitemap.xml": website.urlset(paths("a", 9))})
    commit("2021-01-01", {"other.txt": "text"})
    for words in (["clone", "--depth=1", tmp_path.as_uri(), "copy"], ["config", "log.showRoot", "false"]):
        subprocess.run(["git", "-C", tmp_path, *words], check=True, capture_output=True)
    with pytest.raises(SitemonError, match="git fetch --unshallow"):
        app.import_sitemap("shop", "copy/public/sitemap.xml", git=True)
    assert [check.at.year for check in app.import_sitemap("shop", "public/sitemap.xml", git=True).checks] == [
        2020
    ]
