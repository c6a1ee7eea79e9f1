import io
from datetime import UTC, timedelta

import pytest

from sitemon.model.insight import Reason
from sitemon.report.result import write_results
from sitemon.report.words import subject
from sitemon.store.checks import load_result
from tests.support.watched import alerts
from tests.support.website import page, paths, redirect

DAY = timedelta(days=1)
REST = ["/", *paths("collections", 20), *paths("blog", 20)]
LOST = REST[1]


def stock(day):
    return paths("products", 400 + 8 * day, start=8 * day)


def settle(watched, checks=5):
    for day in range(checks):
        assert watched.check(DAY, a=REST + stock(day)).unusual == ()


def reasons(result):
    return [(one.reason, one.section, one.pages) for one in result.unusual]


def text(result):
    write_results([result], "text", out := io.StringIO(), UTC)
    return out.getvalue()


@pytest.mark.both_databases
def test_a_rare_loss_among_usual_ones_leads_the_subject_and_is_stored(watched):
    settle(watched)
    result = watched.check(DAY, a=[path for path in REST if path != LOST] + stock(5))
    stored = load_result(watched.db, watched.stored, result.check)
    assert stored.unusual == result.unusual == watched.diff(1, 6).unusual
    assert subject(stored) == "shop: 1 page removed from /collections"
    assert f"/collections has lost no page in 5 checks.\n  {watched.website.url(LOST)}" in text(stored)
    watched.check(DAY, a=REST + stock(6))
    assert watched.diff(1, 7).unusual == ()


def test_nothing_is_unusual_before_five_checks(watched):
    settle(watched, 4)
    assert watched.check(DAY, a=REST[:-1] + stock(4)).unusual == ()


@pytest.mark.parametrize(("target", "is_unusual"), [(REST[2], False), ("/", True)])
def test_a_healthy_redirect_explains_a_loss(watched, target, is_unusual):
    settle(watched)
    watched.configure(probe=30)
    watched.website[LOST] = redirect(target)
    result = watched.check(DAY, a=[path for path in REST if path != LOST] + stock(4))
    assert bool(result.unusual) is is_unusual


@pytest.mark.parametrize("target", ["/collections/winter-tents/", "/", "/broken", None])
def test_a_move_with_no_working_redirect_is_a_loss(watched, target):
    kept, old = ["/", *paths("collections", 20)], "/collections/winter-tents"
    for _ in range(5):
        watched.check(DAY, a=[*kept, old, "/collections/summer-hats"])
    watched.configure(probe=30)
    watched.website[old] = redirect(target) if target else page(status=404)
    watched.website["/broken"] = page(status=404)
    result = watched.check(DAY, a=[*kept, f"{old}/", "/collections/summer-hats"])
    if target == f"{old}/":
        assert result.unusual == ()
        return
    assert subject(result) == "shop: 1 page moved from /collections with no working redirect"
    assert f"/collections has lost no page in 5 checks.\n  {watched.website.url(old)}\n" in text(result)
    assert watched.check(DAY, a=[*kept, f"{old}/"]).unusual == ()


def test_what_an_alert_says_is_not_said_again(watched):
    watched.configure(protect=[LOST])
    settle(watched)
    result = watched.check(DAY, a=[path for path in REST[:-1] if path != LOST] + stock(5))
    assert (alerts(result), reasons(result)) == ({"protected": "raised"}, [(Reason.RARE_LOSS, "/blog", 1)])
    result = watched.check(DAY, a=REST[:5])
    assert (alerts(result)["removals"], result.unusual) == ("raised", ())


def test_a_new_section_and_a_surge(watched):
    settle(watched)
    result = watched.check(DAY, a=REST + stock(5) + paths("products", 1_030, 1_000) + paths("guides", 2))
    assert reasons(result) == [(Reason.NEW_SECTION, "/guides", 2), (Reason.SURGE, "/products", 38)]
    assert "In the 5 checks before, /products usually had at most 8 pages added in a check." in text(result)


def test_a_folder_for_each_product_makes_no_product_unusual(watched):
    for day in range(8):
        listed = [f"/item-{number}/{tab}-{number}" for number in range(day, 80 + day) for tab in "ab"]
        assert watched.check(DAY, a=listed).unusual == ()


def test_one_edit_to_many_titles_is_told_once(watched):
    listed = paths("a", 12)

    def titled(ending, some):
        for path in some:
            watched.website[path] = page(f"<title>About {path} | {ending}</title>")
        return watched.check(DAY, a=listed)

    watched.configure(probe=20)
    for _ in range(5):
        titled("Shop", listed)
    result = titled("Staging", listed[:6])
    assert subject(result) == "shop: the title changed on 6 pages"
    assert "“Shop” became “Staging”" in text(result)
    assert titled("Staging", listed).unusual == ()


def redirect_away(watched, old):
    watched.configure(probe=30)
    for path, target in zip(old, REST[1:], strict=False):
        watched.website[path] = redirect(target)


@pytest.mark.parametrize("checks", [1, 5])
@pytest.mark.parametrize(
    ("size", "lost", "message"),
    [(14, 14, "all of its 14"), (10, 5, "5 of its 10"), (11, 5, None), (9, 9, None)],
)
def test_half_a_section_is_unusual_despite_redirects(watched, checks, size, lost, message):
    section = paths("treatments", size)
    for _ in range(checks):
        watched.check(DAY, a=REST + section)
    redirect_away(watched, section[:lost])
    result = watched.check(DAY, a=REST + section[lost:])
    assert alerts(result) == {}
    assert reasons(result) == ([(Reason.SECTION_LOSS, "/treatments", lost)] if message else [])
    if message:
        assert subject(result) == f"shop: {lost} pages removed from /treatments"
        assert f"/treatments has lost {message} pages.\n  {watched.website.url(section[0])}" in text(result)
        assert watched.diff(1, result.check).unusual == result.unusual


def test_half_a_section_is_one_event_though_the_loss_is_also_rare(watched):
    watched.configure(role="competitor")
    settle(watched)
    result = watched.check(DAY, a=REST[:-12] + stock(5))
    assert reasons(result) == [(Reason.SECTION_LOSS, "/blog", 12)]


def test_half_a_section_is_left_to_the_alert_that_names_it(watched):
    watched.check(DAY, a=REST + stock(0))
    result = watched.check(DAY, a=REST[:-20] + stock(0))
    assert (alerts(result), result.unusual) == ({"removals": "raised"}, ())


def test_a_section_that_moves_is_not_lost(watched):
    old, new = paths("treatments", 14), paths("care", 14)
    watched.check(DAY, a=REST + old)
    watched.configure(probe=30)
    for path, target in zip(old, new, strict=True):
        watched.website[path] = redirect(target)
    result = watched.check(DAY, a=REST + new)
    assert (result.summary.counts, result.unusual) == ({"moved": 14}, ())


def test_a_section_that_turns_over_in_every_check_is_soon_usual(watched):
    watched.configure(role="competitor")
    weeks = [watched.check(DAY, a=REST + paths("offers", 10 * n + 10, 10 * n)) for n in range(7)]
    assert [len(result.unusual) for result in weeks] == [0, 1, 1, 1, 0, 0, 0]
