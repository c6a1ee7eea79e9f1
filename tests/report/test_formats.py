import csv
import io
import json
import re
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from sitemon.model.change import Kind, Verdict
from sitemon.model.result import Summary
from sitemon.report.data import changes_csv, result_json
from sitemon.report.result import write_results
from tests.support import results as make


def written(format, *results, zone=UTC, **options):
    out = io.StringIO()
    write_results(results, format, out, zone, **options)
    return out.getvalue()


def test_json_has_all_counts_and_every_change():
    changes = [
        make.removed("/a", verdict=Verdict.GONE),
        make.moved("/b", "/b/", "trailing slash added"),
        make.redated("/c", "2026-01-02", None),
    ]
    result = make.result(changes, files=(make.failed_file(),), alerts=(make.alert(),))
    shown, quiet = json.loads(written("json", result, make.result()))
    assert shown == result_json(result)
    assert (shown["at"], shown["complete"], quiet["changes"]) == ("2026-12-30T08:00:00Z", False, [])
    assert shown["counts"] == dict.fromkeys(Kind, 0) | {"removed": 1, "moved": 1, "lastmod": 1}
    assert shown["changes"] == [
        {
            "kind": "removed",
            "url": make.url("/a"),
            "verdict": "gone",
            "problem": None,
            "status": None,
            "hops": [],
            "problem_now": None,
        },
        {"kind": "moved", "url": make.url("/b"), "to": make.url("/b/"), "rewrite": "trailing slash added"},
        {"kind": "lastmod", "url": make.url("/c"), "fields": {"lastmod": ["2026-01-02", None]}},
    ]
    assert shown["files"] == [
        {"url": make.url("/products.xml"), "state": "failed", "pages": 20, "error": "HTTP 503"}
    ]
    assert (shown["alerts"][0]["rule"], shown["alerts"][0]["state"]) == ("removals", "raised")


def test_json_of_no_results_is_an_empty_list():
    assert json.loads(written("json")) == []


def test_a_cut_json_object_keeps_the_worst_changes_and_the_whole_counts():
    shown = result_json(make.accident(), 5)
    assert [change["verdict"] for change in shown["changes"]] == ["gone"] * 5
    assert shown["counts"]["removed"] == 212


def test_csv_is_a_redirect_map_and_has_old_and_new_values():
    rows = {row["kind"]: row for row in csv.DictReader(io.StringIO(written("csv", make.accident())))}
    assert (rows["moved"]["url"], rows["moved"]["to"]) == (make.url("/about.html"), make.url("/about"))
    assert (rows["lastmod"]["old_lastmod"], rows["lastmod"]["new_lastmod"]) == ("2026-01-01", "2026-02-02")
    assert rows["modified"]["fields"].startswith("priority: 0.5 → 0.9 | images: added ")
    assert (rows["removed"]["site"], rows["removed"]["section"]) == ("shop", "/products")


