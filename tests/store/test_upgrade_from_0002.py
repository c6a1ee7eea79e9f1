"""A database that the second release wrote reports the same, and each of its stories goes on."""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from sitemon.audit.kept import KeptAudits
from sitemon.store import audits, client_links, problem_pages, schema, sites, tallies, unlisted, upkeep
from tests.store.format_0002 import story
from tests.store.format_0002.story import CANONICAL, GONE, NOINDEX, each, titled
from tests.store.upgrading import Upgraded, engine_of, id_of, migrate_to, rows_of
from tests.support.mailserver import MailServer
from tests.support.watched import alerts
from tests.support.website import page


@pytest.fixture
def upgraded(tmp_path, database_target, new_website, clock):
    websites = {name: new_website() for name in (*story.STORIES, "receiver")}
    with closing(MailServer()) as mailserver:
        upgraded = Upgraded(story, tmp_path, database_target, websites, mailserver, clock)
        yield upgraded
        upgraded.app.close()


def reported(upgraded):
    return json.loads(json.dumps(story.as_seen(upgraded.app)))


def edits(upgraded, site, result):
    origin = upgraded.websites[site].origin
    return {edit.url.removeprefix(origin): edit.fields for edit in result.page_changes if edit.fields}


def old_urls(upgraded, site):
    stored, origin = upgraded.app.stored(site), upgraded.websites[site].origin
    with upgraded.app.db.read() as connection:
        return {key.removeprefix(origin) for _, key in unlisted.keys(connection, stored, unlisted.IS_OLD_URL)}


def before_upgrade(upgraded, statement):
    with engine_of(upgraded.target).begin() as connection:
        connection.execute(sa.text(statement))


def test_alerts_problems_changes_and_edits_are_those_that_the_second_release_reported(upgraded):
    assert reported(upgraded) == upgraded.seen["reported"]
    db = upgraded.app.db
    assert (audits.cases(db, "shop"), KeptAudits(db).last("shop").with_visits) == (b"cases", False)
    assert client_links.find(db, upgraded.seen["token"]).tag == "acme"
    stored_sites = [*map(upgraded.app.stored, story.STORIES)]
    with db.read() as connection:
        stored = dict(connection.execute(sa.select(schema.sites.c.name, schema.sites.c.problems)).all())
        assert stored == {site.name: problem_pages.count_open(connection, site) for site in stored_sites}


def test_what_format_0004_remembered_under_other_names_is_kept(upgraded):
    with engine_of(upgraded.target).begin() as connection:
        migrate_to(connection, "0004")
        remembered = {"visiting": '{"turn":7}', "watch": '{"barred_files":["/a.xml"]}'}
        connection.execute(sa.text("UPDATE sites SET visiting = :visiting, watch = :watch"), remembered)
    state = sites.load_state(upgraded.app.db, "shop", upgraded.websites["shop"].origin)
    assert (state.visiting.cursor, state.alert_memory.blocked_files) == (7, ("/a.xml",))


def test_the_next_checks_raise_and_report_nothing(upgraded):
    for name in sorted(story.STORIES.keys() - {"mall"}):  # whose visits have more to find
        still_open = {rule: "open" for rule, _, _ in upgraded.seen["reported"][name]["alerts"]}
        problems = upgraded.problems(name).keys()
        for _ in range(2):
            result = upgraded.check(name)
            assert (name, alerts(result)) == (name, still_open)
            assert (name, result.summary.counts, edits(upgraded, name, result)) == (name, {}, {})
        assert upgraded.problems(name).keys() == problems
    assert upgraded.new_mail() == []


@pytest.mark.parametrize("site", ["shop", "blog", "wiki"])
def test_an_open_alert_is_resolved_in_the_thread_that_raised_it(upgraded, site):
    rules = [rule for rule, _, _ in upgraded.seen["reported"][site]["alerts"]]
    story.STORIES[site](upgraded.websites[site], 4)
    assert alerts(upgraded.check(site)) == dict.fromkeys(rules, "resolved")
    (mail,) = upgraded.new_mail()
    raised_by = {upgraded.seen["raised_by"][f"{site} {rule}"] for rule in rules}
    assert {word.strip("<>").partition("@")[0] for word in mail.message["References"].split()} == raised_by
    assert id_of(mail, "In-Reply-To") in raised_by
    assert not any(problem.is_new for problem in upgraded.problems(site).values())


def test_a_problem_that_a_worse_one_hid_is_new_only_if_the_page_was_seen_without_it(upgraded):
    problems = upgraded.problems("blog")
    assert {problems[path].also for path in (story.POSTS[0], story.TAGS[0])} == {("canonicalised",)}
    upgraded.websites["blog"].routes |= each(
        [*story.POSTS[:11], *story.TAGS, *story.HELP], titled("Page", CANONICAL)
    )
    (alert,) = upgraded.check("blog").alerts
    assert (alert.is_open, alert.pages) == (True, 11)
    assert {path for path, p in upgraded.problems("blog").items() if p.is_new} == {*story.POSTS[:11]}


