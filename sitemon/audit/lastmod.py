"""Whether a lastmod is valid, believable and the page's own."""

from bisect import bisect_right
from collections import Counter
from datetime import datetime, timedelta
from itertools import accumulate

from sitemon.audit import rules
from sitemon.audit.ledger import Fault
from sitemon.model.dates import Moment, moment_of
from sitemon.model.finding import Age
from sitemon.model.text import shorten
from sitemon.parse.w3c import date_problem

_EARLIEST_ZONE = timedelta(hours=14)
_CLOCK_ERROR = timedelta(hours=1)
_AGES = ((7, Age.WEEK), (30, Age.MONTH), (365, Age.YEAR), (3 * 365, Age.THREE_YEARS))

_ONE_BUILD = timedelta(minutes=5)
_NEARLY_ALL = 0.9
# A small site may well be written in a day, but hardly within minutes.
_FEWEST_WITH_ONE_TIME = 20
_FEWEST_WITH_ONE_DATE = 50


class Lastmods:
    """The lastmods of one file, each distinct text judged once."""

    def __init__(self, texts: Counter[str | None], now: datetime) -> None:
        self._now = now
        self._dated: list[tuple[Moment, str, int]] = []
        self.verdicts = {text: self._judge(text, pages) for text, pages in texts.items()}

    def _judge(self, text: str | None, pages: int) -> tuple[Age, Fault | None]:
        if text is None:
            return Age.MISSING, None
        moment, problem = moment_of(text), date_problem(text)
        if problem or not moment:
            return Age.UNUSABLE, (rules.INVALID_LASTMOD, problem or "")
        age = self._now - moment.instant
        if -age > (_EARLIEST_ZONE if moment.is_date else _CLOCK_ERROR):
            return Age.UNUSABLE, (rules.FUTURE_LASTMOD, f"it says “{shorten(text, 60)}”")
        self._dated.append((moment, text, pages))
        return next((name for days, name in _AGES if age.days < days), Age.OLDER), None

    def uniformity(self) -> Fault | None:
        if not self._dated:
            return None
        self._dated.sort(key=lambda dated: dated[0].instant)
        seconds = [moment.instant.timestamp() for moment, _, _ in self._dated]
        before = [0, *accumulate(pages for _, _, pages in self._dated)]
        window = _ONE_BUILD.total_seconds()
        alike, first = max(
            (before[bisect_right(seconds, start + window)] - before[position], position)
            for position, start in enumerate(seconds)
        )
        moment, text, _ = self._dated[first]
        fewest = _FEWEST_WITH_ONE_DATE if moment.is_date else _FEWEST_WITH_ONE_TIME
        if alike < max(fewest, _NEARLY_ALL * before[-1]):
            return None
        when = shorten(text, 60) + ("" if moment.is_date else ", give or take minutes")
        return rules.UNIFORM_LASTMOD, f"{alike:,} of {before[-1]:,} dated pages say {when}"
