"""The problems that the alert rules look at, and those that each alert holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Subquery,
    case,
    cast,
    exists,
    false,
    func,
    or_,
    select,
    true,
    update,
)

from sitemon.model.alert import AlertRecord, Count, Example, Rule
from sitemon.model.change import Kind
from sitemon.model.fix_list import Seen
from sitemon.model.problem import UNVISITED, Ending, Origin, Presence
from sitemon.model.problem_group import Healthy, ProblemGroup, State
from sitemon.model.visit import Reason
from sitemon.page_checks import CHECKS, REGRESSIONS
from sitemon.store import bulk, problem_pages
from sitemon.store.pages import PAGE_URL
from sitemon.store.problem_pages import (
    CHECK,
    IS_HELD,
    IS_LISTED,
    IS_LOST_OR_BROKEN,
    IS_OLD_URL,
    IS_OUT_OF_SIGHT,
    IS_SHOWN,
    IS_UNVISITED,
    IS_VISIBLE,
    MAY_RAISE_PROTECTED,
    MOST_CLICKS_FIRST,
    PRESENCE,
    RANK,
    SHOWN_KIND,
    STATE,
    WITH_LISTING,
    WITH_PAGES,
    protection,
)
from sitemon.store.problems import (
    IS_ACKNOWLEDGED,
    IS_OPEN,
    IS_REGRESSION,
    Condition,
    end_where,
    in_alerts,
    of_site,
)
from sitemon.store.schema import changes, clicks, pages, problems, unlisted, visit_queue, visits
from sitemon.store.sites import StoredSite
from sitemon.store.unlisted import IS_BROKEN
from sitemon.store.unlisted import of_site as unlisted_of_site

_row, _unlisted = problems.c, unlisted.c
_SMALLEST_NAMED_SECTION = 3  # a site with a folder for each page would have as many groups as problems
_EXAMPLES = 5
_IS_QUEUED = exists().where(visit_queue.c.page_id == _row.page_id, visit_queue.c.reason < int(Reason.ROUTINE))
_IS_LIVE = STATE.in_([State.COUNTS.value, State.UNVISITED.value, State.HELD.value])

IS_REPORTED = IS_SHOWN | _row.alert.is_not(None)  # by a list or an alert


def may_raise(connection: Connection, site: StoredSite) -> bool:
    """If not, no rule need run. A million moves with good redirects end here."""
    is_wrong = (IS_LOST_OR_BROKEN | (IS_VISIBLE & IS_HELD)) & ~IS_ACKNOWLEDGED
    query = select(_row.id).select_from(WITH_LISTING).where(of_site(site), is_wrong)
    return connection.scalar(query.limit(1)) is not None


def groups(
    connection: Connection, site: StoredSite, open_alerts: Collection[int], globs: Sequence[str]
) -> list[ProblemGroup]:
    """Each page is in one group: by its worst problem that counts, or else by its last in an open alert.

    For its regressions it is in a second one. `protected` sees it in only one of the two.
    """
    is_member = in_alerts(open_alerts)
    these = of_site(site), is_member | (_may_be_lost(site) & _IS_LIVE)
    is_named = IS_LISTED | IS_OLD_URL | (_unlisted.section_size >= _SMALLEST_NAMED_SECTION)
    later = _later_places(site, these, is_member)
    for_protected = later.c.id.is_(None) & MAY_RAISE_PROTECTED & ~IS_OUT_OF_SIGHT
    alike = (
        *(STATE, PRESENCE, IS_OLD_URL, CHECK, _row.kind, _row.detail),
        case((is_named, _row.section), else_=""),
        *(_row.origin == Origin.CAME.value, protection(connection, site, globs) & for_protected),
        *(func.coalesce(_unlisted.file, 0), _unlisted.rewrite),
        *(_IS_QUEUED, visits.c.inconclusive.is_not(None) | IS_OUT_OF_SIGHT),
        *(_row.alert, _row.notified, case((for_protected, _row.protected_alert)), _row.ending),
    )
    keys = [column.label(f"key_{number}") for number, column in enumerate(alike)]
    sizes = (func.coalesce(func.max(size), 0) for size in (_unlisted.section_size, _unlisted.site_size))
    at_risk = cast(func.coalesce(func.sum(case((_risks_clicks(), clicks.c.clicks))), 0), BigInteger)
    query = (
        select(*keys, func.count(), func.max(_row.since), *sizes, at_risk)
        .select_from(WITH_PAGES.outerjoin(later, later.c.id == _row.id))
        .where(*these, func.coalesce(later.c.among_its_like, 1) == 1)
        .group_by(*(key.name for key in keys))
    )
    return [*map(_as_group, connection.execute(query))]


def _risks_clicks() -> Condition:
    """A regression stands for the page's other new ones, so those count too."""
    harmless = [code for code, check in CHECKS.items() if not check.risks_clicks]
    other = problems.alias("beside").c
    is_beside = (other.page_id == _row.page_id) & (other.origin != Origin.OLD.value)
    is_open = other.ended_at.is_(None) & other.acknowledged_at.is_(None)
    has_harmful = exists().where(is_beside, is_open, other.kind.in_(sorted(REGRESSIONS.keys() - harmless)))
    return _row.kind.not_in(harmless) | has_harmful


