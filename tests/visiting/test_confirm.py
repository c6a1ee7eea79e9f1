"""The Confirmer, with scripted answers. A page is a string of answers, of which the last repeats."""

from collections import Counter
from datetime import timedelta

import pytest

from sitemon.core.spool import Spool
from sitemon.fetch.limits import Budget
from sitemon.model.visit import Visit
from sitemon.visiting.confirm import UNSTEADY, Confirmer
from tests.fetch.clients import client_for

WAIT = 7
ANSWERS = {
    ".": Visit(200),
    "g": Visit(404),
    "e": Visit(500),
    "?": Visit(503, inconclusive="HTTP 503"),
    "-": None,  # the page is not requested
}
SEEN_ONCE = "no second visit confirmed its problem"


class Script:
    def __init__(self, pages):
        self.answers = {f"https://a.example/{number}": answers for number, answers in enumerate(pages)}
        self.turns = Counter()

    def visit(self, urls, budget, *, fresh=False, progress=None):
        visits = {}
        for url in urls:
            assert fresh == (self.turns[url] > 0)
            answers = self.answers[url]
            visits[url] = ANSWERS[answers[min(self.turns[url], len(answers) - 1)]]
            self.turns[url] += 1
        return {url: visit for url, visit in visits.items() if visit}


@pytest.fixture
def scripted(clock):
    with client_for("https://a.example", clock, confirm_after=timedelta(seconds=WAIT)) as client:

        def make(pages):
            script = Script(pages)
            return script, Confirmer(client, script)

        yield make


def problem(url, visit):
    return f"HTTP {visit.status}" if visit.fails and not visit.inconclusive else None


def problem_or_no_answer(url, visit):
    return visit.inconclusive or problem(url, visit)


def outcome(visit):
    return visit and (visit.inconclusive or visit.status)


def confirm(script, confirmer, urls, clock):
    budget = Budget(clock)
    return confirmer.confirm(script.visit(urls, budget), problem, budget).final


@pytest.mark.parametrize(
    ("pages", "outcomes", "visits"),
    [
        ([".", "?"], [200, "HTTP 503"], [1, 1]),
        (["g.", "gg", "."], [200, 404, 200], [2, 2, 1]),
        (["ge"], [UNSTEADY], [2]),
        (["g?"], ["HTTP 503"], [2]),
        (["g", "g", "g", "g.", "e."], [404, 404, 404, 404, 200], [2, 2, 2, 1, 2]),
        (["g", "g.", "g", "g.", "g"], [404, 200, 404, 200, 404], [2, 2, 2, 2, 2]),
    ],
)
def test_in_a_check_three_pages_confirm_a_cause(scripted, clock, pages, outcomes, visits):
    script, confirmer = scripted(pages)
    final = confirm(script, confirmer, [*script.answers], clock)
    assert [outcome(final[url]) for url in script.answers] == outcomes
    assert ([*script.turns.values()], clock.slept) == (visits, [WAIT] * (max(visits) - 1))


def test_in_a_check_a_page_without_its_second_visit_is_left_out(scripted, clock):
    script, confirmer = scripted(["g-", "."])
    assert [*confirm(script, confirmer, [*script.answers], clock)] == [*script.answers][1:]


@pytest.mark.parametrize(("later", "waits"), [("g", 1), ("e", 2)])
def test_in_a_check_only_a_new_cause_is_waited_for(scripted, clock, later, waits):
    script, confirmer = scripted(["g", "g", "g", later])
    urls = [*script.answers]
    confirm(script, confirmer, urls[:3], clock)
    assert confirm(script, confirmer, urls[3:], clock) == {urls[3]: ANSWERS[later]}
    assert clock.slept == [WAIT] * waits


@pytest.mark.parametrize(
    ("pages", "is_restart"), [(["e.", "e.", "ee"], True), (["e.", "ee", "ee"], False), ([], False)]
)
def test_errors_that_end_within_the_time_of_a_restart_were_one(scripted, clock, pages, is_restart):
    script, confirmer = scripted(pages)
    failing = [*script.visit([*script.answers], None)]
    assert confirmer.is_a_restart(failing, Budget(clock)) == is_restart
    assert clock.slept == ([12 * WAIT] if pages else [])


@pytest.mark.parametrize(
    ("doubt", "answers", "expected", "visits"),
    [
        (problem_or_no_answer, ".", 200, 1),
        (problem_or_no_answer, "g.", 200, 2),
        (problem_or_no_answer, "gg", 404, 2),
        (problem_or_no_answer, "ge.", 200, 3),
        (problem_or_no_answer, "gee", 500, 3),
        (problem_or_no_answer, "geg", 404, 3),
        (problem_or_no_answer, "g?g", 404, 3),
        (problem_or_no_answer, "??.", 200, 3),
        (problem_or_no_answer, "-gg", 404, 3),
        (problem_or_no_answer, "??g", SEEN_ONCE, 3),
        (problem_or_no_answer, "g--", SEEN_ONCE, 3),
        (problem_or_no_answer, "???", "HTTP 503", 3),
        (problem_or_no_answer, "?--", "HTTP 503", 3),
        (problem, "?.", "HTTP 503", 1),
        (problem, "e?.", "HTTP 500 at first, and then: HTTP 503", 2),
    ],
)
def test_with_no_time_limit_a_problem_must_show_twice(scripted, clock, doubt, answers, expected, visits):
    script, confirmer = scripted([answers])
    ((url, visit),) = confirmer.confirm_each(Spool(script.answers), str, doubt)
    assert (outcome(visit), script.turns[url], clock.slept) == (expected, visits, [WAIT] * (visits - 1))


def test_more_pages_than_memory_holds_are_each_confirmed_after_one_wait(scripted, clock):
    script, confirmer = scripted(["g"] * 2 * Spool.capacity + ["g."])
    found = confirmer.confirm_each(Spool(script.answers), str, problem)
    assert Counter(visit.status for _, visit in found) == {404: 2 * Spool.capacity, 200: 1}
    assert clock.slept == [WAIT]
