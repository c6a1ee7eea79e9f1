"""Where two sequences of words or blocks differ."""

from collections import Counter
from difflib import SequenceMatcher

_MAX_COMPARISONS = 50_000_000  # beyond this, all from the first difference to the last counts as one

Span = tuple[int, int, int, int]  # from and to in the old sequence, then in the new


def differences(old: list[str], new: list[str]) -> list[Span]:
    shorter = min(len(old), len(new))
    start = next((index for index in range(shorter) if old[index] != new[index]), shorter)
    tail = next((index for index in range(shorter - start) if old[~index] != new[~index]), shorter - start)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    counts = Counter(new)
    if sum(counts[item] for item in old) * shorter > _MAX_COMPARISONS:
        return [(start, start + len(old), start, start + len(new))]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(start + a, start + b, start + c, start + d) for step, a, b, c, d in steps if step != "equal"]
