"""Which channels hear of a check."""

import hashlib
import json
from datetime import UTC, datetime

from sitemon.config.config import Config
from sitemon.config.settings import Channel
from sitemon.model.message import Message
from sitemon.model.result import Result


def messages_for(result: Result, config: Config) -> list[Message]:
    """At most one message for each channel."""
    return [_message(result, channel) for channel in config.channels.values() if _wants(channel, result)]


def _wants(channel: Channel, result: Result) -> bool:
    if channel.send == "digest" or not channel.covers(result.site):
        return False
    if any(alert.is_news for alert in result.alerts):
        return True
    return channel.send == "changes" and any(map(result.summary.count, channel.kinds))


def _message(result: Result, channel: Channel) -> Message:
    openings = {
        (alert.opened_in, alert.opened_at)
        for alert in result.alerts
        if alert.is_news and alert.opened_in != result.check
    }
    return Message(
        channel.name,
        _message_id(channel, result.site, result.check, result.at),
        result.at,
        result.check,
        files=result.files if channel.webhook else (),
        follows=tuple(_message_id(channel, result.site, number, at) for number, at in sorted(openings)),
    )


def _message_id(channel: Channel, site: str, check: int | None, at: datetime) -> str:
    """Derived, so that a later message can name it. The microseconds set installations apart."""
    identity = json.dumps([channel.name, site, check, at.astimezone(UTC).isoformat()])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
