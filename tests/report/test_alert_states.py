"""What an alert says in the later steps of a story."""

import pytest

from sitemon.model.alert import (
    Affected,
    AlertRecord,
    Count,
    EventKind,
    Example,
    Facts,
    ProblemFacts,
    Rule,
)
from sitemon.model.problem import Ending, Presence
from sitemon.report.alerts import describe
from tests.support.results import NOW

REMOVED, LISTED, TWIN = Presence.REMOVED, Presence.LISTED, Presence.TWIN
SHOP = (Affected("/shop", 1660, 1800),)


def said(rule, *counts, event=EventKind.RAISED, **problems):
    facts = Facts(sum(count.pages for count in counts), ProblemFacts(counts, **problems))
    return describe("shop", AlertRecord(1, rule, 2, NOW, NOW, 0), event, facts)


@pytest.mark.parametrize(
    ("gone", "unvisited", "headline"),
    [
        (1600, 0, "1,800 pages removed, 1,600 without a working redirect"),
        (1000, 600, "1,800 pages removed, at least 1,000 without a working redirect"),
        (0, 1600, "1,800 pages removed, 1,600 not yet visited"),
    ],
)
def test_an_unvisited_page_is_not_said_to_lack_a_redirect(gone, unvisited, headline):
    counts = [Count(REMOVED, kind, pages) for kind, pages in (("gone", gone), (None, unvisited)) if pages]
    alert = said(Rule.REMOVALS, *counts, not_lost=200, sections=SHOP)
    assert alert.headline == headline
    assert "Of these, 200 redirect to a page that works" in alert.message
    assert ("/shop lost" in alert.message) == (not unvisited)


def test_pages_that_are_listed_again_are_broken_and_not_missing():
    relisted = Count(LISTED, "gone", 30)
    alert = said(Rule.REMOVALS, relisted, event=EventKind.OPEN, sections=SHOP, ended={Ending.HEALTHY: 20})
    assert alert.headline == "30 pages listed again but still broken" and "lacks" not in alert.message
    end = said(Rule.REMOVALS, Count(LISTED, "gone", 2), event=EventKind.RESOLVED, ended={Ending.HEALTHY: 48})
    assert end.headline == "48 pages are back, 2 still broken"


def test_an_open_alert_says_which_pages_could_not_be_rechecked():
    gone = Count(REMOVED, "gone", 30)
    alert = said(Rule.BROKEN_REDIRECTS, gone, ended={Ending.REDIRECTED: 20}, not_rechecked=10)
    assert "10 of the old URLs could not be rechecked, and may be fixed. 20 other old URLs" in alert.message


def test_two_problems_are_both_named_with_their_causes():
    alert = said(Rule.BROKEN_PAGES, Count(LISTED, "error", 25, "HTTP 500"), Count(LISTED, "untitled", 25))
    assert alert.headline == "25 pages now give an error (HTTP 500), and 25 have no title"
    assert "server's log" in alert.advice and "<title>" in alert.advice


def test_a_count_that_rests_on_a_sample_says_so():
    alert = said(Rule.BROKEN_PAGES, Count(LISTED, "noindex", 86), more_expected=True)
    assert alert.headline.startswith("at least 86") and alert.message.startswith("At least 86")
    assert "rests on a sample" in alert.message


def test_a_twin_is_not_taken_for_the_homepage():
    examples = (Example("http://www.shop.example/", TWIN, "gone"),)
    alert = said(Rule.PROTECTED, Count(TWIN, "gone", 1), examples=examples)
    assert alert.headline == "http://www.shop.example/ no longer leads to the homepage"
    end = said(Rule.PROTECTED, event=EventKind.RESOLVED, examples=examples, ended={Ending.REDIRECTED: 1})
    assert end.headline == "http://www.shop.example/ now redirects"


@pytest.mark.parametrize(
    ("rule", "fixed", "headline"),
    [
        (Rule.REMOVALS, 30, "30 pages are back"),
        (Rule.REMOVALS, 0, "only problems that are not new remain"),
        (Rule.BROKEN_PAGES, 30, "30 pages are fixed"),
        (Rule.BROKEN_REDIRECTS, 30, "30 old URLs work again"),
        (Rule.BROKEN_REDIRECTS, 0, "the old URLs need no attention"),
        (Rule.PROTECTED, 30, "no protected page needs attention"),
    ],
)
def test_a_page_that_is_still_down_is_not_called_fixed(rule, fixed, headline):
    end = said(rule, event=EventKind.RESOLVED, ended={Ending.HEALTHY: fixed, Ending.STILL_DOWN: 5})
    assert end.headline == headline
    assert "have problems that are not new" in end.message


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("gone", "probably dropped or never made"),
        ("redirects-to-broken", "end at pages that cannot be indexed"),
        ("redirects-to-start", "homepage like a 404"),
    ],
)
def test_the_cause_of_broken_old_urls_follows_what_they_answer(kind, cause):
    alert = said(Rule.BROKEN_REDIRECTS, Count(Presence.MOVED, kind, 40))
    assert cause in alert.message and ("dropped" in alert.message) == (kind == "gone")
