"""The main job through the real command."""

import csv
import io
import os
import pty
import subprocess
import sys

import pytest

from sitemon import __version__
from tests.support.website import Answer, page, paths, redirect


def test_from_init_to_an_email_and_a_report(sitemon, website, mail, tmp_path):
    website.deploy(a=["/", "/old"])
    assert sitemon("init", website.origin).returncode == 0
    config = tmp_path / "sitemon.toml"
    config.write_text(config.read_text() + f'confirm_after = "0s"\n{mail.channel}')
    assert sitemon("check").returncode == 0
    assert mail.received == []

    website.deploy(a=["/", "/new"])
    done = sitemon("check")
    (message,) = mail.received
    report = tmp_path / done.stderr.removeprefix("Report: ").strip()
    for text in (done.stdout, message.body(), message.body("html"), report.read_text()):
        assert website.url("/old") in text
        assert website.url("/new") in text
    assert "\x1b" not in done.stdout + done.stderr
    assert report.name in (tmp_path / "reports" / "index.html").read_text()


def test_init_never_overwrites(sitemon, tmp_path):
    sitemon.configure("# mine")
    assert (sitemon("init", "example.test").returncode, (tmp_path / "sitemon.toml").read_text()) == (
        2,
        "# mine",
    )


def test_a_url_needs_no_config_and_the_first_check_says_where_history_is(sitemon, website, tmp_path):
    website.deploy(a=["/"])
    assert str(tmp_path / "data-home") in sitemon("check", website.origin).stderr
    website.deploy(a=["/", "/new"])
    assert sitemon.json("check")[0]["counts"]["added"] == 1
    assert sitemon("urls", website.origin + "/").stdout.split() == [website.url("/"), website.url("/new")]


def test_exit_statuses_and_that_an_alert_wins_over_a_failure(sitemon, website, new_website):
    website.deploy(a=paths("a", 20))
    sitemon.watch(website, tables=f'[sites.dead]\nurl = "{new_website().origin}"')
    assert [sitemon("check", *sites).returncode for sites in (["shop"], ["shpo"], [], [])] == [0, 2, 3, 3]
    website.deploy(a=paths("a", 2))
    assert [sitemon("check", *sites).returncode for sites in ([], ["shop"])] == [1, 0]
    assert "removals" in str(sitemon.json("status")[0])
    assert "acknowledged the removals alert" in sitemon("ack", "shop").stderr
    assert "removals" not in str(sitemon.json("status")[0])


@pytest.mark.parametrize("order", [("--config", "other.toml", "check"), ("check", "--config", "other.toml")])
def test_the_config_option_may_stand_on_either_side_of_the_command(sitemon, website, tmp_path, order):
    website.deploy(a=["/"])
    sitemon.watch(website)
    (tmp_path / "sitemon.toml").rename(tmp_path / "other.toml")
    assert sitemon.json(*order)[0]["site"] == "shop"


def test_a_message_waits_out_a_mail_outage_and_status_says_why(sitemon, website, mail):
    sitemon.watch(website, tables=mail.channel)
    website.deploy(a=["/"])
    sitemon("check")
    website.deploy(a=["/", "/new"])
    mail.reply_to_data = lambda offered: "451 greylisted"
    assert sitemon("check").returncode == 3
    assert "greylisted" in sitemon("status").stdout
    mail.reply_to_data = lambda offered: "250 ok"
    assert [sitemon("notify").returncode for _ in range(2)] == [0, 0]
    assert (len(mail.received), len({offered.message["Message-ID"] for offered in mail.offered})) == (1, 1)


def test_an_unwritable_report_folder_costs_neither_the_message_nor_the_report(
    sitemon, website, mail, tmp_path
):
    sitemon.watch(website, general='report_dir = "shelf/reports"', tables=mail.channel)
    (tmp_path / "shelf").write_text("a file is in the way")
    website.deploy(a=["/"])
    sitemon("check")
    website.deploy(a=["/", "/new"])
    done = sitemon("check")
    assert (done.returncode, "report_dir" in done.stderr, len(mail.received)) == (3, True, 1)
    (tmp_path / "shelf").unlink()
    assert sitemon("check").returncode == 0
    assert len(list(tmp_path.glob("shelf/reports/shop/*.html"))) == 2


