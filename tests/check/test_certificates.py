"""The rule `certificate`, over real TLS. The handshake goes by the real time, and the rule by the clock."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from sitemon.notify.reachability import is_network_error
from tests.support.watched import Watched, alerts

DAY = timedelta(days=1)


@pytest.fixture
def shop(db, clock, new_website, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    clock.time = today = datetime.now(UTC)

    def issue(age, left):
        dates = {"not_before": today - age * DAY, "not_after": today + left * DAY}
        authority.issue_cert("127.0.0.1", **dates).configure_cert(context)

    shop = Watched(db, new_website(tls=context), clock)
    shop.issue, shop.today = issue, today
    shop.website.deploy(a=["/"])
    return shop


def told(result):
    return [(alert.rule.value, alert.headline) for alert in result.alerts if alert.is_news]


@pytest.mark.parametrize(
    ("age", "left", "is_due"),
    [(77, 13, True), (75, 15, False), (4, 2, False), (5.5, 0.5, True), (380, 15, False)],
)
def test_it_is_due_in_its_last_two_weeks_and_its_last_sixth(shop, age, left, is_due):
    shop.issue(age, left)
    assert alerts(shop.check()) == ({"certificate": "raised"} if is_due else {})


def test_it_is_reminded_raised_again_near_its_end_and_resolved_by_a_renewal(shop):
    shop.issue(81, 9)
    ends = shop.today + 9 * DAY
    days = []
    for passed in range(8):
        (alert,) = shop.check(DAY if passed else timedelta(hours=1)).alerts
        assert alert.headline == f"the certificate expires on {ends.day} {ends:%b %Y}"
        assert dict(alert.table)["Time left"].startswith(f"{8 - passed} day")
        days += [(passed, alert.state.value)] * alert.is_news
    assert days == [(0, "raised"), (1, "open"), (2, "open"), (3, "open"), (6, "raised"), (7, "open")]
    shop.issue(1, 89)
    assert told(shop.check()) == [("certificate", "the certificate is renewed")]
    assert alerts(shop.check()) == {}


def test_an_acknowledgement_holds_for_that_certificate_alone(shop):
    shop.issue(81, 9)
    shop.check()
    shop.ack(rule="certificate")
    assert alerts(shop.check(7 * DAY)) == {}
    shop.issue(80, 10)
    assert alerts(shop.check()) == {"certificate": "raised"}


def test_a_site_that_is_down_renews_nothing(shop):
    shop.issue(81, 9)
    shop.check()
    shop.website.close()
    assert alerts(shop.check()) == {"certificate": "open"}
    assert "was last seen expired on" in shop.check(10 * DAY).alerts[0].headline


def test_one_that_is_no_longer_seen_raises_nothing(shop):
    shop.issue(1, 89)
    shop.check()
    shop.website.close()
    assert alerts(shop.check(80 * DAY)) == {}


@pytest.mark.parametrize("was_warned", [False, True])
def test_an_expired_one_is_one_alert_and_no_outage(shop, was_warned):
    shop.issue(81, 9 if was_warned else 90)
    shop.check()
    shop.issue(91, -1)
    result = shop.check()
    assert told(result) == [("certificate", "the certificate has expired")]
    assert result.failed_files and not any(is_network_error(file.error) for file in result.failed_files)
    assert [alerts(shop.check()) for _ in range(2)] == [{"certificate": "open"}] * 2
    shop.issue(1, 89)
    assert alerts(shop.check()) == {"certificate": "resolved"}


def test_an_acknowledged_expiry_stays_quiet(shop):
    shop.issue(1, 89)
    shop.check()
    shop.issue(91, -1)
    shop.check()
    shop.ack(rule="certificate")
    assert [alerts(shop.check()) for _ in range(2)] == [{}, {}]


def test_a_competitor_s_is_named_only_once_it_has_expired(shop):
    shop.configure(role="competitor")
    shop.issue(81, 9)
    assert alerts(shop.check()) == {}
    shop.issue(91, -1)
    shop.check()
    assert told(shop.check()) == [("unreadable", "the certificate has expired")]
