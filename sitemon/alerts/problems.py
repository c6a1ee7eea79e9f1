"""Which pages a check lost, and which earlier losses are made good."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from sitemon.config.settings import Site
from sitemon.diff.changes import ChangeSet
from sitemon.diff.moves import Pairing
from sitemon.model.address import as_key, glob_matcher, host_of, page_key, path_of, section_of
from sitemon.model.change import Change, Kind, Probe, Silent, Verdict
from sitemon.model.page import Snapshot, StoredPage
from sitemon.model.watch import Loss, LossGroup
from sitemon.spool import Spool, batched


@dataclass
class Recovery:
    """What became of the pages that were lost before this check."""

    outstanding: Counter[LossGroup]  # still lost
    relisted: set[int] = field(default_factory=set)
    mended: set[int] = field(default_factory=set)  # not listed, but no longer lost
    mended_rewrites: set[LossGroup] = field(default_factory=set)  # all their pages are back, but `still_gone`
    still_gone: set[int] = field(default_factory=set)
    newly_gone: set[int] = field(default_factory=set)
    ignored: int = 0  # of the mended

    def take_relisted(self, relisted: Iterable[Loss]) -> None:
        for loss in relisted:
            self.relisted.add(loss.page)
            self.outstanding[loss.group] -= 1

    def take_ignored(self, losses: Iterable[Loss], counts: Callable[[str], bool]) -> None:
        for loss in filter(self._is_open, losses):
            if not counts(as_key(loss.url)):
                self._mend(loss)
                self.ignored += 1

    def take_readdressed(self, losses: Iterable[Loss], visits: Mapping[str, Probe]) -> None:
        """They have moved in two steps, so they are back unless their old address is gone."""
        seen = [visits[loss.url].verdict is Verdict.GONE for loss in losses if loss.url in visits]
        mostly_gone = 2 * sum(seen) > len(seen)
        for loss in filter(self._is_open, losses):
            if visits[loss.url].verdict is Verdict.GONE if loss.url in visits else mostly_gone:
                self.newly_gone.add(loss.page)
            else:
                self._mend(loss)

    def take_revisits(self, losses: Iterable[Loss], visits: Mapping[str, Probe]) -> None:
        visited: defaultdict[LossGroup, list[bool]] = defaultdict(list)
        for loss in filter(self._is_open, losses):
            if loss.url not in visits:
                continue
            if is_back := _is_back(loss, visits[loss.url]):
                self._mend(loss)
            else:
                self.still_gone.add(loss.page)
            visited[loss.group].append(is_back)
        for group, back in visited.items():
            # It was judged gone by a sample, so a sample can clear it. Each protected page must be seen.
            if group.rewrite and not group.protected and 10 * sum(back) >= 9 * len(back):
                self.mended_rewrites.add(group)
                self.outstanding[group] = back.count(False)

    def _is_open(self, loss: Loss) -> bool:
        return loss.page not in self.relisted and loss.page not in self.mended

    def _mend(self, loss: Loss) -> None:
        self.mended.add(loss.page)
        self.outstanding[loss.group] -= 1


def readdressed(losses: Iterable[Loss], new: Spool[Change]) -> Spool[Loss]:
    """The losses that pair with a new page as a move. Gone ones are left to their revisits."""
    arriving = {page.page for page in new if page.kind is Kind.RESTORED}
    candidates: Spool[Loss] = Spool()
    returned = set()  # a lost page that is back stands for itself alone
    for loss in losses:
        if loss.page in arriving:
            returned.add(loss.page)
        elif not loss.gone:
            candidates.append(loss)
    if not candidates:
        return candidates
    new = Spool(page for page in new if page.page not in returned)
    missing = Spool(Change(Kind.REMOVED, as_key(loss.url), loss.page) for loss in candidates)
    paired = {old.page for old, _, _ in Pairing(missing, new).by_rules().pairs}
    return Spool(loss for loss in candidates if loss.page in paired)


def _is_back(loss: Loss, probe: Probe) -> bool:
    """A removed page that answers again is still missing from the sitemap; a moved one is listed already."""
    answers = probe.verdict in (Verdict.LIVE, Verdict.CANONICALISED)
    return probe.verdict is Verdict.REDIRECTED or (bool(loss.group.rewrite) and answers)


_MOST_HOPS = 20  # each preview build may bring a host of its own

MovedFrom = Callable[
    [list[int]], Mapping[int, str]
]  # by id: the old address of each page that a move brought


def stranded(
    leaving: Iterable[Change], own_hosts: Collection[str], snapshot: Snapshot, moved_from: MovedFrom
) -> Iterator[Change]:
    """The removals of those that stood in for an unlisted page, told under that page's own address."""
    told: set[int] = set()  # a page may have leaked to several hosts
    for batch in batched(leaving, 5_000):
        trails = {change.page: change for change in batch}
        for _ in range(_MOST_HOPS):
            sources = {as_key(url): trails[page] for page, url in moved_from([*trails]).items()}
            trails = {}
            for page in (StoredPage(*row) for row in snapshot.find([*sources])):
                change = sources[page.key]
                if host_of(page.key) not in own_hosts:
                    trails[page.id] = change
                elif page.file is None and page.id not in told:
                    told.add(page.id)
                    yield Change(change.kind, page.key, page.id, change.file, *page.entry)
            if not trails:
                break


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
