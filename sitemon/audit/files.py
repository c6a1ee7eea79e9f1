"""What is wrong with a file as a whole, and with where it is published."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from sitemon.audit import rules
from sitemon.audit.findings import Fault, Findings, as_written
from sitemon.model.address import as_key, host_of, origin_of, path_of, site_identity, without_www
from sitemon.model.file import Failure, FileKind, FileOutcome, FileState
from sitemon.model.freshness import stale_contents
from sitemon.model.memory import Content, Place
from sitemon.model.text import shorten
from sitemon.parse.robots import GOOGLEBOT, Robots
from sitemon.sitemaps.reader import Parsed
from sitemon.sitemaps.survey import STAND_IN_ORIGIN, Survey

ScopeTest = Callable[[str], str | None]  # from a key to why it is out of scope


class Location:
    def __init__(self, survey: Survey, origin: str | None) -> None:
        self._survey = survey
        self._rules: dict[str, Robots | None] = {}  # by origin
        robots_url = f"{origin or STAND_IN_ORIGIN}/robots.txt"
        self._hosts = {_site_of(robots_url)}
        if survey.client and origin:
            robots_url = survey.client.robots(origin).url
            self._hosts.add(_site_of(robots_url))  # the whole site may redirect to another domain
        self._own_rules = None if survey.robots is None else Robots(survey.robots, robots_url)
        # None if there is no robots.txt to go by
        self.named = set(map(site_identity, self._own_rules.sitemaps)) if self._own_rules else None

    def adopt(self, origin: str) -> None:
        """Take a build folder for the site that most of its pages are on."""
        self._hosts.add(_site_of(origin + "/"))
        self._rules.clear()

    def blocks_google(self, url: str, key: str) -> str | None:
        """The line that does, in words. Rules match a URL as it is written, and not its key."""
        origin = origin_of(key)
        if origin not in self._rules:
            if _site_of(key) not in self._hosts:
                return None
            self._rules[origin] = self._rules_of(origin)
        return _blocking_line(self._rules[origin], url)

    def blocks_google_too(self, url: str) -> str | None:
        """For a URL on any host that robots.txt has kept sitemon from."""
        return _blocking_line(self._rules_of(origin_of(url)), url)

    def _rules_of(self, origin: str) -> Robots | None:
        if self._survey.client is None:
            return self._own_rules
        # The www twin and the other scheme each have a robots.txt of their own.
        file = self._survey.client.robots(origin)
        return Robots(file.text, file.url) if file.text else None

    def scope_test(self, url: str, root_url: str) -> ScopeTest | None:
        """For the pages of the file at `url`, which was reached through the sitemap at `root_url`."""
        if self._survey.client is None:
            return None
        places = [as_key(place) for place in (url, root_url)]
        hosts = self._hosts | set(map(_site_of, places))
        is_secure = places[0].startswith("https:")
        # A sitemap that robots.txt names, itself or through an index, speaks for the whole host.
        folders = tuple(map(_folder_of, places)) if self.named == set() else ("/",)
        start = origin_of(places[0]) + folders[0]

        def problem(key: str) -> str | None:
            if key.startswith(start):
                return None
            if _site_of(key) not in hosts:
                return f"it is on {host_of(key)}, and the sitemap on {host_of(places[0])}"
            if is_secure and key.startswith("http:"):
                return "it has http, and the sitemap https"
            if not (path_of(key) + "/").startswith(folders):
                return f"it is not under {min(folders, key=len)}, where the sitemap is"
            return None

        return problem


def _blocking_line(rules: Robots | None, url: str) -> str | None:
    line = rules and rules.disallow_line(url, GOOGLEBOT)
    return f"robots.txt says `{shorten(line, 100)}`" if line else None


def _site_of(url: str) -> str:
    return without_www(host_of(url))


def _folder_of(key: str) -> str:
    return path_of(key).partition("?")[0].rpartition("/")[0] + "/"


MAX_ENTRIES = 50_000
MAX_BYTES = 52_428_800
MAX_NEWS = 1_000

_NAMED_LIKE_NEWS = re.compile(
    r"(?:(?<![a-z])|google|sitemap)news(?:(?![a-z])|sitemap|feed)", re.IGNORECASE
).search


class Files:
    def __init__(self, findings: Findings, location: Location) -> None:
        self._findings = findings
        self._location = location
        self.outcomes: list[FileOutcome] = []
        self._names: dict[str, str] = {}  # by key, like the next
        self._root_urls: dict[str, str] = {}
        self._roots: dict[str, str] = {}  # identity → name
        self._children: set[str] = set()  # identities
        self._final_urls: set[str] = set()

    def add_failed(self, place: Place, name: str, failure: Failure, *, is_finding: bool = True) -> None:
        """A file that is blocked for sitemon alone is no fault of the site."""
        cause, index = failure.cause, self._names.get(place.parent or "", "")
        if failure.barred and (line := self._location.blocks_google_too(failure.barred)):
            cause = line
            self._findings.add(rules.SITEMAP_BLOCKED, name, line, index)
        elif is_finding and not failure.barred:
            self._findings.add(rules.UNREADABLE, name, cause, index)
        self.outcomes.append(FileOutcome(as_written(name), FileState.FAILED, 0, cause))

    def is_repeat(self, parsed: Parsed) -> bool:
        """Several URLs may redirect to one file."""
        return parsed.url in self._final_urls

    def add(self, place: Place, name: str, parsed: Parsed, pages: int, faults: list[Fault]) -> None:
        """`faults` are those of the whole file that its entries brought to light."""
        document = parsed.document
        self.outcomes.append(FileOutcome(as_written(name), FileState.READ, pages, kind=document.kind))
        self._root_urls[place.key] = self.root_url(place, parsed)
        self._names[place.key] = name
        self._final_urls.add(parsed.url)
        self._children.update(map(site_identity, document.children))
        if place.parent is None:
            self._roots[site_identity(place.url)] = name
        self._findings.add_all(
            [*faults, *_faults(place, parsed)], name, self._names.get(place.parent or "", "")
        )

    def root_url(self, place: Place, parsed: Parsed) -> str:
        return self._root_urls.get(place.parent or "", parsed.url)

    def judge_freshness(self, contents: dict[str, Content], now: datetime) -> None:
        """`contents` is by key."""
        for key, (since, usual_gap) in stale_contents(contents, now).items():
            pace = "day" if usual_gap.days == 1 else f"{usual_gap.days:,} days"
            detail = f"its newest lastmod is {since}; until then it had a new one about every {pace}"
            self._findings.add(rules.STALE, self._names[key], detail)

    def judge_with_robots(self) -> None:
        for key, name in self._names.items():
            if line := self._location.blocks_google(key, key):
                self._findings.add(rules.SITEMAP_BLOCKED, name, line)
        named = self._location.named
        # An index that robots.txt names and this audit did not read may list any of the roots.
        if named is not None and named <= self._roots.keys():
            for identity, name in self._roots.items():
                if identity not in named and identity not in self._children:
                    self._findings.add(rules.NOT_IN_ROBOTS, name)


def _faults(place: Place, parsed: Parsed) -> Iterator[Fault]:
    document = parsed.document
    if parsed.status >= 400:
        yield rules.BAD_STATUS, f"HTTP {parsed.status}"
    if document.entries > MAX_ENTRIES:
        yield rules.TOO_MANY_URLS, f"it has {document.entries:,} entries"
    if parsed.size > MAX_BYTES:
        yield rules.TOO_LARGE, f"it has {parsed.size:,} bytes, and {MAX_BYTES:,} are allowed"
    if document.news_entries > MAX_NEWS:
        yield rules.TOO_MANY_NEWS, f"it has {document.news_entries:,} articles"
    if document.kind is FileKind.INDEX and place.parent:
        yield rules.NESTED_INDEX, ""
    # A feed or news sitemap runs empty in a quiet week, and then only its name tells what it is.
    is_rolling = document.kind is FileKind.FEED or _NAMED_LIKE_NEWS(path_of(place.key))
    if not document.entries and not is_rolling:
        yield rules.EMPTY, ""
