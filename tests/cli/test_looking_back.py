"""diff, urls, history and db."""

import subprocess
import sys
from datetime import timedelta

import pytest

from tests.support.website import page, paths


@pytest.fixture
def checked(sitemon, watched, website):
    """Three checks, in the database that the command uses."""
    sitemon.watch(website)
    watched.check(a=["/", "/shop", *paths("shop", 3), {"loc": "/blog/café", "lastmod": "2026-01-01"}])
    watched.check(a=["/", *paths("shop", 2), {"loc": "/blog/café", "lastmod": "2026-02-02"}])
    watched.check(a=["/", *paths("shop", 3), "/en/shop/hat"])
    return sitemon


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ([], {"added /shop/page-2", "added /en/shop/hat", "removed /blog/café"}),
        (["--to", "2", "--kind", "lastmod"], {"lastmod /blog/café"}),
        (["--from", "1990-01-01", "--section", "shop"], {"removed /shop", "added /en/shop/hat"}),
        (["--from", "1", "--glob", "*/café", "--kind", "added,removed"], {"removed /blog/café"}),
    ],
)
def test_diff_takes_a_span_and_filters(checked, website, options, told):
    (result,) = checked.json("diff", "shop", *options)
    assert {f"{c['kind']} {c['url'].removeprefix(website.origin)}" for c in result["changes"]} == told
    assert sum(result["counts"].values()) == len(told)


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        (["diff", "shpo"], "shop"),
        (["diff", "shop", "--kind", "remove"], "removed"),
        (["diff", "shop", "--from", "3", "--to", "1"], "later"),
        (["urls", "shop", "--at", "march"], "2026-03-31"),
        (["urls", "shop", "--glob", "blog"], "*blog*"),
        (["urls", "shop", "--glob", "blog/*"], "'/blog/*'"),
        (["urls", "shop", "--section", "shpo", "--format", "xml"], "Did you mean /shop?"),
        (["diff", "shop", "--section", "shop/hats"], "--glob '/shop/hats/*'"),
        (["urls", "shop", "--section", "/en/shop/hats/"], "one folder, such as /shop"),
        (["diff", "shop", "--output", "changes.xlsx"], "csv"),
        (["history", "shop", "/never"], "never listed"),
    ],
)
def test_a_slip_gets_a_hint(checked, command, hint):
    done = checked(*command)
    assert (done.returncode, hint in done.stderr) == (2, True)


def test_a_filter_that_finds_nothing_says_why(checked):
    done = checked("history", "shop", "--section", "shpo")
    assert done.stdout == "No check of shop found such a change.\n"
    assert "no page in /shpo now. Did you mean /shop?" in done.stderr


def test_a_span_or_a_filter_is_not_headed_by_the_last_checks_alert(checked, watched):
    watched.check(a=["/new"])
    assert checked.json("diff", "shop")[0]["alerts"]
    assert checked.json("diff", "shop", "--from", "1")[0]["alerts"] == []
    assert checked("diff", "shop", "--kind", "added").stdout.startswith("shop: 1 page added")


def test_history_lists_checks_or_one_page_however_it_is_typed(checked, website):
    assert [check["check"] for check in checked.json("history", "shop")] == [1, 2, 3]
    assert [
        check["check"] for check in checked.json("history", "shop", "--section", "shop", "--kind", "removed")
    ] == [2]
    for address in (website.url("/blog/caf%C3%A9"), "/blog/café/"):
        assert [step["kind"] for step in checked.json("history", "shop", address)] == ["lastmod", "removed"]


def test_an_old_snapshot_written_as_xml_equals_what_was_served(checked, website, tmp_path):
    served = website.urlset(["/", "/shop", *paths("shop", 3), {"loc": "/blog/café", "lastmod": "2026-01-01"}])
    (tmp_path / "served.xml").write_text(served)
    assert checked("urls", "shop", "--at", "1", "--output", "back.xml").returncode == 0
    (result,) = checked.json("compare", "served.xml", "back.xml")
    assert (result["pages"], result["changes"]) == (6, [])


