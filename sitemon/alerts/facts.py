"""What an alert says of the problems that it holds. Only numbers that were counted."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sitemon.alerts.page_rules import RULES, Decision, Groups, K
from sitemon.core.spool import grouped
from sitemon.model.address import TOP_LEVEL
from sitemon.model.alert import Affected, Count, Facts, ProblemFacts, Rule
from sitemon.model.problem import UNVISITED, Ending, Presence
from sitemon.model.problem_group import Healthy, ProblemGroup, State
from sitemon.page_checks import CHECKS, REGRESSIONS

_NAMED = 3  # sections, rewrites or files in an alert


def facts_of(
    rule: Rule, decision: Decision, healthy: Iterable[Healthy], files: Mapping[int, Affected]
) -> Facts:
    """`files` has each one's URL and fate, by number. The examples are left for the store to choose."""
    members, counts = decision.members, RULES.get(rule, RULES[Rule.REMOVALS]).counts
    hit = [*filter(counts, members)]
    fixed = [group for group in members if group.state is State.OVER]
    checks = {group.check for group in hit} or {0}
    left = [
        group for group in hit if group.presence in (Presence.REMOVED, Presence.HELD) and not group.is_old_url
    ]
    by_file = _totals(left, lambda group: group.file).most_common()
    rewrites = _totals((group for group in hit if group.rewrite), lambda group: group.rewrite or "")
    # The size of the site when pages left is the same only for those of one check.
    has_one_size = len({(group.presence is Presence.LISTED, group.site_size) for group in hit}) == 1
    sections, fixed_in = _sections(hit), {group.section for group in fixed}
    not_lost, broke_later = _removed_with(members, healthy, checks) if left else (0, 0)
    problems = ProblemFacts(
        counts=_counts(hit),
        sections=sections[:_NAMED],
        other_sections=len(sections[_NAMED:]),
        rewrites=tuple(Affected(*rewrite) for rewrite in rewrites.most_common(_NAMED)),
        files=tuple(replace(files[number], pages=pages) for number, pages in by_file[:2] if number in files),
        other_files=len(by_file[2:]),
        site_size=hit[0].site_size if has_one_size else 0,
        checks=(min(checks), max(checks)),
        came_with_page=sum(group.pages for group in hit if group.came_with_page),
        more_expected=any(group.may_grow or (group.estimate and not counts(group)) for group in members),
        due=sum(group.pages for group in hit if group.is_queued and group.state is State.COUNTS),
        not_rechecked=sum(g.pages for g in hit if g.is_inconclusive and not g.is_queued),
        ended=dict(_totals(fixed, _ending)),
        ended_counts=_counts([g for g in fixed if _is_healthy_again(g)]),
        ended_in=fixed_in.pop() if len(fixed_in) == 1 and not fixed_in & {"", TOP_LEVEL} else None,
        acknowledged=sum(group.pages for group in members if group.state is State.ACKNOWLEDGED),
        not_lost=not_lost,
        broke_later=broke_later,
        below_peak=decision.below_peak,
    )
    pages, clicks = sum(group.pages for group in hit), sum(group.clicks for group in hit)
    return Facts(pages, problems, clicks=clicks, by_config=decision.by_config)


def _removed_with(members: Groups, healthy: Iterable[Healthy], checks: set[int]) -> tuple[int, int]:
    """Of the other pages that those checks removed: how many redirect, and how many did and no longer do."""
    together = [left for left in healthy if left.presence is Presence.REMOVED and left.check in checks]
    own = [group for group in members if group.is_old_url and group.presence is Presence.REMOVED]
    working = sum(left.pages for left in together if not left.has_broken)
    broken = sum(left.pages for left in together if left.has_broken)
    working -= sum(group.pages for group in own if group.state is State.OVER)
    broken -= sum(group.pages for group in own if group.state is not State.OVER)
    return max(working, 0), max(broken, 0)


def _ending(group: ProblemGroup) -> Ending:
    """A problem that is hidden, or is only for listed pages, is over as far as its alert goes."""
    if group.kind in REGRESSIONS and group.presence is not Presence.LISTED:
        return Ending.LEFT
    if group.ending in (None, Ending.HEALTHY, Ending.REDIRECTED) and group.presence is Presence.LISTED:
        return Ending.HEALTHY
    return group.ending or Ending.REDIRECTED


def _is_healthy_again(group: ProblemGroup) -> bool:
    return group.presence is Presence.LISTED and group.kind != UNVISITED and _ending(group) is Ending.HEALTHY


def _counts(groups: Groups) -> tuple[Count, ...]:
    counts = []
    for (presence, kind), alike in grouped(groups, lambda group: (group.presence, group.kind)).items():
        details = _totals(alike, lambda group: group.detail)
        detail = next(iter(details)) if len(details) == 1 else None
        counts.append(Count(presence, None if kind == UNVISITED else kind, details.total(), detail))
    ranks = [*CHECKS, None]
    return tuple(sorted(counts, key=lambda count: (-count.pages, ranks.index(count.kind))))


def _sections(groups: Groups) -> tuple[Affected, ...]:
    shares = []
    for name, own in grouped((group for group in groups if group.section), lambda g: g.section).items():
        pages = sum(group.pages for group in own)
        shares.append(Affected(name, pages, max(pages, *(group.section_size for group in own))))
    return tuple(sorted(shares, key=lambda share: (-share.pages, share.name)))


def _totals(groups: Iterable[ProblemGroup], key: Callable[[ProblemGroup], K]) -> Counter[K]:
    totals: Counter[K] = Counter()
    for group in groups:
        totals[key(group)] += group.pages
    return totals
