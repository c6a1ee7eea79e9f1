import csv
import io
import json
import re
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import pytest

from sitemon.audit.report import write_audits
from sitemon.audit.rules import RULES
from sitemon.render.markdown import MAX_CHARACTERS
from tests.support.browser import browser, page  # noqa: F401
from tests.support.website import Answer, paths

HOSTILE = "<img src=x onerror=alert(1)> @all \u202e\x9b[2J"


def written(audits, format):
    out = io.StringIO()
    write_audits(audits, format, out, UTC)
    return out.getvalue()


@pytest.fixture
def found(audit, website):
    odd = "<url><loc>=1+1</loc></url><url><loc>javascript:alert(1)</loc></url></urlset>"
    website.deploy(a=[{"loc": path, "lastmod": HOSTILE} for path in paths("p" * 90, 40)])
    website["/a.xml"] = website["/a.xml"].replace("</urlset>", odd)
    website.fallback = Answer(status=404)
    audit(probe=4)
    return audit.last


def test_json_has_the_findings_worst_first(found):
    (site,) = json.loads(written([found], "json"))
    assert (site["site"], site["pages"], site["sampled"]) == ("shop", 40, 4)
    assert [(f["severity"], f["count"], f["message"]) for f in site["findings"]] == [
        ("error", 2, "Not a valid URL: 2 URLs"),
        ("error", 4, "Page does not exist: 4 of 4 sampled"),
        ("warning", 40, "Invalid lastmod date: 40 URLs"),
    ]


def test_csv_has_every_url_and_no_formula(found):
    rows = list(csv.DictReader(io.StringIO(written([found], "csv"))))
    assert len(rows) == 46
    assert (rows[0]["code"], rows[0]["url"]) == ("invalid-url", "'=1+1")


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_report_gives_the_sample_the_reason_and_the_fix_and_no_control_character(found, format):
    report = written([found], format)
    words = " ".join(report.split())
    assert "Sampled 4 of 40 pages" in words
    assert RULES["page-gone"].why in words and RULES["page-gone"].fix in words
    assert not {"\u202e", "\x9b"} & set(report)


def test_markdown_keeps_a_strangers_text_in_code(found):
    assert not {"<", "@"} & set(re.sub("`[^`]*`", "", written([found], "markdown")))


def test_markdown_of_many_sites_fits_a_comment(found):
    report = written([found] * 200, "markdown")
    assert len(report) < MAX_CHARACTERS + 100 and "more sections" in report


def test_a_page_needs_no_spool_no_script_and_no_style_attribute(found):
    without_spools = replace(found, findings=tuple(replace(f, cases=None) for f in found.findings))
    body = written([without_spools], "html").partition("<body>")[2]
    assert "Pages by section" in body and "Age of lastmod" in body
    assert not re.search(r'<script|<img| style=|href="javascript', body)


def test_the_page_fits_a_phone_and_its_links_lead_to_the_findings(found, page):  # noqa: F811
    page.set_viewport_size({"width": 375, "height": 700})
    page.set_content(written([found, found], "html"))
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    targets = [link.get_attribute("href") for link in page.locator("a[href^='#']").all()]
    assert [page.locator(target).count() for target in targets] == [1] * 6


def test_the_table_in_the_docs_matches_the_rules():
    docs = (Path(__file__).parents[2] / "docs" / "audit.md").read_text()
    rows = re.findall(r"^\| `([a-z0-9-]+)` \| (error|warning|note) \|", docs, re.MULTILINE)
    assert rows == [(rule.code, rule.severity) for rule in RULES.values()]


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
@pytest.mark.parametrize("barred", ["/a.xml", "/p/"])
def test_a_site_that_bars_only_sitemon_is_incomplete_and_the_line_is_named(audit, website, format, barred):
    website.deploy(a=paths("p", 3), b=[])
    website["/index.xml"] = website.index(["/a.xml"])
    website.robots("/index.xml", rules=f"Disallow: {barred}\nUser-agent: Googlebot\nAllow: /")
    assert audit(probe="all") == {}
    report = written([audit.last], format).split("<body>")[-1]
    assert f"Disallow: {barred}" in report and f"Disallow: {barred}" in audit.last.cannot_pass
    assert not re.search("Needs fixing|In good order|Visited every page", report)
    assert ("`" in report) == (format != "html")
    assert not json.loads(written([audit.last], "json"))[0]["complete"]


def test_blocked_pages_do_not_count_as_visited(audit, website):
    website.deploy(a=["/", *paths("p", 3)])
    website.robots("/index.xml", rules="Disallow: /p/\nUser-agent: Googlebot\nAllow: /")
    audit(probe="all")
    assert "Sampled 1 of 4 pages" in written([audit.last], "text")


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_report_leads_with_the_share_and_gives_inconclusive_visits_apart(audit, website, format):
    website.deploy(a=paths("p", 12))
    website.routes |= dict.fromkeys(paths("p", 2), Answer(status=404)) | {"/p/page-11": Answer(status=503)}
    audit(probe="all", skip=["duplicate-title"])
    report = written([audit.last], format)
    assert "18% of the visited pages cannot be indexed; 1 error" in report
    assert "1 inconclusive visit: HTTP 503." in report and "/p/page-11" in report
    (site,) = json.loads(written([audit.last], "json"))
    assert (site["sampled"], site["visited"], site["not_indexable"]) == (12, 11, 2)
    assert site["inconclusive"] == [
        {"cause": "HTTP 503", "count": 1, "examples": [website.url("/p/page-11")]}
    ]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "csv"])
def test_people_get_urls_decoded_and_programs_get_them_as_written(audit, website, format):
    website.deploy(a=["/k%C3%BCche/t%C3%B6pfe"] * 2)
    audit()
    report = written([audit.last], format)
    assert ("/k%C3%BCche/t%C3%B6pfe" if format in ("json", "csv") else "/küche/töpfe") in report


def test_a_page_s_sitemap_is_named_only_if_there_are_several(audit, website):
    bad = [{"loc": "/p", "priority": "7"}]
    for files, is_named in (({"a": bad}, False), ({"a": bad, "b": ["/q"]}, True)):
        website.deploy(**files)
        audit()
        assert ("/a.xml" in written([audit.last], "text")) is is_named