def test_a_csv_file_has_the_mark_that_excel_needs_and_its_name_chooses_the_format(sitemon, website, tmp_path):
    sitemon.watch(website)
    website.deploy(a=["/"])
    sitemon("check")
    website.deploy(a=["/", "/größe"])
    sitemon("check", "--output", "changes.csv")
    text = (tmp_path / "changes.csv").read_text()
    assert text.startswith("\ufeffsite")
    assert [row["url"] for row in csv.DictReader(io.StringIO(text))] == [website.url("/größe")]


def test_the_heartbeat_follows_a_round_even_if_a_site_is_down(sitemon, website, new_website):
    service = new_website()
    website.fallback = Answer(status=503)
    sitemon.watch(website, general=f'heartbeat = "{service.url("/ping")}"')
    assert (sitemon("check").returncode, len(service.hits_on("/ping"))) == (3, 1)


def test_secrets_reach_no_file_no_output_and_no_other_origin(
    sitemon, website, new_website, tmp_path, monkeypatch
):
    hook, cdn = new_website(), new_website()
    hook.fallback, cdn["/more.xml"] = Answer(status=500), website.urlset(["/more"])
    monkeypatch.setenv("KEY", "header-s3cret")
    address = website.origin.replace("//", "//user:typed-s3cret@")
    sitemon.configure(
        f'[sites.shop]\nurl = "{address}"\nsitemaps = ["{cdn.url("/more.xml")}"]\n'
        'confirm_after = "0s"\nretries = 0\n'
        f'headers = {{ X-Key = "${{KEY}}" }}\n[channels.hook]\nwebhook = "{hook.url("/token-s3cret")}"\n'
    )
    website.deploy(a=["/", "/old"])
    said = [sitemon("check")]
    website.deploy(a=["/", "/new"], b=[])
    website["/b.xml"] = page(status=401)
    commands = [
        ["check"],
        ["status"],
        ["check", address],
        ["diff", address],
        ["diff", address + "/typo"],
        ["audit", "shop"],
    ]
    said += [sitemon(*command) for command in commands]
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".toml"]
    assert "s3cret" not in "".join(done.stdout + done.stderr for done in said)
    assert not any(b"s3cret" in path.read_bytes() for path in files)
    assert all(hit.headers["X-Key"] and hit.headers["Authorization"] for hit in website.hits)
    assert not any(hit.headers["X-Key"] or hit.headers["Authorization"] for hit in cdn.hits + hook.hits)


