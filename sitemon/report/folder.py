"""The report folder: a folder of reports for each site, and an index page."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

from sitemon.model.errors import SitemonError
from sitemon.model.result import Check, Result, SiteStatus
from sitemon.model.text import counted, verb
from sitemon.render.blocks import (
    Block,
    Document,
    Item,
    Items,
    OwnLink,
    Sentence,
    Span,
    Strong,
    Text,
    Title,
    Tone,
)
from sitemon.render.write import write
from sitemon.report.files import remove_leftovers, replacing
from sitemon.report.result import write_results
from sitemon.report.status import StatusView, status_views

INDEX = "index.html"
ROUTINE_KEPT = 200  # of each site. At 30 kB each, a year of hourly ones would take 260 MB
_ROUTINE = "-routine"
_RECENT = 6
_ZONE_MARGIN = timedelta(days=1)
# Lower case only, since many file systems would give `Shop` and `shop` one folder.
_SAFE_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,78}(?<!\.)").fullmatch
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?").fullmatch
_REPORT_NAME = re.compile(r"(\d{4}-\d\d-\d\d)-(\d{6,})(-alert|-routine|\.recheck-(\d{6}))?\.html").fullmatch


def _report_paths(folder: Path, site: str, check: Check, zone: tzinfo) -> tuple[Path, Path]:
    """Where a check's report is if it is kept for good, and where if it is routine."""
    start = folder / site_folder(site) / f"{check.at.astimezone(zone):%Y-%m-%d}-{check.number:06}"
    return Path(f"{start}{'-alert' if check.raised else ''}.html"), Path(f"{start}{_ROUTINE}.html")


def save_report(folder: Path, result: Result, zone: tzinfo) -> Path:
    lasting, routine = _report_paths(folder, result.site, result.as_check(), zone)
    path = routine if _is_routine(result) else lasting
    with _writing(folder), replacing(path) as out:
        write_results([result], "html", out, zone)
    with suppress(OSError):  # the report is written, and the next one tries again
        if path == routine:
            _delete_old_routine(routine)
        else:
            routine.unlink(missing_ok=True)  # from before the check's later visits
    return path


def _is_routine(result: Result) -> bool:
    """Whether it has only everyday changes, which `diff` can show again."""
    is_notable = result.baseline or result.unusual or result.robots_changes
    return result.has_news and not is_notable and not any(alert.is_news for alert in result.alerts)


def _delete_old_routine(newest: Path) -> None:
    reports = filter(None, map(_REPORT_NAME, os.listdir(newest.parent)))  # noqa: PTH208
    others = sorted(found[0] for found in reports if found[3] == _ROUTINE and found[0] != newest.name)
    for name in others[: 1 - ROUTINE_KEPT]:
        newest.with_name(name).unlink(missing_ok=True)


def save_recheck_report(folder: Path, result: Result, zone: tzinfo) -> Path:
    """Of the alerts that a recheck raised or resolved. The report of the check before it stays as it is."""
    at = result.at.astimezone(zone)
    path = folder / site_folder(result.site) / f"{at:%Y-%m-%d}-{result.check:06}.recheck-{at:%H%M%S}.html"
    with _writing(folder), replacing(path) as out:
        write_results([result], "html", out, zone)
    return path


def save_index(folder: Path, statuses: Sequence[SiteStatus], zone: tzinfo) -> Path:
    with _writing(folder), replacing(folder / INDEX) as out:
        write(Document("Sitemap reports", _index(folder, status_views(statuses, zone))), "html", out)
    return folder / INDEX


def unwritten_reports(folder: Path, result: Result, zone: tzinfo) -> list[int]:
    """The earlier checks with news that are later than the site's newest report, oldest first."""
    numbers = []
    with _writing(folder):
        for check in reversed(result.trend[:-1]):
            if check.baseline or check.counts or check.raised or check.resolved or check.edited:
                if any(path.exists() for path in _report_paths(folder, result.site, check, zone)):
                    break
                numbers.append(check.number)
    return numbers[::-1]