def _may_be_lost(site: StoredSite) -> Condition:
    """A move that awaits its visit counts only by the faults of the others of its check."""
    is_move = PRESENCE.in_([Presence.MOVED.value])
    faulty = select(_unlisted.check_number).select_from(WITH_LISTING).correlate(None)
    faulty = faulty.where(of_site(site), ~IS_UNVISITED, IS_OPEN, is_move)
    return ~(IS_UNVISITED & is_move) | _unlisted.check_number.in_(faulty)


def _later_places(site: StoredSite, these: Sequence[Condition], is_member: Condition) -> Subquery:
    """All but each page's first problem, with their places among its regressions or its other problems.

    Only pages that have several need sorting.
    """
    first = (
        _IS_LIVE.desc(),
        IS_OUT_OF_SIGHT,
        case((is_member, 0), (_row.alert.is_(None), 1), else_=2),
        # A page's further regression is news, unless one that `protected` holds must stand for it.
        case((~IS_REGRESSION | _row.protected_alert.is_not(None), 0), (~_row.notified, 1), else_=2),
        case((_IS_LIVE, RANK), (IS_VISIBLE & IS_ACKNOWLEDGED, 0), else_=1),
        _row.id.desc(),
    )
    page = problems.alias("other").c.page_id
    with_several = select(page).where(page.between(site.page_ids[0], site.page_ids[-1]))
    has_others = _row.page_id.in_(with_several.group_by(page).having(func.count() > 1))
    places = (
        func.row_number()
        .over(partition_by=_row.page_id, order_by=(MAY_RAISE_PROTECTED.desc(), *first))
        .label("place"),
        func.row_number()
        .over(partition_by=(_row.page_id, IS_REGRESSION), order_by=first)
        .label("among_its_like"),
    )
    ranked = select(_row.id, *places).select_from(WITH_LISTING).where(has_others, *these[1:]).subquery()
    return select(ranked).where((ranked.c.place > 1) | (ranked.c.among_its_like > 1)).subquery()


def _as_group(row: Any) -> ProblemGroup:
    group = ProblemGroup(*row)
    ending = group.ending and Ending(group.ending)
    return group._replace(state=State(group.state), presence=Presence(group.presence), ending=ending)


def healthy(connection: Connection, site: StoredSite, checks: Collection[int]) -> list[Healthy]:
    """Of the pages that left in these checks."""
    has_broken = IS_BROKEN.label("has_broken")
    section = case((_unlisted.section_size >= _SMALLEST_NAMED_SECTION, _unlisted.section), else_="")
    alike = _unlisted.check_number, _unlisted.presence, section.label("named"), _unlisted.rewrite, has_broken
    query = select(*alike, func.count()).where(
        unlisted_of_site(site),
        _unlisted.worked,
        bulk.among(connection, _unlisted.check_number, [*checks]),
    )
    rows = map(Healthy._make, connection.execute(query.group_by(*alike)) if checks else ())
    return [row._replace(presence=Presence(row.presence)) for row in rows]


def count_faulty_before(connection: Connection, site: StoredSite, alert: AlertRecord) -> int:
    """The pages that were removed together with an alert's, and are not in it for an earlier problem."""
    was_cleaned_up = _row.ending.in_([Ending.CLEANED_UP.value])
    was_removed_with_it = exists().where(
        changes.c.page_id == _row.page_id,
        changes.c.kind == Kind.REMOVED.value,
        changes.c.check_number.between(*alert.facts.problems.checks),
    )
    other = problems.alias("other").c
    is_member = exists().where(other.page_id == _row.page_id, other.alert == alert.number)
    is_back = exists().where(pages.c.id == _row.page_id, pages.c.file.is_not(None))
    # In two parts, since the first needs no join and rules out a million pages that only await a visit.
    is_earlier = (was_cleaned_up | ~IS_UNVISITED) & (was_cleaned_up | (_row.since < _unlisted.since))
    return problem_pages.count(
        connection, site, is_earlier, was_removed_with_it, ~IS_OLD_URL, ~is_member, ~is_back
    )


