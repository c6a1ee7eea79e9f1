"""URLs that differ on every read, because they hold a session id or the like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from sitemon.core.spool import SortedSpool
from sitemon.diff.staging import Stage
from sitemon.model.file import Failure
from sitemon.model.memory import FileRead
from sitemon.model.text import shorten

# Fewer pages with a short value may just be different pages, such as `?id=7` and `?id=8`.
_FEWEST_PAGES = 3
_LONG_VALUE = 16

_PARAMETER = re.compile(r"(?<=[?&;])([^=?&;/]+)=([^?&;]*)")
_SESSION_ID = re.compile(
    r"(?:;|(?<=[?&]))(?:[\w.-]*(?:sess[\w-]*|sid|token)|cfid|zenid)=[^?&;]*&?", re.IGNORECASE
)

_Readings = Sequence[Mapping[str, FileRead]]
# (the URL without its values, whether the second read gave it, its key, its file)
_Row = tuple[str, bool, str, int]


def without_session_id(key: str) -> str:
    """Without the parameters that are named like one."""
    return _SESSION_ID.sub("", key).rstrip("?&") if "=" in key else key


def fail_varying_files(readings: _Readings, stage: Stage) -> _Readings:
    """A file cannot be compared if its two reads list the same pages under other URLs."""
    if len(readings) < 2:
        return readings
    failures = {file: _failure(names) for file, names in _varying_parameters(readings, stage).items()}
    return [
        {
            key: replace(read, content=None, failure=failure)
            if (failure := failures.get(stage.number_of(key)))
            else read
            for key, read in reading.items()
        }
        for reading in readings
    ]


def _failure(names: set[str]) -> Failure:
    named = " and ".join(f"`{shorten(name, 40)}`" for name in sorted(names)[:3])
    return Failure(
        f"its URLs differ on every read, in the value of {named}. "
        "List the pages without a session id or any other value that changes"
    )


def _varying_parameters(readings: _Readings, stage: Stage) -> dict[int, set[str]]:
    """Their names, by file."""
    evidence: Counter[str] = Counter()
    files: defaultdict[str, set[int]] = defaultdict(set)
    for _, alike in groupby(SortedSpool(_in_one_read_only(readings, stage)), itemgetter(0)):
        for name, value, pair_files in _pairs(list(alike)):
            evidence[name] += _FEWEST_PAGES if len(value) >= _LONG_VALUE else 1
            files[name].update(pair_files)
    names = defaultdict(set)
    for name, pages in evidence.items():
        for file in files[name] if pages >= _FEWEST_PAGES else ():
            names[file].add(name)
    return names


def _in_one_read_only(readings: _Readings, stage: Stage) -> Iterator[_Row]:
    """The new URLs with parameters that one read lists and the other does not."""
    first, second = (
        {stage.version_of(key, read.content) for key, read in reading.items() if read.content}
        for reading in readings
    )
    for batch in stage.batches():
        for key, listed in groupby((d for d in batch if d[1] and "=" in d[0]), itemgetter(0)):
            versions = set(map(itemgetter(4), listed))
            if bool(versions & first) != bool(versions & second):
                shape = _PARAMETER.sub(r"\1", key)
                yield from ((shape, v in second, key, stage.file_of[v]) for v in versions)


def _pairs(rows: list[_Row]) -> Iterator[tuple[str, str, set[int]]]:
    """For each page that both reads list once: a parameter that differs, its value, and the files."""
    values: tuple[set[tuple[str, str]], set[tuple[str, str]]] = (set(), set())
    for _, is_second, key, _ in rows:
        values[is_second].update(_PARAMETER.findall(key))
    steady = {name for name, _ in values[0] & values[1]}
    pages = defaultdict(list)
    for row in rows:
        pages[tuple(value for name, value in _PARAMETER.findall(row[2]) if name in steady)].append(row)
    for page in pages.values():
        if sorted(is_second for is_second, _ in {row[1:3] for row in page}) == [False, True]:
            for name, value in _PARAMETER.findall(page[0][2]):
                if name not in steady:
                    yield name, value, {row[3] for row in page}