def test_a_page_that_was_down_is_known_to_have_had_a_title(upgraded):
    upgraded.websites["blog"][story.POSTS[10]] = page("")
    upgraded.check("blog")
    problem = upgraded.problems("blog")[story.POSTS[10]]
    assert (problem.kind, problem.is_new) == ("untitled", True)


def test_a_later_edit_adds_to_the_stored_ones_also_after_pruning(upgraded):
    upgraded.websites["blog"]["/about"] = titled("About 4")
    last = upgraded.check("blog")
    assert edits(upgraded, "blog", last) == {"/about": {"title": ("About 3", "About 4")}}
    whole = upgraded.app.diff("blog", 1, last.check).data
    assert edits(upgraded, "blog", whole)["/about"] == {"title": ("About 1", "About 4")}

    upkeep.prune(upgraded.app.db, upgraded.app.stored("blog"), last.check)
    upgraded.websites["blog"]["/about"] = titled("About 5")
    assert edits(upgraded, "blog", upgraded.check("blog")) == {"/about": {"title": ("About 4", "About 5")}}


def test_a_page_whose_visit_was_pruned_shows_no_edit_and_can_still_break(upgraded):
    before_upgrade(upgraded, "UPDATE visits SET seen = NULL")
    assert reported(upgraded)["blog"] == upgraded.seen["reported"]["blog"]
    upgraded.websites["shop"].routes |= each(story.PRODUCTS, titled("Page", NOINDEX))
    result = upgraded.check("shop")
    assert (alerts(result).get("broken_pages"), edits(upgraded, "shop", result)) == ("raised", {})


def test_what_was_acknowledged_stays_quiet_until_a_page_has_another_problem(upgraded):
    website = upgraded.websites["cafe"]
    website.routes |= each(story.POSTS[:10], titled("Page", CANONICAL))
    assert (alerts(upgraded.check("cafe")), upgraded.problems("cafe")) == ({}, {})
    website.routes |= each(story.POSTS[:10], GONE)
    assert alerts(upgraded.check("cafe")) == {"broken_pages": "raised"}


def test_old_urls_are_those_that_were_found_healthy_within_a_year(upgraded):
    moved = [f"{path}.html" for path in story.GUIDES]
    assert old_urls(upgraded, "docs") == {*moved, *story.RECIPES, *story.CLICKED}
    assert old_urls(upgraded, "cafe") == {*story.RECIPES[8:10]}
    assert old_urls(upgraded, "shop") == old_urls(upgraded, "leak") == set()


@pytest.mark.parametrize(
    "dying", [[f"{path}.html" for path in story.GUIDES], story.CLICKED], ids=["moved", "clicked"]
)
def test_old_urls_that_die_raise_an_alert(upgraded, dying):
    upgraded.websites["docs"].routes |= each(dying, GONE)
    (alert,) = upgraded.check("docs").alerts
    assert (alert.rule, alert.state, alert.pages) == ("broken_redirects", "raised", len(dying))


def test_sections_lie_below_the_folder_and_each_language_has_its_size(upgraded):
    db, store = upgraded.app.db, upgraded.app.stored("store")
    assert tallies.sections_folder(db, store) == "/store"
    with db.read() as connection:
        assert tallies.language_sizes(connection, store) == {"/store/tents": 91, "/store/de/tents": 5, "/": 1}
    section = upgraded.check("shop").alerts[0].facts.problems.sections[0]
    assert (section.name, section.pages, section.of) == ("/de/products", 12, 20)


def test_a_slow_leak_goes_on_from_where_it_was(upgraded):
    story.store(upgraded.websites["store"], story.CHECKS + 1)
    (alert,) = upgraded.check("store").alerts
    assert (alert.state, alert.pages, alert.facts.problems.below_peak) == ("raised", 12, 12)


def test_the_visits_that_were_left_are_made(upgraded):
    upgraded.configure("follow_up = 30", "follow_up = 1000")
    assert alerts(upgraded.check("mall")) == {"removals": "open", "broken_pages": "open"}
    found = Counter((problem.kind, problem.is_new) for problem in upgraded.problems("mall").values())
    assert found == {("noindex", True): len(story.ITEMS), ("gone", True): len(story.TOPICS)}


def test_a_kill_midway_leaves_the_old_database_and_the_next_start_upgrades_it(upgraded):
    before = rows_of(engine_of(upgraded.target))
    upgraded.kill_after("DROP TABLE old_problems")
    assert rows_of(engine_of(upgraded.target)) == before
    assert reported(upgraded) == upgraded.seen["reported"]
    if isinstance(upgraded.target, Path):
        assert rows_of(engine_of(f"{upgraded.target}.format-0002.backup")) == before