def delete_reports(folder: Path, site: str, checks: Sequence[Check], zone: tzinfo) -> Iterator[Path]:
    """Deletes and yields the reports of all these checks but the last, with those of their rechecks.

    The date must fit as well as the number, since an earlier database has used the same numbers.
    """
    # A recheck may be as late as the next check, and `timezone` may have been changed since.
    days = {
        check.number: (
            f"{check.at.astimezone(zone) - _ZONE_MARGIN:%Y-%m-%d}",
            f"{following.at.astimezone(zone) + _ZONE_MARGIN:%Y-%m-%d}",
        )
        for check, following in pairwise(checks)
    }
    for path in sorted((folder / site_folder(site)).glob("*.html")):
        found = _REPORT_NAME(path.name)
        if not found or int(found[2]) not in days or path.is_symlink() or not path.is_file():
            continue
        first_day, last_day = days[int(found[2])]
        if first_day <= found[1] <= last_day:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise SitemonError(
                    f"Cannot delete {path}: {error.strerror}. The checks of {site} were kept. "
                    "Make the folder writable, and prune again."
                ) from error
            yield path


def site_folder(site: str) -> str:
    """A folder name that is safe everywhere and in a link, and that no other site has."""
    if _SAFE_NAME(site) and site != INDEX and not _RESERVED_ON_WINDOWS(site):
        return site
    readable = re.sub(r"[^a-z0-9]+", "-", site.lower())[:60].strip("-") or "site"
    return f"{readable}~{hashlib.sha256(site.encode(errors='backslashreplace')).hexdigest()[:12]}"


def move_reports(source: Path, target: Path) -> None:
    """File by file, since the target may exist, and another process may be doing the same."""
    with suppress(FileNotFoundError):
        for report in list(source.iterdir()):
            target.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                report.replace(target / report.name)
        source.rmdir()


def _index(folder: Path, views: Sequence[StatusView]) -> Iterator[Block]:
    troubled = sum(view.badge.tone in (Tone.ALERT, Tone.WARNING) for view in views)
    need = f"{counted(troubled, 'site') if troubled else 'No site'} {verb(troubled or 1, 'needs', 'need')}"
    yield Title(
        f"{need} attention" if views else "No sites yet",
        subject=Strong("Sitemap reports"),
        kind=counted(len(views), "site"),
    )
    yield Sentence("As of each site’s last check." if views else "Start with `sitemon init URL`.")
    yield Items(
        Item(Strong(view.site), [*_standing(view), *_recent_reports(folder, view.status.site)], view.badge)
        for view in views
    )


def _standing(view: StatusView) -> Iterator[Text]:
    status = view.status
    if status.is_watched:
        yield from (Strong(alert.headline) for alert in view.alerts)
        yield from (f"Cannot read {file.url}: {file.error}" for file in status.failing_files[:1])
        yield from view.stale[:1]
    if status.waiting:
        yield f"{counted(len(status.waiting), 'message')} not delivered yet"
    if status.last_check:
        problems = (
            f"{counted(status.problems, 'open problem')}, " if status.problems and status.is_watched else ""
        )
        yield f"{counted(status.last_check.pages, 'page')}, {problems}checked {view.last_check}"
    if view.last_change:
        yield f"Last change {view.last_change}"


def _recent_reports(folder: Path, site: str) -> Iterator[Text]:
    """Names alone tell all that the index shows, so no report is opened."""
    subfolder = site_folder(site)
    try:
        names = os.listdir(folder / subfolder)  # noqa: PTH208 (a Path for each name is ten times slower)
    except (FileNotFoundError, NotADirectoryError):
        return
    remove_leftovers(folder / subfolder, names)  # here too, since a quiet site gets no new report
    links: list[Span] = []
    # A check has two reports if its later visits raised an alert. That one is listed, as it sorts last.
    named = filter(None, map(_REPORT_NAME, sorted(names, reverse=True)))
    reports = list({(found[2], found[4] and found[0]): found for found in named}.values())
    for found in reports:
        try:
            day = date.fromisoformat(found[1])
        except ValueError:
            continue
        which = f"recheck at {found[4][:2]}:{found[4][2:4]}" if found[4] else f"check {int(found[2])}"
        label = f"{day.day} {day:%b} · {which}" + (" · alert" if found[3] == "-alert" else "")
        links.append(OwnLink(f"{subfolder}/{found[0]}", label))
        if len(links) == _RECENT:
            break
    if links:
        yield links
    if len(reports) > len(links) == _RECENT:
        older = counted(len(reports) - _RECENT, "older report")
        yield [f"and {older} in the folder ", OwnLink(f"{subfolder}/", f"{subfolder}/")]


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SitemonError(
            f"Cannot write reports to {folder}: {error.strerror}. Make the folder writable or set "
            "`report_dir`. The check is stored, and the next one will write its report."
        ) from error
