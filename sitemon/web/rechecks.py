"""The Recheck button: a check if an alert is about the sitemap, then visits, and what they found."""

from dataclasses import dataclass

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.core.progress import Progress
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.render.blocks import Tone
from sitemon.report.visits import recheck_sentences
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
    before, checked = app.status(site.name)[0].data, None
    if any(map(is_about_the_sitemap, before.alerts)):
        work.check_afresh(site, progress)
        checked = app.site(site.name).checks.latest(1)[0].result
    visited, inconclusive = 0, dict[str, int]()
    if site.probe:
        done = app.recheck(site.name, progress, read_sitemap=checked is None)
        checked, visited, inconclusive = checked or done.checked, done.visited, done.inconclusive
    history, after = app.site(site.name), app.status(site.name)[0].data
    numbers = sorted({alert.number for alert in (*before.alerts, *after.alerts)})
    alerts = tuple(stored.alert for stored in map(history.alerts.find, numbers) if stored)
    sentences = recheck_sentences(checked, visited, inconclusive, before.problems, after.problems)
    has_failed = bool(checked and not checked.complete) or bool(inconclusive and not visited)
    return Outcome(_tone(alerts, has_failed), tuple(sentences), alerts, history.checks.last)


def _tone(alerts: tuple[Alert, ...], has_failed: bool) -> Tone:
    if has_failed:
        return Tone.WARNING
    is_all_clear = alerts and all(alert.state is AlertState.RESOLVED for alert in alerts)
    return Tone.GOOD if is_all_clear else Tone.NEUTRAL
