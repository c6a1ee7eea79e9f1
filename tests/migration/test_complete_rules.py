"""A stored site's rules beside the redirects that it has, and its old URLs in `verify`."""

import io
from datetime import timedelta

import pytest

from sitemon import Sitemon
from sitemon.history.past import find_page
from sitemon.migration.old_urls import must_work, with_unlisted
from sitemon.migration.proposals import Answer, Redirects
from sitemon.migration.rules import plan_rules
from sitemon.migration.servers import Server, write_rules
from sitemon.store import problem_pages, redirect_choices
from tests.support.webservers import serving
from tests.support.website import page, paths, redirect

GONE = page(status=404)
KEPT = ["/", *paths("kept", 20)]
BLOG, JOURNAL, NEWS = (paths(folder, 14) for folder in ("blog", "journal", "news"))

SERVERS = "nginx", "apache", "htaccess"


@pytest.fixture
def app(sitemon, website, clock, monkeypatch):
    monkeypatch.chdir(sitemon.folder)
    sitemon.watch(website)
    with Sitemon(clock=clock) as opened:
        yield opened


@pytest.fixture
def check(app, website, clock):
    def run(listed, routes=(), after=timedelta(hours=1)):
        website.deploy(a=listed)
        website.routes.update(routes)
        clock.time += after
        app.check("shop")

    return run


def rules_of(result, kind="nginx"):
    write_rules(plan_rules(result.data, Server(kind.replace("htaccess", "apache"))), out := io.StringIO())
    return out.getvalue()


def redirects(old, new):
    return {a: redirect(b) for a, b in zip(old, new, strict=True)}


def permanent(old, new):
    return {a: (301, b) for a, b in zip(old, new, strict=True)}


def answers(kind, rules, paths):
    with serving(kind, rules) as ask:
        return {path: ask(path) for path in paths}


def test_the_file_keeps_every_redirect_through_two_moves(app, check):
    def served(result, paths):
        return [answers(kind, rules_of(result, kind), paths) for kind in SERVERS]

    by_hand = {"/blog/best-tents": (301, "/guide"), "/team": (301, KEPT[1]), "/blog/sale": (302, KEPT[2])}
    check([*KEPT, *BLOG, *by_hand, "/blog/retired"])
    own = {old: redirect(new, status) for old, (status, new) in by_hand.items()}
    check([*KEPT, *JOURNAL, "/guide"], dict.fromkeys([*BLOG, "/blog/retired"], GONE) | own)
    app.ack("shop", "/blog/retired")
    wanted = by_hand | permanent(BLOG, JOURNAL) | {"/blog/retired": (404, "")}
    assert served(app.redirects("shop"), wanted) == [wanted] * 3

    check([*KEPT, *JOURNAL, "/guide"], redirects(BLOG, JOURNAL))
    app.recheck("shop")
    assert app.redirects("shop").to_dict() == []
    assert served(app.redirects("shop"), wanted) == [wanted] * 3

    check([*KEPT, *NEWS, "/guide"], dict.fromkeys(JOURNAL, GONE))
    wanted |= permanent(BLOG, NEWS) | permanent(JOURNAL, NEWS)
    result = app.redirects("shop")
    assert served(result, wanted) == [wanted] * 3
    assert [rules_of(result, kind).count("301") for kind in SERVERS] == [4] * 3


def test_a_redirect_that_a_deploy_dropped_or_that_is_no_longer_watched_stays_in_the_file(app, check):
    own = {"/team": KEPT[1], "/jobs": KEPT[2], "/press": KEPT[3]}
    check([*KEPT, *own])
    check(KEPT, redirects(own, own.values()))
    check(KEPT, {"/team": redirect("/"), "/press": GONE})
    app.recheck("shop")
    app.ack("shop", "/press")
    wanted = permanent(own, own.values()) | {"/press": (404, "")}
    assert answers("nginx", rules_of(app.redirects("shop")), wanted) == wanted
    check(KEPT, after=timedelta(days=400))
    assert not any(key.endswith("/jobs") for key in must_work(app.db, app.stored("shop")))
    assert answers("nginx", rules_of(app.redirects("shop")), ["/jobs"]) == {"/jobs": (301, KEPT[2])}


def test_the_rules_for_a_relaunch_carry_the_stored_site_s_redirects(app, check, website, sitemon):
    check([*KEPT, "/company/our-people", "/team"])
    check([*KEPT, "/company/our-people"], {"/team": redirect("/company/our-people")})
    (sitemon.folder / "new.xml").write_text(website.urlset([*KEPT, "/about/our-people"]))
    for old in ("shop", "shop@2"):
        rules = rules_of(app.redirects(old, "new.xml"))
        assert answers("nginx", rules, ["/team"]) == {"/team": (301, "/about/our-people")}


@pytest.mark.both_databases
def test_what_each_unlisted_url_answers(watched, website):
    watched.configure(probe=50)
    watched.check(a=[*KEPT, "/a", "/b", "/c", "/d"])
    website.routes |= {"/a": redirect(KEPT[1]), "/b": GONE, "/d": redirect("/")}
    watched.check(a=KEPT)
    found = with_unlisted(watched.db, watched.stored, Redirects("shop", [], []))
    assert [url.answer for url in found.unlisted] == [
        Answer.REDIRECT,
        Answer.OTHER,
        Answer.PAGE,
        Answer.OTHER,
    ]
    assert must_work(watched.db, watched.stored) == {website.url("/a"): website.url(KEPT[1])}


@pytest.mark.both_databases
def test_a_wrong_target_names_the_choice(watched, website, clock):
    watched.configure(probe=50)
    watched.check(a=[*KEPT, "/a"])
    website["/a"] = redirect(KEPT[1])
    watched.check(a=KEPT)
    page_id = find_page(watched.db, watched.stored, "/a").id
    redirect_choices.save(watched.db, watched.stored, {page_id: website.url(KEPT[2])}, clock.now())
    watched.check(a=KEPT)
    found = [p for p in problem_pages.listing(watched.db, watched.stored) if p.kind == "wrong-target"]
    assert [(p.url, p.moved_to) for p in found] == [(website.url("/a"), website.url(KEPT[2]))]


def test_verify_requests_the_old_urls_too(app, check, website, new_website):
    own = {"/team": KEPT[1], "/jobs": KEPT[2], "/press": KEPT[3]}
    check([*KEPT, *own, "/retired"])
    app.import_clicks("shop", b"Page,Clicks\n/catalogue.pdf,400\n/manual.pdf,30\n/dead.pdf,5\n")
    check(KEPT, redirects(own, own.values()) | {"/retired": GONE, "/dead.pdf": GONE})
    app.import_redirects("shop", b"old\n/not-visited\n")
    staging = new_website()
    staging.deploy(a=KEPT)
    staging.routes |= dict.fromkeys(["/catalogue.pdf", "/team", "/not-visited", "/dead.pdf"], GONE)
    staging.routes |= redirects(["/jobs", "/press"], [KEPT[5], KEPT[3]])
    for old in ("shop", "shop@2"):
        result = app.verify(old, staging.origin)
        assert [(p.url.removeprefix(website.origin), p.problem) for p in result.pages if p.problem] == [
            ("/catalogue.pdf", "gone"),
            ("/not-visited", "gone"),
            ("/team", "gone"),
            ("/jobs", "wrong-target"),
        ]
        assert (result.data.total, result.data.old_urls) == (len(KEPT) + 6, 6)
    assert app.verify("shop@1", staging.origin).data.total == len(KEPT) + 7
