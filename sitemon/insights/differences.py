"""The part in which two texts differ."""

import re
from collections.abc import Callable
from functools import partial
from itertools import takewhile

# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
# The range is slow to compile, so that waits for a pattern's first use.
UNSPACED = r"\u0e00-\u0e7f\u3000-\u9fff"
split_words = partial(re.findall, rf"[{UNSPACED}]|[^\s{UNSPACED}]+|\s+")
split_url = re.compile(r"[/?&.]|[^/?&.]+").findall

_NUMBER = r"\d{1,9}(?:[.,]\d{1,3}){0,3}"
_CURRENCY = r"(?:[$€£¥₹円]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|CAD|AUD|kr|zł)(?![A-Za-z]))"
prices_in = re.compile(f"{_CURRENCY} ?{_NUMBER}|{_NUMBER} ?{_CURRENCY}(?!\\d)").findall
numbers_in = re.compile(_NUMBER).findall


def went_and_came(old: str, new: str, split: Callable[[str], list[str]] = split_words) -> tuple[str, str]:
    """What lies between the start and the end that both have."""
    before, after = split(old), split(new)
    start = _common(before, after)
    end = _common(before[start:][::-1], after[start:][::-1])
    went, came = ("".join(words[start : len(words) - end]).strip() for words in (before, after))
    return went, came


def _common(one: list[str], two: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, two)))