def _of_groups(connection: Connection, chosen: Iterable[ProblemGroup]) -> Condition:
    checks = defaultdict(set)
    for group in chosen:
        checks[group.state, group.presence, group.is_old_url, _counted_with(group.kind)].add(group.check)
    return or_(
        false(),
        *(
            STATE.in_([state.value])
            & PRESENCE.in_([presence.value])
            & (IS_OLD_URL if is_old_url else ~IS_OLD_URL)
            & bulk.among(connection, CHECK, [*numbers])
            & (_row.kind.in_(kinds) if kinds else ~IS_REGRESSION)
            for (state, presence, is_old_url, kinds), numbers in checks.items()
        ),
    )


def _counted_with(kind: str) -> tuple[str, ...]:
    """The regressions that a group of this kind stands for too."""
    others = (code for code, check in REGRESSIONS.items() if code == kind or not check.needs_half_a_section)
    return tuple(others) if kind in REGRESSIONS else ()


def _update(connection: Connection, site: StoredSite, *conditions: Condition, **values: object) -> None:
    these = select(_row.id).select_from(WITH_PAGES).where(of_site(site), *conditions).correlate(None)
    connection.execute(update(problems).where(_row.id.in_(these)).values(values))


def claim(
    connection: Connection,
    site: StoredSite,
    alert: AlertRecord,
    chosen: Sequence[ProblemGroup],
    globs: Sequence[str],
    notified: bool,
) -> None:
    """Make the problems of these groups part of an alert, which may be about to tell of them."""
    these = _of_groups(connection, chosen)
    if alert.rule is Rule.PROTECTED:
        is_protected = protection(connection, site, globs) & MAY_RAISE_PROTECTED
        _update(connection, site, these, is_protected, protected_alert=alert.number)
    else:
        _update(
            connection,
            site,
            these,
            _row.alert.is_(None),
            ~_row.notified,
            alert=alert.number,
            notified=notified,
        )


def end_presumed(connection: Connection, site: StoredSite, alert: AlertRecord, now: datetime) -> int:
    """Ends the presumed losses that a visit still finds once the known pages are fixed. Returns how many."""
    of_alert = _row.alert == alert.number
    known = select(_row.kind).distinct().where(of_site(site), of_alert, _row.had.is_not(None))
    fixed = {*connection.scalars(known.where(_row.ending == Ending.HEALTHY.value))}
    fixed.difference_update(connection.scalars(known.where(IS_OPEN)))
    if not (kinds := sorted(kind for kind in fixed if REGRESSIONS[kind].needs_past)):
        return 0
    is_unseen = exists().where(visits.c.page_id == _row.page_id, visits.c.inconclusive.is_not(None))
    still_found = _row.kind.in_(kinds) & ~(_row.hidden | _IS_QUEUED | is_unseen)
    return end_where(connection, site, of_alert & still_found, Ending.NEVER_HAD, now)


def mark_notified(connection: Connection, site: StoredSite, alert: AlertRecord) -> None:
    these = of_site(site), _row.alert == alert.number, ~_row.notified
    connection.execute(update(problems).where(*these).values(notified=True))


def release_invisible(connection: Connection, site: StoredSite, alert: AlertRecord) -> None:
    """A closed alert has counted these as fixed. If they show again, that is a new accident."""
    these = IS_OPEN, _row.alert == alert.number, ~IS_VISIBLE, ~IS_ACKNOWLEDGED
    _update(connection, site, *these, alert=None, hidden=True)


def release_unprotected(connection: Connection, site: StoredSite, globs: Sequence[str]) -> None:
    is_member = IS_OPEN & _row.protected_alert.is_not(None)
    _update(connection, site, is_member, ~protection(connection, site, globs), protected_alert=None)


def count_repeats(
    connection: Connection, site: StoredSite, chosen: Sequence[ProblemGroup], last: AlertRecord
) -> int:
    """How many of these pages had the same kind of problem in an earlier alert."""
    earlier = problems.alias("earlier").c
    holder = earlier.protected_alert if last.rule is Rule.PROTECTED else earlier.alert
    same_kind = (earlier.kind == _row.kind) & (earlier.subject == _row.subject)
    same_kind |= (earlier.kind == UNVISITED) | (_row.kind == UNVISITED)
    had_it = exists().where(
        earlier.page_id == _row.page_id, earlier.id != _row.id, holder == last.number, same_kind
    )
    return problem_pages.count(connection, site, _of_groups(connection, chosen), had_it)


def subjects(
    connection: Connection, site: StoredSite, alert: AlertRecord, fixed: bool = False
) -> list[Count]:
    """Each regression of an alert with its pages, the commonest first. A page may have several."""
    alike = _row.kind, _row.detail
    query = select(*alike, func.count(_row.page_id.distinct())).select_from(WITH_LISTING).group_by(*alike)
    which = _row.ending == Ending.HEALTHY.value if fixed else STATE.in_([State.COUNTS.value])
    query = query.where(of_site(site), _row.alert == alert.number, which)
    counts = (
        Count(Presence.LISTED, kind, pages, detail) for kind, detail, pages in connection.execute(query)
    )
    return sorted(counts, key=lambda one: (-one.pages, REGRESSIONS[one.kind or ""].rank, one.detail or ""))


