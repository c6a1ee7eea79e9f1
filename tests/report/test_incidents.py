"""People see incidents: one box, one mail thread, one line in a report."""

from datetime import UTC

from sitemon.model.alert import EventKind
from sitemon.report.alert_view import incident_views
from sitemon.report.words import subject
from sitemon.store import alerts as stored_alerts
from tests.support.watched import alerts
from tests.support.website import page, paths

PAGES = ["/", "/pricing", *paths("a", 20), *paths("b", 20)]
NOINDEX = page('<title>Page</title><meta name="robots" content="noindex">')


def boxes(result):
    return incident_views(result.alerts, UTC, may_lead=True)


def lose(watched, *lost):
    return watched.check(a=[path for path in PAGES if path not in lost])


def test_protected_pages_are_among_the_lost_ones(watched):
    watched.configure(protect=["/a/page-1*"])
    lose(watched)
    result = lose(watched, *paths("a", 20))
    assert alerts(result) == {"removals": "raised", "protected": "raised"}
    assert subject(result) == "shop: 20 pages removed from /a, including 11 protected pages"
    (box,) = boxes(result)
    assert dict(box.table)["Protected"].startswith("/a/page-1, ")
    assert "--rule removals" in box.advice and "--rule protected" not in box.advice


def test_the_homepage_is_among_the_broken_ones(watched, website):
    watched.configure(probe=100)
    lose(watched)
    website.routes |= dict.fromkeys(PAGES, NOINDEX)
    result = lose(watched)
    assert subject(result).endswith("now have noindex (meta tag), including the homepage")
    assert [{"Also", "Protected"} & {*dict(box.table)} for box in boxes(result)] == [set()]


def test_alerts_of_two_checks_in_a_row_are_one_box_that_names_both(watched):
    watched.configure(protect=["/pricing"])
    lose(watched)
    lose(watched, "/pricing")
    result = lose(watched, "/pricing", *paths("a", 20))
    assert subject(result) == "shop: 20 pages removed from /a; protected page /pricing is still lost"
    (box,) = boxes(result)
    assert "/pricing is no longer listed" in dict(box.table)["Page"]
    assert "--rule removals` and `sitemon ack shop --rule protected`" in box.advice

    result = lose(watched, *paths("a", 20))
    assert subject(result) == "shop: partly resolved, still open: 20 pages still missing from /a"
    assert [dict(box.table)["Resolved"] for box in boxes(result)] == [
        "the protected page is back. Fixed: /pricing."
    ]


def test_a_later_accident_is_a_box_of_its_own(watched):
    watched.configure(protect=["/pricing"])
    lose(watched)
    for _ in range(2):
        lose(watched, "/pricing")
    result = lose(watched, "/pricing", *paths("a", 20))
    assert subject(result).endswith(", and 1 more incident")
    assert len(boxes(result)) == 2


def test_the_timeline_has_each_further_loss_each_partial_fix_and_an_undo(watched):
    watched.configure(max_removed=10)
    lose(watched)
    for lost in (14, 14, 17, 17, 12):
        lose(watched, *paths("a", lost))
    watched.ack()
    watched.ack(undo=True)
    steps = [(event.kind, then.pages) for event, then in stored_alerts.timeline(watched.db, watched.stored)]
    assert steps == [
        (EventKind.RAISED, 14),
        (EventKind.OPEN, 17),
        (EventKind.OPEN, 12),
        (EventKind.ACKNOWLEDGED, 12),
        (EventKind.REOPENED, 12),
    ]
    record = stored_alerts.find(watched.db, watched.stored, 1)
    assert stored_alerts.at_its_worst(watched.db, watched.stored, record).pages == 17
