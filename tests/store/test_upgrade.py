"""A database that the first release wrote goes on as if nothing had happened."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from sitemon.notify.digests import queue_digest
from sitemon.store import schema, unlisted, upkeep
from sitemon.store.copy import copy_history
from sitemon.store.database import open_database
from tests.store.format_0001 import story
from tests.store.upgrading import Upgraded, engine_of, id_of, rows_of
from tests.support.mailserver import MailServer
from tests.support.watched import alerts
from tests.support.website import page, redirect

FIVE_RULES = ("removals", "protected", "robots", "foreign_host", "unreadable")


def history(db):
    return json.loads(json.dumps(story.as_seen(db)))


@pytest.fixture
def upgraded(tmp_path, database_target, new_website, clock):
    websites = {name: new_website() for name in (*story.STORIES, "receiver")}
    with closing(MailServer()) as mailserver:
        upgraded = Upgraded(story, tmp_path, database_target, websites, mailserver, clock)
        yield upgraded
        upgraded.app.close()


def test_snapshots_diffs_and_histories_are_those_that_the_first_release_read(upgraded):
    assert history(upgraded.app.db) == upgraded.seen["history"]
    open_alerts = {
        site.data.site: {a.rule: a.pages for a in site.data.alerts} for site in upgraded.app.status()
    }
    assert open_alerts == {
        "shop": {"removals": 21, "protected": 1, "robots": 24, "foreign_host": 4, "unreadable": 1},
        "docs": {"removals": 40},
        **{name: {} for name in ("cafe", "blog", "wiki")},
    }


def test_a_page_counts_as_gone_only_if_a_visit_found_it_so(upgraded):
    kinds = [problem.kind for problem in upgraded.problems("docs").values()]
    assert kinds == ["gone"] * 15


@pytest.mark.parametrize("probe", [15, 0])
def test_open_alerts_go_on_with_true_numbers_and_nothing_is_raised(upgraded, probe):
    upgraded.configure("probe = 15", f"probe = {probe}")
    for _ in range(2):
        results = {name: upgraded.check(name) for name in story.STORIES}
        assert {name: alerts(result) for name, result in results.items()} == {
            "shop": dict.fromkeys(FIVE_RULES, "open"),
            "docs": {"removals": "open"},
            **{name: {} for name in ("cafe", "blog", "wiki")},
        }
        assert [alert.pages for alert in results["shop"].alerts] == [21, 1, 24, 4, 1]
        assert results["docs"].alerts[0].pages == (40 if probe else 15)
    assert upgraded.new_mail() == []
    assert "/pricing" in results["shop"].alerts[1].headline
    if probe:
        assert {upgraded.problems("shop")[path].kind for path in ("/pricing", *story.PRODUCTS[:20])} == {
            "gone"
        }
        old_faults = [problem for problem in upgraded.problems("shop").values() if problem.kind == "noindex"]
        assert old_faults and not any(problem.is_new for problem in old_faults)


@pytest.mark.parametrize(("section", "is_raised"), [("tags", False), ("news", True)])
def test_new_pages_raise_nothing_for_a_fault_that_their_section_always_had(upgraded, section, is_raised):
    website, new = upgraded.websites["shop"], [f"/{section}/{letter * 5}" for letter in "abcdefghijkl"]
    added = "".join(f"<url><loc>{website.url(path)}</loc></url>" for path in new)
    website["/main.xml"] = website["/main.xml"].replace("</urlset>", f"{added}</urlset>")
    website.routes |= dict.fromkeys(new, story.NOINDEX)
    upgraded.configure("probe = 15", "probe = 100")
    assert ("broken_pages" in alerts(upgraded.check("shop"))) == is_raised


def test_a_loss_keeps_the_sizes_from_before_it(upgraded):
    lost = upgraded.problems("shop")[story.PRODUCTS[0]], upgraded.problems("docs").popitem()[1]
    with upgraded.app.db.read() as connection:
        urls = unlisted.of_pages(connection, [problem.page for problem in lost])
    assert [(urls[p.page].section_size, urls[p.page].site_size) for p in lost] == [(40, 85), (40, 42)]


def test_the_end_of_an_old_alert_is_told_under_the_email_that_raised_it(upgraded):
    story.shop(upgraded.websites["shop"], 4)
    result = upgraded.check("shop")
    assert alerts(result) == dict.fromkeys(FIVE_RULES, "resolved")
    # Those that were seen to be gone are fixed only by a visit.
    assert result.alerts[0].facts.problems.ended == {"relisted": 21, "sound": 10}
    (mail,) = upgraded.new_mail()
    referenced = {word.strip("<>").partition("@")[0] for word in mail.message["References"].split()}
    assert referenced == {upgraded.seen["raised_by"][f"shop {rule}"] for rule in FIVE_RULES}

    website = upgraded.websites["docs"]
    website.routes |= {f"{path}.html": redirect(path) for path in story.GUIDES}
    assert alerts(upgraded.check("docs")) == {"removals": "resolved"}
    assert id_of(upgraded.new_mail()[1], "In-Reply-To") == upgraded.seen["raised_by"]["docs removals"]


@pytest.mark.parametrize(("left", "state"), [(3, "open"), (2, "resolved")])
def test_pages_that_came_back_before_the_upgrade_count_towards_nine_in_ten(upgraded, left, state):
    upgraded.check("shop")  # a page that no visit has found lost is not counted as fixed either
    website = upgraded.websites["shop"]
    website.routes |= dict.fromkeys(story.PRODUCTS[left:20], redirect("/new"))
    assert alerts(upgraded.check("shop"))["removals"] == state


def test_acknowledged_losses_are_listed_as_such_and_add_to_no_later_loss(upgraded):
    assert (len(upgraded.problems("cafe")), len(upgraded.problems("cafe", all=True))) == (0, 21)
    website = upgraded.websites["cafe"]
    website["/main.xml"] = website["/main.xml"].replace(
        f"<url><loc>{website.url(story.PRODUCTS[39])}</loc></url>", ""
    )
    website[story.PRODUCTS[39]] = page(status=404)
    assert alerts(upgraded.check("cafe")) == {}
    assert list(upgraded.problems("cafe")) == [story.PRODUCTS[39]]


def test_a_slow_leak_goes_on_from_where_it_was(upgraded):
    assert alerts(upgraded.check("wiki")) == {}
    story.wiki(upgraded.websites["wiki"], story.CHECKS + 1)
    (alert,) = upgraded.check("wiki").alerts
    assert (alert.state, alert.pages, alert.facts.problems.below_peak) == ("raised", 12, 12)


def test_waiting_messages_keep_their_ids_and_the_next_digest_repeats_and_skips_nothing(upgraded):
    app, waiting, mailserver = upgraded.app, upgraded.seen["waiting"], upgraded.mailserver
    assert app.deliver() == []
    assert [*map(id_of, mailserver.to("team@example.test"))] == waiting["mail"]
    hits = upgraded.websites["receiver"].hits
    assert [hit.headers["Sitemon-Message-Id"] for hit in hits] == waiting["hook"]
    assert queue_digest(app.db, app.config, "weekly", upgraded.clock) and app.deliver() == []
    earlier, later = mailserver.to("boss@example.test")
    assert [id_of(earlier)] == waiting["weekly"]
    news = {
        "of checks 4 to 6": ("/topics/page-0  Left", "/guides/page-0.html", "21 pages are back"),
        "of checks 7 and 8": (
            "/topics/page-3",
            "/topics/page-8",
            "/guides/install",
            "extra.xml cannot be read.  [Still open]  Found 2 Mar 2026, 15:",
        ),
    }
    for mail, (own, other) in zip((earlier, later), (news.values(), reversed(news.values())), strict=True):
        assert [words for words in (*own, *other) if words in mail.body()] == list(own)
    assert "accepted as intended" in later.body("html")
    assert "What to do next What is new" not in " ".join(later.body().split())


def test_copy_prune_and_forget_cover_what_was_converted(upgraded, tmp_path):
    app = upgraded.app
    copy_history(app.db, tmp_path / "copy.db")
    with closing(open_database(tmp_path / "copy.db")) as copy:
        assert history(copy) == upgraded.seen["history"]

    for name in story.STORIES:
        upkeep.prune(app.db, app.stored(name), upgraded.check(name).check)
    assert (len(upgraded.problems("docs")), len(upgraded.problems("cafe", all=True))) == (40, 21)
    story.shop(upgraded.websites["shop"], 4)
    assert alerts(upgraded.check("shop")) == dict.fromkeys(FIVE_RULES, "resolved")

    for name in story.STORIES:
        upkeep.forget(app.db, app.stored(name))
    rows = rows_of(engine_of(upgraded.target))
    assert [name for name in schema.metadata.tables if rows[name]] == ["digests"]


def test_a_kill_midway_leaves_the_old_database_and_the_next_start_upgrades_it(upgraded):
    before = rows_of(engine_of(upgraded.target))
    upgraded.kill_after("DROP TABLE losses")
    assert rows_of(engine_of(upgraded.target)) == before
    assert history(upgraded.app.db) == upgraded.seen["history"]
    if isinstance(upgraded.target, Path):
        assert rows_of(engine_of(f"{upgraded.target}.format-0001.backup")) == before
