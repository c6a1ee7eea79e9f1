"""Imported clicks in the fix list and the period's report."""

import csv
import io
import re
from datetime import UTC, timedelta

import pytest

from sitemon.config.load import load_config
from sitemon.config.settings import Site
from sitemon.history import past
from sitemon.history.period import period_of
from sitemon.migration.imports import import_clicks
from sitemon.model.change import Kind
from sitemon.model.fix_list import Cause, Wanted
from sitemon.model.problem import Presence
from sitemon.page_checks import CHECKS
from sitemon.report.period import write_period
from sitemon.report.problems import heading, pieces
from sitemon.store.fix_list import fix_list
from tests.support.website import page, paths

CLICKS = {"/a/page-30": 900, "/a/page-39": 500, "/forgotten": 700, "/a/page-25": 3, "/new/z": 40}


@pytest.fixture
def clicked(watched):
    """Twenty pages are gone, and so is a URL with clicks that was never listed."""
    watched.configure(probe=50, confirm_after="0s")
    watched.check(a=paths("a", 40))
    for path in (*paths("a", 40, 20), "/forgotten"):
        watched.website[path] = page(status=404)
    watched.check(timedelta(days=1), a=[*paths("a", 20), "/new/a", "/new/z"])
    table = "Top pages,Clicks\n" + "".join(f"{watched.website.url(p)},{n}\n" for p, n in CLICKS.items())
    import_clicks(watched.db, Site(**watched.settings), table.encode(), watched.clock.now())
    watched.recheck()
    return watched


def written(watched, format, wanted=None):
    listing = fix_list(watched.db, watched.stored, wanted or Wanted())
    return "".join(pieces(listing, format, watched.clock.now(), UTC)).replace(watched.website.origin, "")


@pytest.mark.both_databases
def test_the_fix_list_leads_with_what_earns_most_in_every_format(clicked):
    for format in ("text", "markdown", "html"):
        text = written(clicked, format)
        order = ["Clicks are from the import of 3 Mar 2026.", "1,403 clicks", "/a/page-30", "900 clicks"]
        order += ["/a/page-39", "/a/page-25", "/a/page-20", "no sitemap lists them", "/forgotten"]
        assert sorted(order, key=text.index) == order, format
    rows = [(row["url"], row["clicks"]) for row in csv.DictReader(io.StringIO(written(clicked, "csv")))]
    assert rows[:3] == [("/a/page-30", "900"), ("/forgotten", "700"), ("/a/page-39", "500")]
    assert len(rows) == 21 and rows[-1][1] == ""
    assert "1 non-sitemap page is gone (700 clicks)" in written(clicked, "text", Wanted(words="forgot"))


def test_removals_from_before_the_import_get_its_clicks(clicked):
    removed = list(past.diff(clicked.db, clicked.stored, 1, 2).changes.of_kind(Kind.REMOVED))
    assert [change.clicks for change in removed] == [900, 500, 3, *[None] * 17]
    assert removed[0].url == clicked.website.url("/a/page-30")


def test_a_report_ranks_launches_and_removals_by_clicks(clicked, tmp_path):
    (tmp_path / "sitemon.toml").write_text('timezone = "UTC"')
    config, out = load_config(tmp_path / "sitemon.toml"), io.StringIO()
    write_period(period_of(clicked.db, config, clicked.clock.now(), 1), "text", out, UTC)
    text = out.getvalue()
    launched, removed = (
        [line for line in text.split(f"\n{title} (")[-1].splitlines() if line.startswith("  ")]
        for title in ("Launched", "Removed")
    )
    assert re.fullmatch("  /new/z.*  40 clicks", launched[0]) and launched[1].startswith("  /new/a")
    assert (
        "/a/page-30  “Page”  900 clicks. Left the sitemap on 3 Mar 2026, and is gone" in removed[0]
        and "/a/page-39  “Page”  500 clicks" in removed[1]
    )
    assert "1 page that no sitemap lists is gone (HTTP 404)  700 clicks." in text
    assert "Clicks are from the import of 3 Mar 2026." in text


def test_a_report_ranks_moves_by_clicks(watched, tmp_path):
    watched.configure(probe=0)
    tents = ["/tent/dome", "/tent/tipi", "/tent/tunnel"]
    watched.check(a=[*paths("blog", 9), *tents])
    watched.check(timedelta(days=1), a=[*paths("news", 9), *(p.replace("tent", "camp") for p in tents)])
    table = f"Top pages,Clicks\n{watched.website.url(tents[0])},5\n{watched.website.url(tents[1])},70\n"
    import_clicks(watched.db, Site(**watched.settings), table.encode(), watched.clock.now())
    (tmp_path / "sitemon.toml").write_text('timezone = "UTC"')
    config, out = load_config(tmp_path / "sitemon.toml"), io.StringIO()
    write_period(period_of(watched.db, config, watched.clock.now(), 1), "text", out, UTC)
    text = out.getvalue().split("\nMoved (")[-1]
    order = ["3 pages: /tent/", "/tent/tipi", "75 clicks. Now at", "9 pages: /blog/"]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize("presence", Presence)
def test_no_cause_names_a_command_and_no_old_fault_is_blamed_on_a_recent_change(presence):
    for kind in CHECKS:
        new, old = (
            heading("shop", Cause(kind, presence, is_new, False, True), 2) for is_new in (True, False)
        )
        assert "`" not in new.remedy
        assert not any(word in old.meaning + old.remedy for word in ("deploy", "newest")), kind


def test_a_removed_page_with_noindex_needs_more_than_the_noindex_off():
    remedy = heading("shop", Cause("noindex", Presence.REMOVED, True, False, True), 2).remedy
    assert "list the pages again, or redirect" in remedy
