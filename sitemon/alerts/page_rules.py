"""The rules whose alerts are sets of problems: `removals`, `broken_pages`, `protected` and `missing`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import accumulate
from typing import TypeVar

from sitemon.alerts.lifecycle import Assessment, JoiningProblems, mostly_back
from sitemon.alerts.problems import RuleContext
from sitemon.config.settings import Threshold
from sitemon.model.address import TOP_LEVEL
from sitemon.model.alert import Affected, AlertRecord, Count, Facts, ProblemFacts, Rule
from sitemon.model.alert_memory import AlertMemory, CheckSincePeak
from sitemon.model.problem import BY_IMPORTANCE, Ending, Presence, ProblemGroup
from sitemon.model.visit import LEAST_SECTION, SMALL_SECTIONS, Sweep

K = TypeVar("K", bound=Hashable)
Groups = Sequence[ProblemGroup]

PEAK_LASTS = timedelta(days=7)
LEAST_FOR_A_PERCENTAGE = 3
LEAST_SAMPLE = 10
_NAMED = 3  # sections, rewrites or files in an alert


@dataclass(frozen=True)
class PageRules:
    """All that these rules look at."""

    context: RuleContext
    groups: Groups
    touched: Collection[int]  # the checks whose problems have just changed
    memory: AlertMemory
    sweeps: tuple[Sweep, ...]
    in_small_sections: int  # listed pages, if there are sweeps
    files: Mapping[int, Affected]  # by number: each one's address and fate
    settings_edited: bool = False
    visits_go_on: bool = False  # some of the open alerts' pages will be visited before the next check

    def assess(self, rule: Rule, alert: AlertRecord | None, last: AlertRecord | None) -> Assessment:
        """`alert` is the rule's open one. If there is none, `last` is the one that closed last."""
        if rule is Rule.PROTECTED:
            return self._protected(alert, last)
        if rule is Rule.MISSING:
            return self._missing(alert)
        if alert:
            return self._with_alert(alert)
        return self._without_alert(rule, last)

    def steps_since_peak(self) -> tuple[CheckSincePeak, ...]:
        """What happened after the site was last at its largest within PEAK_LASTS."""
        recent = [step for step in self.memory.since_peak if self.context.now - step.at <= PEAK_LASTS]
        sizes = list(accumulate(map(self._gain, recent), initial=0.0))
        return tuple(recent[max(range(len(sizes)), key=lambda position: (sizes[position], position)) :])

    def _without_alert(self, rule: Rule, last: AlertRecord | None) -> Assessment:
        untold, below = self._untold(rule), 0
        if rule is Rule.BROKEN_PAGES:
            # Each check visits only some of a large site, so a week's findings count together.
            recent = [group for group in untold if self.context.now - group.since <= PEAK_LASTS]
            is_news = any(group.check in self.touched for group in recent)
            cause = recent if is_news and self._is_enough(recent) else []
        elif not (cause := self._enough_in_one_check(untold)):
            cause, below = self._gradual_loss(untold)
        if not cause:
            return Assessment(Facts())
        size = self._estimated_total(cause)
        again = sum(group.pages for group in cause if last and group.alert == last.number)
        facts = self._facts(cause)
        facts = replace(facts, problems=replace(facts.problems, below_peak=below))
        return Assessment(
            facts, raises=True, size=round(size), is_repeat=2 * again >= size, joining=_joining(cause)
        )

    def _with_alert(self, alert: AlertRecord) -> Assessment:
        members = [group for group in self.groups if group.alert == alert.number]
        since = {*range(alert.opened_in, self.context.check + 1), *self.touched}
        joining = [g for g in self._untold(alert.rule) if g.alert != alert.number and g.check in since]
        if self.settings_edited and not self._would_have_been_raised(members):
            return Assessment(replace(self._facts(members), by_config=True), is_over=True)
        untold = [group for group in (*members, *joining) if not group.told and self._may_count(group)]
        is_enough = bool(self._enough_in_one_check(untold))
        if is_enough and not alert.flapping and self._is_mended(members, self._pages):
            return Assessment(self._facts(members), is_over=True)  # the new loss gets an alert of its own
        is_news = any(group.check in self.touched for group in untold)
        # As without an alert, everyday removals count only as far as the site has shrunk.
        came = self.memory.came_since_told if alert.rule is Rule.REMOVALS else 0
        shrunk = max(self._estimated_total(untold) - came, 0)
        share = shrunk / self._estimated_total(untold) if shrunk else 0

        def net(group: ProblemGroup) -> float:
            return self._pages(group) * (1 if group.told else share)

        is_worse = is_enough or (is_news and shrunk >= alert.size)
        # The last message names what remains, so it waits for the visits that may yet mend those.
        must_wait = self.visits_go_on and any(group.due and self._may_count(group) for group in members)
        if not is_worse and not must_wait and self._is_mended([*members, *joining], net):
            return Assessment(self._facts(members), is_over=True)
        members += joining
        size = round(self._estimated_total([group for group in members if self._may_count(group)]))
        return Assessment(self._facts(members), raises=is_worse, size=size, joining=_joining(untold))

    def _protected(self, alert: AlertRecord | None, last: AlertRecord | None) -> Assessment:
        hit = [group for group in self.groups if group.protected and group.counts]
        untold = [group for group in hit if alert is None or group.protected_alert != alert.number]
        members = [group for group in self.groups if alert and group.protected_alert == alert.number]
        facts = self._facts([*untold, *(group for group in members if group.protected)])
        if self.settings_edited and not hit:
            is_left_out = any(not group.protected or group.ending is Ending.IGNORED for group in members)
            facts = replace(facts, by_config=is_left_out)
        is_repeat = last is not None and all(group.protected_alert == last.number for group in untold)
        return Assessment(facts, raises=bool(untold), is_over=not hit, size=facts.pages, is_repeat=is_repeat)

    def _missing(self, alert: AlertRecord | None) -> Assessment:
        held = [group for group in self.groups if group.presence is Presence.HELD]
        unknown = [
            group
            for group in held
            if not (group.ending or group.is_serious or group.acknowledged or group.told)
            and group.check < self.context.check
        ]
        pages = sum(group.pages for group in unknown)
        sections, others = _sections(unknown)
        problems = ProblemFacts(sections=sections, other_sections=others)
        is_enough = self._is_enough(unknown, lambda group: group.pages)
        if alert is None:
            return Assessment(Facts(pages, problems), raises=is_enough, size=pages, is_repeat=True)
        # What is no longer held back has come back, or counts as removed now.
        ended = _totals((g for g in held if g.check >= alert.opened_in - 1), lambda group: group.ending)
        if 2 * (back := ended[Ending.RELISTED]) >= alert.size:
            problems = replace(problems, ended={Ending.RELISTED: back})
        by_config = self.settings_edited and not is_enough and pages + ended[Ending.IGNORED] >= alert.size
        facts = Facts(pages, problems, by_config=by_config)
        is_over = by_config or mostly_back(pages, alert.size)
        return Assessment(facts, raises=pages >= 2 * alert.size, is_over=is_over, size=pages)

    def _untold(self, rule: Rule) -> list[ProblemGroup]:
        """The rule's problems that no message has counted yet."""
        listed = rule is Rule.BROKEN_PAGES
        return [
            group
            for group in self.groups
            if (group.presence is Presence.LISTED) == listed and not group.told and self._may_count(group)
        ]

    def _may_count(self, group: ProblemGroup) -> bool:
        return group.counts or (group.awaits_visit and self._share_lost(group) > 0)

    def _enough_in_one_check(self, groups: Groups) -> list[ProblemGroup]:
        by_check = _grouped(groups, lambda group: group.check)
        enough = [check for check in self.touched if self._is_enough(by_check.get(check, []))]
        return [group for check in enough for group in by_check[check]]

    def _gradual_loss(self, untold: Groups) -> tuple[list[ProblemGroup], int]:
        """The small losses that have put the site too far below its peak, and by how many pages."""
        steps = self.steps_since_peak()
        checks = {step.check for step in steps}
        lost, below = [group for group in untold if group.check in checks], -sum(map(self._gain, steps))
        if not any(group.check in self.touched for group in lost):
            return [], 0
        peak = max(group.site_size for group in lost)
        return (lost, round(below)) if _exceeds(self.context.site.max_removed, below, peak) else ([], 0)

    def _gain(self, step: CheckSincePeak) -> float:
        return step.came - self._losses[step.check]

    @cached_property
    def _losses(self) -> Mapping[int, float]:
        """By check. A page that has come back still left in its check, and came in another."""
        losses: defaultdict[int, float] = defaultdict(float)
        for group in self._untold(Rule.REMOVALS):
            losses[group.check] += self._pages(group)
        for group in self.groups:
            if group.presence is Presence.REMOVED and group.ending is Ending.RELISTED and not group.told:
                losses[group.check] += group.pages
        return losses

    def _is_mended(self, members: Groups, pages: Callable[[ProblemGroup], float]) -> bool:
        """Nine in ten pages are, and neither a section nor one check's loss is still cause for an alert."""
        members = [group for group in members if not group.acknowledged]
        told = [group for group in members if group.told]
        remaining = [group for group in members if self._may_count(group)]
        if _halves_a_section(remaining, pages):
            return False
        for of_check in _grouped(told, lambda group: group.check).values():
            if not self._is_mostly_back(of_check) and self._is_enough([*filter(self._may_count, of_check)]):
                return False
        return self._is_mostly_back(members) or (
            self._is_mostly_back(told) and not self._is_enough(remaining, pages)
        )

    def _is_mostly_back(self, groups: Groups) -> bool:
        remaining = sum(g.pages if g.counts else self._pages(g) for g in groups if self._may_count(g))
        mended = sum(g.pages for g in groups if not g.counts and not g.awaits_visit)
        return mostly_back(remaining, remaining + mended)

    def _would_have_been_raised(self, members: Groups) -> bool:
        kept = [group for group in members if group.told and group.ending is not Ending.IGNORED]
        return self._is_enough(kept, lambda group: group.pages + self._yet_to_find(group))

    def _is_enough(self, groups: Groups, pages: Callable[[ProblemGroup], float] | None = None) -> bool:
        pages = pages or self._pages
        size = max((group.site_size for group in groups), default=0)
        limit = self.context.site.max_removed
        return _exceeds(limit, sum(map(pages, groups)), size) or _halves_a_section(groups, pages)

    def _estimated_total(self, groups: Groups) -> float:
        return sum(map(self._pages, groups))

    def _pages(self, group: ProblemGroup) -> float:
        """How many pages a group stands for while visits are outstanding."""
        if group.presence is Presence.LISTED:
            return group.pages + self._yet_to_find(group)
        return group.pages * self._share_lost(group) if group.awaits_visit else group.pages

    def _share_lost(self, group: ProblemGroup) -> float:
        """For unvisited pages that left: that of visited ones in their section or rewrite, or check."""
        for sample in _samples_of(group):
            visited, lost = self._samples.get(sample, (0, 0))
            if visited >= LEAST_SAMPLE:
                return lost / visited
        return group.is_serious

    @cached_property
    def _samples(self) -> dict[Hashable, tuple[int, int]]:
        visited: Counter[Hashable] = Counter()
        lost: Counter[Hashable] = Counter()
        for group in self.groups:
            # Protected pages are visited first, and so not at random.
            if (
                group.visited
                and group.is_new
                and not group.protected
                and group.presence is not Presence.LISTED
            ):
                for sample in _samples_of(group):
                    visited[sample] += group.pages
                    lost[sample] += group.pages * group.is_serious
        return {sample: (pages, lost[sample]) for sample, pages in visited.items()}

    def _yet_to_find(self, group: ProblemGroup) -> float:
        """A listed group's part of the pages that its sweep will yet find with the problem."""
        sweep = self._sweep_of(group)
        if sweep is None or sweep.sampled_hits < LEAST_SAMPLE:
            return 0
        unseen = self._left_to_sweep(sweep, group) * sweep.sampled_hits / sweep.sampled
        return unseen * group.pages / self._found_by_sweep[sweep]

    @cached_property
    def _found_by_sweep(self) -> Counter[Sweep | None]:
        return _totals(self.groups, self._sweep_of)

    def _sweep_of(self, group: ProblemGroup) -> Sweep | None:
        if group.presence is not Presence.LISTED or not group.is_serious:
            return None
        going = (sweep for sweep in self.sweeps if not sweep.finished and group.check >= sweep.check)
        own = (s for s in going if s.kind is group.kind and s.covers(group.section, group.section_size))
        return max(own, key=lambda sweep: sweep.section == SMALL_SECTIONS, default=None)

    def _left_to_sweep(self, sweep: Sweep, group: ProblemGroup) -> int:
        size = self.in_small_sections if sweep.section == SMALL_SECTIONS else group.section_size
        return max(size - sweep.seen, 0)

    def _will_grow(self, group: ProblemGroup) -> bool:
        if sweep := self._sweep_of(group):
            return group.counts and self._left_to_sweep(sweep, group) > 0
        return not group.counts and self._may_count(group)

    def _facts(self, members: Groups) -> Facts:
        hit = [group for group in members if group.counts]
        removed = [group for group in hit if group.presence in (Presence.REMOVED, Presence.HELD)]
        files = _totals(removed, lambda group: group.file).most_common()
        rewrites = _totals((group for group in hit if group.rewrite), lambda group: group.rewrite or "")
        checks = {group.check for group in hit} or {0}
        is_one_moment = min(checks) == max(checks) or all(g.presence is Presence.LISTED for g in hit)
        sections, other_sections = _sections(hit)
        mended = [g for g in members if not (g.counts or g.acknowledged or g.awaits_visit)]
        ended_in = {group.section for group in mended}
        problems = ProblemFacts(
            counts=_counts(hit),
            sections=sections,
            other_sections=other_sections,
            rewrites=tuple(Affected(*rewrite) for rewrite in rewrites.most_common(_NAMED)),
            files=tuple(replace(self.files[n], pages=pages) for n, pages in files[:2] if n in self.files),
            other_files=max(len(files) - 2, 0),
            site_size=max((group.site_size for group in hit), default=0) if is_one_moment else 0,
            checks=(min(checks), max(checks)),
            came_with_page=sum(group.pages for group in hit if group.came_with_page),
            more_expected=any(map(self._will_grow, members)),
            due=sum(group.pages for group in hit if group.due and group.visited),
            ended=dict(_totals(mended, _ending)),
            ended_in=ended_in.pop() if len(ended_in) == 1 and not ended_in & {"", TOP_LEVEL} else None,
            not_lost=sum(
                g.pages
                for g in self.groups
                if g.presence is Presence.REMOVED and g.check in checks and not g.is_serious
            ),
            acknowledged=sum(group.pages for group in members if group.acknowledged and group.is_serious),
        )
        return Facts(sum(group.pages for group in hit), problems, clicks=sum(group.clicks for group in hit))


