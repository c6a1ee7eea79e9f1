"""The rules that one file's entries can be judged by on their own."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import accumulate

from sitemon.audit import rules
from sitemon.audit.files import ScopeTest
from sitemon.audit.findings import Fault, Findings, as_written
from sitemon.audit.pages import PageEntry, read_links
from sitemon.audit.result import Age
from sitemon.audit.rules import Unit
from sitemon.model.address import page_key, resolve
from sitemon.model.dates import Moment, moment_of
from sitemon.model.entry import CHANGEFREQS, unpack
from sitemon.model.file import FileKind
from sitemon.model.text import shorten
from sitemon.parse.collector import date_problem
from sitemon.sitemaps.reader import Parsed

MAX_URL = 2_047

_DECIMAL = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)", re.ASCII).fullmatch
_NAMED_LIKE_A_SITEMAP = re.compile(r"/[^/?]*sitemap[^/?]*(?:/[^/?]+)?\.xml(?:\.gz)?(?:\?|$)", re.I).search
_MAX_NAME_SEARCHED = 300  # the search is quadratic


class Entries:
    """One file's entries. What concerns no listed page becomes a finding at once."""

    def __init__(
        self,
        parsed: Parsed,
        name: str,
        counts: Callable[[str], bool] | None,
        findings: Findings,
        now: datetime,
    ) -> None:
        document = parsed.document
        self.listings = [entry for entry in document.listings if not counts or counts(entry[0])]
        self.file_faults: list[Fault] = []
        self._lastmods = Lastmods(Counter(entry[2] for entry in self.listings), now)
        self._remarks: defaultdict[str, list[Fault]] = defaultdict(list)
        self._extensions: Counter[str] = Counter()
        self._is_feed = document.kind is FileKind.FEED
        self._is_news = 2 * document.news_entries >= document.entries > 0
        self._sort_remarks(parsed, name, counts, findings)
        if not (self._is_feed or self._is_news) and (fault := self._lastmods.uniformity()):
            self.file_faults.append(fault)

    def _sort_remarks(
        self, parsed: Parsed, name: str, counts: Callable[[str], bool] | None, findings: Findings
    ) -> None:
        document = parsed.document
        listed = {entry[0] for entry in document.listings} if document.remarks else set()
        for code, url, detail in document.remarks:
            if rules.RULES[code].unit is Unit.FILE:
                self.file_faults.append((code, detail))
                continue
            key = page_key(resolve(parsed.url, url) or "" if url.startswith("/") else url) or ""
            is_left_out = key in listed and counts and not counts(key)
            if is_left_out or (self._is_feed and code == rules.DUPLICATE_URL):
                continue
            if key in listed and code != rules.RELATIVE_URL:
                self._remarks[key].append((code, detail))
            else:
                # An entry that has no URL goes by its file's.
                findings.add(code, name if url == parsed.url else url, detail, name)

    def page_entries(self, file: int, scope_problem: ScopeTest | None) -> Iterator[PageEntry]:
        verdicts, remarks = self._lastmods.verdicts, self._remarks
        for key, url, lastmod, details in self.listings:
            age, date_fault = verdicts[lastmod]
            targets, faults, extension = _read_details(details)
            if extension:
                self._extensions[extension] += 1
            if date_fault:
                faults += (date_fault,)
            if key in remarks:
                faults += tuple(remarks[key])
            if len(url) > MAX_URL or " " in url or ".xml" in url:
                faults += tuple(_url_faults(as_written(url)))
            if scope_problem and (problem := scope_problem(key)):
                faults += ((rules.OUT_OF_SCOPE, problem),)
            yield key, url, file, age.value, targets, faults

    def purpose(self) -> str | None:
        """Files of different purposes may list the same page. None for a feed. Ask after `page_entries`."""
        if self._is_feed or self._is_news:
            return None if self._is_feed else "news"
        return next(
            (name for name, pages in self._extensions.items() if pages == len(self.listings)), "pages"
        )


