"""A random site whose pages get one fault after another, against a model of what is wrong with it."""

import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from sitemon.config.settings import EVERY_PAGE, Site
from sitemon.core.spool import SortedSpool, Spool
from sitemon.migration.imports import import_clicks
from sitemon.report.data import result_json
from sitemon.store import problem_pages
from sitemon.store.browse import stored_statuses
from sitemon.store.checks import load_result
from sitemon.store.fix_list import Wanted, fix_list
from tests.support.website import Answer, page, paths, redirect

STEPS = 22
SECTION_SIZE = 12
KEPT = ["/", *paths("kept", 10)]
FAULTS = ("error", "gone", "noindex", "canonicalised", "untitled")
BAD_MOMENTS = [
    Answer(status=503),
    Answer(status=429),
    page(status=403),
    page("<title>Just a moment...</title>"),
]


def pages_of(section):
    """With slugs of their own, so that no page looks like another one that has moved."""
    return [f"/{section}/{section}-{number}" for number in range(SECTION_SIZE)]


@dataclass
class Page:
    is_listed: bool = True
    faults: set = field(default_factory=set)
    redirects: bool = False
    is_watched: bool = True
    is_old_url: bool = False
    acknowledged: set = field(default_factory=set)
    harmless: set = field(default_factory=set)  # kinds that raise nothing unless their section breaks too
    seen: list = field(default_factory=list)  # its problems at the last visit

    def answer(self):
        if self.faults & {"error", "gone"}:
            return page(status=500 if "error" in self.faults else 404)
        if self.redirects:
            return redirect("/kept/page-1")
        head = {
            "noindex": '<meta name="robots" content="noindex">',
            "canonicalised": '<link rel="canonical" href="/kept/page-2">',
        }
        title = "" if "untitled" in self.faults else "<title>Page</title>"
        return page(title + "".join(head.get(fault, "") for fault in self.faults))

    def problems(self):
        """The worst first."""
        if not self.is_watched:
            return []
        if down := [kind for kind in ("error", "gone") if kind in self.faults]:
            return down[:1]
        if self.is_listed:
            return [kind for kind in FAULTS if kind in self.faults]
        return [] if self.redirects else ["noindex" if "noindex" in self.faults else "unlisted"]

    def can_judge(self, kind):
        if kind == "error" or "error" in self.faults:
            return kind == "error"
        if kind in ("gone", "unlisted"):
            return True
        return not ("gone" in self.faults or self.redirects) and (self.is_listed or kind == "noindex")

    def visit(self):
        now = self.problems()
        if now == ["error"] and self.seen == ["gone"] and "gone" in self.acknowledged | self.harmless:
            self.harmless.add("error")
        if (
            now == ["gone"]
            and self.seen == ["error"]
            and "error" in self.harmless
            and "gone" not in self.acknowledged
        ):
            self.harmless.add("gone")
        for kinds in (self.acknowledged, self.harmless):
            kinds -= {kind for kind in kinds if self.can_judge(kind) and kind not in now}
        self.seen, self.is_old_url = now, not self.is_listed and (self.is_old_url or not now)

    def open(self):
        return [kind for kind in self.seen if kind not in self.acknowledged]

    def counts(self):
        return any(kind not in self.harmless for kind in self.open())


