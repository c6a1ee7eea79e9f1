"""The links and assets of the visited pages: which to request, and the pages that name each broken one."""

from array import array
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from sitemon.audit import rules
from sitemon.audit.findings import MAX_EXAMPLES, Findings
from sitemon.audit.result import Case
from sitemon.core.progress import Progress
from sitemon.core.spool import SortedSpool, Spool, batched
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.address import decoded, path_of
from sitemon.model.text import counted, shorten, verb
from sitemon.model.visit import Visit
from sitemon.visiting.link_rules import SiteLinks, fault_of, may_be_unlisted
from sitemon.visiting.targets import Targets
from sitemon.visiting.visitor import Visitor

MOST_ASSETS = 500  # without a crawl

_BATCH = 50
_PAGES_NAMED = 3
_PATH_WIDTH = 150
_HASH = "q"  # the type of an array's items


class Links:
    def __init__(self, client: Client, visitor: Visitor, site_links: SiteLinks) -> None:
        self._clock, self._site_links, self._targets = client.clock, site_links, Targets(client, visitor)
        # Each page's URL with the hashes of its links and of its assets, since menus repeat on every page.
        self._pages: Spool[tuple[str, bytes, bytes]] = Spool()
        self.requested = 0  # URLs that no sitemap lists
        self.unanswered = 0  # of those
        self._first_unanswered = ""

    def add(self, key: str, url: str, visit: Visit) -> tuple[list[str], list[str]]:
        """Takes a confirmed visit. Returns the keys of the page's links and of its assets."""
        if fault_of(visit):
            self._targets.note(key, visit)
        if not visit.is_readable:
            return [], []
        links, assets = self._site_links.links_of(key, visit), self._site_links.assets_of(key, visit)
        self._pages.append((url, _hashes(links), _hashes(assets)))
        return links, assets

    def request(self, assets: Sequence[str], links: Sequence[str], per_second: float | None = None) -> None:
        for key, visit in self._targets.request(assets, links, Budget(self._clock), per_second).items():
            self.count_request(key, visit)

    def count_request(self, key: str, visit: Visit) -> None:
        self.requested += not visit.blocked
        if visit.inconclusive and not visit.blocked:
            self.unanswered += 1
            self._first_unanswered = self._first_unanswered or f"{_shown(key)}: {visit.inconclusive}"

    def caveats(self) -> Iterator[str]:
        if self.unanswered:
            requests = f"{counted(self.unanswered, 'request')} for a link or an asset"
            yield f"{requests} proved nothing. For example {self._first_unanswered.rstrip('.')}."

    def report(self, findings: Findings, noun: str) -> None:
        """One case for each broken URL, the most named first. `noun` says which pages were read."""
        faults = {key: fault for key, fault in self._targets.faults.items() if fault}
        for code, column, verbs in (
            (rules.BROKEN_ASSET, 2, ("loads", "load")),
            (rules.BROKEN_LINK, 1, ("links to", "link to")),
        ):
            named = self._named(faults, column)
            counts = Counter(key for key, _ in named)
            most_named = dict(counts.most_common(MAX_EXAMPLES))
            details = {
                key: f"{faults[key]}. {_who(map(itemgetter(1), pairs), counts[key], noun, verbs)}"
                for key, pairs in groupby(named, itemgetter(0))
                if key in most_named
            }
            examples = [Case(key, details[key]) for key in most_named]
            findings.add_counted(code, len(counts), examples, (Case(k, faults[k], url) for k, url in named))

    def _named(self, broken: Iterable[str], column: int) -> SortedSpool[tuple[str, str]]:
        """Each broken URL with each page that names it in that column."""
        by_hash = {hash(key): key for key in broken}
        pairs = (
            (by_hash[found], page[0])
            for page in (self._pages if by_hash else ())
            for found in by_hash.keys() & array(_HASH, page[column])
        )
        return SortedSpool(pairs, key=tuple)


class MostLinked:
    """Without a crawl, the assets and the most linked of the unlisted URLs are requested, as in a check."""

    def __init__(self, listed: Container[str], most_kept: int) -> None:
        self._listed, self._most_kept = listed, most_kept
        self._links: Counter[str] = Counter()
        self._assets: Counter[str] = Counter()
        self._is_cut = False

    def add(self, links: Iterable[str], assets: Iterable[str]) -> None:
        self._count(self._links, (key for key in links if may_be_unlisted(key) and key not in self._listed))
        self._count(self._assets, assets)

    def _count(self, counts: Counter[str], keys: Iterable[str]) -> None:
        for key in keys:
            if key in counts or len(counts) < self._most_kept:
                counts[key] += 1
            else:
                self._is_cut = True

    def request(self, links: Links, most: int, also: Container[str], progress: Progress) -> None:
        """The keys in `also` are requested besides, if a visited page names them."""
        assets, others = self._choose(self._assets, MOST_ASSETS, also), self._choose(self._links, most, also)
        wanted, are_assets = [*dict.fromkeys([*assets, *others])], {*assets}
        for number, batch in enumerate(batched(wanted, _BATCH)):
            progress("requesting links and assets", number * _BATCH, len(wanted))
            links.request([k for k in batch if k in are_assets], [k for k in batch if k not in are_assets])

    def _choose(self, counts: Counter[str], most: int, also: Container[str]) -> list[str]:
        chosen = [key for rank, (key, _) in enumerate(counts.most_common()) if rank < most or key in also]
        self._is_cut |= len(chosen) < len(counts)
        return chosen

    def caveats(self) -> Iterator[str]:
        if self._is_cut:
            yield "Only the most used of the links and assets were requested. `--crawl` follows them all."


def _hashes(keys: Iterable[str]) -> bytes:
    return array(_HASH, map(hash, keys)).tobytes()


def _shown(url: str) -> str:
    return shorten(decoded(path_of(url)), _PATH_WIDTH)


def _who(pages: Iterable[str], count: int, noun: str, verbs: tuple[str, str]) -> str:
    named = ", ".join(map(_shown, islice(pages, _PAGES_NAMED)))
    more = f" and {count - _PAGES_NAMED:,} more" if count > _PAGES_NAMED else ""
    return f"{counted(count, noun)} {verb(count, *verbs)} it: {named}{more}"
