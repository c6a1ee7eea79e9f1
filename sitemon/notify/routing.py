"""Which channels get a message about a check."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from sitemon.config.config import Config
from sitemon.config.settings import EDITED, Channel
from sitemon.model.alert import Rule
from sitemon.model.message import Message
from sitemon.model.result import Result
from sitemon.notify.reachability import is_network_error
from sitemon.report.moves import unvisited_moves


def messages_for(result: Result, config: Config, first_name: str | None = None) -> list[Message]:
    """At most one message for each channel. Ids go by a site's first name, so a rename breaks no thread."""
    threaded = replace(result, site=first_name or result.site)
    return [_message(threaded, channel) for channel in config.channels.values() if _wants(channel, result)]


def _wants(channel: Channel, result: Result) -> bool:
    if channel.send == "digest" or not channel.covers(result.site):
        return False
    if any(alert.is_news for alert in result.alerts):
        return True
    if channel.send == "important":
        return bool(result.unusual)
    found = {*result.summary.counts, *([EDITED] if result.visits.edited else ())}
    return channel.send == "changes" and any(kind in found for kind in channel.kinds)


def _message(result: Result, channel: Channel) -> Message:
    news = [alert for alert in result.alerts if alert.is_news]
    began = (result.incidents_began.get(a.incident, (a.opened_in, a.opened_at)) for a in news)
    openings = {(check, at) for check, at in began if at != result.at}
    return Message(
        channel=channel.name,
        id=_message_id(channel, result.site, result.check, result.at),
        created_at=result.at,
        check=result.check,
        site_is=_site_is(result, channel),
        after_check=result.is_update,
        awaits_visits=not (channel.webhook or news) and unvisited_moves(result) > 0,
        files=result.files if channel.webhook else (),
        follows=tuple(_message_id(channel, result.site, number, at) for number, at in sorted(openings)),
    )


def _site_is(result: Result, channel: Channel) -> Literal["down", "back"] | None:
    """None unless that is all the message tells."""
    alert = next((alert for alert in result.alerts if alert.rule is Rule.UNREADABLE), None)
    others = tuple(other for other in result.alerts if other is not alert)
    if alert is None or _wants(channel, replace(result, alerts=others)):
        return None
    if not alert.is_open:
        return "back"
    files = alert.facts.files
    return "down" if files.is_down and any(is_network_error(error) for _, error in files.failing) else None


def _message_id(channel: Channel, site: str, check: int | None, at: datetime) -> str:
    """Derived, so that a later message can name it. The microseconds set installations apart."""
    identity = json.dumps([channel.name, site, check, at.astimezone(UTC).isoformat()])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
