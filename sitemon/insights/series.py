"""Series among new URLs. They are found in a sample, so that a million URLs cost little."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from sitemon.insights.patterns import FEWEST, find_patterns
from sitemon.model.change import Change
from sitemon.model.insight import Series

_SAMPLE = 20_000
_MOST = 10
_WORDS_OF_A_NAME = 4  # newcastle-under-lyme
_WORD = r"[^-/_.+?=&]+"


def find_series(new: Iterable[Change], total: int) -> tuple[Series, ...]:
    """The largest first, without their counts. `total` is the length of `new`."""
    if total < FEWEST:
        return ()
    keys = [change.key for change in islice(new, 0, None, 1 + total // _SAMPLE)]
    found = []
    for start, end, members in find_patterns(keys)[:_MOST]:
        names = (keys[place].removeprefix(start).removesuffix(end) for place in members)
        # Beside /services/leeds, /services/making-tax-digital is no town.
        has_names = not start.endswith("/") and not all(re.fullmatch(_WORD, name) for name in names)
        found.append(Series(start, end, _WORDS_OF_A_NAME if has_names else 1))
    return tuple(found)


def series_finder(series: Sequence[Series]) -> Callable[[str], int]:
    """From a key to the number of its series, counted from 1, or to 0."""
    choices = (
        f"({re.escape(one.start)}{_WORD}(?:[-_+]{_WORD}){{0,{one.most_words - 1}}}{re.escape(one.end)})"
        for one in series
    )
    match = re.compile("|".join(choices) or "(?!)").fullmatch
    return lambda key: (found.lastindex or 0) if (found := match(key)) else 0


def counted_series(series: Sequence[Series], new: Iterable[Change]) -> tuple[Series, ...]:
    if not series:
        return ()
    number_of, counts, examples = series_finder(series), Counter[int](), dict[int, str]()
    for change in new:
        counts[number := number_of(change.key)] += 1
        if number not in examples:
            examples[number] = change.url
    return tuple(
        replace(one, count=counts[number], example=examples[number])
        for number, one in enumerate(series, 1)
        if counts[number] >= FEWEST
    )
