import pytest

from sitemon.model.alert import AlertState, Rule
from sitemon.model.change import Verdict
from sitemon.report.words import log_line, result_badge, subject
from tests.support import results as make
from tests.support.website import page, paths

OPEN, RESOLVED = AlertState.OPEN, AlertState.RESOLVED
LOSS = "212 pages removed from /products (80 gone)"


@pytest.mark.parametrize(
    ("result", "said", "badge"),
    [
        (make.result(), "no changes", "All quiet"),
        (make.baseline(), "first check, 100 pages found", "Baseline"),
        (make.result([make.added("/a")]), "1 page added", "Changed"),
        (
            make.result([make.added("/a"), make.removed("/b"), make.removed("/c")]),
            "2 pages removed, 1 added",
            "Changed",
        ),
        (
            make.result([make.removed("/docs/a", verdict=Verdict.GONE)]),
            "1 page removed from /docs (1 gone)",
            "Changed",
        ),
        (make.migration(1200), "1,200 pages moved (/blog/ → /articles/)", "Changed"),
        (make.restamp(), "100 pages with a bulk lastmod change by a build", "All quiet"),
        (make.outage(), "1 file could not be read", "Incomplete"),
        (make.outage(pages=0, unknown=0), "no sitemap could be read", "Incomplete"),
        (make.accident(), LOSS, "Action needed"),
        (make.result(alerts=(make.alert(state=OPEN, reminder=True),)), f"still open: {LOSS}", "Still open"),
        (make.result(alerts=(make.alert(state=OPEN),)), "no changes; 1 incident still open", "Still open"),
        (make.repair(), "resolved: 212 pages are back", "Resolved"),
    ],
)
def test_the_subject_and_badge_tell_what_happened(result, said, badge):
    assert subject(result) == f"shop: {said}"
    assert result_badge(result).label == badge


def test_a_raised_alert_leads_whatever_the_order():
    alerts = (
        make.alert(Rule.ROBOTS, RESOLVED),
        make.alert(Rule.UNREADABLE, headline="a.xml cannot be read"),
        make.alert(),
    )
    assert subject(make.result(alerts=alerts)) == f"shop: {LOSS}, and 1 more incident"


def test_a_resolution_does_not_hide_another_open_alert():
    result = make.result(alerts=(make.alert(state=RESOLVED), make.alert(Rule.ROBOTS, OPEN)))
    assert subject(result).endswith("1 incident still open")
    assert result_badge(result).label == "Still open"


def test_a_subject_is_one_short_line():
    said = subject(make.result(alerts=(make.alert(headline="a\r\nBcc: b\u2028" + "long" * 500),)))
    assert len(said.splitlines()) == 1 and len(said) <= 160


def test_the_log_line_has_the_size_the_cause_of_a_failure_and_the_alerts():
    line = log_line(make.outage(alerts=(make.alert(Rule.UNREADABLE, headline="a\nb"),)))
    assert line == (
        "shop #12 (100 pages, 20 unknown): no changes; "
        "1 file could not be read (https://shop.example/products.xml: HTTP 503); "
        "alert raised (unreadable): a b"
    )


def test_a_worse_alert_says_that_it_counts_the_earlier_loss_too(watched):
    told = [watched.check(a=paths("a", size)).alerts for size in (100, 80, 85, 60)]
    first, partly_fixed, worse = (alert.message for (alert,) in told[1:])
    assert "got worse" not in first + partly_fixed
    assert partly_fixed.startswith("Pages: 15 removed from the sitemap.") and partly_fixed.endswith(
        "Fixed so far: 5 pages restored."
    )
    assert worse.startswith("Status: This alert was already open and has got worse.") and "still" not in worse


def test_pages_that_robots_txt_bars_are_not_blamed_on_a_firewall(watched, website):
    watched.configure(probe=20)
    watched.check(a=paths("a", 20))
    website.robots("/index.xml", rules="Allow: /\nUser-agent: sitemon\nDisallow: /a/")
    watched.check()
    (alert,) = [alert for alert in watched.check().alerts if alert.rule == "unreadable"]
    assert "obey_robots" in alert.advice and "firewall" not in alert.advice


def test_protected_pages_that_are_lost_and_broken_share_one_headline(watched, website):
    watched.configure(probe=20, protect=["/", "/pricing"])
    watched.check(a=["/", "/pricing"])
    website["/"] = page('<title>Page</title><meta name="robots" content="noindex">')
    assert watched.check(a=["/"]).alerts[0].headline == "1 protected page is lost and 1 is broken"