def examples(
    connection: Connection, site: StoredSite, alert: AlertRecord, globs: Sequence[str] | None
) -> tuple[Example, ...]:
    """By their clicks, then protected pages, then those with the commonest problem and section.

    Without `globs` no page is protected, which spares a look at every URL.
    """
    counts, sections = alert.facts.problems.counts, alert.facts.problems.sections
    is_typical = SHOWN_KIND.in_([counts[0].kind]) if counts and counts[0].kind else true()
    order = (
        *([MOST_CLICKS_FIRST] if alert.facts.clicks or alert.rule is Rule.REGRESSIONS else []),
        *([] if globs is None else [protection(connection, site, globs).desc()]),
        _row.kind == UNVISITED,
        visits.c.inconclusive.is_not(None),
        case((is_typical, 0), else_=1),
        case((_row.section.in_([share.name for share in sections[:1]]), 0), else_=1),
        _row.page_id,
    )
    these = problem_pages.of_alert(alert) & ~IS_ACKNOWLEDGED
    if alert.closed_at:  # its last message names only what was seen to be still broken
        these &= visits.c.inconclusive.is_(None) & ~_IS_QUEUED
    query = select(_row.page_id).select_from(WITH_PAGES).where(of_site(site), these).order_by(*order)
    ids = [*dict.fromkeys(connection.scalars(query.limit(4 * _EXAMPLES)))][:_EXAMPLES]
    found = problem_pages.of_pages(connection, site, ids, these)
    return tuple(
        Example(p.url, p.presence, p.kind if p.visited_at else None, p.detail, p.target, p.moved_to)
        for p in map(found.__getitem__, ids)
    )


def fixed_examples(connection: Connection, site: StoredSite, alert: AlertRecord) -> tuple[Example, ...]:
    """Of a `protected` alert, whose last message names the pages that work again."""
    query = select(_row.page_id, PAGE_URL, PRESENCE).select_from(WITH_PAGES)
    query = query.where(of_site(site), _row.protected_alert == alert.number, ~IS_ACKNOWLEDGED)
    rows = connection.execute(query.distinct().order_by(_row.page_id).limit(_EXAMPLES))
    return tuple(Example(url, Presence(presence), None) for _, url, presence in rows)


def chosen_by(
    connection: Connection, alerts: Sequence[AlertRecord] | None, pages: Sequence[int | Seen]
) -> Condition:
    """The problems of these alerts, or else of these pages, or else all."""
    if alerts is not None:
        return in_alerts([alert.number for alert in alerts])
    whole = bulk.among(connection, _row.page_id, [page for page in pages if isinstance(page, int)])
    seen = (problem_pages.as_seen(page) for page in pages if isinstance(page, Seen))
    return or_(whole, *seen) if pages else true()


def acknowledge(connection: Connection, site: StoredSite, which: Condition, at: datetime) -> int:
    """Returns of how many pages. Those whose visit is still to come are covered too."""
    pages = problem_pages.count(connection, site, which, IS_SHOWN, ~IS_ACKNOWLEDGED)
    _update(connection, site, which, IS_VISIBLE, ~IS_ACKNOWLEDGED, acknowledged_at=at)
    return pages


def accepted_with(alerts: Sequence[AlertRecord]) -> Condition:
    """Their problems, without those that were acknowledged by name before a whole alert was."""
    accepted_at = {alert.number: alert.closed_at if alert.acknowledged else None for alert in alerts}
    each = (in_alerts([n]) & (_row.acknowledged_at >= at if at else true()) for n, at in accepted_at.items())
    return or_(false(), *each)


def undo_acknowledgement(connection: Connection, site: StoredSite, which: Condition) -> tuple[int, set[int]]:
    """Returns of how many pages, and the alerts that hold them."""
    these = which, IS_OPEN, IS_ACKNOWLEDGED
    pages = problem_pages.count(connection, site, *these, IS_SHOWN)
    query = select(_row.alert, _row.protected_alert).select_from(WITH_LISTING).distinct()
    query = query.where(of_site(site), *these)
    alerts = {number for row in connection.execute(query) for number in row if number}
    _update(connection, site, *these, acknowledged_at=None)
    return pages, alerts


def release(connection: Connection, site: StoredSite, numbers: Collection[int]) -> None:
    """What these closed alerts hold may raise another. What is hidden may once it shows again."""
    these = of_site(site), IS_OPEN, ~_row.hidden, ~IS_ACKNOWLEDGED, _row.alert.in_(numbers)
    connection.execute(update(problems).where(*these).values(alert=None, notified=False))