def _joining(groups: Groups) -> JoiningProblems:
    checks, estimated = {g.check for g in groups}, {g.check for g in groups if not g.counts}
    return JoiningProblems(tuple(checks), tuple(estimated))


def _exceeds(limit: Threshold, lost: float, of: int) -> bool:
    if limit.is_percentage:
        return lost >= LEAST_FOR_A_PERCENTAGE and 100 * lost > limit.amount * of
    return lost > limit.amount


def _halves_a_section(groups: Groups, pages: Callable[[ProblemGroup], float]) -> bool:
    return any(
        LEAST_SECTION <= max(group.section_size for group in own) <= 2 * sum(map(pages, own))
        for section, own in _grouped(groups, lambda group: group.section).items()
        if section not in ("", TOP_LEVEL)
    )


def _samples_of(group: ProblemGroup) -> tuple[Hashable, Hashable]:
    is_move = group.presence is Presence.MOVED
    return (group.check, is_move, group.rewrite or group.section), (group.check, is_move)


def _ending(group: ProblemGroup) -> Ending:
    """A problem that has become minor, or is an old one again, is over as far as its alert goes."""
    if group.ending:
        return group.ending
    if group.presence is Presence.LISTED or group.kind is None:
        return Ending.SOUND
    return Ending.REDIRECTED


