"""One try at one message: renders it for its kind of channel, and sends it."""

import json
from collections.abc import Callable
from functools import partial

from sitemon.config.config import Config
from sitemon.config.settings import Channel
from sitemon.model.errors import StoreError, UsageError
from sitemon.model.message import Message, Queued
from sitemon.notify.chat import send_chat
from sitemon.notify.content import load_content
from sitemon.notify.email import compose, send_email
from sitemon.notify.failure import Blame, DeliveryError, run_bounded
from sitemon.notify.webhook import post_json
from sitemon.report.messages import MessageContent, TrialContent
from sitemon.store.database import Database


def send_queued(db: Database, config: Config, channel: Channel, queued: Queued) -> None:
    _send(config, channel, queued.message, partial(load_content, db, config, channel, queued))


def send_test(config: Config, channel: Channel, message: Message) -> None:
    _send(config, channel, message, partial(TrialContent, channel.name, message.created_at))


def _send(config: Config, channel: Channel, message: Message, content: Callable[[], MessageContent]) -> None:
    """Whatever goes wrong is a DeliveryError."""
    try:
        exchange = _prepare(config, channel, message, content)
    except (UsageError, StoreError) as error:  # an unset variable, a busy database
        raise DeliveryError(str(error), Blame.CHANNEL) from None
    except Exception as error:  # a fault in one message must not cost the others
        cause = f"the message cannot be written ({type(error).__name__}: {error})"
        raise DeliveryError(cause, Blame.MESSAGE) from error
    try:
        run_bounded(exchange, channel.timeout.total_seconds())
    except DeliveryError:
        raise
    except UsageError as error:
        raise DeliveryError(str(error), Blame.CHANNEL) from None
    except Exception as error:  # its text may quote a secret
        raise DeliveryError(f"sending failed with {type(error).__name__}", Blame.UNCLEAR) from None


def _prepare(
    config: Config, channel: Channel, message: Message, content: Callable[[], MessageContent]
) -> Callable[[], None]:
    """Everything but the network, so that slow rendering does not count as a slow receiver."""
    timeout = channel.timeout.total_seconds()
    if channel.webhook:
        address = channel.webhook.reveal()
        return partial(post_json, address, json.dumps(content().as_json()).encode(), message.id, timeout)
    if channel.apprise:
        return partial(send_chat, channel.apprise.reveal(), *content().as_chat(), timeout)
    server, recipients = config.smtp, channel.recipients()
    assert server is not None, "the config is refused if an email channel has no server"
    pending = [recipient.address for recipient in recipients if recipient.address not in message.reached]
    if not pending:  # those that were refused have left the config, or must get earlier mail first
        return lambda: None
    mail = compose(content().as_email(), message, server.sender, recipients)
    return partial(send_email, server, mail, pending, timeout)
