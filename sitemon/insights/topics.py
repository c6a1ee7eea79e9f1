"""Topics: the runs of words that pages share in their URLs and titles."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice, zip_longest
from typing import NamedTuple

from sitemon.insights.patterns import find_patterns
from sitemon.insights.words import (
    Vocabulary,
    brand_finder,
    is_notice,
    is_number_or_id,
    path_parts,
    title_boilerplate,
    title_parts,
    words_of,
)
from sitemon.model.topic import PageGroup, SitePages, TitledPage, Topic

_MOST_WORDS = 8  # of a topic
_WORDS_THAT_RANK = 3  # a longer run is no better a topic
_SAMPLE = 5_000  # pages of each site that tell the languages
_EXAMPLES = 3  # or one for each rival, if that is more
_BREAK = ""  # between phrases: no run goes across it


class _Item(NamedTuple):
    """A page, or all the pages of a pattern, which count as one."""

    site: int
    pages: list[TitledPage]
    glob: str | None = None


class _Run(NamedTuple):
    sites: int
    words: tuple[str, ...]
    items: tuple[int, ...]


def find_gaps(site: SitePages, rivals: Sequence[SitePages]) -> Iterator[Topic]:
    """The topics of the rivals that no page of the site has, those with the most rivals first."""
    index = _Index([r._replace(pages=[*filterfalse(is_notice, r.pages)]) for r in rivals], [site])
    own: defaultdict[str, set[int]] = defaultdict(set)
    for number, page in enumerate(site.pages):
        for word in words_of(" ".join(path_parts(page.url) + title_parts(page.title))):
            own[index.vocabulary[word]].add(number)

    def is_covered(run: _Run) -> bool:
        """By a page that has all the words, in any order."""
        rarest, *others = sorted((own.get(word, set()) for word in run.words), key=len)
        return bool(rarest.intersection(*others))

    for run in _distinct(run for run in index.runs() if not is_covered(run)):
        by_site: dict[str, list[_Item]] = {other.name: [] for other in (site, *rivals)}
        for item in (index.items[number] for number in run.items):
            by_site[rivals[item.site].name].append(item)
        pages = {name: [page for item in items for page in item.pages] for name, items in by_site.items()}
        yield Topic(
            index.name_of(run),
            {name: len(found) for name, found in pages.items()},
            {name: sum(page.is_new for page in found) for name, found in pages.items()},
            _examples(by_site, max(_EXAMPLES, run.sites)),
        )


def group_by_topic(site: SitePages) -> list[PageGroup]:
    """The largest first. A page is in one group at most, and those of a pattern are in none."""
    index = _Index([site])
    left = {number: item for number, item in enumerate(index.items) if not item.glob}
    groups = []
    for run in index.runs():
        numbers = [number for number in run.items if number in left]
        if len(numbers) > 1 and 2 * len(numbers) >= len(run.items):
            groups.append(PageGroup(index.name_of(run), [left.pop(number).pages[0] for number in numbers]))
    return sorted(groups, key=lambda group: -len(group.pages))


def _distinct(runs: Iterable[_Run]) -> Iterator[_Run]:
    """Leaves out a run if better ones have half its pages. A phrase may stand beside one of its words."""
    claimed: dict[int, tuple[int, bool]] = {}
    for run in runs:
        strength = run.sites, len(run.words) > 1
        free = [item for item in run.items if claimed.get(item, (0, False)) < strength]
        if 2 * len(free) > len(run.items):
            claimed.update(dict.fromkeys(free, strength))
            yield run


def _examples(by_site: dict[str, list[_Item]], count: int) -> tuple[tuple[str, TitledPage], ...]:
    """From each site in turn: new pages first, then those with a title."""

    def rank(page: TitledPage) -> tuple[bool, bool, int]:
        return not page.is_new, not page.title, len(page.url)

    columns = (
        [(name, page) for page in sorted((min(item.pages, key=rank) for item in items), key=rank)[:count]]
        for name, items in by_site.items()
    )
    return tuple(islice(filter(None, chain.from_iterable(zip_longest(*columns))), count))


def _items(number: int, site: SitePages) -> Iterator[_Item]:
    patterns = find_patterns([page.url for page in site.pages])
    in_a_pattern = {place for pattern in patterns for place in pattern.members}
    yield from (_Item(number, [page]) for place, page in enumerate(site.pages) if place not in in_a_pattern)
    for pattern in patterns:
        yield _Item(number, [site.pages[place] for place in pattern.members], pattern.glob)


class _Index:
    """The words of some sites' pages. `others` only add their brands and languages."""

    def __init__(self, sites: Sequence[SitePages], others: Sequence[SitePages] = ()) -> None:
        everyone = [*sites, *others]
        self._boilerplate = [title_boilerplate(page.title for page in site.pages) for site in everyone]
        self._brands = brand_finder(everyone, (parts[0] for parts in self._boilerplate if parts))
        sample = (page for site in everyone for page in site.pages[:: 1 + len(site.pages) // _SAMPLE])
        texts = (" ".join(path_parts(page.url) + title_parts(page.title)) for page in sample)
        self.vocabulary = Vocabulary(Counter(chain.from_iterable(map(words_of, texts))))
        self.items = [item for number, site in enumerate(sites) for item in _items(number, site)]

    def _phrases(self, item: _Item) -> Iterator[list[str]]:
        """Of its title, its name and its folder. Folders further up say little about a page."""
        page = item.pages[0]
        steps = path_parts(item.glob or page.url)
        if len(steps) > 1 and len(words_of(steps[0])) == 1:
            del steps[0]  # a section, such as /blog, says what kind of page it is
        parts = [] if item.glob else title_parts(page.title)
        for text in [part for part in parts if part not in self._boilerplate[item.site]] + steps[-2:]:
            yield from map(words_of, self._brands.split(text))

    def runs(self) -> list[_Run]:
        """Each longest run that a pattern or two pages have, the best first."""
        text, item_at, form_of = [_BREAK], array("l", [0]), self.vocabulary.__getitem__
        for number, item in enumerate(self.items):
            for phrase in self._phrases(item):
                text += filter(None, map(form_of, phrase))
                text.append(_BREAK)
            item_at.extend([number] * (len(text) - len(item_at)))
        site_of, runs = [item.site for item in self.items], []
        patterns = {number for number, item in enumerate(self.items) if item.glob}
        growing: list[tuple[tuple[str, ...], Iterable[int]]] = [((), range(len(text)))]
        while growing:
            start, places = growing.pop()
            by_next_word, length = defaultdict(list), len(start)
            for place in places:
                by_next_word[text[place + length]].append(place)
            by_next_word.pop(_BREAK, None)
            for word, found in by_next_word.items():
                if item_at[found[0]] == item_at[found[-1]] and item_at[found[0]] not in patterns:
                    continue
                before = text[found[0] - 1]
                if before != _BREAK and all(text[place - 1] == before for place in found):
                    continue  # it is the end of a longer run
                items, words = tuple(dict.fromkeys(map(item_at.__getitem__, found))), (*start, word)
                runs.append(_Run(len({site_of[item] for item in items}), words, items))
                if len(words) < _MOST_WORDS:
                    growing.append((words, found))
        runs.sort(key=_rank)
        return runs

    def name_of(self, run: _Run) -> str:
        """As its pages write it most often, with the function words inside it."""
        names = Counter[str]()
        for phrase in chain.from_iterable(self._phrases(self.items[item]) for item in run.items[:20]):
            places = [place for place, word in enumerate(phrase) if self.vocabulary[word]]
            forms = tuple(self.vocabulary[phrase[place]] for place in places)
            for first in range(len(forms)):
                if forms[first : first + len(run.words)] == run.words:
                    written = phrase[places[first] : places[first + len(run.words) - 1] + 1]
                    names[" ".join(word for word in written if not is_number_or_id(word))] += 1
        return max(names, key=lambda name: (not name.isascii(), names[name]))


def _rank(run: _Run) -> tuple[int, int, int, tuple[str, ...]]:
    return -run.sites, -len(run.items) * min(len(run.words), _WORDS_THAT_RANK), -len(run.words), run.words
