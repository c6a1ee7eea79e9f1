import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from sitemon.config.load import load_config
from sitemon.config.settings import Site
from sitemon.history.period import gaps_of, period_of
from sitemon.migration.imports import import_clicks
from sitemon.model.errors import UsageError
from sitemon.report.gaps import gaps_headline
from sitemon.report.period import NO_BRANDING, read_branding, write_period
from tests.support.browser import browser, page  # noqa: F401
from tests.support.shop import TAG, deploy
from tests.support.watched import Watched
from tests.support.website import page as html
from tests.support.website import paths

DAY = timedelta(days=1)
STOCK = paths("a", 100)
HOSTILE = "&lt;img src=x onerror=alert(1)&gt; [a](//b) @all"


@pytest.fixture
def config(tmp_path):
    sites = (("shop", "own", "acme"), ("rival", "competitor", "acme"), ("far", "competitor", "other"))
    table = '[sites.{0}]\nurl = "https://{0}.example"\nrole = "{1}"\ntags = ["{2}"]\n'
    (tmp_path / "sitemon.toml").write_text('timezone = "UTC"\n' + "".join(table.format(*s) for s in sites))
    return load_config(tmp_path / "sitemon.toml")


@pytest.fixture
def report(db, config, clock):
    def write(start, end=None, format="json", branding=NO_BRANDING, with_gaps=False, **which):
        out = io.StringIO()
        period = period_of(db, config, clock.now(), start, end, **which or {"sites": ["shop"]})
        write_period(period, format, out, UTC, branding, with_gaps)
        return json.loads(out.getvalue()) if format == "json" else out.getvalue()

    return write


@pytest.fixture
def rival(db, new_website, clock):
    return Watched(db, new_website(), clock, "rival")


def outcomes(sites):
    return [(incident["raised"][:10], incident["outcome"]) for incident in sites[0]["incidents"]]


@pytest.mark.both_databases
def test_a_report_keeps_what_a_net_diff_loses(watched, report):
    for listed in (STOCK, STOCK[:40], STOCK, [*STOCK, "/sale"], STOCK):
        watched.check(DAY, a=listed)
    (site,) = sites = report(1)
    assert (site["changes"], outcomes(sites)) == ([], [("2026-03-04", "resolved")])
    assert site["came_and_went"] == [watched.website.url("/sale")]
    assert site["summary"][0] == "There was 1 incident, which was fixed after 24 hours."
    assert report(4)[0]["came_and_went"] == report(1, 4)[0]["came_and_went"] == []


def test_an_incident_is_told_as_it_stood_at_the_end_of_each_period_that_it_reaches(watched, report, clock):
    for listed in (STOCK, STOCK[:40], STOCK[:40], STOCK, STOCK, STOCK, STOCK[:30]):
        watched.check(DAY, a=listed)
    assert outcomes(report(1, "2026-03-05")) == [("2026-03-04", "open")]
    assert outcomes(report("2026-03-06", "2026-03-07")) == [("2026-03-04", "resolved")]
    assert outcomes(report("2026-03-07")) == outcomes(report(4)) == [("2026-03-09", "open")]
    assert "sitemon " not in report(4, format="text")
    clock.advance(hours=3)
    watched.ack()
    assert outcomes(report(4)) == [("2026-03-09", "acknowledged")]
    assert "accepted as intended after 3 hours" in report(4, format="text")


def test_accepted_moves_without_redirects_are_not_to_fix(watched, report):
    watched.configure(probe=100)
    watched.check(DAY, a=STOCK)
    watched.website.routes.update(dict.fromkeys(STOCK, html(status=404)))
    watched.check(DAY, a=[f"/shop{path}" for path in STOCK])
    assert "Still to fix" in report(1, format="text")
    watched.ack()
    assert "to fix" not in report(1, format="text").lower()


def test_health_and_counts_stand_against_the_period_before(watched, report):
    watched.configure(probe="all", confirm_after="0s")
    for size in (10, 12, 12):
        watched.check(DAY, a=STOCK[:size])
    watched.website[STOCK[0]] = html(status=404)
    watched.check(DAY, a=STOCK[:15])
    watched.check(DAY)
    text = report(3, format="text")
    assert "Of the 15 listed pages visited so far, 1 has a problem, against none of 12 on 5 Mar 2026." in text
    assert "Launched: 3 (2 the period before)" in text
    assert "1 listed page is gone (HTTP 404)  /a/page-0. Since 6 Mar 2026." in text


