"""The Recheck button: a check if an alert is about the sitemap, then visits, and what they found."""

from dataclasses import dataclass

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.core.progress import Progress
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.result import Result
from sitemon.render.blocks import Tone
from sitemon.report.visits import recheck_line
from sitemon.report.words import findings
from sitemon.service.local import LocalWork

_ABOUT_THE_SITEMAP = (
    Rule.REMOVALS,
    Rule.MISSING,
    Rule.ROBOTS,
    Rule.FOREIGN_HOST,
    Rule.CERTIFICATE,
    Rule.UNREADABLE,
)


@dataclass(frozen=True)
class Outcome:
    tone: Tone
    sentences: tuple[str, ...]
    alerts: tuple[Alert, ...]  # those that were open before or are now, as they stand
    check: int  # the site's last at its end


def is_about_the_sitemap(alert: Alert) -> bool:
    """Then no visit can show that it is fixed by listing the pages again, or by serving the file."""
    has_left = any(count.presence.has_left for count in alert.facts.problems.counts)
    return alert.rule in _ABOUT_THE_SITEMAP or (alert.rule is Rule.PROTECTED and has_left)


def run_recheck(app: Sitemon, work: LocalWork, site: Site, progress: Progress) -> Outcome:
    sentences, has_failed = [], False
    before = app.status(site.name)[0].data
    if any(map(is_about_the_sitemap, before.alerts)):
        work.check_afresh(site, progress)
        read = app.site(site.name).checks.latest(1)[0].result
        sentences.append(_reading(read))
        has_failed = not read.complete
    if site.probe:
        done = app.recheck(site.name, progress)
        if done.visited or done.inconclusive or not sentences:
            sentences.append(recheck_line(done.visited, done.inconclusive, before.problems, done.problems))
        has_failed |= bool(done.inconclusive) and not done.visited
    history, after = app.site(site.name), app.status(site.name)[0].data
    numbers = sorted({alert.number for alert in (*before.alerts, *after.alerts)})
    alerts = tuple(stored.alert for stored in map(history.alerts.find, numbers) if stored)
    return Outcome(_tone(alerts, has_failed), tuple(sentences), alerts, history.checks.last)


def _reading(result: Result) -> str:
    if result.complete:
        return f"Read the sitemap, as check {result.check}: {findings(result)}."
    file = result.failed_files[0]
    return f"Check {result.check} could not read {file.url}: {file.error or 'not read'}."


def _tone(alerts: tuple[Alert, ...], has_failed: bool) -> Tone:
    if has_failed:
        return Tone.WARNING
    is_all_clear = alerts and all(alert.state is AlertState.RESOLVED for alert in alerts)
    return Tone.GOOD if is_all_clear else Tone.NEUTRAL
