"""From settled changes to everything that a check stores."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from sitemon.alerts import lifecycle, removals
from sitemon.alerts.evidence import Evidence
from sitemon.alerts.problems import Lost, Recovery
from sitemon.config.settings import Site
from sitemon.diff.changes import ChangeSet, Settled
from sitemon.diff.files import FileStatus, stale
from sitemon.diff.pages import PageWrites, RawDiff, Tallies
from sitemon.model.address import as_key, host_of, origin_of
from sitemon.model.alert import Alert
from sitemon.model.change import Kind, Silent
from sitemon.model.file import FileKind, FileOutcome
from sitemon.model.memory import FileRecord, SiteMemory
from sitemon.model.page import Snapshot
from sitemon.model.watch import Loss, Step, Watch


@dataclass(frozen=True)
class Before:
    """The site as the last check left it."""

    check: int
    memory: SiteMemory
    watch: Watch
    hosts: Mapping[str, int]
    snapshot: Snapshot
    section_sizes: Callable[[list[str]], Mapping[str, int]]


@dataclass(frozen=True)
class Outcome:
    changes: ChangeSet
    writes: PageWrites
    tallies: Tallies
    files: dict[int, FileRecord]
    file_outcomes: tuple[FileOutcome, ...]
    pages: int
    unknown: int
    lost: Iterable[Loss]
    recovery: Recovery
    alerts: tuple[Alert, ...]
    watch: Watch
    memory: SiteMemory


def conclude(
    site: Site,
    now: datetime,
    before: Before,
    memory: SiteMemory,
    statuses: Mapping[int, FileStatus],
    found: RawDiff,
    settled: Settled,
    lost: Lost,
    recovery: Recovery,
) -> Outcome:
    changes, tallies = settled.changes, found.tallies
    tallies.add((change.key for change in chain(changes.dropped(), changes.rows(Silent.LEFT))), sign=-1)
    hosts = Counter(before.hosts) + tallies.hosts
    origin = origin_of(as_key(site.url))
    step = Step(before.check + 1, now, _gain(changes, statuses) - lost.removed)
    evidence = Evidence(
        site=site,
        check=before.check + 1,
        now=now,
        watch=before.watch,
        pages_before=sum(before.hosts.values()),
        statuses=statuses,
        lost=lost,
        outstanding=recovery.outstanding,
        newly_ignored=recovery.ignored,
        newly_redirected=bool(recovery.mended),
        since_peak=removals.steps_since_peak(before.watch.since_peak, step),
        section_sizes=before.section_sizes(list(lost.by_section)),
        hosts_before=before.hosts,
        hosts_now=hosts,
        newcomers=_newcomers(changes, hosts.keys() - before.hosts.keys()),
        robots_before=before.memory.robots.get(origin) if before.memory.has_baseline else None,
        robots_now=memory.robots.get(origin),
        listed_keys=lambda: _listed_keys(before.snapshot, changes),
        pages_changed=any(tallies.sections.values()),
    )
    alerts, watch = lifecycle.assess(evidence)
    return Outcome(
        changes=changes,
        writes=found.writes,
        tallies=tallies,
        files=_records(statuses, found.missing_from if settled.held else set()),
        file_outcomes=tuple(filter(_is_worth_listing, (s.outcome for s in statuses.values() if s.outcome))),
        pages=hosts.total(),
        unknown=found.unknown + settled.held,
        lost=lost.pages,
        recovery=recovery,
        alerts=alerts,
        watch=watch,
        memory=_settled_memory(memory, hosts.total()),
    )


def _settled_memory(memory: SiteMemory, pages: int) -> SiteMemory:
    if pages:
        return replace(memory, has_baseline=True)
    # A sitemap behind a challenge page looks like a folder, so only pages prove that `url` is one.
    is_guess = memory.roots.url_is == "folder"
    return replace(memory, roots=replace(memory.roots, url_is=None)) if is_guess else memory


def _records(statuses: Mapping[int, FileStatus], holding: set[int]) -> dict[int, FileRecord]:
    """A held page stays stored under its old file, so that the next check finds it missing again."""
    return {
        number: stale(status.record) if number in holding else status.record
        for number, status in statuses.items()
        if status.outcome or number in holding
    }


def _is_worth_listing(file: FileOutcome) -> bool:
    return file.kind is not FileKind.ROBOTS or file.error is not None


def _gain(changes: ChangeSet, statuses: Mapping[int, FileStatus]) -> int:
    """News is left out: it comes and expires without saying anything about the size of the site."""
    if not any(status.record.is_rolling for status in statuses.values()):
        return changes.count(Kind.ADDED) + changes.count(Kind.RESTORED)
    came = chain(changes.rows(Kind.ADDED), changes.rows(Kind.RESTORED))
    return sum(not statuses[change.file].record.is_rolling for change in came)


def _newcomers(changes: ChangeSet, new_hosts: set[str]) -> dict[str, str]:
    examples: dict[str, str] = {}
    for change in changes.arrived():
        if len(examples) == len(new_hosts):
            break
        if (host := host_of(change.key)) in new_hosts:
            examples.setdefault(host, change.url)
    return examples


def _listed_keys(snapshot: Snapshot, changes: ChangeSet) -> Iterator[str]:
    leaving = {change.page for change in chain(changes.dropped(), changes.rows(Silent.LEFT))}
    yield from (key for page, key in snapshot.listed_keys() if page not in leaving)
    yield from (change.key for change in changes.arrived())