def _counts(groups: Groups) -> tuple[Count, ...]:
    counts = []
    by_finding = _grouped(groups, lambda g: (g.presence, g.kind if g.visited else None))
    for (presence, kind), alike in by_finding.items():
        details = _totals(alike, lambda group: group.detail)
        detail, sharing = details.most_common(1)[0]
        counts.append(Count(presence, kind, details.total(), detail if sharing == details.total() else None))
    ranks = [*BY_IMPORTANCE, None]
    return tuple(sorted(counts, key=lambda count: (-count.pages, ranks.index(count.kind))))


def _sections(groups: Groups) -> tuple[tuple[Affected, ...], int]:
    shares = []
    for name, own in _grouped((group for group in groups if group.section), lambda g: g.section).items():
        pages = sum(group.pages for group in own)
        shares.append(Affected(name, pages, max(pages, *(group.section_size for group in own))))
    shares.sort(key=lambda share: (-share.pages, share.name))
    return tuple(shares[:_NAMED]), max(len(shares) - _NAMED, 0)


def _grouped(groups: Iterable[ProblemGroup], key: Callable[[ProblemGroup], K]) -> dict[K, list[ProblemGroup]]:
    found = defaultdict(list)
    for group in groups:
        found[key(group)].append(group)
    return found


def _totals(groups: Iterable[ProblemGroup], key: Callable[[ProblemGroup], K]) -> Counter[K]:
    totals: Counter[K] = Counter()
    for group in groups:
        totals[key(group)] += group.pages
    return totals