class Model:
    """Each action returns whether sitemon is to check, recheck or do nothing afterwards."""

    def __init__(self, watched, seed):
        self.watched, self.random = watched, random.Random(seed)
        self.pages = {path: Page() for name in ("shop", "blog", "docs") for path in pages_of(name)}
        self.protected, self.story = set(), []

    def serve(self, bad_moment=None):
        website = self.watched.website
        website.routes = {path: bad_moment or one.answer() for path, one in self.pages.items()}
        website.routes |= dict.fromkeys(KEPT if bad_moment else (), bad_moment)
        website.deploy(pages=KEPT + [path for path, one in self.pages.items() if one.is_listed])

    def step(self):
        often = [self.add_fault, self.fix, self.remove, self.relist, self.acknowledge] * 2
        action = self.random.choice(
            [*often, self.add_fault, self.redirect, self.undo, self.protect, self.clicks]
        )
        self.story.append(action.__name__)
        return action()

    def _some(self, wanted=lambda one: True):
        """Of one section."""
        fitting = [path for path, one in self.pages.items() if one.is_watched and wanted(one)]
        section = self.random.choice(fitting).split("/")[1] if fitting else ""
        chosen = [path for path in fitting if path.split("/")[1] == section]
        chosen = chosen[: self.random.choice([1, 7, SECTION_SIZE, SECTION_SIZE])]
        self.story.append([*chosen[:1], len(chosen)])
        return {path: self.pages[path] for path in chosen}

    def add_fault(self):
        fault = self.random.choice(FAULTS)
        self.story.append(fault)
        for one in self._some().values():
            one.faults.add(fault)
        return "check"

    def fix(self):
        """The worst fault alone, which uncovers the next."""
        for one in self._some(lambda one: one.faults.intersection(one.seen)).values():
            one.faults.remove(next(kind for kind in one.seen if kind in one.faults))
        return self.random.choice(["check", "recheck"])

    def remove(self):
        is_deleted = self.random.random() < 0.5
        for one in self._some(lambda one: one.is_listed and not one.harmless).values():
            is_accepted_twin = "canonicalised" in one.acknowledged.intersection(one.seen)
            one.is_listed = False
            one.is_watched = one.counts() or not is_accepted_twin
            one.faults |= {"gone"} if is_deleted else set()
        return "check"

    def relist(self):
        for one in self._some(lambda one: not one.is_listed).values():
            one.is_listed, one.redirects = True, False
        return "check"

    def redirect(self):
        for one in self._some(lambda one: not one.is_listed).values():
            one.redirects, one.faults = True, one.faults - {"gone", "error"}
        return "check"

    def acknowledge(self):
        if chosen := self._some(Page.open):
            self.watched.ack(*chosen)
        for one in chosen.values():
            one.acknowledged.update(one.seen)

    def undo(self):
        if chosen := self._some(lambda one: one.acknowledged):
            self.watched.ack(*chosen, undo=True)
        for one in chosen.values():
            one.acknowledged.clear()
        return "check"

    def protect(self):
        self.protected.add(self.random.choice([*self.pages]))
        self.watched.configure(protect=tuple(sorted(self.protected)))
        return "check"

    def clicks(self):
        """Too few on the pages to protect any."""
        watched = self.watched
        rows = [
            f"{watched.website.url(path)},{number}"
            for path, number in {"/": 900, **dict.fromkeys(self._some(), 3)}.items()
        ]
        import_clicks(
            watched.db,
            Site(**watched.settings),
            "\n".join(["Page,Clicks", *rows]).encode(),
            watched.clock.now(),
        )


def assert_problems_are_true(watched, model):
    rows = problem_pages.listing(watched.db, watched.stored)
    found = {row.url.removeprefix(watched.website.origin): [row.kind, *row.also] for row in rows}
    assert found == {path: one.open() for path, one in model.pages.items() if one.open()}, model.story
    assert stored_statuses(watched.db)["shop"].problems == len(found)


