"""A random site with random accidents, repairs and bad moments, against a model of what is wrong with it."""

import random
import re
from dataclasses import dataclass
from datetime import timedelta

import pytest

from sitemon.config.settings import EVERY_PAGE
from sitemon.core.spool import SortedSpool, Spool
from sitemon.store.browse import stored_statuses
from tests.support.website import Answer, one_after_another, page, paths, redirect

STEPS = 16
SECTION_SIZE = 12
KEPT = ["/", *paths("kept", 10)]
NOINDEX = '<title>Page</title><meta name="robots" content="noindex">'
FAULTS = {"gone": page(status=404), "error": page(status=500), "noindex": page(NOINDEX)}
WAYS_TO_LEAVE = FAULTS | {"redirects-to-start": redirect("/"), None: redirect("/kept/page-1")}
BAD_MOMENTS = [
    lambda usual: Answer(status=503),
    lambda usual: Answer(status=429),
    lambda usual: page(status=403),
    lambda usual: page("<title>Just a moment...</title>"),
    lambda usual: one_after_another(page(status=500), usual),
]


@dataclass
class Problem:
    kind: str
    rule: str | None  # None: it raises nothing
    acknowledged: bool = False


class Model:
    def __init__(self, website, seed):
        self.website, self.random = website, random.Random(seed)
        self.sections = {name: paths(name, SECTION_SIZE) for name in ("shop", "blog", "docs", "jobs", "help")}
        self.listed = {*KEPT, *(path for pages in self.sections.values() for path in pages), "/old-fault"}
        self.answers = {"/old-fault": FAULTS["gone"]}
        self.problems = {"/old-fault": Problem("gone", None)}
        self.moved_to = {}

    def serve(self, bad_moment=None):
        self.website.routes.clear()
        self.website.routes.update(self.answers)
        for path in {*self.listed, *self.answers} if bad_moment else ():
            usual = self.answers.get(path, page())
            if path in self.listed or not callable(bad_moment(usual)):
                self.website[path] = bad_moment(usual)
        self.website.deploy(pages=sorted(self.listed))

    def step(self, watched):
        actions = [self.remove, self.move, self.break_section, self.drop_broken, self.repair, self.repair]
        self.random.choice([*actions, lambda: self.acknowledge(watched)])()

    def _sound_section(self):
        whole = [name for name, pages in self.sections.items() if self.listed.issuperset(pages)]
        sound = [name for name in whole if self.problems.keys().isdisjoint(self.sections[name])]
        return self.random.choice(sound) if sound else None

    def _leave(self, path, kind, answer):
        self.listed.remove(path)
        self.answers[path] = answer
        if kind:
            self.problems[path] = Problem(kind, "removals")

    def remove(self):
        if name := self._sound_section():
            kind, answer = self.random.choice([*WAYS_TO_LEAVE.items(), ("unlisted", page())])
            for path in self.sections[name]:
                self._leave(path, kind, answer)

    def move(self):
        if name := self._sound_section():
            old, kind = self.sections[name], self.random.choice(["gone", "redirects-to-start"])
            self.sections[name] = new = paths(f"{name}{len(self.moved_to)}x", SECTION_SIZE)
            self.moved_to.update(zip(old, new, strict=True))
            dead = self.random.sample(old, self.random.choice([0, 9, SECTION_SIZE]))
            self.listed.update(new)
            for path in old:
                self._leave(
                    path,
                    *(kind, WAYS_TO_LEAVE[kind]) if path in dead else (None, redirect(self.moved_to[path])),
                )

    def break_section(self):
        if name := self._sound_section():
            kind = self.random.choice([*FAULTS])
            for path in self.sections[name]:
                self.answers[path], self.problems[path] = FAULTS[kind], Problem(kind, "broken_pages")

    def drop_broken(self):
        self.listed -= {path for path, problem in self.problems.items() if problem.rule == "broken_pages"}

    def repair(self):
        """Some pages of one folder. An old address waits until its new one is listed and sound."""
        sound = self.listed - self.problems.keys()
        hit = (path for path, problem in self.problems.items() if problem.rule)
        if mendable := sorted(path for path in hit if self.moved_to.get(path, "/") in sound):
            folder = self.random.choice(mendable).split("/")[1]
            pages = [path for path in mendable if path.split("/")[1] == folder]
            by_redirect = self.random.random() < 0.5
            for path in pages[: self.random.choice([4, SECTION_SIZE])]:
                del self.problems[path], self.answers[path]
                if path in self.moved_to or (by_redirect and path not in self.listed):
                    self.answers[path] = redirect(self.moved_to.get(path, "/kept/page-1"))
                else:
                    self.listed.add(path)

    def acknowledge(self, watched):
        if pages := sorted(path for path, problem in self.problems.items() if problem.rule):
            chosen = self.random.sample(pages, self.random.choice([1, len(pages)]))
            watched.ack(*chosen)
            for path in chosen:
                self.problems[path].acknowledged = True

    def in_alert(self, rule):
        return {path for path, p in self.problems.items() if p.rule == rule and not p.acknowledged}


def assert_alerts_are_true(watched, model):
    assert watched.problems() == {path: p.kind for path, p in model.problems.items() if not p.acknowledged}
    open_alerts = {alert.rule: alert for alert in stored_statuses(watched.db)["shop"].alerts}
    assert set(open_alerts) <= {"removals", "broken_pages", "unreadable"}
    for rule in ("removals", "broken_pages"):
        pages, alert = model.in_alert(rule), open_alerts.get(rule)
        if alert is None:
            # It may resolve with a few pages left, which then belong to no alert.
            folders = [path.split("/")[1] for path in pages]
            assert all(folders.count(folder) < SECTION_SIZE / 2 for folder in folders)
            for path in pages:
                model.problems[path].rule = "none"
            continue
        assert alert.pages == len(pages) > 0
        named = set(re.findall(r"/\w+/page-\d+", alert.message))
        assert named and named <= pages
        sections = {share.name: share.pages for share in alert.facts.problems.sections}
        assert sections == {name: sum(path.startswith(f"{name}/") for path in pages) for name in sections}


@pytest.mark.parametrize(
    ("seed", "probe", "database_kind"),
    [(seed, 30 if seed % 2 else EVERY_PAGE, "sqlite" if seed > 1 else "postgres") for seed in range(8)],
)
def test_after_every_step_each_alert_counts_and_names_what_is_wrong(
    watched, website, monkeypatch, seed, probe
):
    monkeypatch.setattr(Spool, "capacity", 5)
    monkeypatch.setattr(SortedSpool, "capacity", 7)
    watched.configure(probe=EVERY_PAGE)
    model = Model(website, seed)
    model.serve()
    watched.check()
    watched.configure(probe=probe)
    for _ in range(STEPS):
        if model.random.random() < 0.25:
            model.serve(model.random.choice(BAD_MOMENTS))
            assert not [a for a in watched.check(timedelta(days=2)).alerts if a.state != "open"]
            assert watched.follow_up() == []
            assert_alerts_are_true(watched, model)
        model.step(watched)
        model.serve()
        watched.check(timedelta(days=2))
        watched.follow_up()
        if probe != EVERY_PAGE:  # a sample may miss a partial repair
            watched.recheck()
        assert_alerts_are_true(watched, model)
