"""The redirects of a build folder: the `_redirects` of Netlify and Cloudflare, and refresh pages."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from sitemon.core.spool import CompactSet
from sitemon.model.address import as_key, host_of, origin_of, page_key, path_of, resolve, without_www
from sitemon.model.errors import SitemonError
from sitemon.parse.page import parse_page

_MAX_HOPS = 5
_REFRESH_PAGE_BYTES = 65_536
# The source, the pairs of its query, the target and the status. A rule with a condition is not for everyone.
_RULE = re.compile(
    r"\s*+((?:/|https?://)\S*+)((?:\s++[^\s/=]++=\S*+)*+)\s++((?:/|https?://)\S*+)(?:\s++(\d{3})(!)?)?\s*+(?:#.*)?"
).fullmatch
_PLACEHOLDER = re.compile(r":([A-Za-z_]\w*)")
_REDIRECT_STATUSES = (None, "301", "302", "303", "307", "308")


class _Rule(NamedTuple):
    number: int
    origin: str  # empty for any
    segments: list[str]
    query: list[tuple[str, str]]
    target: str | None  # None for a rewrite or an error page, which hides the later rules
    is_forced: bool  # on Netlify, any other rule gives way to a file

    def values(self, key: str) -> dict[str, str] | None:
        """Those of the placeholders, if the rule matches."""
        path, _, query = path_of(key).partition("?")
        given, segments = dict(parse_qsl(query)), _segments(path)
        values, wanted = {}, self.segments
        if wanted and wanted[-1].endswith("*"):
            *wanted, last = wanted
            start, rest = last[:-1], "/".join(path.split("/")[1 + len(wanted) :])
            if not rest.startswith(start):
                return None
            values["splat"], segments = rest.removeprefix(start), segments[: len(wanted)]
        if len(segments) != len(wanted) or self.origin not in ("", origin_of(key)):
            return None
        pairs = [
            *zip(wanted, segments, strict=True),
            *((want, given.get(name, "")) for name, want in self.query),
        ]
        for pattern, value in pairs:
            if value and _PLACEHOLDER.fullmatch(pattern):
                values[pattern[1:]] = value
            elif unquote(pattern) != unquote(value):
                return None
        return values


class _Match(NamedTuple):
    target: str | None  # a key
    is_forced: bool


class BuildRedirects:
    def __init__(self, folder: Path, urls: Iterable[str], listed: Iterable[str] = ()) -> None:
        """`urls` are the site's pages on both sides, and `listed` the keys of the build's."""
        self._folder = folder
        self._listed_paths = CompactSet(map(path_of, listed))
        self._base = _base_path(folder, urls)
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)  # by the path before any placeholder
        for rule in _read_rules(folder / "_redirects"):
            fixed = next((n for n, s in enumerate(rule.segments) if s[:1] == ":" or s[-1:] == "*"), None)
            self._rules[unquote("/".join(rule.segments[:fixed]))].append(rule)

    def end_of(self, url: str) -> str | None:
        hops = self.hops(as_key(url))
        return hops[-1] if hops else None

    def hops(self, key: str) -> list[str]:
        """The keys that a page's redirects lead through. Empty if they never end."""
        seen = [key]
        while without_www(host_of(seen[-1])) == without_www(host_of(key)):
            target = self._target(seen[-1])
            if target is None:
                break
            if target in seen or len(seen) > _MAX_HOPS:
                return []
            seen.append(target)
        # The host adds or removes a trailing slash by itself.
        listed = self._listed_with_other_ending(seen[-1])
        if listed and (len(seen) > 1 or self._file(key)):
            seen.append(listed)
        return seen[1:]

    def file_before_rule(self, key: str) -> str | None:
        """The name of a file that is served at the URL although a rule would redirect it."""
        rule, file = self._rule_for(key), self._file(key)
        is_in_the_way = rule and rule.target and not rule.is_forced and file and not self._refresh(key)
        return file.relative_to(self._folder).as_posix() if file and is_in_the_way else None

    def _target(self, key: str) -> str | None:
        rule, file = self._rule_for(key), self._file(key)
        if rule and (rule.is_forced or not file):
            return rule.target
        return self._refresh(key)

    def _rule_for(self, key: str) -> _Match | None:
        """The first that matches."""
        segments = _segments(path_of(key).partition("?")[0])
        starts = {unquote("/".join(segments[:end])) for end in range(len(segments) + 1)}
        for rule in sorted(rule for start in starts for rule in self._rules.get(start, ())):
            if (values := rule.values(key)) is not None:
                target = _page_at(key, _filled(rule.target, values)) if rule.target else None
                return _Match(target, rule.is_forced)
        return None

    def page(self, key: str, most_bytes: int = _REFRESH_PAGE_BYTES) -> bytes | None:
        """The start of the file that is served at a URL."""
        if file := self._file(key):
            with suppress(OSError), file.open("rb") as opened:
                return opened.read(most_bytes)
        return None

    def _refresh(self, key: str) -> str | None:
        start = self.page(key)
        refresh = parse_page(start, key).refresh if start and b"refresh" in start.lower() else None
        target = _page_at(key, refresh.url) if refresh else None
        return None if target == key else target

    def _file(self, key: str) -> Path | None:
        """The one that is served at a URL."""
        path = unquote(path_of(key).partition("?")[0], errors="surrogateescape")
        if ".." in path.replace("\\", "/").split("/") or "\0" in path:
            return None
        name = path.removeprefix(self._base).strip("/")
        files = (self._folder / file for file in (name, f"{name}/index.html".lstrip("/"), f"{name}.html"))
        return next(filter(os.path.isfile, files), None)  # `Path.is_file` raises for a name that is too long

    def _listed_with_other_ending(self, key: str) -> str | None:
        url, mark, query = key.partition("?")
        if path_of(url) == "/" or path_of(key) in self._listed_paths:
            return None
        other = (url[:-1] if url.endswith("/") else url + "/") + mark + query
        return other if path_of(other) in self._listed_paths else None


def _base_path(folder: Path, urls: Iterable[str]) -> str:
    """A site that is published under /docs/ has no such folder in its build."""
    shared: list[str] | None = None
    for url in urls:
        folders = path_of(as_key(url)).partition("?")[0].split("/")[1:-1]
        shared = folders if shared is None else shared
        while shared != folders[: len(shared)]:
            shared.pop()
        if not shared:
            break
    present = {path.name for path in folder.iterdir()}
    absent = takewhile(lambda name: name not in present, map(unquote, shared or ()))
    return "".join(f"/{name}" for name in absent) + "/"


def _read_rules(path: Path) -> Iterator[_Rule]:
    try:
        text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError as error:
        raise SitemonError(f"Cannot read {path}: {error.strerror}.") from None
    for number, line in enumerate(text.splitlines()):
        if found := _RULE(line):
            source, query, target, status, force = found.groups()
            key = page_key("http://any" + source if source.startswith("/") else source)
            if key and "?" not in key:
                origin = "" if source.startswith("/") else origin_of(key)
                pairs = parse_qsl("&".join(query.split()))
                yield _Rule(
                    number,
                    origin,
                    _segments(path_of(key)),
                    pairs,
                    target if status in _REDIRECT_STATUSES else None,
                    is_forced=bool(force),
                )


def _segments(path: str) -> list[str]:
    """A trailing slash makes no difference to a rule."""
    return path.rstrip("/").split("/")[1:]


def _filled(target: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), target)


def _page_at(base: str, link: str) -> str | None:
    return page_key(resolve(base, link.partition("#")[0]) or "")
