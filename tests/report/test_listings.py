import csv
import io
import json
from datetime import UTC

from sitemon.model.change import Kind
from sitemon.model.entry import Details, Entry
from sitemon.model.result import SiteStatus, Waiting
from sitemon.report.history import write_checks, write_page_history, write_pages
from sitemon.report.status import write_status
from tests.support import results as make


def in_each_format(write):
    outs = {format: io.StringIO() for format in ("text", "json", "csv")}
    for format, out in outs.items():
        write(format, out)
    text, as_json, as_csv = (out.getvalue() for out in outs.values())
    return text, json.loads(as_json), list(csv.DictReader(io.StringIO(as_csv)))


def test_status_tells_size_trouble_and_why_a_message_waits():
    troubled = SiteStatus(
        "shop",
        make.ORIGIN,
        make.check(pages=1234),
        next_check=make.NOW,
        overdue=True,
        failing_files=(make.failed_file(),),
        alerts=(make.alert(),),
        waiting=(Waiting("team", "shop", make.NOW, 2, make.NOW, "connection refused"),),
    )
    statuses = [SiteStatus("new", make.ORIGIN, None), troubled]
    text, objects, rows = in_each_format(lambda format, out: write_status(statuses, format, out, UTC))
    for part in ("1,234", "(overdue)", "HTTP 503", "What to do", "team: connection refused (2 attempts)"):
        assert part in text
    assert text.index("shop") < text.index("new")
    assert [found["pages"] for found in objects] == [None, 1234]
    assert objects[1]["undelivered"][0]["error"] == "connection refused"
    assert (rows[1]["open_alerts"], rows[1]["failing_files"], rows[0]["state"]) == (
        "removals",
        "1",
        "not checked",
    )


def test_status_without_sites_says_how_to_start():
    text, objects, rows = in_each_format(lambda format, out: write_status([], format, out, UTC))
    assert "sitemon init" in text and objects == rows == []


def test_a_sites_checks_are_a_line_each():
    checks = [
        make.check(1, baseline=True),
        make.check(2, complete=False, unknown=20),
        make.check(3, 60, counts={Kind.REMOVED: 40}, raised=True),
    ]
    text, objects, rows = in_each_format(
        lambda format, out: write_checks("shop", iter(checks), format, out, UTC)
    )
    outcomes = [line.rpartition("  ")[2] for line in text.splitlines()[1:]]
    assert outcomes == ["baseline", "incomplete, 20 unknown", "40 pages removed; ALERT"]
    assert (objects[2]["check"], objects[2]["counts"]["removed"]) == (3, 40)
    assert (rows[2]["removed"], rows[2]["added"], rows[2]["pages"]) == ("40", "0", "60")


def test_each_step_of_a_pages_life_has_its_check_and_time():
    steps = [(make.check(11), make.redated("/a")), (make.check(12), make.removed("/a"))]
    text, objects, rows = in_each_format(
        lambda format, out: write_page_history(iter(steps), format, out, UTC)
    )
    assert "lastmod 2026-01-01 → 2026-02-02" in text
    assert objects[1] == {"check": 12, "at": "2026-12-30T08:00:00Z", "kind": "removed", "url": make.url("/a")}
    assert [(row["check"], row["kind"]) for row in rows] == [("11", "lastmod"), ("12", "removed")]


def test_pages_are_a_url_a_line_or_come_with_their_details():
    details = Details(priority="0.5", hreflang=(("de", make.url("/de")),)).pack()
    entries = [Entry(make.url("/a"), "2026-01-01", details), Entry(make.url("/b"))]
    text, objects, rows = in_each_format(lambda format, out: write_pages(iter(entries), format, out))
    assert text.splitlines() == [entry.url for entry in entries]
    assert [found["lastmod"] for found in objects] == ["2026-01-01", None]
    assert objects[0]["hreflang"] == [{"language": "de", "url": make.url("/de")}]
    assert (rows[0]["priority"], rows[0]["hreflang"]) == ("0.5", f"de {make.url('/de')}")
