"""The words of the rule `certificate`. They give dates, which stay true however late they are read."""

from datetime import UTC, datetime

from sitemon.model.alert import Facts
from sitemon.model.certificate import EXPIRED, Certificate
from sitemon.model.text import counted
from sitemon.report.phrases import (
    Row,
    Words,
    date_name,
    listing,
)

_NAMED = 3
_COST = "Browsers warn visitors away from the site, and search engines may drop its pages."
_RENEW = "Renew the certificate, and reload the server so that it sends the new one."
_CAUSE = "Automatic renewal has probably stopped working."


def while_due(facts: Facts) -> Words:
    due, seen_at = facts.certificates.due, facts.certificates.seen_at
    first = due[0]
    rows = [
        *map(_row, due[:_NAMED]),
        ("Others", listing([certificate.host for certificate in due[_NAMED:]])),
    ]
    if first.has_expired or not (first.ends and seen_at):
        return expired()._replace(rows=[*rows, ("Meanwhile", _COST)])
    if first.ends <= seen_at:  # no connection has shown whether it was renewed
        return expired()._replace(
            headline=f"the certificate that was last seen expired on {_day(first.ends)}", rows=rows
        )
    days = (first.ends - seen_at).days
    left = f"{counted(days, 'day') if days > 0 else 'less than a day'}, as of {_day(seen_at)}"
    return Words(
        f"the certificate expires on {_day(first.ends)}",
        [*rows, ("Time left", left), ("After that", _COST)],
        cause=_CAUSE,
        remedy=_RENEW,
        past_fault="the certificate was about to expire",
    )


def expired() -> Words:
    return Words(EXPIRED, [("Meanwhile", _COST)], _CAUSE, _RENEW, past_fault="the certificate had expired")


def when_renewed(facts: Facts) -> Words:
    if renewed := facts.certificates.renewed:
        return Words("the certificate is renewed", [*map(_row, renewed[:_NAMED])])
    return Words("the certificate is no longer the site's", [("Reason", "The site has left that host.")])


def _row(certificate: Certificate) -> Row:
    if certificate.ends is None:
        return "Expired", certificate.host
    when = f"{_day(certificate.ends)}, {certificate.ends.astimezone(UTC):%H:%M} UTC"
    return "Expired" if certificate.has_expired else "Valid until", f"{when}, for {certificate.host}"


def _day(moment: datetime) -> str:
    return date_name(moment.astimezone(UTC))
