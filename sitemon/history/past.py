"""Looking back: which check a WHEN means, what changed since, and one page's life."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial

from sitemon.config.config import Config
from sitemon.config.secret import may_hold_a_login
from sitemon.config.timing import parse_duration
from sitemon.config.values import suggestion
from sitemon.core.progress import Progress, no_progress
from sitemon.diff.net import net_changes
from sitemon.diff.selection import Selection
from sitemon.model.address import as_key, page_key, resolve, section_of
from sitemon.model.change import Change, Kind, Silent, VisitSummary
from sitemon.model.errors import UsageError
from sitemon.model.insight import Reason, Unusual
from sitemon.model.page import PageHistory, Redate, StoredPage
from sitemon.model.result import Check, Result, Summary
from sitemon.model.visit import PageChange
from sitemon.store import alerts, browse, changes, checks, clicks, edits, tallies
from sitemon.store.database import Database
from sitemon.store.later_visits import LaterVisits
from sitemon.store.sites import StoredSite, all_sites, find_site

When = str | int | date  # as on the command line, a check's number, or a date or datetime


def stored_site(db: Database, config: Config, word: str) -> StoredSite:
    """A site with at least one check."""
    site, name = find_site(db, word), word
    if site is None and word not in config.site_names:
        with suppress(UsageError):
            name = config.find_site(word).name
            site = find_site(db, name)
    if site and site.last_check:
        return site
    if site or name in config.site_names:
        raise UsageError(f"{name} has not been checked yet. Run `sitemon check {name}` first.")
    known = dict.fromkeys((*config.site_names, *(stored.name for stored in all_sites(db))))
    shown = "at that URL" if may_hold_a_login(name) else name
    raise UsageError(f"There is no site {shown}. {suggestion(name, known, 'Sites') if known else ''}".strip())


def time_of(when: str, now: datetime, zone: tzinfo, starts_span: bool = False) -> datetime:
    """An ISO date, an ISO time, or an age. A date means its end, unless it starts a span."""
    when = when.strip()
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", when):
            # The end of the day before, so that a check at midnight belongs to the span.
            day = date.fromisoformat(when) - timedelta(days=1 if starts_span else 0)
            return datetime.combine(day, time.max, zone).astimezone(now.tzinfo)
        if re.match(r"\d{4}-", when):
            moment = datetime.fromisoformat(when)
            # Times are shown without their fraction, and one that is copied from a report means that check.
            moment = moment.replace(microsecond=moment.microsecond or 999_999, tzinfo=moment.tzinfo or zone)
            return moment.astimezone(now.tzinfo)
        return now - parse_duration(when)
    except (ValueError, OverflowError):
        forms = "a check's number (12), a date (2026-03-31), a time (2026-03-31T08:00) or an age (7d)"
        raise UsageError(f"Cannot tell when {when!r} is. Give {forms}.") from None


def check_at(
    db: Database,
    site: StoredSite,
    when: When | None,
    now: datetime,
    zone: tzinfo,
    or_first: bool = False,
    starts_span: bool = False,
) -> int:
    """The number of the last check at or before WHEN. None means the last of all."""
    when = str(site.last_check if when in (None, "") else when)
    first = checks.first_check(db, site)
    if when.isascii() and when.isdigit():
        number = int(when)
        if number > site.last_check:
            raise UsageError(f"{site.name} has no check {number}. Its last is {site.last_check}.")
    else:
        number = checks.last_check_by(db, site, time_of(when, now, zone, starts_span)) or 0
    if number >= first or or_first:
        return max(number, first)
    at = checks.recent_checks(db, site, first, 1)[0].at.astimezone(zone)
    raise UsageError(
        f"{site.name} has no check that early. Its first is number {first}, of {at:%Y-%m-%d %H:%M}."
    )


def span(
    db: Database, site: StoredSite, start: When | None, end: When | None, now: datetime, zone: tzinfo
) -> tuple[int, int]:
    """The two checks that `--from` and `--to` mean."""
    if _are_swapped(str(start or ""), str(end or ""), now, zone):
        raise UsageError(f"The period would start after its end: {start} is later than {end}. Swap the two.")
    last = check_at(db, site, end, now, zone)
    first = check_at(
        db, site, last - 1 if start in (None, "") else start, now, zone, or_first=True, starts_span=True
    )
    if first > last:
        raise UsageError(f"Check {first} is later than check {last}. Swap the two.")
    return first, last


def _are_swapped(start: str, end: str, now: datetime, zone: tzinfo) -> bool:
    """Two times can mean the same check, so the checks' order does not tell."""
    if not (start and end) or start.isdigit() or end.isdigit():
        return False
    until = time_of(end, now, zone)
    return time_of(start, now, zone) > until and time_of(start, now, zone, starts_span=True) >= until


def runs_until(end: When | None, now: datetime, zone: tzinfo) -> bool:
    """Whether a span with this end runs until now. One that ends at a check's number never does."""
    if end in (None, ""):
        return True
    if isinstance(end, datetime) and end.tzinfo:
        return end >= now
    return not str(end).isdigit() and time_of(str(end), now, zone) >= now


