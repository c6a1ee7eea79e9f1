import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sitemon.model.errors import SitemonError
from sitemon.model.result import SiteStatus
from sitemon.report.folder import delete_reports, save_index, save_report
from tests.support import results as make


def status(site="shop", **values):
    return SiteStatus(site, make.ORIGIN, make.check(), **values)


def links(folder):
    return re.findall(r'<a href="([^"]+)"', (folder / "index.html").read_text(encoding="utf-8"))


def test_every_site_name_gets_its_own_folder_inside_and_a_link_that_works(tmp_path):
    names = [
        "shop",
        "Shop",
        "a/b",
        "a:b",
        "a-b",
        "..",
        "../up",
        "index.html",
        "con",
        "größe",
        "x" * 400,
        "a?#",
    ]
    paths = [save_report(tmp_path, make.result(site=name), UTC) for name in names]
    save_index(tmp_path, [status(name) for name in names], UTC)
    assert {path.resolve().parent.parent for path in paths} == {tmp_path.resolve()}
    assert len({path.parent.name.lower() for path in paths}) == len(names)
    assert [tmp_path / link for link in links(tmp_path)] == paths


def test_the_index_links_the_latest_reports_and_ignores_other_files(tmp_path):
    for number in range(1, 12):
        save_report(tmp_path, make.result(check=number), UTC)
    save_report(tmp_path, make.accident(), UTC)
    (tmp_path / "shop" / "notes.html").touch()
    save_index(tmp_path, [status()], UTC)
    assert links(tmp_path)[:2] == ["shop/2026-12-30-000012-alert.html", "shop/2026-12-30-000011.html"]
    assert links(tmp_path)[6:] == ["shop/"]
    assert "and 6 older reports" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_index_puts_trouble_first(tmp_path):
    save_index(tmp_path, [status("calm"), status("hit", alerts=(make.alert(),))], UTC)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "1 site needs attention" in page and page.index("<b>hit") < page.index("<b>calm")


def test_a_failed_write_leaves_the_old_report_and_nothing_else(tmp_path):
    class FullDisk:
        def of_kind(self, kind):
            raise OSError(28, "No space left on device")

    path = save_report(tmp_path, make.accident(), UTC)
    before = path.read_bytes()
    with pytest.raises(SitemonError, match="No space"):
        save_report(tmp_path, replace(make.accident(), changes=FullDisk()), UTC)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_writers_at_the_same_time_leave_one_whole_index(tmp_path):
    statuses = [status(f"site-{n}") for n in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: save_index(tmp_path, statuses, UTC), range(8)))
    (index,) = tmp_path.iterdir()
    assert index.read_text(encoding="utf-8").count("<b>site-") == 100


def test_what_a_killed_writer_left_is_removed_and_a_file_being_written_is_not(tmp_path):
    (tmp_path / "shop").mkdir()
    left = [tmp_path / f".{'a' * 16}.partial", tmp_path / f"shop/.{'b' * 16}.partial"]
    foreign, in_use = tmp_path / ".notes.partial", tmp_path / f"shop/.{'c' * 16}.partial"
    for path in (*left, foreign):
        path.touch()
        os.utime(path, (0, 0))
    in_use.touch()
    save_index(tmp_path, [status()], UTC)
    assert set(tmp_path.rglob("*.partial")) == {foreign, in_use}


def prune_before_check_4(folder):
    days = {2: 10, 3: 15, 4: 20}
    checks = [
        replace(make.check(), number=n, at=datetime(2026, 3, day, tzinfo=UTC)) for n, day in days.items()
    ]
    return list(delete_reports(folder, "shop", checks, UTC))


@pytest.mark.parametrize(
    ("name", "is_deleted"),
    [
        ("shop/2026-03-10-000002.html", True),
        ("shop/2026-03-15-000003-alert.html", True),
        ("shop/2026-03-19-000003.recheck-093000.html", True),
        ("shop/2026-03-09-000002.html", True),  # written in another time zone
        ("shop/2026-03-20-000004.html", False),
        ("shop/2026-03-20-000004.recheck-093000.html", False),
        ("shop/2025-11-01-000002.html", False),  # of an earlier database
        ("shop/2026-03-10-000001.html", False),
        ("shop/2026-03-10-000002 copy.html", False),
        ("shop/2026-03-10-000002.html.pdf", False),
        ("shop/sent/2026-03-10-000002.html", False),
        ("shop/2026-03-10-000002.html/notes.txt", False),
        ("blog/2026-03-10-000002.html", False),
    ],
)
def test_only_the_reports_of_the_pruned_checks_are_deleted(tmp_path, name, is_deleted):
    path = tmp_path / name
    path.parent.mkdir(parents=True)
    path.touch()
    assert prune_before_check_4(tmp_path) == ([path] if is_deleted else [])
    assert path.exists() is not is_deleted


def test_a_link_with_the_name_of_a_report_stays(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "sent.html").touch()
    (link := tmp_path / "shop/2026-03-10-000002.html").symlink_to(tmp_path / "sent.html")
    assert (prune_before_check_4(tmp_path), link.exists()) == ([], True)


def test_a_report_that_cannot_be_deleted_is_named(tmp_path, monkeypatch):
    def refuse(path, missing_ok):  # permissions would not stop root
        raise PermissionError(13, "Permission denied")

    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/2026-03-10-000002.html").touch()
    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(SitemonError, match=r"000002\.html: Permission denied"):
        prune_before_check_4(tmp_path)