def assert_alerts_are_true(watched, model):
    """Returns the pages that must count, and those that are in an alert of many pages."""
    wrong, in_alerts = {path for path, one in model.pages.items() if one.counts()}, set()
    alerts = [alert for alert in stored_statuses(watched.db)["shop"].alerts if alert.rule != "unreadable"]
    protected = set()
    for alert in alerts:
        groups = fix_list(watched.db, watched.stored, Wanted(alert=alert.number)).rows()
        kinds = {row.url.removeprefix(watched.website.origin): row.kind for _, rows in groups for row in rows}
        assert all(kind in model.pages[path].open() for path, kind in kinds.items()), model.story
        assert alert.pages == len(kinds) > 0, model.story
        named = set(re.findall(r"/\w+/\w+-\d+", alert.message)) - set(KEPT)
        assert named and named <= kinds.keys()
        facts = alert.facts.problems
        sections = Counter("/" + path.split("/")[1] for path in kinds)
        assert {share.name: share.pages for share in facts.sections} == sections
        assert Counter(c.kind for c in facts.counts for _ in range(c.pages)) == Counter(kinds.values())
        (protected if alert.rule == "protected" else in_alerts).update(kinds)
    assert wrong & model.protected <= protected <= model.protected, model.story
    return wrong, in_alerts


def assert_no_accident_is_missed(watched, model, wrong_before):
    """Returns the pages that are wrong now."""
    wrong, in_alerts = assert_alerts_are_true(watched, model)
    by_rule = defaultdict(set)
    for path in wrong - wrong_before:
        by_rule[model.pages[path].is_listed, model.pages[path].is_old_url].add(path)
    assert all(pages <= in_alerts for pages in by_rule.values() if len(pages) >= 10), model.story
    return wrong


def reports(watched):
    results = (load_result(watched.db, watched.stored, n + 1) for n in range(watched.stored.last_check))
    return [(as_first_found(result_json(result)), result.trend[-1]) for result in results]


def as_first_found(report):
    return report | {"changes": [change | {"problem_now": None} for change in report["changes"]]}


@pytest.mark.parametrize(
    ("seed", "database_kind"), [(n, "sqlite" if n > 1 else "postgres") for n in range(8)]
)
def test_after_every_step_the_alerts_are_true_and_the_past_is_unchanged(watched, monkeypatch, seed):
    monkeypatch.setattr(Spool, "capacity", 5)
    monkeypatch.setattr(SortedSpool, "capacity", 7)
    watched.configure(probe=EVERY_PAGE)
    model, wrong_before, past, then = Model(watched, seed), set(), [], "check"
    model.serve()
    watched.check()
    for _ in range(STEPS):
        if then == "check" and model.random.random() < 0.15:
            model.serve(model.random.choice(BAD_MOMENTS))
            result = watched.check(timedelta(days=2))
            assert not [a for a in result.alerts if a.state != "open" and a.rule != "unreadable"]
        then = model.step()
        model.serve()
        if then == "check":
            watched.check(timedelta(days=2))
            watched.follow_up()
        elif then == "recheck":
            watched.recheck()
        for one in model.pages.values():
            one.visit()
        assert_problems_are_true(watched, model)
        wrong_before, now = assert_no_accident_is_missed(watched, model, wrong_before), reports(watched)
        assert now[: len(past)] == past, model.story
        past = now


def check_until_all_were_visited(watched, model):
    watched.website.hits.clear()
    due = {path for path, one in model.pages.items() if one.is_watched}
    watched.clock.time += timedelta(days=2)
    for _ in range(25):
        is_last = due <= {hit.path for hit in watched.website.hits}
        watched.check(timedelta(minutes=10)), watched.follow_up()
        if is_last:
            return
    pytest.fail(f"some pages never get their turn: {model.story}")


@pytest.mark.parametrize(("seed", "follow_up"), [(10, 0), (13, 4)])
def test_with_few_visits_the_alerts_are_true_once_every_page_has_had_its_turn(watched, seed, follow_up):
    watched.configure(probe=EVERY_PAGE)
    model, wrong = Model(watched, seed), set()
    model.serve()
    watched.check()
    watched.configure(probe=20, follow_up=follow_up)
    for _ in range(16):
        then = model.step()
        model.serve()
        if then:
            check_until_all_were_visited(watched, model)
        for one in model.pages.values():
            one.visit()
        assert_problems_are_true(watched, model)
        wrong = assert_no_accident_is_missed(watched, model, wrong)
