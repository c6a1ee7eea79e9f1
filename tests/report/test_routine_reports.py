"""The report folder keeps only the newest reports of everyday changes."""

from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from sitemon.model.alert import AlertState
from sitemon.model.change import Kind
from sitemon.model.insight import Reason, Unusual
from sitemon.model.result import SiteStatus
from sitemon.report import folder
from sitemon.report.folder import delete_reports, save_index, save_report, unwritten_reports
from tests.support import results as make


@pytest.fixture(autouse=True)
def three_are_kept(monkeypatch):
    monkeypatch.setattr(folder, "ROUTINE_KEPT", 3)


def routine(check, **values):
    return make.result([make.redated("/tent"), make.added("/stove")], check=check, **values)


def kept(tmp_path):
    return sorted(int(path.name[11:17]) for path in tmp_path.glob("shop/*.html"))


@pytest.mark.parametrize(
    "notable",
    [
        {"baseline": True},
        {"alerts": (make.alert(),)},
        {"alerts": (make.alert(state=AlertState.RESOLVED),)},
        {"robots_changes": ("+ Disallow: /cart",)},
        {"unusual": (Unusual(next(iter(Reason)), make.NOW, 1, 9, (make.url("/stove"),), "/", Kind.ADDED),)},
    ],
)
def test_a_notable_report_outlasts_the_routine_ones(tmp_path, notable):
    for check in range(1, 8):
        save_report(tmp_path, routine(check, **notable if check == 2 else {}), UTC)
    assert kept(tmp_path) == [2, 5, 6, 7]


def test_a_report_that_was_renamed_or_is_from_an_earlier_version_stays(tmp_path):
    first = save_report(tmp_path, routine(1), UTC)
    first.rename(first.with_name(first.name.replace("-routine", "")))
    for check in range(2, 8):
        save_report(tmp_path, routine(check), UTC)
    assert kept(tmp_path) == [1, 5, 6, 7]


def test_the_new_report_stays_after_the_clock_was_set_back(tmp_path):
    for check in range(1, 4):
        save_report(tmp_path, routine(check), UTC)
    assert save_report(tmp_path, routine(4, at=make.NOW - timedelta(days=9)), UTC).exists()


def test_later_visits_that_resolve_an_alert_replace_the_routine_report(tmp_path):
    save_report(tmp_path, routine(1), UTC)
    path = save_report(tmp_path, routine(1, alerts=(make.alert(state=AlertState.RESOLVED),)), UTC)
    assert list(path.parent.iterdir()) == [path]


def test_routine_reports_are_listed_and_pruned_and_not_written_again(tmp_path):
    results = [routine(check) for check in range(1, 8)]
    checks = tuple(result.as_check() for result in results)
    paths = [save_report(tmp_path, result, UTC) for result in results[:5]]
    assert unwritten_reports(tmp_path, replace(results[-1], trend=checks), UTC) == [6]
    index = save_index(tmp_path, [SiteStatus("shop", make.ORIGIN, checks[-1])], UTC)
    assert f'href="shop/{paths[-1].name}"' in index.read_text(encoding="utf-8")
    assert list(delete_reports(tmp_path, "shop", checks[:5], UTC)) == paths[2:4]
