import io
from datetime import UTC, timedelta

import pytest

from sitemon.model.insight import Reason
from sitemon.report.text import write_text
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
    write_text([result], out := io.StringIO(), UTC)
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
def test_a_sound_redirect_explains_a_loss(watched, target, is_unusual):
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
