"""What only shows once all files are read: pages listed twice, blocked pages, and hreflang."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import pycountry

from sitemon.audit import rules
from sitemon.audit.files import Location
from sitemon.audit.findings import Fault, Findings
from sitemon.audit.result import Age
from sitemon.core.progress import Progress
from sitemon.core.spool import SortedSpool, Spool
from sitemon.model.address import origin_of, page_key, section_of
from sitemon.model.text import shorten

_SHAPE = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?", re.I | re.ASCII).fullmatch


def read_links(links: Sequence[tuple[str, str]]) -> tuple[tuple[str, ...], list[Fault]]:
    """The keys that a page's links lead to, and what is wrong with the links."""
    targets: dict[str, None] = {}
    by_language: dict[str, str] = {}
    problems = []
    for language, url in links:
        if problem := code_problem(language):
            problems.append(f"{_quoted(language)} {problem}")
        if key := page_key(url):
            targets[key] = None
            if by_language.setdefault(language.lower(), key) != key:
                problems.append(f"{_quoted(language)} leads to more than one URL")
        else:
            written = f", only “{shorten(url, 100)}”" if url else ""
            problems.append(f"{_quoted(language)} has no full URL{written}")
    return tuple(targets), [(rules.HREFLANG_INVALID, problem) for problem in problems]


def leaves_itself_out(key: str, targets: Sequence[str], faults: Iterable[Fault]) -> bool:
    """An invalid link may be the one that was meant for the page itself."""
    return bool(targets) and key not in targets and all(code != rules.HREFLANG_INVALID for code, _ in faults)


def _quoted(language: str) -> str:
    return f"“{shorten(language, 30)}”"


@lru_cache(maxsize=1024)
def code_problem(code: str) -> str | None:
    """Why Google does not accept this hreflang value, in words that follow the value."""
    if code.lower() == "x-default":
        return None
    shape = _SHAPE(code)
    if not shape:
        return (
            "needs a hyphen, not an underscore" if _SHAPE(code.replace("_", "-")) else "is no language code"
        )
    language, script, region = shape.groups()
    if not pycountry.languages.get(alpha_2=language):
        is_country = pycountry.countries.get(alpha_2=language)
        return "starts with a country, not a language" if is_country else "has no known two-letter language"
    if script and not pycountry.scripts.get(alpha_4=script):
        return "names no known script"
    if region and region.isdigit():
        # es-419 is a valid language tag elsewhere on the web.
        return "has a numbered region, which Google does not support"
    if region and not pycountry.countries.get(alpha_2=region):
        return "names no known country" + (": the United Kingdom is GB" if region.upper() == "UK" else "")
    return None


# (key, url, file, age, the keys of its language links, faults): one file's entry for one page
PageEntry = tuple[str, str, int, str, tuple[str, ...], tuple[Fault, ...]]
# (the target's key, the key of the page that links to it, that page's url, its file)
_Link = tuple[str, str, str, int]
# (key, url, the name of a file that lists it, the keys of its language links in the sitemaps)
ListedPage = tuple[str, str, str, tuple[str, ...]]

_SECTIONS_KEPT = 1_000  # a site may have a folder for every page
_AGE_RANKS = {age.value: rank for rank, age in enumerate(Age)}


class Pages:
    def __init__(self, findings: Findings, location: Location, folder: str | None) -> None:
        self._findings = findings
        self._location = location
        self._folder = folder
        self._entries: SortedSpool[PageEntry] = SortedSpool()
        self._links: SortedSpool[_Link] = SortedSpool()
        self._unreturned: SortedSpool[tuple[str, str, int, str]] = SortedSpool()
        self.files: list[tuple[str, str | None]] = []  # each one's name and purpose, by its number
        self.total = 0
        self.sections: Counter[str] = Counter()
        self.ages: Counter[str] = Counter()
        self.distinct: Spool[ListedPage] = Spool()

    @property
    def has_language_links(self) -> bool:
        return len(self._links) > 0

    def add(self, entries: Iterable[PageEntry]) -> None:
        for entry in entries:
            self._entries.append(entry)
            key, url, file, _, targets, _ = entry
            for target in targets:
                if target != key:
                    self._links.append((target, key, url, file))

    def usual_origin(self) -> str | None:
        origins = groupby(origin_of(entry[0]) for entry in self._entries)
        return max(((sum(1 for _ in run), origin) for origin, run in origins), default=(0, None))[1]

    def judge(self, progress: Progress, *, return_links: bool, keep_pages: bool) -> None:
        links = groupby(self._links if return_links else (), itemgetter(0))
        linked, inbound = next(links, (None, iter(())))
        done = 0
        for batch in self._entries.batches():
            for key, group in groupby(batch, itemgetter(0)):
                entries = list(group)
                targets = self._judge_page(key, entries, keep_pages)
                # Links to pages that are not listed are passed over: those pages may link back in their HTML.
                while linked is not None and linked <= key:
                    if linked == key:
                        self._note_unreturned(inbound, targets, entries[0][1])
                    linked, inbound = next(links, (None, iter(())))
            done += len(batch)
            progress("judging pages", done, len(self._entries))
        for _, group_of_links in groupby(self._unreturned, itemgetter(0)):
            found = list(group_of_links)
            faults = [(rules.HREFLANG_NO_RETURN, f"{target} does not link back") for *_, target in found]
            self._findings.add_all(faults, found[0][1], self.files[found[0][2]][0])

    def _judge_page(self, key: str, entries: list[PageEntry], keep: bool) -> tuple[str, ...]:
        """Returns the keys that the page links to."""
        _, url, file, age, targets, faults = entries[0]
        if len(entries) > 1:
            file = next((entry[2] for entry in entries if entry[5]), file)
            age = min((entry[3] for entry in entries), key=_AGE_RANKS.__getitem__)
            targets = tuple(target for entry in entries for target in entry[4])
            faults = (
                *(fault for entry in entries for fault in entry[5]),
                *self._repeats(entries, file),
            )
        if leaves_itself_out(key, targets, faults):
            faults += ((rules.HREFLANG_NO_SELF, ""),)
        if line := self._location.blocks_google(url, key):
            faults += ((rules.BLOCKED_BY_ROBOTS, line),)
        if faults:
            self._findings.add_all(faults, url, self.files[file][0])
        if keep:
            self.distinct.append((key, url, self.files[file][0], targets))
        self._count(key, age)
        return targets

    def _repeats(self, entries: list[PageEntry], own_file: int) -> Iterator[Fault]:
        purposes = Counter(self.files[entry[2]][1] for entry in entries)
        for entry in entries:
            name, purpose = self.files[entry[2]]
            if purpose and purposes[purpose] > 1 and entry[2] != own_file:
                yield rules.DUPLICATE_URL, f"also in {name}"

    def _note_unreturned(self, inbound: Iterable[_Link], targets: tuple[str, ...], url: str) -> None:
        returned = set(targets)
        for _, source, source_url, file in inbound:
            if source not in returned:
                self._unreturned.append((source, source_url, file, url))

    def _count(self, key: str, age: str) -> None:
        self.total += 1
        self.ages[age] += 1
        self.sections[section_of(key, self._folder)] += 1
        if len(self.sections) > 20 * _SECTIONS_KEPT:
            self.sections = Counter(dict(self.sections.most_common(_SECTIONS_KEPT)))