def test_one_edit_of_many_pages_is_one_line_and_lastmod_is_no_news(watched, report):
    watched.configure(probe="all")
    for suffix, date in (("Shop", "2026-01-01"), ("Store", "2026-02-01")):
        watched.website.fallback = lambda handler, end=suffix: html(f"<title>{handler.path} | {end}</title>")
        watched.check(DAY, a=[{"loc": path, "lastmod": date} for path in STOCK[:9]])
    text = report(1, format="text")
    assert (text.count("Title"), "“Shop” → “Store” on 9 pages" in text, "lastmod" in text) == (1, True, False)


def test_a_site_that_was_not_checked_does_not_pass_as_quiet(watched, report, clock):
    watched.check(a=STOCK)
    clock.advance(days=40)
    text = report("30d", format="text")
    assert "was not checked in this period" in text
    assert "Not yet checked in this period: rival." in text
    assert "Incidents" not in text


@pytest.mark.both_databases
def test_rivals_with_the_tag_and_their_gaps_follow(watched, rival, report, db, config, clock, new_website):
    Watched(db, new_website(), clock, "far").check(a=["/"])
    watched.check(a=["/"])
    rival.configure(probe=10)
    rival.check(a=["/", "/heat-pumps"])
    rival.website["/p/1"] = html("<title>Heat pumps in winter</title>")
    rival.check(DAY, a=["/", "/heat-pumps", "/p/1"])
    (site,) = report("30d")
    assert [other["site"] for other in site["rivals"]] == ["rival"]
    assert [(gap["topic"], gap["pages"], gap["new"]) for gap in site["gaps"]] == [
        ("heat pumps", {"shop": 0, "rival": 2}, {"shop": 0, "rival": 1})
    ]
    assert [site["site"] for site in report("30d", tag="Acme")] == ["shop", "rival"]
    watched.check()
    watched.check()
    assert [site["check"] for site in report(3, tag="acme")] == [3, 2]
    clock.advance(days=40)
    none_new = gaps_of(db, config, clock.now(), "shop", only_new=True)
    assert none_new.topics == ()
    assert "does not has gained a page since" in gaps_headline(none_new, UTC)
    with pytest.raises(UsageError, match="Did you mean acme"):
        report("30d", tag="acne")


def test_the_page_keeps_a_stranger_s_title_text_and_fits_a_phone(watched, rival, report, page, tmp_path):  # noqa: F811
    watched.check(a=["/"])
    rival.configure(probe=10)
    rival.check(a=["/", "/heat-pumps"])
    rival.website["/heat-pumps/" + "x" * 200] = html(f"<title>{HOSTILE}</title>")
    rival.check(DAY, a=["/", "/heat-pumps", "/heat-pumps/" + "x" * 200])
    (tmp_path / "note.txt").write_bytes("\ufeffDear Zoë,\r\n\r\n<b>Well</b> done.".encode())
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30"/>')
    branding = read_branding("March", tmp_path / "note.txt", tmp_path / "logo.svg")
    page.set_viewport_size({"width": 375, "height": 700})
    page.set_content(report("30d", format="html", branding=branding))
    assert page.locator("aside p").all_inner_texts() == ["Dear Zoë,", "<b>Well</b> done."]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [90]
    assert "<img src=x" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert "`<img src=x onerror=alert(1)> [a](//b) @all`" in report("30d", format="markdown")


def test_a_note_or_logo_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "note.docx").write_bytes(b"PK\xff\xfe")
    for note, logo, cause in (
        ("note.docx", None, "UTF-8"),
        (None, "note.docx", "png"),
        ("no", None, "No such"),
    ):
        with pytest.raises(UsageError, match=cause):
            read_branding(None, note and tmp_path / note, logo and tmp_path / logo)


