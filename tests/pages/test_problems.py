"""How visits and the sitemap change a page's problems."""

from datetime import UTC, datetime, timedelta

import pytest

from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.problem import UNVISITED, Origin, Presence, Problem, Tally, Unlisted
from sitemon.model.visit import History, Visit
from sitemon.page_checks import Page
from sitemon.pages import novelty
from sitemon.pages.clean_ups import is_clean_up
from sitemon.pages.problems import Sighting, after_relisting, after_visit

NOW, KEY = datetime(2026, 3, 2, tzinfo=UTC), "https://shop.test/tents/red"
HEALTHY = Visit(200, is_html=True, title="Red")
NOINDEX, GONE, ERROR = Visit(200, is_html=True, title="Red", noindex="meta tag"), Visit(404), Visit(500)
REDIRECT = Visit(200, (301,), "https://shop.test/tents/blue")
KNOWN = {"seen_listed": True, "had": HEALTHY}


def problem(kind, origin=Origin.BROKE, **fields):
    return Problem(1, kind, origin, "/tents", NOW, 1, id=1, **fields)


def unlisted(presence, worked=False):
    return {"unlisted": Unlisted(1, presence, "/tents", NOW, 1, worked=worked)}


def in_words(problems):
    def state(one):
        return "ended" if one.ended_at else "hidden" if one.hidden else "stays" if one.id else one.origin

    return ", ".join(f"{one.kind} {state(one)}" for one in problems)


@pytest.mark.parametrize(
    ("known", "before", "visit", "after"),
    [
        ({}, [], GONE, "gone old"),
        (KNOWN, [], GONE, "gone broke"),
        ({}, [], Visit(200, is_html=True), ""),
        (KNOWN, [], Visit(200, is_html=True, noindex="meta tag"), "noindex broke, untitled broke"),
        (KNOWN, [problem("noindex")], HEALTHY, "noindex ended"),
        (KNOWN, [problem("noindex")], GONE, "noindex hidden, gone broke"),
        (KNOWN, [problem("noindex", hidden=True)], NOINDEX, "noindex stays"),
        (KNOWN, [problem("noindex")], REDIRECT, "noindex hidden, redirected broke"),
        (KNOWN, [problem("gone")], ERROR, "gone hidden, error broke"),
        (KNOWN, [problem("gone", acknowledged_at=NOW)], ERROR, "gone hidden, error old"),
        ({"seen_listed": True}, [problem("gone", Origin.OLD)], ERROR, "gone hidden, error old"),
        ({"seen_listed": True}, [problem("gone", Origin.OLD)], NOINDEX, "gone ended, noindex old"),
        ({"seen_listed": True}, [problem("error", Origin.SPREAD)], GONE, "error ended, gone old"),
        (unlisted(Presence.REMOVED), [problem(UNVISITED)], HEALTHY, "unlisted broke"),
        (unlisted(Presence.REMOVED), [problem(UNVISITED)], REDIRECT, ""),
        (unlisted(Presence.MOVED), [problem(UNVISITED)], HEALTHY, ""),
        (unlisted(Presence.HELD), [problem(UNVISITED)], HEALTHY, "unvisited stays"),
        (
            unlisted(Presence.REMOVED),
            [problem("canonicalised")],
            HEALTHY,
            "canonicalised hidden, unlisted broke",
        ),
        (unlisted(Presence.IMPORTED), [], GONE, "gone old"),
        (unlisted(Presence.IMPORTED, worked=True), [], GONE, "gone broke"),
    ],
)
def test_after_a_visit(known, before, visit, after):
    history = History(problems=tuple(before), **known)
    page = Page(KEY, history.unlisted.presence if history.unlisted else Presence.LISTED, had=history.had)
    assert in_words(after_visit(Sighting(1, page, visit, history, "/tents"), NOW, 2)) == after


def test_the_first_visit_after_leaving_finds_what_was_acknowledged_and_counted():
    unvisited = problem(UNVISITED, acknowledged_at=NOW, alert=3, notified=True)
    history = History(problems=(unvisited,), **unlisted(Presence.REMOVED))
    seen = Sighting(1, Page(KEY, Presence.REMOVED), GONE, history, "/tents")
    assert after_visit(seen, NOW + timedelta(1), 2) == [
        unvisited._replace(id=None, kind="gone", detail="HTTP 404")
    ]


@pytest.mark.parametrize(
    ("can_visit", "after"), [(True, "gone stays, unlisted ended"), (False, "gone ended, unlisted ended")]
)
def test_listing_a_page_again_fixes_only_its_absence_unless_no_visit_can_tell(can_visit, after):
    assert in_words(after_relisting([problem("gone"), problem("unlisted")], can_visit, NOW)) == after


@pytest.mark.parametrize(
    ("problems", "target", "is_harmless"),
    [
        ([], None, False),
        ([problem("noindex", Origin.OLD)], None, True),
        ([problem("gone", Origin.CAME)], None, True),
        ([problem("noindex")], None, False),
        ([problem("gone", acknowledged_at=NOW)], None, False),
        ([problem("untitled", acknowledged_at=NOW)], None, False),
        ([problem("canonicalised", acknowledged_at=NOW)], "https://shop.test/tents", True),
        ([problem("canonicalised", Origin.OLD)], "https://www.shop.test/tents/red/", False),
        ([problem("canonicalised", Origin.OLD), problem("noindex")], "https://shop.test/tents", False),
    ],
)
def test_which_pages_leave_as_a_clean_up(problems, target, is_harmless):
    history = History(problems=tuple(problems), summary=VisitSummary(Verdict.LIVE, target))
    assert is_clean_up(KEY, history) is is_harmless


@pytest.mark.parametrize(("hops", "is_harmless"), [("301", False), ("308 301", False), ("301 302", True)])
def test_a_permanent_redirect_that_leaves_must_go_on_working(hops, is_harmless):
    seen = VisitSummary(Verdict.REDIRECTED, "https://shop.test/tents", hops=hops)
    assert (
        is_clean_up(KEY, History(problems=(problem("redirected", Origin.OLD),), summary=seen)) is is_harmless
    )


@pytest.mark.parametrize(
    ("broke", "always", "age", "is_new"),
    [(3, 0, 0, True), (2, 0, 0, False), (5, 4, 0, True), (5, 5, 0, False), (3, 0, 8, False)],
)
def test_a_first_visit_s_problem_is_new_if_more_known_pages_got_it_than_always_had_it(
    broke, always, age, is_new
):
    found = Tally("/a", "gone", "", Origin.OLD, 5, False, NOW, 50)
    known = [
        found._replace(check=1, pages=always),
        found._replace(origin=Origin.BROKE, pages=broke, since=NOW - timedelta(age)),
    ]
    assert [*novelty.spread_to([found, *known], NOW)] == [found] * is_new
