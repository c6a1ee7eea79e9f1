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
from sitemon.page_checks import CHECKS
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
    assert dict(alert.table)["Also removed"] == "200 pages with a working redirect"
    assert ("600 not visited yet" in alert.message) == bool(gone and unvisited)


def test_pages_that_are_listed_again_are_broken_and_not_missing():
    relisted = Count(LISTED, "gone", 30)
    alert = said(Rule.REMOVALS, relisted, event=EventKind.OPEN, sections=SHOP, ended={Ending.HEALTHY: 20})
    assert alert.headline == "30 pages listed again but still broken"
    assert dict(alert.table)["Pages"] == "30 back in the sitemap but still broken"
    end = said(Rule.REMOVALS, Count(LISTED, "gone", 2), event=EventKind.RESOLVED, ended={Ending.HEALTHY: 48})
    assert end.headline == "48 pages are back, 2 still broken"


def test_an_open_alert_says_which_pages_could_not_be_rechecked():
    gone = Count(REMOVED, "gone", 30)
    alert = said(Rule.BROKEN_REDIRECTS, gone, ended={Ending.REDIRECTED: 20}, not_rechecked=10)
    assert dict(alert.table)["Fixed so far"] == "20 old URLs redirected"
    assert dict(alert.table)["Not rechecked"] == "10 old URLs, which may or may not be fixed"


def test_two_problems_are_both_named_with_their_causes():
    alert = said(Rule.BROKEN_PAGES, Count(LISTED, "error", 25, "HTTP 500"), Count(LISTED, "untitled", 25))
    assert alert.headline == "25 pages now give an error (HTTP 500), and 25 have no title"
    assert "server's log" in alert.advice and "<title>" in alert.advice


def test_a_count_that_rests_on_a_sample_says_so():
    alert = said(Rule.BROKEN_PAGES, Count(LISTED, "noindex", 86), more_expected=True)
    assert alert.headline.startswith("at least 86") and alert.message.startswith("Pages: at least 86.")
    assert "Based on a sample" in alert.message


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
        (Rule.BROKEN_PAGES, 30, "30 pages work again"),
        (Rule.BROKEN_REDIRECTS, 30, "30 old URLs work again"),
        (Rule.BROKEN_REDIRECTS, 0, "only problems that are not new remain"),
        (Rule.PROTECTED, 30, "no protected page needs attention"),
    ],
)
def test_a_page_that_is_still_down_is_not_called_fixed(rule, fixed, headline):
    end = said(rule, event=EventKind.RESOLVED, ended={Ending.HEALTHY: fixed, Ending.STILL_DOWN: 5})
    assert end.headline == headline
    assert dict(end.table)["No longer counted"].endswith("with a problem that is not new")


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


def test_the_message_is_the_table_in_sentences():
    counts = Count(REMOVED, "gone", 180, "HTTP 404"), Count(REMOVED, None, 32)
    files = (Affected("https://shop.example/shop.xml", 212, fate="empty"),)
    alert = said(Rule.REMOVALS, *counts, site_size=3000, sections=(Affected("/shop", 212, 240),), files=files)
    assert alert.table == (
        ("Pages", "212 of 3,000 removed from the sitemap"),
        ("Problem", "180 are gone (HTTP 404); 32 not visited yet"),
        ("Sections", "212 of 240 in /shop"),
        ("Sitemap", "212 from shop.xml, which is now empty"),
        ("Likely cause", "The pages themselves were probably deleted or unpublished."),
    )
    assert alert.message.startswith("Pages: 212 of 3,000 removed from the sitemap. Problem: 180 are gone")
    assert alert.message.endswith(" Likely cause: The pages themselves were probably deleted or unpublished.")


@pytest.mark.parametrize(
    ("rule", "counts", "past_fault"),
    [
        (Rule.BROKEN_PAGES, [Count(LISTED, "noindex", 12)], "12 pages had noindex"),
        (
            Rule.BROKEN_PAGES,
            [Count(LISTED, "gone", 12), Count(LISTED, "error", 2), Count(LISTED, "canonicalised", 1)],
            "12 pages were gone, 2 gave an error and 1 was canonicalised to another URL",
        ),
        (Rule.REMOVALS, [Count(REMOVED, "gone", 12)], "12 pages removed (12 gone)"),
        (Rule.BROKEN_REDIRECTS, [Count(REMOVED, "gone", 12)], "12 old URLs did not work"),
        (
            Rule.PROTECTED,
            [Count(REMOVED, "gone", 2), Count(LISTED, "error", 1)],
            "2 protected pages were lost and 1 was broken",
        ),
    ],
)
@pytest.mark.parametrize("event", [EventKind.RAISED, EventKind.OPEN, EventKind.ACKNOWLEDGED])
def test_a_fault_that_is_over_is_in_the_past_tense(rule, counts, past_fault, event):
    assert said(rule, *counts, event=event).past_fault == past_fault


@pytest.mark.parametrize("kind", CHECKS)
def test_every_page_check_has_a_past_tense(kind):
    alert = said(Rule.BROKEN_PAGES, Count(LISTED, kind, 12))
    assert alert.past_fault != alert.fault and "{" not in alert.past_fault + alert.headline


def test_a_regression_names_its_section_and_what_its_pages_share():
    alert = said(
        Rule.REGRESSIONS,
        typo := Count(LISTED, "broken-link", 15, "/contcat: HTTP 500"),
        sections=(Affected("/products", 15, 15),),
        subjects=(typo,),
        other_subjects=2,
    )
    assert alert.headline == "/products: 15 of 15 pages now link to a broken URL (/contcat: HTTP 500)"
    assert dict(alert.table)["Problem"] == "15 link to a broken URL (/contcat: HTTP 500); and 2 more problems"


@pytest.mark.parametrize(
    ("ended", "headline"),
    [
        ({Ending.HEALTHY: 15}, "15 pages are fixed"),
        ({Ending.HEALTHY: 10, Ending.LEFT: 5}, "10 pages are fixed"),
        ({Ending.LEFT: 15}, "15 faulty pages have left the sitemap"),
    ],
)
def test_a_page_with_a_regression_is_not_fixed_by_leaving(ended, headline):
    end = said(Rule.REGRESSIONS, event=EventKind.RESOLVED, ended=ended)
    assert end.headline == headline
    assert ("no longer in the sitemap" in end.message) == (Ending.LEFT in ended)


def test_each_of_two_causes_names_its_pages():
    alert = said(Rule.REMOVALS, Count(REMOVED, "gone", 100), Count(REMOVED, "unlisted", 20))
    cause = dict(alert.table)["Likely cause"]
    assert cause.startswith("For the 100 that are gone: The pages themselves")
    assert "For the 20 that are still live: The pages exist" in cause


def test_removed_pages_that_are_back_are_one_number():
    end = said(Rule.REMOVALS, event=EventKind.RESOLVED, ended={Ending.RELISTED: 20, Ending.HEALTHY: 100})
    assert (end.headline, end.message) == ("120 pages are back", "Fixed: 120 pages restored.")