def test_a_terminal_sees_progress(sitemon, website):
    sitemon.watch(website)
    website.deploy(a=["/"])
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "sitemon", "check"]
    subprocess.run(command, cwd=sitemon.folder, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"\x1b[?25l" in os.read(ours, 65536)  # the cursor is hidden while the progress lines show


def test_help_and_version_load_no_heavy_library():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sitemon", "--version"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in listing.stderr.splitlines()}
    assert listing.stdout == f"sitemon {__version__}\n"
    assert "typer" in loaded
    assert not loaded & {"sqlalchemy", "requests", "lxml", "jinja2", "pydantic", "flask", "rich"}


def test_the_demo_tells_its_story_on_any_console_and_spares_a_folder_that_is_not_its_own(sitemon, tmp_path):
    sitemon.env["PYTHONIOENCODING"] = "cp1252"  # lacks some of the characters
    first = sitemon("demo", encoding="cp1252")
    assert (first.returncode, "The emails:" in first.stdout) == (0, True)
    sitemon.env.clear()
    told = sitemon("demo").stdout
    assert "Email: shop: 120 pages removed from /products" in told
    assert "Email: shop: resolved" in told
    days = [report.name[:10] for report in tmp_path.glob("sitemon-demo/reports/shop/*.html")]
    assert len(set(days)) == len(days) > 10
    assert "Email: shop: /journal: 40 of 40 pages now have noindex" in told
    assert "Email: shop: /journal: 40 of 40 pages now link to a broken URL (/products/alpine-tnet-pro" in told
    assert "1 with a changed lastmod; changes on 1 page" in told.replace("page with", "with")
    assert len(list(tmp_path.glob("sitemon-demo/emails/*.eml"))) == told.count("Email:")
    assert "Email: trailhead: new section /stores, with 30 pages" in told
    digest = max(tmp_path.glob("sitemon-demo/emails/??.html")).read_text(encoding="utf-8")
    assert all(
        words in digest for words in ("“bikepacking” (3)", "Student discount", "Pace:", "Recently touched")
    )
    assert sitemon("demo", "--dir", ".").returncode == 2


def test_ack_with_nothing_open_says_so(sitemon, website):
    website.deploy(a=["/"])
    sitemon.watch(website)
    sitemon("check")
    assert sitemon("ack", "shop").stderr == "shop has no open alert or problem.\n"


def test_a_protect_glob_that_matches_nothing_is_pointed_out(sitemon, website):
    website.deploy(a=["/", "/pricing", "/shop/hat"])
    sitemon.watch(website, 'protect = ["/pricing/", "/shop/*", "/shop/.*"]')
    done = sitemon("check")
    assert done.returncode == 0
    assert "no listed page matches '/pricing/', '/shop/.*' in `protect`" in done.stderr


def test_a_site_without_pages_does_not_pass_as_healthy(sitemon, website):
    website.deploy(a=["/tag/red"])
    sitemon.watch(website, 'ignore = ["/tag/*"]')
    assert sitemon("check").stdout.startswith("shop: no pages are listed")
    assert sitemon.json("status")[0]["state"] == "no pages"


def test_an_output_that_cannot_be_written_as_named_is_refused_before_the_check(sitemon, website):
    sitemon.watch(website)
    assert sitemon("check", "--output", "report.pdf").returncode == 2
    assert website.hits == []


@pytest.mark.parametrize(
    ("command", "fault", "told"),
    [
        ("check", "MemoryError", "sitemon: Ran out of memory"),
        ("audit", "MemoryError", "sitemon: Ran out of memory"),
        ("check", """RuntimeError("can't start new thread")""", "sitemon: Ran out of memory"),
        ("check", "ZeroDivisionError", "Traceback"),
    ],
)
def test_no_crash_exits_as_an_alert_does(sitemon, website, command, fault, told):
    sitemon.watch(website)
    website.deploy(a=["/"])
    program = f"""
from sitemon import cli
from sitemon.sitemaps.walk import Walk
def fail(self):
    raise {fault}
Walk.__iter__ = fail
cli.main()
"""
    done = subprocess.run(
        [sys.executable, "-c", program, command], cwd=sitemon.folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr[: len(told)]) == (3, told)


def test_undo_by_rule_says_how_to_reach_an_earlier_alert(sitemon, website):
    sitemon.watch(website)
    website.deploy(a=paths("a", 20))
    sitemon("check")
    website.deploy(a=paths("a", 15))
    sitemon("check"), sitemon("ack", "shop")
    website.deploy(a=paths("a", 10))
    sitemon("check")
    said = sitemon("ack", "shop", "--rule", "removals", "--undo").stderr
    assert "in its last removals alert. For an earlier one, name the pages." in said
    assert "took back 5 acknowledgements" in sitemon("ack", "shop", *paths("a", 20, 15), "--undo").stderr
    assert [alert["pages"] for alert in sitemon.json("check")[0]["alerts"]] == [10]


def test_a_recheck_after_a_rollback_sees_the_sitemap_first(sitemon, website):
    old, new = paths("shop", 20), paths("store", 20)
    sitemon.watch(website)
    website.deploy(a=old)
    sitemon("check")
    website.routes.update(zip(old, map(redirect, new), strict=True))
    website.deploy(a=new)
    sitemon("check")
    assert "Read the sitemap" not in sitemon("problems", "shop", "--recheck").stderr
    website.routes.update(dict.fromkeys(old, page()) | dict.fromkeys(new, page(status=404)))
    website.deploy(a=old)
    said = sitemon("problems", "shop", "--recheck").stderr
    assert said.startswith("Read the sitemap, as check 3: 20 pages moved")
    assert [(a["rule"], a["pages"]) for a in sitemon.json("status")[0]["alerts"]] == [("removals", 20)]


def test_rechecks_do_not_turn_a_brief_failure_of_a_file_into_an_alert(sitemon, website):
    sitemon.watch(website)
    website.deploy(a=paths("a", 20), b=paths("b", 20))
    sitemon("check")
    website.deploy(a=paths("a", 19), b=paths("b", 20))
    website["/b.xml"] = page(status=500)
    sitemon("check")
    sitemon("problems", "shop", "--recheck"), sitemon("problems", "shop", "--recheck")
    assert (len(sitemon.json("history", "shop")), sitemon.json("status")[0]["alerts"]) == (2, [])
