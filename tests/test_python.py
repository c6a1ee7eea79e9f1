"""`Sitemon`, as a program uses it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from sitemon import Sitemon, SitemonError
from tests.support.website import page, paths

MANUAL = Path(__file__).parent.parent / "docs/python.md"


def test_the_examples_print_what_the_manual_shows(
    sitemon, website, new_website, tmp_path, monkeypatch, capsys
):
    rival = new_website()
    tables = f'[sites.rival]\nurl = "{rival.origin}"\nrole = "competitor"'
    sitemon.watch(website, 'protect = ["/products/*"]', tables=tables)
    (tmp_path / "rival.xml").write_text(
        rival.urlset([f"/trail-running-{w}" for w in ("shoes", "packs", "poles")])
    )
    clicks = f"Top pages,Clicks\n{website.url('/')},1000\n{website.url('/products/red-tent')},412\n"
    (tmp_path / "clicks.csv").write_text(clicks)
    website.deploy(a=["/", "/products/red-tent"])
    sitemon("check", "shop")
    website.deploy(a=["/", "/products/blue-tent"])
    website["/products/red-tent"] = page(status=404)
    entry = f"<url><loc>{website.url('/')}</loc><lastmod>2026-01-01</lastmod><priority>7</priority></url>"
    (tmp_path / "public").mkdir()
    (tmp_path / "public/sitemap.xml").write_text(
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entry}</urlset>'
    )
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```\s+```text\n(.*?)```", MANUAL.read_text(), re.S), {}
    assert len(examples) == MANUAL.read_text().count("```python") > 0
    for code, shown in examples:
        exec(code.replace("https://shop.example", website.origin), names)
        assert capsys.readouterr() == (shown.replace("https://shop.example", website.origin), "")
    with Sitemon() as monitor:
        assert monitor.gaps("shop").to_dict() == sitemon.json("gaps", "shop") != []


def test_to_dict_gives_what_the_commands_print(sitemon, website):
    sitemon.watch(website)
    with Sitemon(sitemon.folder / "sitemon.toml") as monitor:
        for count in (5, 3):
            website.deploy(a=paths("a", count))
            result = monitor.check("shop")
        assert len(list(result.changes)) == len(list(result.changes)) == 2
        assert [monitor.diff("shop").to_dict()] == sitemon.json("diff", "shop")
        assert [site.to_dict() for site in monitor.status()] == sitemon.json("status")
        assert monitor.report(1).to_dict() == sitemon.json("report", "--from", "1")
        assert [monitor.audit("shop").to_dict() | {"at": 0}] == [sitemon.json("audit")[0] | {"at": 0}]


def test_a_failed_delivery_is_in_the_result_of_the_stored_check(sitemon, website):
    sitemon.watch(website, tables=f'[channels.hook]\nwebhook = "{website.url("/hook")}"')
    website["/hook"] = page(status=500)
    with Sitemon(sitemon.folder / "sitemon.toml") as monitor:
        for count in (1, 2):
            website["/sitemap.xml"] = website.urlset(paths("a", count))
            result = monitor.check("shop")
    assert result.counts["added"] == 1 and result.report.exists()
    assert [error.partition(":")[0] for error in result.errors] == ["hook"]


def test_looking_back_creates_no_database(sitemon, website, tmp_path):
    sitemon.watch(website)
    with (
        Sitemon(tmp_path / "sitemon.toml") as monitor,
        pytest.raises(SitemonError, match="Nothing is stored"),
    ):
        monitor.urls("shop")
    assert not (tmp_path / "sitemon.db").exists()


def test_importing_and_checking_print_nothing_and_leave_the_process_as_it_was(sitemon, website):
    sitemon.watch(website, 'protect = ["/mistyped"]')
    website.deploy(a=["/"])
    program = """
import gc, logging, os, signal, sys
def state():
    return dict(os.environ), gc.get_threshold(), logging.root.handlers[:], signal.getsignal(2), sys.stdout
before = state()
from sitemon import Sitemon
with Sitemon("sitemon.toml") as monitor:
    assert monitor.check("shop").warnings
assert state() == before
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=sitemon.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
