"""The report folder: a folder of reports for each site, and an index page."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, tzinfo
from pathlib import Path
from typing import NamedTuple

from sitemon.model.errors import SitemonError
from sitemon.model.result import Check, Result, SiteStatus
from sitemon.report.files import remove_leftovers, replacing
from sitemon.report.html import write_html
from sitemon.report.status import status_views
from sitemon.report.templating import environment

INDEX = "index.html"
_RECENT = 6
# Lower case only, since many file systems would give `Shop` and `shop` one folder.
_SAFE_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,78}(?<!\.)").fullmatch
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?").fullmatch
_REPORT_NAME = re.compile(r"(\d{4}-\d\d-\d\d)-(\d{6,})(-alert|\.recheck-(\d{6}))?\.html").fullmatch


class _Link(NamedTuple):
    href: str
    check: int
    day: str
    raised: bool
    recheck: str  # its time; empty for a check


class _Reports(NamedTuple):
    folder: str
    recent: list[_Link]
    older: int


def report_path(folder: Path, site: str, check: Check, zone: tzinfo) -> Path:
    name = f"{check.at.astimezone(zone):%Y-%m-%d}-{check.number:06}{'-alert' if check.raised else ''}.html"
    return folder / site_folder(site) / name


def save_report(folder: Path, result: Result, zone: tzinfo) -> Path:
    path = report_path(folder, result.site, result.as_check(), zone)
    with _writing(folder), replacing(path) as out:
        write_html([result], out, zone)
    return path


def save_recheck_report(folder: Path, result: Result, zone: tzinfo) -> Path:
    """Of the alerts that a recheck raised or resolved. The report of the check before it stays as it is."""
    at = result.at.astimezone(zone)
    path = folder / site_folder(result.site) / f"{at:%Y-%m-%d}-{result.check:06}.recheck-{at:%H%M%S}.html"
    with _writing(folder), replacing(path) as out:
        write_html([result], out, zone)
    return path


def save_index(folder: Path, statuses: Sequence[SiteStatus], zone: tzinfo) -> Path:
    with _writing(folder), replacing(folder / INDEX) as out:
        sites = [(view, _recent_reports(folder, view.status.site)) for view in status_views(statuses, zone)]
        out.writelines(environment().get_template("index.html").generate(sites=sites))
    return folder / INDEX


def unwritten_reports(folder: Path, result: Result, zone: tzinfo) -> list[int]:
    """The earlier checks with news that are later than the site's newest report, oldest first."""
    numbers = []
    with _writing(folder):
        for check in reversed(result.trend[:-1]):
            if check.baseline or check.counts or check.raised or check.resolved or check.edited:
                if report_path(folder, result.site, check, zone).exists():
                    break
                numbers.append(check.number)
    return numbers[::-1]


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


def _recent_reports(folder: Path, site: str) -> _Reports:
    """Names alone tell all that the index shows, so no report is opened."""
    subfolder = site_folder(site)
    try:
        names = os.listdir(folder / subfolder)  # noqa: PTH208 (a Path for each name is ten times slower)
    except (FileNotFoundError, NotADirectoryError):
        return _Reports(subfolder, [], 0)
    remove_leftovers(folder / subfolder, names)  # here too, since a quiet site gets no new report
    links: list[_Link] = []
    # A check has two reports if its later visits raised an alert. That one is listed, as it sorts last.
    named = filter(None, map(_REPORT_NAME, sorted(names, reverse=True)))
    reports = list({(found[2], found[4] and found[0]): found for found in named}.values())
    for found in reports:
        try:
            day = date.fromisoformat(found[1])
        except ValueError:
            continue
        href, raised = f"{subfolder}/{found[0]}", found[3] == "-alert"
        recheck = f"{found[4][:2]}:{found[4][2:4]}" if found[4] else ""
        links.append(_Link(href, int(found[2]), f"{day.day} {day:%b}", raised, recheck))
        if len(links) == _RECENT:
            break
    return _Reports(subfolder, links, len(reports) - len(links) if len(links) == _RECENT else 0)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SitemonError(
            f"Cannot write reports to {folder}: {error.strerror}. Make the folder writable or set "
            "`report_dir`. The check is stored, and the next one will write its report."
        ) from error
