"""A migration in which too few old URLs are dead to raise an alert."""

import io
from datetime import timedelta
from functools import partial

import pytest

from sitemon.check import monitor
from sitemon.check.later_visits import QueuedVisits
from sitemon.check.monitor import check_site
from sitemon.config.values import Threshold
from sitemon.fetch.limits import Budget
from sitemon.model.change import Verdict
from sitemon.notify.digests import queue_digest
from sitemon.notify.routing import messages_for
from sitemon.notify.sender import deliver
from sitemon.report.result import write_results
from sitemon.report.words import headline
from sitemon.store.checks import load_result
from sitemon.store.sites import find_site
from tests.support import results as make
from tests.support.website import page, paths, redirect

TEAM = '[channels.team]\nemail = ["team@example.test"]\nsites = ["shop"]\n'
KEPT, OLD, NEW = paths("kept", 40), paths("old", 100), paths("new", 100)
DEAD = OLD[5::12]
FOUND = "100 pages moved, 8 without a working redirect"


@pytest.fixture
def migrate(db, clock, configure, deploy, watched, mailserver, monkeypatch):
    """Returns the config, and a function that makes the follow-up visits."""
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    monkeypatch.setattr(monitor, "VISIT_TIME", timedelta(seconds=4))

    def migrate(send):
        config = configure(f'{mailserver.table}{TEAM}send = "{send}"')
        # The check's sample differs from run to run, and its estimate must not raise an alert.
        settings = {"probe": 40, "max_removed": Threshold(50, is_percentage=False)}
        shop, site = watched["shop"], config.site("shop").model_copy(update=settings)
        deploy(config, KEPT + OLD)
        shop.routes.update(zip(OLD, map(redirect, NEW), strict=True))
        shop.routes.update(dict.fromkeys(DEAD, page(status=404)))
        shop.deploy(pages=KEPT + NEW)
        route = partial(messages_for, config=config)
        assert not check_site(db, site, clock, route).alerts
        deliver(db, config, clock, due_only=True)
        return config, lambda: list(QueuedVisits(db, site, clock, route, Budget(clock)).follow_up())

    return migrate


@pytest.mark.parametrize("send", ["changes", "important"])
def test_the_mail_counts_and_names_what_follow_up_visits_find(db, clock, migrate, mailserver, send):
    config, visit = migrate(send)
    visit()
    clock.advance(seconds=5)
    if send == "important":
        queue_digest(db, config, "team", clock)
    deliver(db, config, clock, due_only=True)
    (mail,) = mailserver.to("team@example.test")
    assert mail.message["Subject"].endswith(f"shop: {FOUND}")
    for body in (mail.body(), mail.body("html")):
        first = body.partition("/new/")[0]
        assert "no problem" not in first
        assert all(path in first for path in DEAD)
        assert ("sitemon problems shop" in first) == (send != "important")


def test_slow_visits_hold_the_mail_for_ten_minutes_at_most(db, clock, migrate, mailserver):
    config, _ = migrate("changes")
    assert not mailserver.to("team@example.test")
    clock.advance(minutes=10)
    deliver(db, config, clock, due_only=True)
    (mail,) = mailserver.to("team@example.test")
    assert "100 pages moved" in mail.message["Subject"]


def test_the_number_is_a_minimum_while_old_urls_are_not_visited():
    dead = make.moved("/a/1", "/b/1", "/a/ → /b/", verdict=Verdict.GONE, problem="gone")
    result = make.result([dead, make.moved("/a/2", "/b/2", "/a/ → /b/")])
    assert headline(result) == "2 pages moved, at least 1 without a working redirect"


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_every_report_names_them_first(db, migrate, format):
    config, visit = migrate("changes")
    visit()
    write_results([load_result(db, find_site(db, "shop"), 2)], format, out := io.StringIO(), config.zone)
    first = out.getvalue().partition("/new/")[0]
    assert FOUND in first and "sitemon problems shop" in first and all(path in first for path in DEAD)
