"""Which earlier losses a check saw made good."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from sitemon.compare.moves import Pairing
from sitemon.model.address import as_key
from sitemon.model.change import Change, Kind, Probe, Verdict
from sitemon.model.watch import Loss, LossGroup
from sitemon.spool import Spool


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
