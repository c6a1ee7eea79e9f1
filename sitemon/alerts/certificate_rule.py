"""The rule `certificate`: one of the site's TLS certificates is about to expire, or has."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from enum import IntEnum

from sitemon.alerts.lifecycle import Assessment
from sitemon.model.address import without_www
from sitemon.model.alert import AlertRecord, CertificateFacts, Facts, Tracked
from sitemon.model.certificate import Certificate

WARN_WITHIN = timedelta(days=14)
WARN_AGAIN_WITHIN = timedelta(days=3)  # the reminders have long ended by then
LAST_PART = 6  # of its lifetime. One that lives for six days is renewed with two left
_REMEMBERED = 50


class Stage(IntEnum):
    FINE = 0
    SOON = 1
    LAST_DAYS = 2
    EXPIRED = 3


def stage_of(certificate: Certificate, now: datetime) -> Stage:
    if certificate.has_expired or not (certificate.starts and certificate.ends):
        return Stage.EXPIRED
    left, lifetime = certificate.ends - now, certificate.ends - certificate.starts
    if left >= min(WARN_WITHIN, lifetime / LAST_PART):
        return Stage.FINE
    return Stage.LAST_DAYS if left < WARN_AGAIN_WITHIN else Stage.SOON


def latest_certificates(
    known: Iterable[Certificate], seen: Iterable[Certificate], own_hosts: Collection[str], now: datetime
) -> tuple[Certificate, ...]:
    """Each host's last, the most urgent first. `own_hosts` are without their `www.`."""
    by_host = {certificate.host: certificate for certificate in known}
    for certificate in seen:
        before = by_host.get(certificate.host)
        is_known = certificate.has_expired and before and before.ends and before.ends <= now
        by_host[certificate.host] = replace(before, has_expired=True) if before and is_known else certificate
    own = (certificate for host, certificate in by_host.items() if without_www(host) in own_hosts)
    return tuple(sorted(own, key=lambda one: (-stage_of(one, now), one.ends or now, one.host))[:_REMEMBERED])


def assess(
    certificates: Iterable[Certificate],
    seen_hosts: Collection[str],
    last: AlertRecord | None,
    failing_files: Iterable[str],
    now: datetime,
) -> Assessment:
    """`last` is the rule's latest alert, open or closed. The files are those that fail by an expiry."""
    current = {certificate.host: certificate for certificate in certificates}
    alerted = last.facts.certificates.due if last else ()
    accepted = {(one.host, one.ends) for one in alerted} if last and last.acknowledged else set()
    is_open = last is not None and last.closed_at is None
    # One that this check has not seen may have been renewed. It raises nothing, and resolves nothing.
    judged = {*seen_hosts, *(one.host for one in alerted if is_open)}
    due = tuple(one for one in current.values() if one.host in judged and stage_of(one, now))
    if not due:
        hosts = [one.host for one in (*alerted, *(last.facts.certificates.renewed if last else ()))]
        renewed = tuple(current[host] for host in hosts if host in current)
        facts = Facts(certificates=CertificateFacts(renewed=renewed), by_config=not renewed)
        return Assessment(facts, is_over=True)
    stage = max((stage_of(one, now) for one in due if one.host in seen_hosts), default=Stage.SOON)
    if last and is_open:
        raises = stage > last.size
    else:
        raises = any((one.host, one.ends) not in accepted for one in due)
    facts = Facts(certificates=CertificateFacts(due, now))
    return Assessment(facts, raises=raises, size=stage.value, tracked=Tracked(tuple(failing_files)))