def diff(
    db: Database,
    site: StoredSite,
    first: int,
    last: int,
    progress: Progress = no_progress,
    *,
    until_now: bool = False,
) -> Result:
    """`until_now`: with what rechecks have found after check `last`."""

    def blocks() -> Iterator[tuple[list[PageHistory], list[Redate]]]:
        done = 0
        for histories, redates in changes.histories(db, site, first, last):
            done += len(histories) + len(redates)
            progress("comparing pages", done)
            yield histories, redates
        progress("pairing moved pages")

    net = net_changes(blocks(), partial(clicks.of_pages, db, site), tallies.sections_folder(db, site))
    result = checks.load_result(db, site, last)
    is_one_check = first == (result.since.number if result.since else last)
    if until_now or not is_one_check:
        result = checks.with_edits(db, site, result, first, until_now)
    if until_now and is_one_check:
        result = replace(result, alerts=alerts.since_check(db, site, last))
    summary = net.summary()
    return replace(
        result,
        unusual=_lasting(result, summary) if first < last else (),
        baseline=result.baseline and first >= last - 1,
        summary=summary,
        changes=net,
        later_visits=LaterVisits(db, site, first, last),
        alerts=result.alerts if is_one_check else (),  # they speak of the last check, and of no other
        since=checks.recent_checks(db, site, first, 1)[0] if first < last else None,
    )


def _lasting(result: Result, net: Summary) -> tuple[Unusual, ...]:
    """The unusual events that a span has not undone, the most important first."""

    def lasts(one: Unusual) -> bool:
        if one.kind:
            # An event from before the site's folder changed has a name that the span does not use.
            is_renamed = any(section_of(as_key(url), net.folder) != one.section for url in one.examples)
            counts = net.counts if is_renamed else net.sections.get(one.section, {})
            return 2 * counts.get(one.kind, 0) > one.pages
        return any(edit.url in one.examples and edit.fields for edit in result.page_changes)

    return tuple(sorted(filter(lasts, result.unusual), key=lambda one: list(Reason).index(one.reason)))


def checks_with(db: Database, site: StoredSite, wanted: Selection) -> Iterator[Check]:
    """All checks or, under a selection, those with such changes, counting only these."""
    for check in checks.all_checks(db, site):
        if wanted.is_everything:
            yield check
            continue
        counts = {kind: count for kind, count in check.counts.items() if wanted.has_kind(kind)}
        if wanted.sections or wanted.globs:
            stored = changes.StoredChanges(db, site, check.number)
            counts = {kind: sum(map(wanted.has_change, stored.of_kind(kind))) for kind in counts}
        counts = {kind: count for kind, count in counts.items() if count}
        changed = edits.StoredPageChanges(db, site, check.number - 1, check.number)
        edited = check.edited and any(map(wanted.has_edit, changed))
        if counts or edited:
            yield replace(check, counts=counts, edited=edited)


def folder_url(site: StoredSite) -> str:
    """Where the site keeps its sitemaps, as far as its URL tells."""
    key = as_key(site.url)
    folder, _, last = key.partition("?")[0].rpartition("/")
    return f"{folder}/" if "." in last or not last else f"{folder}/{last}/"


def page_history(db: Database, site: StoredSite, url: str) -> tuple[Check | None, list[tuple[Check, Change]]]:
    """The oldest check known to list a page, if any did, and its changes. `url` may be a path."""
    page = find_page(db, site, url)
    first, found = changes.of_page(db, page)
    if page.file is None and not (found or page.ordinary or page.dropped):
        return None, []  # it is known from an import of clicks
    by_number = {check.number: check for check in checks.all_checks(db, site)}
    steps = [(by_number[number], shown) for number, step in found if (shown := _as_shown(step))]
    # An import of clicks stores an unlisted URL as of the next check, which need not list it.
    if steps and steps[0][1].kind is Kind.ADDED and found[0][0] == steps[0][0].number:
        first = steps[0][0].number
    return by_number[max(first, min(by_number))], steps


def page_edits(db: Database, site: StoredSite, url: str) -> list[tuple[Check, PageChange]]:
    """What visits found changed on a page, oldest first. No fields: only its lastmod had."""
    page = find_page(db, site, url)
    by_check = edits.of_page(db, page.id)
    found = (check for check in (checks.all_checks(db, site) if by_check else ()) if check.number in by_check)
    return [(check, PageChange(page.url, by_check[check.number])) for check in found]


def page_now(db: Database, site: StoredSite, url: str) -> VisitSummary | None:
    """What visits have seen since the page last came or went, if that is more than its change says."""
    page = find_page(db, site, url).id
    return LaterVisits(db, site, 0, site.last_check, page).get(page)


def find_page(db: Database, site: StoredSite, url: str) -> StoredPage:
    """`url` may be a path."""
    for key in _spellings(site, url):
        if page := browse.find_page(db, site, key):
            return page
    shown = "that URL" if may_hold_a_login(url) else url
    raise UsageError(f"{site.name} has never listed {shown}. `sitemon urls` shows the URLs as listed.")


def _spellings(site: StoredSite, url: str) -> Iterator[str]:
    """The URL as given, then what someone who types it from memory may mean."""
    key = page_key(url) or page_key(resolve(site.url, url) or "")
    if key is None:
        return
    scheme, _, rest = key.partition("://")
    twin = rest.removeprefix("www.") if rest.startswith("www.") else f"www.{rest}"
    for start in (scheme, "http" if scheme == "https" else "https"):
        for spelling in (rest, twin):
            yield f"{start}://{spelling}"
            yield f"{start}://{spelling[:-1] if spelling.endswith('/') else spelling + '/'}"


def _as_shown(step: Change) -> Change | None:
    if step.kind is Silent.ARRIVED:
        return step._replace(kind=Kind.MOVED, old_url=step.target, target=None)
    return step if isinstance(step.kind, Kind) else None