def test_the_commands(sitemon, website, new_website):
    other = new_website()
    website.deploy(a=["/"])
    other.deploy(a=["/heat-pumps", "/heat-pumps-cost"])
    sitemon.watch(website, "probe = 0", tables=f'[sites.rival]\nurl = "{other.origin}"\nprobe = 0')
    sitemon("check")
    alone = sitemon("gaps", "shop")
    assert (alone.returncode, "no rival" in alone.stderr) == (2, True)
    rows = list(csv.reader(io.StringIO(sitemon("gaps", "shop", "rival", "--format", "csv").stdout)))
    assert [row[:4] for row in rows] == [["topic", "rivals", "shop", "rival"], ["heat pumps", "1", "0", "2"]]
    assert "<bdi>heat pumps</bdi>" in sitemon("gaps", "shop", "rival", "--format", "html").stdout
    assert sitemon("report", "--from", "7d", "--title", "Week 9").stdout.startswith("Week 9\n")


@pytest.mark.both_databases
def test_gaps_are_those_of_the_period_s_end_and_show_only_on_request(watched, rival, report):
    pumps = ["/", "/heat-pumps", "/heat-pumps-cost"]
    watched.check(a=["/"])
    rival.check(a=[*pumps, "/merry-christmas-from-the-team", "/merry-christmas-2025"])
    watched.check(DAY)
    rival.check(DAY, a=[*pumps, "/solar-panels", "/solar-panels-cost"])
    assert [gap["topic"] for gap in report(1, "2026-03-03")[0]["gaps"]] == ["heat pumps"]
    for format in ("text", "markdown", "html"):
        assert "Topic gaps" not in report(1, format=format)
        assert "Topic gaps" in report(1, format=format, with_gaps=True)


@pytest.mark.both_databases
@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_report_answers_a_client_s_questions_in_order(watched, rival, report, clock, format):
    watched.configure(probe="all", confirm_after="0s")
    listed = [
        {"loc": path, "lastmod": f"{datetime(2020, 5, 1, tzinfo=UTC) - n * DAY:%F}"}
        for n, path in enumerate(STOCK[:30])
    ]
    watched.website["/"] = html("<title>Shop</title><h1>Tents</h1><p>We pitch them.</p>")
    watched.website.routes |= dict.fromkeys(STOCK, html("<title>Tent</title><p>For sale</p>"))
    watched.check(a=["/", *listed])
    rival.check(a=["/"])
    table = f"Top pages,Clicks\n{watched.website.url(STOCK[0])},70\n"
    import_clicks(watched.db, Site(**watched.settings), table.encode(), clock.now())
    watched.website["/"] = html("<title>Shop</title><h1>Sample page</h1><p>Quokkas nap.</p>")
    watched.website.routes |= dict.fromkeys(
        STOCK, html('<title>Tent</title><meta name="robots" content="noindex">')
    )
    watched.check(DAY, a=["/", *listed, "/launch"])
    text = report(1, format=format)
    order = ["needs attention", "What happened", "have noindex", "UTC; still open", "At stake: 70 clicks"]
    order += [
        "of the homepage changed from “Tents” to “Sample page”",
        "looks stale",
        "What is new",
        "/launch",
    ]
    order += ["Competitor: rival", "What to do next", "Still to fix"]
    body = text.rpartition("</head>")[2]
    assert sorted((part for part in order if part in body), key=body.index) == order
    assert "Quokkas" not in text and "sitemon ack" not in text and "now have" not in text


def test_today_s_stale_sitemap_is_not_in_the_report_of_an_earlier_period(watched, report):
    dates = (f"{datetime(2020, 5, 1, tzinfo=UTC) - n * DAY:%F}" for n in range(30))
    watched.check(a=["/"])
    watched.check(DAY)
    watched.check(DAY, b=[{"loc": path, "lastmod": date} for path, date in zip(STOCK, dates, strict=False)])
    assert "looks stale" in report(1, format="text")
    assert "stale" not in report(1, 2, format="text")


def test_a_lost_tag_is_explained_and_called_fixed_once(watched, website, report):
    watched.configure(probe=100)
    for head in (TAG, "", TAG):
        deploy(website, head=head)
        watched.check(DAY)
    text = report("30d", format="text")
    assert "Visits to such a page are missing from the site's statistics." in text
    assert "; fixed after 24 hours." in text
