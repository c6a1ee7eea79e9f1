from datetime import timedelta

import pytest

from sitemon.model.alert import AlertState
from sitemon.notify.routing import messages_for
from tests.support import results
from tests.support.results import NOW, added, alert, removed, result

CHANNELS = """
[channels]
all = { webhook = "${UNSET}" }
alerts = { webhook = "${UNSET}", send = "alerts" }
weekly = { webhook = "${UNSET}", send = "digest" }
losses = { webhook = "${UNSET}", kinds = ["removed"] }
stamps = { webhook = "${UNSET}", kinds = ["restamped"] }
client = { webhook = "${UNSET}", sites = ["blog"] }
"""
HEAR_ALERTS = ["all", "alerts", "losses", "stamps"]


@pytest.mark.parametrize(
    ("outcome", "channels"),
    [
        (result(), []),
        (results.baseline(), []),
        (results.outage(), []),
        (results.restamp(), ["stamps"]),
        (result([added("/a")]), ["all"]),
        (result([added("/a"), removed("/b")]), ["all", "losses"]),
        (result([added("/a")], site="blog"), ["all", "client"]),
        (result(alerts=(alert(), alert())), HEAR_ALERTS),
        (result(alerts=(alert(state=AlertState.OPEN),)), []),
        (result(alerts=(alert(state=AlertState.OPEN, reminder=True),)), HEAR_ALERTS),
        (results.repair(), HEAR_ALERTS),
    ],
)
def test_who_hears_of_a_check(configure, outcome, channels):
    assert [message.channel for message in messages_for(outcome, configure(CHANNELS))] == channels


def test_ids_differ_by_channel_site_and_microsecond(configure):
    variations = [{}, {"site": "blog"}, {"at": NOW + timedelta(microseconds=1)}]
    config = configure(CHANNELS)
    ids = [m.id for values in variations for m in messages_for(result(alerts=(alert(),), **values), config)]
    assert len(set(ids)) == len(ids) == 13


@pytest.mark.parametrize(
    "later", [{"state": AlertState.RESOLVED}, {"state": AlertState.OPEN, "reminder": True}]
)
def test_news_of_an_alert_follows_the_message_that_raised_it(configure, later):
    config, opening = configure(CHANNELS), {"opened_in": 12, "opened_at": NOW}
    first = messages_for(result(alerts=(alert(**opening),)), config)
    then = result(alerts=(alert(**opening, **later),), check=15, at=NOW + timedelta(days=3))
    assert {message.follows for message in first} == {()}
    assert [message.follows for message in messages_for(then, config)] == [(m.id,) for m in first]
