"""What imported clicks change: the order of every list, the alerts, and which pages are protected."""

from datetime import timedelta, timezone

import pytest

from sitemon.config.settings import Site
from sitemon.migration.imports import import_clicks
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.report.alert_view import alert_view
from sitemon.store import problem_pages, upkeep
from sitemon.store.browse import stored_statuses
from tests.support.watched import alerts, counts
from tests.support.website import page, paths

GONE, KEPT = page(status=404), ["/", *paths("kept", 100)]
CLICKS = {"/blog/page-3": 300, "/tents": 600, "/blog/page-1": 40, "/kept/page-0": 60}

pytestmark = pytest.mark.both_databases


@pytest.fixture
def imported(watched, website):
    watched.configure(probe=30)
    watched.check(a=[*KEPT, "/tents", *paths("blog", 12)])

    def from_table(clicks):
        rows = [f"{website.url(path)},{number},20000,4.5%,3.2" for path, number in clicks.items()]
        table = "\n".join(["Top pages,Clicks,Impressions,CTR,Position", *rows]).encode()
        return import_clicks(watched.db, Site(**watched.settings), table, watched.clock.now())

    return from_table


def test_lists_lead_with_what_earns_most_and_alerts_say_what_is_at_stake(watched, website, imported):
    assert tuple(imported(CLICKS)) == (4, 1000, 1, 0, 0, ())
    website.routes.update(dict.fromkeys(["/tents", *paths("blog", 12)], GONE))
    result = watched.check(a=KEPT)
    assert [alert.headline.partition(", with ")[2] for alert in result.alerts] == [
        "940 clicks (94% of the site's)",
        "600 clicks (60% of the site's)",
    ]
    for hours, day in (0, "2 Mar 2026"), (-10, "1 Mar 2026"):
        shown = alert_view(result.alerts[0], timezone(timedelta(hours=hours)))
        assert dict(shown.table)["Clicks at risk"] == f"940 (94% of the site's), from the import of {day}"
    for ranked in (result.changes.of_kind(Kind.REMOVED), watched.diff(1, 2).changes.of_kind(Kind.REMOVED)):
        assert [change.clicks for change in ranked][:4] == [600, 300, 40, None]
    assert [problem.clicks for problem in problem_pages.listing(watched.db, watched.stored)][:4] == [
        600,
        300,
        40,
        None,
    ]


@pytest.mark.parametrize(("protect", "told"), [(None, {"protected": "raised"}), ((), {})])
def test_the_pages_with_half_of_the_clicks_are_protected_unless_nothing_is(
    watched, website, imported, protect, told
):
    watched.configure(protect=protect, probe=1000)
    watched.check()
    imported(CLICKS)
    watched.configure(probe=4)
    website["/tents"] = GONE
    assert alerts(watched.check()) == told


def test_an_import_changes_what_an_open_alert_says_at_once(watched, imported):
    watched.check(a=[*KEPT, "/tents"])
    imported(CLICKS)
    (alert,) = stored_statuses(watched.db)["shop"].alerts
    assert alert.headline.endswith("with 340 clicks (34% of the site's)")


def test_a_dead_url_that_no_sitemap_lists_is_a_lasting_problem_that_raises_nothing(
    watched, website, imported
):
    dead = paths("retired", 40)
    website.routes.update(dict.fromkeys(dead, GONE))
    assert imported(dict.fromkeys([*dead, "/alive"], 5)).unlisted == 41
    assert (alerts(watched.check()), watched.problems()) == ({}, dict.fromkeys(dead, "gone"))
    last = watched.check(timedelta(days=100))
    upkeep.prune(watched.db, watched.stored, last.check)
    assert (len(watched.problems()), last.pages, len(watched.entries_at(last.check))) == (40, 114, 114)
    imported({"/alive": 5})
    assert watched.problems() == {}
    assert counts(watched.check(a=[*KEPT, "/tents", *paths("blog", 12), "/alive", "/new"])) == {"added": 2}


def test_another_site_s_table_is_refused_and_the_last_import_stays(watched, imported):
    imported(CLICKS)
    with pytest.raises(UsageError, match=r"its URLs are on other\.test"):
        imported({"https://other.test/a": 5})
    assert stored_statuses(watched.db)["shop"].clicks == 1000
