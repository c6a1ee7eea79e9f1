"""Each time and each count in a period's report belongs to the fault or edit beside it."""

import io
from datetime import UTC, timedelta

import pytest

from sitemon.config.load import load_config
from sitemon.history.period import period_of
from sitemon.report.period import write_period
from sitemon.report.words import subject
from tests.support.website import page, paths

DAY = timedelta(days=1)
PAGES = paths("a", 20)
NOINDEX = '<meta name="robots" content="noindex">'


@pytest.fixture
def report(watched, tmp_path):
    def write(start=1):
        (tmp_path / "sitemon.toml").write_text('timezone = "UTC"')
        period = period_of(watched.db, load_config(tmp_path / "sitemon.toml"), watched.clock.now(), start)
        write_period(period, "text", out := io.StringIO(), UTC)
        return out.getvalue()

    return write


def serve(watched, pages, head="", title="Page", status=200):
    watched.website.routes |= {
        path: page(f"<title>{title} {path}</title>{head}" if title else "<title></title>", status=status)
        for path in pages
    }


@pytest.fixture
def healthy(watched):
    watched.configure(probe="all", confirm_after="0s")
    serve(watched, PAGES)
    watched.check(DAY, a=PAGES)
    return watched


def line_with(words, text):
    return next(line for line in text.splitlines() if words in line)


def test_an_incident_that_grew_has_the_time_of_each_size(watched, report):
    stock = paths("a", 100)
    for listed in (stock, stock[:80], stock[:80], stock[:10], stock[:10]):
        watched.check(DAY, a=listed)
    times = "Began 4 Mar 2026, 08:00 UTC: 20 pages removed from /a. Had come to this by 6 Mar 2026, 08:00 UTC"
    assert f"{times}; still open 3 days after it began." in line_with("90 pages", report())
    watched.check(DAY, a=stock)
    assert f"{times}; fixed 4 days after it began" in line_with("90 pages removed", report())


def test_an_incident_that_only_shrank_has_one_time(watched, report):
    stock = paths("a", 100)
    for listed in (stock, stock[:10], stock[:50]):
        watched.check(DAY, a=listed)
    assert "Found 4 Mar 2026, 08:00 UTC; still open after 24 hours." in line_with("50 pages", report())


def test_an_incident_that_began_with_another_alert_names_that(watched, report):
    watched.configure(protect=["/pricing"])
    for listed in (["/pricing", *PAGES, "/b"], [*PAGES, "/b"], ["/b"], ["/pricing", *PAGES, "/b"]):
        watched.check(DAY, a=listed)
    line = line_with("20 pages removed", report())
    assert "Began 4 Mar 2026, 08:00 UTC: protected page /pricing" in line and "this by 5 Mar 2026" in line


def test_an_incident_whose_pages_got_another_fault_has_the_time_of_that(healthy, report):
    serve(healthy, PAGES, NOINDEX)
    healthy.check(DAY)
    serve(healthy, PAGES, status=404)
    healthy.check(DAY)
    line = line_with("[Still open]", report())
    assert "gone" in line.partition("[")[0] and "4 Mar 2026, 08:00 UTC: 20 pages in /a had noindex" in line
    assert "this by 5 Mar 2026" in line


def test_problems_of_several_days_are_not_dated_to_the_first(healthy, report):
    for path in PAGES[:2]:
        serve(healthy, [path], status=404)
        healthy.check(DAY)
    assert "Found from 4 Mar 2026 to 5 Mar 2026." in line_with("2 listed pages are gone", report())


@pytest.mark.parametrize("fault", [{"head": NOINDEX}, {"status": 404}, {"title": ""}])
def test_the_fault_of_an_incident_is_no_edit(healthy, report, fault):
    serve(healthy, PAGES[1:], **fault)
    serve(healthy, PAGES[:1], title="New")
    healthy.check(DAY)
    news = report().partition("What is new")[2].partition("What to do next")[0]
    assert "1 page was edited" in news and "Edited (1 page)" in news and "Technical" not in news


def test_noindex_without_an_incident_is_a_technical_change_and_so_is_its_end(healthy, report):
    serve(healthy, PAGES[:1], NOINDEX)
    healthy.check(DAY)
    text = report()
    assert "edited" not in text.lower() and "Technical changes (1 page)" in text
    assert "/a/page-0  Robots: (nothing) → “noindex”" in text
    serve(healthy, PAGES[:1])
    healthy.check(DAY)
    assert "edited" not in report(2).lower() and "Technical changes (1 page)" in report(2)


def test_a_competitor_s_page_that_got_noindex_is_not_rewritten(watched):
    watched.configure(role="competitor", probe="all", confirm_after="0s")
    said = []
    for day, change in enumerate(({}, {"title": "New"}, {"title": "New", "head": NOINDEX}), 1):
        serve(watched, PAGES[:1], **change)
        said.append(subject(watched.check(DAY, a=[{"loc": PAGES[0], "lastmod": f"2026-03-0{day}"}])))
    assert said[1:] == ["shop: 1 page rewritten", "shop: changes on 1 page"]


@pytest.mark.parametrize("is_acknowledged_first", [True, False])
def test_an_incident_of_which_some_pages_were_acknowledged_is_partly_fixed(
    healthy, report, is_acknowledged_first
):
    serve(healthy, PAGES, status=404)
    healthy.check(DAY)
    if is_acknowledged_first:
        healthy.ack(*PAGES[5:])
    serve(healthy, PAGES[:5])
    healthy.check(DAY), healthy.ack()
    line = line_with("20 pages in /a were gone", report())
    assert "[Partly fixed]" in line and line.endswith("5 pages fixed, and 15 accepted as intended.")


def test_an_incident_that_the_config_ended_is_not_fixed(healthy, report):
    serve(healthy, PAGES, status=404)
    healthy.check(DAY, a=[*PAGES, "/"])
    healthy.configure(ignore=("/a/*",))
    healthy.check(DAY)
    assert "[Accepted]" in line_with("20 pages in /a", report())


def test_an_open_incident_names_the_larger_part_that_is_over(healthy, report):
    serve(healthy, PAGES[:5], NOINDEX)
    healthy.check(DAY)
    serve(healthy, PAGES[5:], status=404)
    healthy.check(DAY)
    serve(healthy, PAGES[5:])
    healthy.check(DAY)
    assert "At its worst: 15 pages in /a were gone" in line_with("[Still open]", report())


def test_after_a_partial_fix_the_time_of_growth_is_that_of_the_worst(watched, report):
    stock = paths("a", 100)
    for listed in (stock, stock[:80], stock[:10], stock[:50]):
        watched.check(DAY, a=listed)
    line = line_with("[Still open]", report())
    assert "Had grown to its worst by 5 Mar 2026" in line and "At its worst: 90 pages removed" in line


def test_the_worst_of_an_incident_is_one_moment(healthy, report):
    blog, shop = paths("blog", 30), paths("shop", 60)
    healthy.check(DAY, a=PAGES + blog + shop)
    serve(healthy, PAGES, status=404)
    healthy.check(DAY, a=PAGES + shop)
    healthy.check(DAY, a=PAGES + blog + shop)
    serve(healthy, shop, status=404)
    healthy.check(DAY)
    assert "At its worst" not in line_with("80 pages", report())


def test_an_incident_is_fixed_though_its_protected_page_was_acknowledged(healthy, report):
    healthy.configure(protect=(PAGES[0],))
    serve(healthy, PAGES, NOINDEX)
    healthy.check(DAY), healthy.ack(rule="protected")
    serve(healthy, PAGES)
    healthy.check(DAY)
    assert "[Fixed]" in line_with("had noindex", report())
