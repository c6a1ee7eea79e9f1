"""Too many pages were lost: in one check, over a week, or from one section."""

from dataclasses import replace
from datetime import timedelta
from itertools import accumulate

from sitemon.alerts import causes
from sitemon.alerts.evidence import Evidence, Over, count, mostly_back, verb
from sitemon.config.settings import Threshold
from sitemon.model.address import TOP_LEVEL
from sitemon.model.watch import Step, Trouble

PEAK_LASTS = timedelta(days=7)
LEAST_FOR_A_PERCENTAGE = 3
LEAST_SECTION = 10


def steps_since_peak(steps: tuple[Step, ...], latest: Step) -> tuple[Step, ...]:
    """What happened after the site was last at its largest within PEAK_LASTS."""
    recent = [step for step in (*steps, latest) if step.gain and latest.at - step.at <= PEAK_LASTS]
    sizes = list(accumulate((step.gain for step in recent), initial=0))
    return tuple(recent[max(range(len(sizes)), key=lambda position: (sizes[position], position)) :])


def detect(evidence: Evidence, known: Trouble | None) -> Trouble | None:
    lost = len(evidence.lost.pages)
    if not lost:
        return None
    halved = _halved_sections(evidence)
    is_enough = bool(halved) or _exceeds(evidence.site.max_removed, lost, evidence.pages_before)
    if known and (is_enough or known.total >= 2 * known.size):
        missing = evidence.still_lost(known.since) + lost
        headline = causes.headline(evidence, halved) + f", {missing:,} missing in all"
        opening = f"{causes.opening(evidence, halved)} With the earlier losses, {missing:,} are missing."
        return _trouble(evidence, headline, opening, known.since, known.total)
    if known:
        return None
    if is_enough:
        words = causes.headline(evidence, halved), causes.opening(evidence, halved)
        return _trouble(evidence, *words, evidence.check, lost)
    return _slow_leak(evidence)


def follow(evidence: Evidence, known: Trouble) -> Trouble | Over:
    missing = evidence.still_lost(known.since)
    # Everyday removals after the accident must not keep its alert open once the accident is mended.
    is_mended = mostly_back(evidence.still_lost(known.since, known.until), known.size)
    is_mended = is_mended and not _exceeds(evidence.site.max_removed, missing, evidence.pages_before)
    if is_mended or mostly_back(missing, known.total):
        return _over(evidence, known.total - missing, known.total)
    missing += len(evidence.lost.pages)
    total = max(missing, known.total + len(evidence.lost.pages) - evidence.lost.again)
    update = _update(total - known.size, total - missing)
    return replace(known, headline=f"{count(missing)} still missing", total=total, update=update)


def _update(further: int, back: int) -> str:
    news = [f"{count(further, 'more page')} {verb(further, 'was', 'were')} lost"] if further else []
    news += [f"{count(back)} {verb(back, 'is', 'are')} back"] if back else []
    return f"Since then, {' and '.join(news)}." if news else ""


def _over(evidence: Evidence, back: int, lost: int) -> Over:
    if ignored := evidence.newly_ignored:
        return Over(
            "the lost pages no longer count", f"The config now leaves out {count(ignored, 'lost page')}."
        )
    if lost == 1:
        return Over("the lost page is back", "The lost page is listed again, or now redirects.")
    which = f"All {lost:,}" if back == lost else f"{back:,} of the {lost:,}"
    headline = f"{count(back)} {verb(back, 'is', 'are')} back{' or redirected' * evidence.newly_redirected}"
    return Over(headline, f"{which} lost pages are listed again, or now redirect.")


def _slow_leak(evidence: Evidence) -> Trouble | None:
    steps = evidence.since_peak
    below = -sum(step.gain for step in steps)
    if not steps or not _exceeds(
        evidence.site.max_removed, below, evidence.pages_before + below + steps[-1].gain
    ):
        return None
    lost = len(evidence.lost.pages)
    opening = (
        f"Small losses have put the site {count(below)} below its peak of the last {PEAK_LASTS.days} days. "
        f"In this check, {causes.opening(evidence, [])}"
    )
    headline = f"{count(below)} fewer than at this week's peak"
    return _trouble(evidence, headline, opening, steps[0].check, evidence.still_lost(steps[0].check) + lost)


def _trouble(evidence: Evidence, headline: str, opening: str, since: int, size: int) -> Trouble:
    finding, advice = causes.diagnosis(evidence)
    message = " ".join(filter(None, (opening, finding)))
    return Trouble(headline, message, advice, size, since, until=evidence.check, total=size)


def _exceeds(limit: Threshold, lost: int, of: int) -> bool:
    if limit.is_percentage:
        return lost >= LEAST_FOR_A_PERCENTAGE and 100 * lost > limit.amount * of
    return lost > limit.amount


def _halved_sections(evidence: Evidence) -> list[str]:
    return [
        section
        for section, lost in evidence.lost.by_section.most_common()
        if section != TOP_LEVEL and LEAST_SECTION <= evidence.section_sizes.get(section, 0) <= 2 * lost
    ]
