"""The number that stands for the end of a text that is too long to store."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from sitemon.model.visit import TEXT_CUT
from sitemon.parse.ages import without_ages


def checksum(blocks: Iterable[str]) -> int:
    """A sum, so that a text has the same one wherever it is cut."""
    digests = (hashlib.blake2s(without_ages(block).encode(), digest_size=6).digest() for block in blocks)
    return sum(map(int.from_bytes, digests))


def checksum_of_rest(text: Sequence[str]) -> int | None:
    """None if the text was not cut."""
    cut = re.fullmatch(rf"{TEXT_CUT} ([0-9]{{9,24}})", text[-1]) if text else None
    return int(cut[1]) if cut else None
