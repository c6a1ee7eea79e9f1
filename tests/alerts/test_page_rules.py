"""The rules about pages, on a site of 1,000 with sections of 100."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from sitemon.alerts import lifecycle
from sitemon.alerts.estimates import with_estimates
from sitemon.alerts.lifecycle import Assessment
from sitemon.alerts.page_rules import Situation, decide
from sitemon.config.settings import Threshold
from sitemon.model.alert import AlertRecord, Facts, Rule
from sitemon.model.alert_memory import AlertMemory, SizeStep
from sitemon.model.problem import Ending, Presence
from sitemon.model.problem_group import Healthy, ProblemGroup, State
from sitemon.model.visit import Among, Occasion, Sweep

NOW, DAY = datetime(2026, 3, 2, tzinfo=UTC), timedelta(days=1)
HELD = {"presence": Presence.HELD, "state": State.HELD}
IN_ALERT = {"alert": 1, "notified": True, "check": 5}
FIXED = {**IN_ALERT, "state": State.OVER, "ending": Ending.HEALTHY}


def broken(pages, **fields):
    usual = {
        "state": State.COUNTS,
        "check": 9,
        "kind": "gone",
        "since": NOW,
        "section_size": 100,
        "site_size": 1000,
    }
    return ProblemGroup(**usual | fields, pages=pages)


def lost(pages, **fields):
    return broken(pages, **{"presence": Presence.REMOVED} | fields)


def old(pages, **fields):
    return lost(pages, is_old_url=True, **fields)


def unvisited(pages, **fields):
    return lost(pages, state=State.UNVISITED, is_queued=True, **fields)


def situation(groups, healthy=(), sweeps=(), **others):
    return Situation(with_estimates(groups, healthy, sweeps), Threshold(10, True), NOW, 9, **others)


def raised_rules(*arguments, **others):
    rules = (Rule.REMOVALS, Rule.BROKEN_PAGES, Rule.BROKEN_REDIRECTS, Rule.PROTECTED, Rule.MISSING)
    return " ".join(rule for rule in rules if decide(rule, None, situation(*arguments, **others)).raises)


@pytest.mark.parametrize(
    ("groups", "rules"),
    [
        ([lost(100)], ""),
        ([lost(101)], "removals"),
        ([lost(49, section="/docs")], ""),
        ([lost(50, section="/docs")], "removals"),
        ([lost(50, section="/")], ""),
        ([lost(5, section="/docs", section_size=9)], ""),
        ([lost(2, site_size=6)], ""),
        ([lost(60), lost(60, check=8)], ""),
        ([broken(60), broken(60, check=8, since=NOW - 6 * DAY)], "broken_pages"),
        ([broken(60), broken(60, check=8, since=NOW - 8 * DAY)], ""),
        ([broken(60), lost(60)], ""),
        ([broken(500, state=State.ACKNOWLEDGED)], ""),
        ([broken(500, alert=1, notified=True)], ""),
        ([old(9, site_size=20)], ""),
        ([old(10, site_size=20)], "broken_redirects"),
        ([old(10, section="/a", section_size=20)], "broken_redirects"),
        ([old(1, protected=True)], "protected"),
        ([broken(200), broken(1, protected=True)], "broken_pages protected"),
        ([lost(200, **HELD)], ""),
        ([lost(200, **HELD, check=8)], "missing"),
    ],
)
def test_what_raises_an_alert(groups, rules):
    assert raised_rules(groups) == rules


@pytest.mark.parametrize(
    ("presence", "gone", "redirected", "rules"),
    [
        (Presence.MOVED, 9, 0, ""),
        (Presence.MOVED, 10, 0, "removals"),
        (Presence.MOVED, 1, 29, ""),
        (Presence.MOVED, 15, 15, "removals"),
        (Presence.REMOVED, 0, 0, "removals"),
        (Presence.REMOVED, 0, 10, ""),
    ],
)
def test_ten_visits_stand_for_the_pages_that_left_with_them(presence, gone, redirected, rules):
    groups = [unvisited(900, presence=presence), lost(gone, presence=presence)]
    assert raised_rules(groups, [Healthy(9, presence, "", None, False, redirected)]) == rules


@pytest.mark.parametrize(("visits", "hits", "rules"), [(9, 9, ""), (40, 12, "broken_pages"), (200, 12, "")])
def test_ten_finds_of_a_sweep_stand_for_the_rest_of_its_section(visits, hits, rules):
    sweep = Sweep("/a", "gone", Among.LISTED, Occasion(9), visits, hits, hits, size=900)
    assert raised_rules([broken(hits, section="/a", section_size=900)], sweeps=[sweep]) == rules


@pytest.mark.parametrize(("came", "days", "rules"), [(0, 1, "removals"), (10, 1, ""), (0, 4, "")])
def test_small_losses_add_up_as_far_as_the_site_shrinks_within_a_week(came, days, rules):
    steps = tuple(SizeStep(check, NOW - (9 - check) * days * DAY, came) for check in (7, 8, 9))
    groups = [lost(40, check=step.check) for step in steps]
    assert raised_rules(groups, memory=AlertMemory(steps=steps)) == rules


@pytest.mark.parametrize(
    ("groups", "others", "outcome"),
    [
        ([lost(120, **IN_ALERT), lost(30)], {}, "open"),
        ([lost(120, **IN_ALERT), lost(101)], {}, "worse"),
        ([lost(120, **IN_ALERT), *(lost(30, check=n) for n in (6, 7, 8, 9))], {}, "worse"),
        (
            [lost(120, **IN_ALERT), *(lost(30, check=n) for n in (6, 7, 8, 9))],
            {"memory": AlertMemory(added_since_alert=120)},
            "open",
        ),
        ([lost(120, alert=1, kind="error")], {}, "worse"),
        ([lost(13, **IN_ALERT), lost(107, **FIXED)], {}, "open"),
        ([lost(12, **IN_ALERT), lost(108, **FIXED)], {}, "over"),
        ([lost(12, **IN_ALERT, is_queued=True), lost(108, **FIXED)], {"visits_go_on": True}, "open"),
        ([lost(12, **IN_ALERT, section="/docs", section_size=12), lost(900, **FIXED)], {}, "open"),
        ([lost(101, **IN_ALERT), lost(2000, **FIXED | {"check": 7})], {}, "open"),
        ([lost(120, **FIXED), lost(30)], {}, "over"),
        ([lost(120, **FIXED), lost(300)], {}, "over"),
        ([lost(120, **FIXED | {"ending": Ending.IGNORED})], {"settings_edited": True}, "by config"),
        ([lost(120, **IN_ALERT)], {"settings_edited": True}, "open"),
    ],
)
def test_what_becomes_of_an_alert_for_120_lost_pages(groups, others, outcome):
    alert = AlertRecord(1, Rule.REMOVALS, 5, NOW, NOW, size=120)
    found = decide(Rule.REMOVALS, alert, situation(groups, **others))
    outcomes = {"worse": found.raises, "by config": found.by_config, "over": found.is_over, "open": True}
    assert next(name for name, holds in outcomes.items() if holds) == outcome


@pytest.mark.parametrize(
    ("first", "check", "incident"), [({}, 5, 1), ({}, 6, 1), ({}, 7, 2), ({"closed_at": NOW}, 6, 2)]
)
def test_an_incident_is_the_alerts_of_one_check_or_of_two_in_a_row(first, check, incident):
    earlier = replace(AlertRecord(1, Rule.REMOVALS, 5, NOW, NOW, size=120, incident=1), **first)
    alert, _ = lifecycle.raised(Rule.PROTECTED, Assessment(Facts(), raises=True), [earlier], NOW, check)
    assert (alert.number, alert.incident) == (2, incident)
