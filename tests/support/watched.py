"""A loopback site under real checks, in this process and with a fake clock."""

from datetime import timedelta
from functools import partial

from sitemon.check.commits import commit_acknowledgement
from sitemon.check.later_visits import QueuedVisits
from sitemon.check.monitor import check_site
from sitemon.config.settings import Site
from sitemon.fetch.limits import Budget
from sitemon.history import past
from sitemon.model.alert import Rule
from sitemon.model.change import Kind
from sitemon.store import changes, problem_pages, sites


class Watched:
    def __init__(self, db, website, clock, name="shop"):
        self.db, self.website, self.clock = db, website, clock
        self.settings = {"name": name, "url": website.origin, "retries": 0, "probe": 0}

    def configure(self, **settings):
        self.settings.update(settings)

    def check(self, after=timedelta(hours=1), **files):
        """Deploy the files, if any are given, and check."""
        if files:
            self.website.deploy(**files)
        self.clock.time += after
        return check_site(self.db, Site(**self.settings), self.clock, lambda result: [])

    def follow_up(self):
        """Make the visits that are left. Returns the alerts that they raised or resolved."""
        return self._news(QueuedVisits.follow_up)

    def recheck(self):
        return self._news(QueuedVisits.recheck)

    def crawl(self):
        return self._news(partial(QueuedVisits.crawl, by_hand=True))

    def _news(self, visit):
        visits = QueuedVisits(
            self.db, Site(**self.settings), self.clock, lambda result: [], Budget(self.clock)
        )
        return [alert for _, batch in visit(visits) for alert in batch.alerts if alert.is_news]

    def ack(self, *paths, rule=None, undo=False):
        pages = [past.find_page(self.db, self.stored, path).id for path in paths]
        rules = [Rule(rule)] if rule else []
        return commit_acknowledgement(self.db, Site(**self.settings), self.clock.now(), rules, pages, undo)[0]

    def problems(self):
        """The open ones that are not acknowledged, by path."""
        found = problem_pages.listing(self.db, self.stored)
        return {problem.url.removeprefix(self.website.origin): problem.kind for problem in found}

    @property
    def stored(self):
        return sites.find_site(self.db, self.settings["name"])

    def diff(self, first, last):
        return past.diff(self.db, self.stored, first, last)

    def entries_at(self, check):
        """By path, for the pages of the site's own origin."""
        entries = list(changes.snapshot(self.db, self.stored, check))
        by_path = {entry.url.removeprefix(self.website.origin): entry for entry in entries}
        assert len(by_path) == len(entries)
        return by_path

    def paths(self, result, kind):
        return {change.url.removeprefix(self.website.origin) for change in result.changes.of_kind(Kind(kind))}


def counts(result):
    """The kinds that occur, and `unknown` and `failed` if there are any."""
    found = {kind.value: sum(1 for _ in result.changes.of_kind(kind)) for kind in Kind}
    assert {kind: number for kind, number in found.items() if number} == result.summary.counts
    found |= {"unknown": result.unknown, "failed": len(result.failed_files)}
    return {name: number for name, number in found.items() if number}


def alerts(result):
    return {alert.rule.value: alert.state.value for alert in result.alerts}
