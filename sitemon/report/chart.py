"""The geometry of a chart of pages over time. Positions are percentages, from the top left."""

from collections.abc import Sequence
from datetime import tzinfo
from itertools import count, pairwise

from sitemon.model.result import Check
from sitemon.model.text import counted
from sitemon.render.blocks import Chart, Mark
from sitemon.report.words import day, day_and_time

_BANDS = 3  # between the grid's lines
_LEAST_SPAN = 0.1  # of the peak, so that one page more does not look like a cliff
_SHORT_PERIOD_SECONDS = 3 * 86_400


def chart_of(trend: Sequence[Check], zone: tzinfo, title: str = "Pages listed") -> Chart | None:
    """None if there are too few checks to show a course."""
    if len(trend) < 2:
        return None
    first, last = trend[0], trend[-1]
    least, most = min(check.pages for check in trend), max(check.pages for check in trend)
    low, step = _scale(least, most)
    points = [
        (x, round(100 - 100 * (check.pages - low) / (step * _BANDS), 2))
        for x, check in zip(_positions(trend), trend, strict=True)
    ]
    is_short = (last.at - first.at).total_seconds() < _SHORT_PERIOD_SECONDS
    start, end = ((day_and_time if is_short else day)(check.at, zone) for check in (first, last))
    return Chart(
        line="M" + "L".join(f"{x:g} {y:g}" for x, y in points),
        grid=tuple((round(100 - 100 * n / _BANDS, 2), f"{low + n * step:,}") for n in range(_BANDS + 1)),
        marks=tuple(
            Mark(*point, kind, f"Check {c.number}, {day_and_time(c.at, zone)}: {counted(c.pages, 'page')}")
            for point, c in zip(points, trend, strict=True)
            if (kind := _mark_kind(c, last))
        ),
        start=start,
        end=end,
        description=f"{title}: {first.pages:,} on {start} and {last.pages:,} on {end}; "
        f"lowest {least:,}, highest {most:,}.",
    )


def _mark_kind(check: Check, last: Check) -> str | None:
    if check.raised:
        return "alert"
    if not check.complete:
        return "incomplete"
    return "latest" if check is last else None


def _scale(least: int, most: int) -> tuple[int, int]:
    """A round bottom line, and a round step that takes the grid past the peak."""
    floor = max(0, min(least, int(most * (1 - _LEAST_SPAN))))
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step: int = next(step for step in steps if floor // step * step + step * _BANDS >= most)
    return floor // step * step, step


def _positions(trend: Sequence[Check]) -> list[float]:
    """By time, or evenly if the clock stood still or jumped back."""
    times = [check.at.timestamp() for check in trend]
    if any(later <= earlier for earlier, later in pairwise(times)):
        times = [float(position) for position in range(len(trend))]
    return [round(100 * (time - times[0]) / (times[-1] - times[0]), 2) for time in times]
