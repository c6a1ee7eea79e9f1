"""Which pages a check lost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from sitemon.compare.changeset import ChangeSet
from sitemon.compare.recovery import Recovery
from sitemon.config.settings import Site
from sitemon.model.address import glob_matcher, host_of, page_key, path_of, section_of
from sitemon.model.change import Change, Kind, Silent, Verdict
from sitemon.model.watch import Loss, LossGroup
from sitemon.spool import Spool

_EXAMPLES = 5


def protection(site: Site, folder: str | None) -> Callable[[str], bool]:
    """A test for the keys of protected pages. Unless the config names any, that is the start page."""
    start_page = (f"{folder}/", folder) if folder else ("/",)
    return glob_matcher(start_page if site.protect is None else site.protect)


@dataclass
class Lost:
    """One check's lost pages: the removed ones, and moved ones whose old address is gone."""

    pages: Spool[Loss] = field(default_factory=Spool)
    removed: int = 0
    again: int = 0  # those that the open alert has counted before
    by_section: Counter[str] = field(default_factory=Counter)
    by_file: Counter[int] = field(default_factory=Counter)  # removals only
    by_rewrite: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    sent_to_start_page: int = 0  # of the redirected
    protected: int = 0
    protected_examples: list[Change] = field(default_factory=list)

    def add(self, change: Change, check: int, is_protected: bool, gone: bool) -> None:
        self.pages.append(Loss(change.page, LossGroup(check, is_protected, change.rewrite or ""), gone))
        self.by_section[section_of(change.key)] += 1
        if change.rewrite:
            self.by_rewrite[change.rewrite] += 1
        else:
            self.removed += 1
            self.by_file[change.file] += 1
        if change.verdict:
            self.verdicts[change.verdict] += 1
        if change.verdict is Verdict.REDIRECTED and (target := page_key(change.target or "")):
            self.sent_to_start_page += path_of(target) == "/"
        if is_protected:
            self.protected += 1
            if len(self.protected_examples) < _EXAMPLES:
                self.protected_examples.append(change)


def find_lost(
    changes: ChangeSet,
    check: int,
    is_protected: Callable[[str], bool],
    recovery: Recovery,
    leaked_hosts: Iterable[str],
    stranded: Iterable[Change],
) -> Lost:
    """Neither undoing a bad migration nor taking out leaked addresses loses anything.

    `stranded` are the pages that had moved to those addresses.
    """
    lost, leaked = Lost(), set(leaked_hosts)
    removals_gone = _mostly_gone(changes.probed(Kind.REMOVED))[None]
    for change in changes.rows(Kind.REMOVED):
        if host_of(change.key) not in leaked:
            gone = change.verdict is Verdict.GONE if change.verdict else removals_gone
            lost.add(change, check, is_protected(change.key), gone)
    for change in stranded:
        lost.add(change, check, is_protected(change.key), gone=False)
    if not any(change.verdict is Verdict.GONE for change in changes.probed(Kind.MOVED)):
        return lost
    rewrite_gone = _mostly_gone(changes.probed(Kind.MOVED))
    undone = {arrival.target for arrival in changes.rows(Silent.ARRIVED) if arrival.page in recovery.relisted}
    for change in changes.rows(Kind.MOVED):
        gone = change.verdict is Verdict.GONE if change.verdict else rewrite_gone[change.rewrite]
        if gone and change.old_url not in undone and host_of(change.key) not in leaked:
            lost.add(change, check, is_protected(change.key), gone=True)
    return lost


def _mostly_gone(probed: list[Change]) -> Mapping[str | None, bool]:
    balance: Counter[str | None] = Counter()
    for change in probed:
        balance[change.rewrite] += 1 if change.verdict is Verdict.GONE else -1
    return defaultdict(bool, {rewrite: lead > 0 for rewrite, lead in balance.items()})
