"""The user's choices of targets, over the checks that follow."""

import csv
import io
from datetime import timedelta

import pytest

from sitemon import Sitemon, SitemonError
from sitemon.migration.proposals import write_proposals
from sitemon.migration.rules import plan_rules
from sitemon.migration.servers import Server
from tests.migration.prose import article
from tests.support.website import page, redirect

KEPT = ["/", "/tents/", "/tents/dome", "/careers", "/about"]
LOST = ["/tents/zephyr", "/jobs", "/xyzzy", "/blog/red-stove"]


class Shop:
    def __init__(self, app, website, clock):
        self.app, self.website, self.clock = app, website, clock

    def check(self, listed, routes=()):
        self.website.routes = {path: article(f"Page {path}") for path in listed} | dict(routes)
        self.website.deploy(a=listed)
        self.clock.time += timedelta(hours=1)
        self.app.check("shop")

    def path(self, url):
        return url and url.removeprefix(self.website.origin)

    def proposals(self, *sides, **options):
        return {self.path(p.url): p for p in self.app.redirects(*sides or ["shop"], **options).proposals}

    def chosen(self, *sides, **options):
        return {old: self.path(p.to) for old, p in self.proposals(*sides, **options).items() if p.chosen}

    def rules(self, *sides, **options):
        planned = plan_rules(self.app.redirects(*sides or ["shop"], **options).data, Server.NGINX)
        return {rule.source.path: rule.target for rule in planned.pages}

    def table(self, edits):
        """Its own CSV, as a spreadsheet saves it after these edits."""
        written, saved = io.StringIO(), io.StringIO()
        write_proposals("shop", self.app.redirects("shop").proposals, "csv", written)
        rows = [
            row | edits.get(self.path(row["url"]), {})
            for row in csv.DictReader(io.StringIO(written.getvalue()))
        ]
        writer = csv.DictWriter(saved, [*rows[0]], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
        return saved.getvalue().encode("utf-8-sig")


@pytest.fixture
def shop(sitemon, website, clock, monkeypatch):
    monkeypatch.chdir(sitemon.folder)
    sitemon.watch(website)
    website.fallback = page(status=404)
    with Sitemon(clock=clock) as app:
        shop = Shop(app, website, clock)
        shop.check([*KEPT, *LOST])
        shop.check([*KEPT, "/news/red-stove"])
        yield shop


def test_a_choice_is_sure_and_can_be_taken_back(shop):
    before = shop.proposals()
    assert [*before][-1] == "/blog/red-stove"  # the only sure one
    assert shop.app.choose_redirect("shop", "/jobs", " /careers/ ") == shop.website.url("/careers")
    shop.app.choose_redirect("shop", "/blog/red-stove", None)
    shop.app.choose_redirect("shop", "/xyzzy", "https://partner.example/xyzzy-2")
    shop.app.ack("shop", "/jobs")
    assert shop.chosen() == {
        "/jobs": "/careers",
        "/blog/red-stove": None,
        "/xyzzy": "https://partner.example/xyzzy-2",
    }
    assert [p.confidence for p in shop.proposals().values()] == ["weak", "sure", "sure", "sure"]
    assert shop.chosen("shop@1", "shop") == shop.chosen()
    shop.app.forget_redirect("shop", "/blog/red-stove")
    assert shop.proposals()["/blog/red-stove"] == before["/blog/red-stove"]


def test_a_target_is_refused_with_its_cause(shop):
    shop.check(KEPT, {"/about": page(status=404)})
    for url, target, cause in [
        ("/jobs", "/", "homepage"),
        ("/jobs", "/carreers", "No sitemap"),
        ("/jobs", "/jobs", "No sitemap"),
        ("/jobs", "/about", "gone"),
        ("/jobs", "/careers#open", "without the #"),
        *(
            ("/jobs", typed, "Give a path")
            for typed in ("", "careers", "//a.example/b", "ftp://a.example/", "/a\nb")
        ),
        ("/careers", "/tents/", "needs no redirect"),
    ]:
        with pytest.raises(SitemonError, match=cause):
            shop.app.choose_redirect("shop", url, target)
    assert shop.chosen() == {}


def test_a_choice_follows_its_target_and_waits_while_that_is_gone(shop):
    shop.app.choose_redirect("shop", "/jobs", "/careers")
    shop.app.choose_redirect("shop", "/blog/red-stove", "/about")
    shop.check(["/", "/work", "/news/red-stove"], {"/careers": redirect("/work")})
    found = shop.proposals()
    assert shop.chosen() == {"/jobs": "/work"} and "has moved" in found["/jobs"].note
    assert found["/blog/red-stove"].confidence == "likely" and "/about" in found["/blog/red-stove"].note
    shop.app.choose_redirect("shop", "/about", "/work")
    assert shop.chosen()["/blog/red-stove"] == "/work"
    shop.check([*KEPT, "/news/red-stove"])
    assert shop.chosen() == {"/jobs": "/careers", "/blog/red-stove": "/about"}


def test_a_page_that_comes_back_gets_no_rule_until_it_leaves_again(shop):
    for url in ("/jobs", "/tents/zephyr"):
        shop.app.choose_redirect("shop", url, "/about")
    shop.check([*KEPT, *LOST])
    assert shop.chosen() == {}
    shop.check([*KEPT, "/p/1"], {"/p/1": article("Page /tents/zephyr")})
    zephyr = shop.proposals()["/tents/zephyr"]
    assert shop.chosen() == {"/jobs": "/about"}
    assert (shop.path(zephyr.to), zephyr.confidence, *map(shop.path, zephyr.alternatives)) == (
        "/p/1",
        "likely",
        "/about",
    )


def test_a_redirect_that_has_stopped_working_is_restored_unless_the_user_wants_none(shop):
    for routes in ({"/xyzzy": redirect("/about")}, {}):
        shop.check(KEPT, routes)
        shop.app.recheck("shop")
    assert (shop.proposals()["/xyzzy"].confidence, shop.rules()) == ("sure", {"/xyzzy": "/about"})
    shop.app.choose_redirect("shop", "/xyzzy", None)
    assert shop.rules() == {}


def test_the_later_of_a_choice_and_a_working_redirect_makes_the_rule(shop):
    def serve(target):
        shop.check(KEPT, {"/xyzzy": redirect(target)})
        shop.app.recheck("shop")

    def choose(target):
        shop.clock.time += timedelta(minutes=1)
        shop.app.choose_redirect("shop", "/xyzzy", target)

    choose("/about")
    serve("/about")
    assert shop.rules() == {"/xyzzy": "/about"}
    choose("/careers")
    assert shop.rules() == {"/xyzzy": "/careers"}
    shop.clock.time += timedelta(days=2)
    serve("/tents/")
    assert shop.rules() == {"/xyzzy": "/tents/"}
    choose(None)
    assert shop.rules() == {}


def test_a_newer_choice_replaces_a_working_redirect_with_two_sides_too(shop):
    shop.check(KEPT, {"/xyzzy": redirect("/about")})
    shop.app.recheck("shop")
    shop.clock.time += timedelta(minutes=1)
    shop.app.choose_redirect("shop", "/xyzzy", "/careers")
    assert shop.rules("shop@1", "shop")["/xyzzy"] == "/careers"
    assert shop.rules("shop@1", "shop", map=b"old,new\n/xyzzy,/tents/\n")["/xyzzy"] == "/tents/"


def test_a_chosen_target_with_the_same_path_on_another_site_gets_a_rule(shop):
    target = "https://partner.example/jobs"
    shop.app.choose_redirect("shop", "/jobs", target)
    assert shop.rules()["/jobs"] == shop.rules("shop@1", "shop")["/jobs"] == target


def test_the_command_takes_a_choice_back(shop, sitemon):
    for url in ("/jobs", "/xyzzy"):
        shop.app.choose_redirect("shop", url, "/careers")
    done = sitemon("redirects", "shop", "--probe", "0", "--forget", "/jobs", "--forget", "/tents/zephyr")
    assert "Took back the choice for /jobs.\n/tents/zephyr had no choice." in done.stderr
    assert "chosen: 1" in done.stdout and shop.chosen() == {"/xyzzy": "/careers"}
    refused = sitemon("redirects", "shop@1", "shop", "--forget", "/xyzzy")
    assert refused.returncode == 2 and "without NEW" in refused.stderr


def wrong_targets(shop, listed, routes):
    shop.check(listed, {old: redirect(new) for old, new in routes.items()})
    shop.app.recheck("shop")
    found = shop.app.problems("shop")
    return {shop.path(p.url): shop.path(p.moved_to) for p in found if p.kind == "wrong-target"}


def test_a_redirect_is_judged_by_the_choice_and_else_by_the_move(shop):
    listed = ["/", "/tents/", "/careers", "/about.html"]
    routes = {"/about": "/tents/", "/jobs": "/tents/"}
    shop.check(listed)
    assert wrong_targets(shop, listed, routes) == {"/about": "/about.html"}
    shop.app.choose_redirect("shop", "/about", "/tents/")
    shop.app.choose_redirect("shop", "/jobs", "/careers")
    assert wrong_targets(shop, listed, routes) == {"/jobs": "/careers"}
    shop.app.choose_redirect("shop", "/about", None)
    shop.app.forget_redirect("shop", "/jobs")
    assert wrong_targets(shop, listed, routes) == {}


def test_a_redirect_may_follow_a_target_that_has_left_too(shop):
    shop.app.choose_redirect("shop", "/jobs", "/careers")
    shop.check(["/", "/careers", "/about.html"])
    routes = {"/jobs": "/work", "/careers": "/work", "/about": "/team", "/about.html": "/team"}
    assert wrong_targets(shop, ["/", "/work", "/team"], routes) == {}


def test_verify_expects_the_choices(shop, tmp_path):
    for url, target in zip(LOST, ("/tents/", "/careers", None, "/about"), strict=True):
        shop.app.choose_redirect("shop", url, target)
    rules = {"/tents/zephyr": "/tents/", "/jobs": "/about", "/blog/red-stove": "/about"}
    shop.check([*KEPT, "/news/red-stove"], {old: redirect(new) for old, new in rules.items()})
    (tmp_path / "old.xml").write_text(shop.website.urlset([*KEPT, *LOST]))
    for sides in (("shop@1", shop.website.origin), ("old.xml", "shop")):
        pages = shop.app.verify(*sides).pages
        assert {shop.path(p.url): p.problem for p in pages if p.problem} == {"/jobs": "wrong-target"}
    assert shop.chosen(map=b"old,new\n/jobs,/about\n") == {"/xyzzy": None}
    assert shop.app.verify("shop@1", "shop").passed


def test_only_the_edited_rows_of_its_own_table_are_choices(shop):
    untouched = shop.table({})
    result = shop.app.redirects("shop", map=untouched)
    assert shop.chosen() == {} and result.data.notes[1].startswith("3 rows without a sure target were not")
    edits = {"/jobs": {"to": "/careers"}, "/tents/zephyr": {"confidence": "Sure"}, "/xyzzy": {"to": "410"}}
    expected = {"/jobs": "/careers", "/tents/zephyr": "/tents/", "/xyzzy": None}
    assert shop.chosen(map=shop.table(edits)) == shop.chosen(map=untouched) == expected
    assert shop.chosen(map=shop.table({"/blog/red-stove": {"to": ""}})) == expected | {
        "/blog/red-stove": None
    }


def test_a_guess_that_has_changed_since_the_table_was_written_is_no_choice(shop):
    table = shop.table({})
    shop.check([*KEPT, "/news/red-stove", "/tents/zephyr-2"])
    assert shop.path(shop.proposals()["/tents/zephyr"].to) != "/tents/"
    assert shop.chosen(map=table) == {}


def test_a_plain_map_is_taken_whole_or_not_at_all(shop):
    with pytest.raises(SitemonError, match=r"2 rows of the map(?s:.*)/jobs → /carreers: No sitemap"):
        shop.chosen(map=b"old,new\n/jobs,/carreers\n/xyzzy,/\n/tents/zephyr,/tents/\n")
    with pytest.raises(SitemonError, match="No row of the map"):
        shop.chosen(map=b"old,new\n/careers,/jobs\n")
    assert shop.chosen() == {}
    table = b"old,new\n/jobs,/careers\n/blog/red-stove,410\n/xyzzy,\n/tents/zephyr?utm_source=a,/about\n"
    assert shop.chosen(map=table) == shop.chosen() == {"/jobs": "/careers", "/blog/red-stove": None}


def test_the_command_writes_a_map_s_choices_as_rules_for_two_lists(sitemon, website, tmp_path):
    (tmp_path / "old.xml").write_text(website.urlset(["/jobs", "/blog/red-tent"]))
    (tmp_path / "new.xml").write_text(website.urlset(["/careers", "/news/red-tent"]))
    (tmp_path / "map.csv").write_text("old,new\n/jobs,/careers\n")
    done = sitemon("redirects", "old.xml", "new.xml", "--map", "map.csv", "--format", "netlify")
    assert "\n/jobs /careers 301" in done.stdout and "\n/blog/red-tent /news/red-tent 301" in done.stdout
    assert "The map has 1 choice." in done.stderr
