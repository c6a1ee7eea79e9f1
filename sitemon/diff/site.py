"""All that a check has found in the sitemaps, ready to be stored."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from sitemon.core.spool import CompactSet
from sitemon.diff.changes import DROPPED, ChangeSet
from sitemon.diff.files import FileStatus, without_digest
from sitemon.diff.raw import ChangeSpool, RawDiff
from sitemon.diff.tallies import Tallies
from sitemon.model.address import host_of
from sitemon.model.change import Kind, Silent
from sitemon.model.file import FileKind, FileOutcome
from sitemon.model.memory import FileRecord, Scope, SiteMemory
from sitemon.model.page import Snapshot


@dataclass(frozen=True)
class SiteDiff:
    found: RawDiff
    changes: ChangeSet
    held: ChangeSpool  # missing pages that stay listed, since they may be in a file that failed
    statuses: Mapping[int, FileStatus]
    scope: Scope
    hosts_before: Mapping[str, int]

    def leaving(self) -> Iterator[int]:
        return self.changes.pages(*DROPPED, Silent.LEFT)

    @cached_property
    def growth(self) -> Tallies:
        return self.found.tallies.minus(self.changes.tallies[kind] for kind in (*DROPPED, Silent.LEFT))

    @cached_property
    def hosts(self) -> Counter[str]:
        return Counter(self.hosts_before) + self.growth.hosts

    @property
    def unknown(self) -> int:
        return self.found.unknown + len(self.held)

    @property
    def records(self) -> dict[int, FileRecord]:
        """A held page stays stored under its old file, so that the next check finds it missing again."""
        holding = self.found.missing_from if self.held else set()
        return {
            number: without_digest(status.record) if number in holding else status.record
            for number, status in self.statuses.items()
            if status.outcome or number in holding
        }

    @property
    def files(self) -> tuple[FileOutcome, ...]:
        outcomes = filter(None, (status.outcome for status in self.statuses.values()))
        return tuple(file for file in outcomes if file.kind is not FileKind.ROBOTS or file.error)

    @property
    def came(self) -> int:
        """News is left out: it comes and expires without saying anything about the size of the site."""
        if not any(status.record.is_rolling for status in self.statuses.values()):
            return self.changes.count(Kind.ADDED) + self.changes.count(Kind.RESTORED)
        came = chain(self.changes.of_kind(Kind.ADDED), self.changes.of_kind(Kind.RESTORED))
        return sum(not self.statuses[change.file].record.is_rolling for change in came)

    @cached_property
    def newcomers(self) -> dict[str, str]:
        """Each new host that pages were added or moved to, with one of them."""
        new_hosts, examples = self.hosts.keys() - self.hosts_before.keys(), dict[str, str]()
        for change in self.changes.arrived():
            if len(examples) == len(new_hosts):
                break
            if (host := host_of(change.key)) in new_hosts:
                examples.setdefault(host, change.url)
        return examples

    def listed_keys(self, snapshot: Snapshot) -> Iterable[str]:
        leaving = CompactSet(self.leaving())
        yield from (key for page, key in snapshot.listed_keys() if page not in leaving)
        yield from (change.key for change in self.changes.arrived())

    def remembered(self, memory: SiteMemory) -> SiteMemory:
        if self.hosts:
            return replace(memory, has_baseline=True)
        # A sitemap behind a challenge page looks like a folder, so only pages prove that `url` is one.
        is_guess = memory.roots.url_is == "folder"
        return replace(memory, roots=replace(memory.roots, url_is=None)) if is_guess else memory