@pytest.mark.parametrize("title", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r\n=1"])
def test_a_csv_cell_is_never_a_formula(title):
    (row,) = csv.DictReader(io.StringIO(written("csv", make.result([make.added("/a", title=title)]))))
    assert row["title"].startswith("'")


def test_an_attachment_is_cut_at_a_row_and_restamps_are_dropped_first():
    content = changes_csv([make.restamp(), make.result([make.added("/größe")], site="blog")], 1000)
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert content.startswith(b"\xef\xbb\xbf") and content.endswith(b"\r\n") and 800 < len(content) <= 1000
    assert (rows[0]["site"], rows[0]["url"], rows[-1]["kind"]) == ("blog", make.url("/größe"), "restamped")


def test_a_quiet_check_is_one_line():
    assert written("text", make.result()) == "shop: no changes from check 11 to 12. 100 pages listed.\n"


def test_a_baseline_names_the_files_that_list_pages():
    text = written("text", make.baseline())
    assert "100 pages listed in 2 files" in text and "/a.xml  70 pages" in text and "index.xml" not in text


def test_text_keeps_a_url_whole():
    path = "/find?filter[color]=red&q=" + "long" * 600
    assert make.url(path) + "\n" in written("text", make.result([make.added(path)]))


def test_a_long_list_is_capped_and_says_how_to_get_the_rest():
    text = written("text", make.accident(site="my shop"))
    assert "and 192 more" in text and "sitemon diff 'my shop' --from 11 --to 12 --format csv" in text
    assert "Last visit to 90 of 212 removed pages: 80 gone, 4 noindex, 6 live" in text


def test_a_rewrite_and_a_restamp_are_not_listed_page_by_page_but_an_odd_move_is():
    moves = [*make.migration().changes.of_kind(Kind.MOVED), make.moved("/old", "/new")]
    text = written("text", make.result(moves), make.restamp())
    assert text.count("/blog/post-") == 1 and "/blog/ → /articles/: 300 pages" in text
    assert f"{make.url('/old')} → {make.url('/new')}" in text
    assert "/p/" not in text and "2026-12-30T03:12:09Z" in text


def test_the_section_table_adds_up_when_sections_are_left_out():
    text = written("text", make.result([make.added(f"/section-{n}/page") for n in range(30)]))
    assert re.search(r"other sections +18\n", text)


def test_files_under_a_failed_index_are_counted_not_listed():
    index = make.failed_file("/index.xml", 0)
    children = [make.failed_file(f"/{n}.xml", under=index.url) for n in range(3)]
    text = written("text", make.result(files=(index, *children), unknown=60))
    assert "3 files under it" in text and "/0.xml" not in text and "60 pages are unknown" in text


def test_a_period_and_a_comparison_say_what_is_compared():
    period = written("text", make.migration(since=make.check(3)), zone=ZoneInfo("Europe/Berlin"))
    assert "from check 3 (21 Dec 2026, 09:00 CET) to check 12" in period
    comparison = written("text", make.migration(check=None, since=None, compared_with="old.xml"))
    assert "old.xml (old) against" in comparison and "sitemon diff" not in comparison


@pytest.mark.parametrize("format", ["text", "json", "csv", "markdown", "html"])
def test_no_format_passes_on_control_characters(format):
    text = "\x1b[2J\x9b\u202e\ud800"
    result = make.result(
        [make.added("/a" + text, title=text), make.redated("/b", new=text)],
        site=text,
        files=(make.failed_file(error=text),),
        alerts=(make.alert(headline=text, message=text, advice=text),),
    )
    assert not set(written(format, result)) & set("\x1b\x9b\u202e\ud800")


@pytest.mark.parametrize(
    "text",
    ["@everyone", "#12", "[a](https://b.example)", "<img src=x>", "www.b.example", "` @a", "`` @a ` @b"],
)
def test_markdown_has_a_strangers_text_only_in_code(text):
    result = make.result([make.added("/a", title=text)], alerts=(make.alert(headline=text, message=text),))
    outside_code = re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", written("markdown", result))
    assert not re.search(r"[@\[<`]|#\d|\.example", outside_code)


@pytest.mark.parametrize("sites", [1, 400])
def test_markdown_fits_a_comment(sites):
    result = make.result([make.removed(f"/{n}/" + "x" * 5000) for n in range(120)])
    shown = written("markdown", *[result] * sites)
    assert len(shown) < 65_000 and "120 pages removed" in shown
    assert ("more sections" in shown) == (sites > 1)


@pytest.mark.parametrize("format", ["json", "csv", "html"])
def test_changes_are_streamed(format):
    class Many:
        def of_kind(self, kind):
            return (make.removed(f"/{n}/{'x' * 1000}") for n in range(10_000))

    class Sink(io.TextIOBase):
        size = 0

        def write(self, text):
            self.size += len(text)

    write_results([make.result()], "html", Sink(), UTC)  # templates compile once
    result, sink = replace(make.result(), summary=Summary({Kind.REMOVED: 10_000}), changes=Many()), Sink()
    tracemalloc.start()
    write_results([result], format, sink, UTC)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000 < 10_000_000 < sink.size


def test_plain_formats_load_no_template_engine():
    modules = "sitemon.report.result, sitemon.report.status, sitemon.report.history"
    code = f"import sys, {modules}; print(sorted({{'jinja2', 'css_inline', 'rich'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