def test_a_reader_that_stops_early_is_no_error(sitemon, watched, website):
    sitemon.watch(website)
    watched.check(a=paths("p", 10_000))
    line = f"'{sys.executable}' -m sitemon urls shop | head -1"
    done = subprocess.run(line, shell=True, cwd=sitemon.folder, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (website.url("/p/page-0\n"), "")


def test_a_backup_is_a_database_and_overwrites_nothing(checked, website):
    assert [checked("db", "backup", "copy.db").returncode for _ in range(2)] == [0, 2]
    assert checked("db", "backup", "nowhere/copy.db").returncode == 3
    checked.watch(website, general='database = "copy.db"')
    assert len(checked.json("history", "shop")) == 3


def test_prune_gives_space_back(sitemon, watched, website, db):
    sitemon.watch(website)
    empty = db.path.stat().st_size
    for listed in (paths("p", 5_000), ["/"], ["/"]):
        watched.check(a=listed)
    assert sitemon("ack", "shop").returncode == 0
    watched.check(timedelta(days=400))  # a removed page is watched for a year
    db.close()
    before = db.path.stat().st_size
    assert "deleted 2 checks" in sitemon("db", "prune", "--before", "3").stderr
    assert db.path.stat().st_size - empty < (before - empty) / 20
    assert sitemon("urls", "shop", "--at", "2").returncode == 2


def test_prune_deletes_the_reports_of_its_checks_and_their_links_in_the_index(sitemon, website):
    sitemon.watch(website, "probe = 0")
    for count in (1, 2, 3):
        website.deploy(a=paths("p", count))
        assert sitemon("check").returncode == 0
    folder = sitemon.folder / "reports"
    written = sorted((folder / "shop").iterdir())

    def linked():
        return [path.name in (folder / "index.html").read_text(encoding="utf-8") for path in written]

    assert linked() == [True, True, True]
    assert sitemon("db", "prune", "--before", "3").stderr == "shop: deleted 2 checks and 2 reports.\n"
    assert [path.exists() for path in written] == linked() == [False, False, True]


def test_prune_makes_no_report_folder(checked):
    assert "deleted 2 checks and 0 reports" in checked("db", "prune", "--before", "3").stderr
    assert not (checked.folder / "reports").exists()


def test_only_a_channel_that_still_sends_digests_holds_pruning_back(checked, watched, website, new_website):
    channel = f'[channels.hook]\nwebhook = "{new_website().origin}/hook"\n'
    checked.watch(website, tables=channel + 'send = "digest"')
    assert checked("notify", "--digest", "hook").returncode == 0
    watched.check()
    assert "needed for a waiting message or the next digest" in checked("db", "prune", "--before", "4").stderr
    checked.watch(website, tables=channel)
    assert "deleted 1 check and 0 reports." in checked("db", "prune", "--before", "4").stderr


def test_forget_asks_first(checked):
    assert [checked("db", "forget", "shop", input=answer).returncode for answer in ("", "n\n")] == [2, 2]
    assert len(checked.json("history", "shop")) == 3
    assert checked("db", "forget", "shop", input="y\n").returncode == 0
    assert "not been checked" in checked("history", "shop").stderr


@pytest.mark.parametrize("command", [["audit"], ["compare", "shop"], ["diff"], ["history", "shop"]])
def test_a_mistyped_url_is_not_repeated_with_its_password(checked, command):
    done = checked(*command, "me:hunter2@nowhere:8080")
    assert done.returncode in (2, 3)
    assert "hunter2" not in done.stdout + done.stderr


def test_a_date_in_from_takes_in_that_whole_day(sitemon, watched, website):
    sitemon.watch(website)
    # 23:00 on 2 March, midnight and 23:00 on the 3rd, and midnight on the 4th.
    for pages, hours in enumerate((15, 1, 23, 1), 1):
        watched.check(timedelta(hours=hours), a=paths("a", pages))
    (result,) = sitemon.json("diff", "shop", "--from", "2026-03-03", "--to", "2026-03-03")
    assert (result["since"], result["check"], result["counts"]["added"]) == (1, 3, 2)


def test_a_competitors_problems_come_with_no_advice(sitemon, website):
    website.deploy(pages=["/", "/a"])
    website["/a"] = page(status=404)
    sitemon.watch(website)
    sitemon("check")
    assert "What to do" in sitemon("problems", "shop").stdout
    sitemon.watch(website, 'role = "competitor"')
    sitemon("check")
    for format in ("text", "markdown", "html"):
        shown = sitemon("problems", "shop", "--format", format).stdout
        assert "1 listed page is gone" in shown and "What to do" not in shown


def test_an_edit_of_a_page_is_the_sites_last_change(sitemon, website):
    website.deploy(pages=["/", "/a"])
    sitemon.watch(website)
    sitemon("check")
    website["/a"] = page("<title>Tents</title>")
    sitemon("check")
    assert sitemon.json("status")[0]["last_change"]["check"] == 2
    assert "changes on pages" in (sitemon.folder / "reports" / "index.html").read_text()