def _url_faults(url: str) -> Iterator[Fault]:
    if len(url) > MAX_URL:
        yield rules.URL_TOO_LONG, f"it has {len(url):,} characters"
    if " " in url:
        yield rules.INVALID_URL, "it has a space in it"
    path = url if url.startswith("/") else "/" + url.split("/", 3)[-1]
    if len(path) <= _MAX_NAME_SEARCHED and _NAMED_LIKE_A_SITEMAP(path):
        yield rules.SITEMAP_AS_PAGE, ""


@lru_cache(maxsize=256)
def _read_details(packed: str | None) -> tuple[tuple[str, ...], tuple[Fault, ...], str | None]:
    """The keys of the language links, the faults, and the extension that says most about the file."""
    details = unpack(packed)
    targets, faults = read_links(details.hreflang)
    if details.priority and not (_DECIMAL(details.priority) and float(details.priority) <= 1):
        faults.append((rules.INVALID_PRIORITY, f"it says “{shorten(details.priority, 60)}”"))
    if details.changefreq and details.changefreq not in CHANGEFREQS:
        hint = ", and must be in lower case" if details.changefreq.lower() in CHANGEFREQS else ""
        faults.append((rules.INVALID_CHANGEFREQ, f"it says “{shorten(details.changefreq, 60)}”{hint}"))
    extension = next((name for name in ("videos", "images", "hreflang") if getattr(details, name)), None)
    return targets, tuple(faults), extension


_EARLIEST_ZONE = timedelta(hours=14)
_CLOCK_ERROR = timedelta(hours=1)
_AGES = ((7, Age.WEEK), (30, Age.MONTH), (365, Age.YEAR), (3 * 365, Age.THREE_YEARS))

_ONE_BUILD = timedelta(minutes=5)
_NEARLY_ALL = 0.9
# A small site may well be written in a day, but hardly within minutes.
_FEWEST_WITH_ONE_TIME = 20
_FEWEST_WITH_ONE_DATE = 50


class Lastmods:
    """The lastmods of one file, each distinct text judged once."""

    def __init__(self, texts: Counter[str | None], now: datetime) -> None:
        self._now = now
        self._dated: list[tuple[Moment, str, int]] = []
        self.verdicts = {text: self._judge(text, pages) for text, pages in texts.items()}

    def _judge(self, text: str | None, pages: int) -> tuple[Age, Fault | None]:
        if text is None:
            return Age.MISSING, None
        moment, problem = moment_of(text), date_problem(text)
        if problem or not moment:
            return Age.UNUSABLE, (rules.INVALID_LASTMOD, problem or "")
        age = self._now - moment.instant
        if -age > (_EARLIEST_ZONE if moment.is_date else _CLOCK_ERROR):
            return Age.UNUSABLE, (rules.FUTURE_LASTMOD, f"it says “{shorten(text, 60)}”")
        self._dated.append((moment, text, pages))
        return next((name for days, name in _AGES if age.days < days), Age.OLDER), None

    def uniformity(self) -> Fault | None:
        if not self._dated:
            return None
        self._dated.sort(key=lambda dated: dated[0].instant)
        seconds = [moment.instant.timestamp() for moment, _, _ in self._dated]
        before = [0, *accumulate(pages for _, _, pages in self._dated)]
        window = _ONE_BUILD.total_seconds()
        alike, first = max(
            (before[bisect_right(seconds, start + window)] - before[position], position)
            for position, start in enumerate(seconds)
        )
        moment, text, _ = self._dated[first]
        fewest = _FEWEST_WITH_ONE_DATE if moment.is_date else _FEWEST_WITH_ONE_TIME
        if alike < max(fewest, _NEARLY_ALL * before[-1]):
            return None
        when = shorten(text, 60) + ("" if moment.is_date else ", give or take minutes")
        return rules.UNIFORM_LASTMOD, f"{alike:,} of {before[-1]:,} dated pages say {when}"
