"""A recheck changes nothing of an earlier time, and readable formats say what is known now."""

import csv
import io
import json
from datetime import UTC

import pytest

from sitemon.app import Sitemon
from sitemon.history import past
from sitemon.report.data import result_json, write_csv
from sitemon.report.history import write_page_history
from sitemon.report.messages import CheckContent
from sitemon.report.period import write_period
from sitemon.report.result import write_results
from tests.support.website import page, paths, redirect

KEPT, SHOP = ["/", *paths("blog", 10)], paths("shop", 30)
NOINDEX = page('<title>Page</title><meta name="robots" content="noindex">')


@pytest.fixture
def app(tmp_path, website, clock):
    site = f'[sites.shop]\nurl = "{website.origin}"\nconfirm_after = 0\nprobe = "all"\n'
    (tmp_path / "sitemon.toml").write_text(f'timezone = "UTC"\n{site}')
    website.deploy(a=KEPT + SHOP)
    with Sitemon(tmp_path / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        clock.advance(hours=1)
        yield app


def report(app, end=None, format="json"):
    write_period(app.report(1, end).data, format, out := io.StringIO(), UTC)
    return json.loads(out.getvalue())[0] if format == "json" else out.getvalue()


@pytest.fixture
def fixed_by_recheck(app, website, clock):
    """Returns the report of checks 1 to 2 from before the fix."""
    website.routes |= dict.fromkeys(SHOP, NOINDEX)
    app.check("shop")
    before = report(app, 2)
    for fixed in (SHOP[:10], SHOP):
        clock.advance(hours=1)
        website.routes |= dict.fromkeys(fixed, page())
        app.recheck("shop")
    return before


def test_a_report_of_two_checks_never_changes(app, clock, fixed_by_recheck):
    assert [incident["outcome"] for incident in fixed_by_recheck["incidents"]] == ["open"]
    assert report(app, 2) == fixed_by_recheck
    clock.advance(hours=1)
    app.check("shop")
    assert report(app, 2) == fixed_by_recheck


def test_what_runs_until_now_includes_rechecks(app, fixed_by_recheck):
    now = report(app)
    assert (now["page_changes"], now["health"]["with_problem"]) == ([], [0, 0])
    assert [(one["outcome"], one["pages"]) for one in now["incidents"]] == [("resolved", 30)]
    span, check = app.diff("shop", 1).to_dict(), app.diff("shop").to_dict()
    assert (span["page_changes"], span["alerts"][0]["state"]) == ([], "resolved")
    assert (len(check["page_changes"]), check["alerts"][0]["state"]) == (30, "raised")


def test_a_resolution_by_recheck_gets_a_report_beside_the_alert_s(app, fixed_by_recheck):
    folder = app.config.report_dir
    (alert,), (recheck,) = folder.glob("shop/*-alert.html"), folder.glob("shop/*.recheck-*.html")
    assert "30 pages now have noindex" in alert.read_text()
    assert "30 pages work again" in recheck.read_text()
    index = (folder / "index.html").read_text()
    assert "recheck at " in index and "check 2 · alert" in index and "have noindex" not in index


def test_no_site_is_all_healthy_beside_an_open_incident(app, website):
    assert "Healthy: 100%" in report(app, format="text")
    website.deploy(a=KEPT)
    website.routes |= dict.fromkeys(SHOP, page(status=404))
    app.check("shop")
    text = report(app, format="text")
    assert "Healthy: 100%" not in text and "none has a problem" not in text


@pytest.fixture
def redirected_since(watched, website):
    """Check 2 found four removed pages gone. Three of them redirect now."""
    watched.configure(probe=100, max_removed=100)
    watched.check(a=KEPT + SHOP)
    website.routes |= dict.fromkeys(SHOP[:4], page(status=404))
    watched.check(a=KEPT + SHOP[4:])
    website.routes |= dict.fromkeys(SHOP[:3], redirect(KEPT[1]))
    watched.recheck()
    return watched.diff(1, 2)


@pytest.mark.both_databases
def test_readable_formats_count_and_list_what_is_known_now(redirected_since):
    texts = [CheckContent(redirected_since, UTC).as_email().text]
    for format in ("text", "markdown", "html"):
        write_results([redirected_since], format, out := io.StringIO(), UTC)
        texts.append(out.getvalue())
    for text in texts:
        assert "(1 gone)" in text and "4 gone" not in text
    assert "1 gone, 3 redirected" in texts[1]
    assert texts[1].index(SHOP[3]) < texts[1].index(SHOP[0])


def test_json_and_csv_keep_the_first_verdict_and_add_the_problem_now(redirected_since):
    write_csv([redirected_since], out := io.StringIO())
    for changes in (result_json(redirected_since)["changes"], csv.DictReader(out.getvalue().splitlines())):
        found = [(change["verdict"], change["problem"], change["problem_now"] or None) for change in changes]
        assert found == [("gone", "gone", None)] * 3 + [("gone", "gone", "gone")]


def test_a_page_s_history_says_what_it_does_now(watched, redirected_since):
    def history(format):
        page = watched.db, watched.stored, SHOP[0]
        steps, now = past.page_history(*page)[1], past.page_now(*page)
        write_page_history(steps, format, out := io.StringIO(), UTC, now=now)
        return out.getvalue()

    then, now = history("text").splitlines()[-2:]
    assert "[gone]" in then and "removed" in then and "[redirected]" in now and "now:" in now
    assert [(step["problem"], step["problem_now"]) for step in json.loads(history("json"))] == [
        ("gone", None)
    ]


def test_a_visit_from_before_a_removal_is_not_what_the_page_does_now(watched):
    watched.configure(probe=100)
    watched.check(a=KEPT + SHOP)
    watched.check()
    watched.check()
    watched.configure(probe=0)
    watched.check(a=KEPT + SHOP[1:])
    assert not watched.diff(1, 4).later_visits


def test_the_index_lists_a_check_once_if_its_later_visits_raised_an_alert(app):
    (first,) = app.config.report_dir.glob("shop/*.html")
    first.with_stem(f"{first.stem}-alert").write_text("")
    app.check("shop")
    index = (app.config.report_dir / "index.html").read_text()
    assert index.count("· check 1") == index.count("check 1 · alert") == 1
