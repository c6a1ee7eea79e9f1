"""A random site, resharded and served with random faults, against a model of what it really lists."""

import gzip
import random
from datetime import timedelta

import pytest

from sitemon.model.change import Kind
from tests.support.watched import counts
from tests.support.website import Answer, page

pytestmark = pytest.mark.both_databases

CHECKS = 25


class RandomSite:
    def __init__(self, website, seed):
        self.website, self.random = website, random.Random(seed)
        self.serial = 0
        self.pages, self.removed, self.generation = {}, {}, 0
        for _ in range(40):
            self._add()

    def _add(self):
        self.serial += 1
        section = self.random.choice(["shop", "blog", "en/docs"])
        self.pages[f"/{section}/p{self.serial}"] = self._values()

    def _values(self):
        day = f"2026-{self.random.randint(1, 12):02}-{self.random.randint(1, 28):02}"
        return {"lastmod": day, "priority": self.random.choice(["0.3", "0.8"])}

    def edit(self):
        chance, pick = self.random.random, self.random.choice
        for _ in range(self.random.randint(0, 3)):
            self._add()
        for path in list(self.pages):
            if chance() < 0.04:
                self.removed[path] = self.pages.pop(path)
            elif chance() < 0.04:
                self.pages[path] = self._values()
        if self.removed and chance() < 0.4:
            path = pick(list(self.removed))
            self.pages[path] = self.removed.pop(path)
        if chance() < 0.2:
            stamp = f"2027-01-{self.random.randint(1, 28):02}T10:{self.random.randint(10, 59)}:00Z"
            self.pages = {path: values | {"lastmod": stamp} for path, values in self.pages.items()}
        if chance() < 0.3:
            self.pages = dict(self.random.sample(list(self.pages.items()), len(self.pages)))
        self.generation += chance() < 0.25

    def serve(self, faulty):
        entries = [{"loc": path, **values} for path, values in self.pages.items()]
        size = self.random.choice([7, 12, 25])
        files = {f"g{self.generation}-{n}": entries[n : n + size] for n in range(0, len(entries), size)}
        if self.random.random() < 0.3:
            files["featured"] = self.random.sample(entries, 5)
        # A page that both reads lack has left, for all that anyone can know.
        self.read_with_gaps = self.random.randrange(2)
        self.website.hits.clear()
        self.website.routes.clear()
        self.website.deploy(**files)
        for path in list(self.website.routes) if faulty else ():
            if self.random.random() < 0.25:
                self.website[path] = self._spoiled(path, self.website[path])

    def _spoiled(self, path, good):
        if path == "/robots.txt":
            return Answer(status=503)
        bad = self.random.choice(
            [
                Answer(status=503),
                page(status=404),
                page(),
                "",
                good[: self.random.randrange(1, len(good) - 1)],
                gzip.compress(good.encode())[:-9],
            ]
        )
        gap = self.website.index([]) if path == "/index.xml" else self.website.urlset([])
        answers = [self.random.choice([good, bad]), self.random.choice([good, bad, bad])]
        if self.random.random() < 0.4:
            answers[self.read_with_gaps] = gap
        return lambda request: answers[len(self.website.hits_on("/robots.txt")) - 1]


def values_of(entry):
    return {"lastmod": entry.lastmod, "priority": entry.details.split('"')[3]}


@pytest.mark.parametrize("seed", range(8))
def test_no_reported_change_is_false_and_after_a_clean_check_none_is_missing(watched, website, seed):
    site = RandomSite(website, seed)
    website.sends_etags = seed % 2 == 0
    site.serve(faulty=False)
    assert watched.check().baseline
    believed, ever_told, snapshots = set(site.pages), set(site.pages), {1: watched.entries_at(1)}

    for number in range(2, CHECKS + 1):
        site.edit()
        faulty = site.random.random() < 0.6
        site.serve(faulty)
        result = watched.check(after=timedelta(minutes=10))

        removed, added, restored = (watched.paths(result, kind) for kind in ("removed", "added", "restored"))
        assert removed <= believed - site.pages.keys()
        assert added <= site.pages.keys() - ever_told
        assert restored <= (site.pages.keys() & ever_told) - believed
        assert not {"moved", "expired"} & counts(result).keys()
        believed = (believed - removed) | added | restored
        ever_told |= added

        before, now = snapshots[number - 1], watched.entries_at(number)
        snapshots[number] = now
        assert now.keys() == believed
        assert result.pages == len(believed)
        assert 0 <= result.unknown <= result.pages
        edited = set().union(*(watched.paths(result, kind) for kind in ("modified", "lastmod", "restamped")))
        assert edited <= {path for path in before.keys() & now.keys() if before[path] != now[path]}
        if not faulty:
            assert (result.complete, result.unknown) == (True, 0)
            assert {path: values_of(entry) for path, entry in now.items()} == site.pages
            assert edited == {path for path in before.keys() & now.keys() if before[path] != now[path]}

    assert {number: watched.entries_at(number) for number in snapshots} == snapshots
    for _ in range(6):
        first, last = sorted(site.random.sample(list(snapshots), 2))
        assert_diff_is_net(watched, first, last, snapshots)


def assert_diff_is_net(watched, first, last, snapshots):
    old, new, diff = snapshots[first], snapshots[last], watched.diff(first, last)
    assert watched.paths(diff, "added") == new.keys() - old.keys()
    assert watched.paths(diff, "removed") == old.keys() - new.keys()
    edits = [c for kind in (Kind.MODIFIED, Kind.LASTMOD, Kind.RESTAMPED) for c in diff.changes.of_kind(kind)]
    told = {c.url.removeprefix(watched.website.origin): (c.old_lastmod, c.new_lastmod) for c in edits}
    both = old.keys() & new.keys()
    assert told == {path: (old[path].lastmod, new[path].lastmod) for path in both if old[path] != new[path]}
