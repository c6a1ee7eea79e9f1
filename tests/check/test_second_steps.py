"""Stories that go on after their first alert: a second fault, a fix that is undone, an ack, a recheck."""

import itertools
import threading
import time
from datetime import timedelta

import pytest

from sitemon.check.later_visits import QueuedVisits
from sitemon.config.settings import Site
from sitemon.fetch.limits import Budget
from sitemon.history.past import find_page
from sitemon.history.status import stored_repeat
from sitemon.migration.imports import import_clicks
from sitemon.store import problem_pages, sites
from sitemon.store.checks import load_result
from tests.support.watched import alerts
from tests.support.website import Answer, page, paths, redirect

GONE, ERROR, UNTITLED = page(status=404), page(status=500), page("")
NOINDEX = page('<title>Page</title><meta name="robots" content="noindex">')
CANONICAL = page('<title>Page</title><link rel="canonical" href="/">')
SHOP, KEPT = paths("shop", 40), ["/", *paths("kept", 20)]


@pytest.fixture(autouse=True)
def _with_visits(watched):
    watched.configure(probe=100)


def answer(website, pages, route):
    website.routes.update(dict.fromkeys(pages, route))


def only(result):
    (alert,) = result.alerts
    return alert


def with_clicks(watched, clicks):
    rows = "".join(f"{watched.website.url(path)},{number}\n" for path, number in clicks.items())
    import_clicks(watched.db, Site(**watched.settings), f"Page,Clicks\n{rows}".encode(), watched.clock.now())


@pytest.mark.both_databases
def test_lost_pages_that_are_listed_again_stay_in_their_alert_until_they_work(watched, website):
    shop = paths("shop", 400)
    watched.check(a=KEPT + shop)
    answer(website, shop[:150], GONE)
    watched.check(a=KEPT + shop[150:])
    alert = only(watched.check(a=KEPT + shop))
    assert (alert.rule, alert.state, alert.pages) == ("removals", "open", 150)
    answer(website, shop, page())
    assert (only(watched.check()).headline, watched.problems()) == ("150 pages are back", {})


@pytest.mark.parametrize("share", [3, 4])
def test_all_of_a_broken_share_is_counted_though_most_pages_were_never_visited(watched, website, share):
    shop = paths("shop", 600)
    watched.check(a=KEPT + shop)
    answer(website, shop[::share], GONE)
    assert only(watched.check()).pages == len(shop[::share])


def test_old_rot_is_not_taken_for_a_few_new_faults(watched, website):
    shop = paths("shop", 400)
    answer(website, shop[::4], GONE)
    watched.check(a=KEPT + shop)
    answer(website, sorted({hit.path for hit in website.hits} & {*shop} - {*shop[::4]})[:4], GONE)
    assert [alerts(watched.check()) for _ in range(5)] == [{}] * 5


def test_each_language_of_a_section_has_its_own_visits_and_threshold(watched, website):
    languages = ("de", "en", "es", "fr", "it", "nl", "pl", "pt")
    watched.check(
        a=[path for code in languages for path in paths(f"{code}/journal", 15)] + paths("shop", 500)
    )
    answer(website, paths("pl/journal", 15), ERROR)
    assert only(watched.check()).headline.startswith("/pl/journal: 15 of 15 pages")


def test_a_site_in_a_folder_has_sections_below_it(watched, website):
    watched.configure(url=website.url("/shop/"))
    watched.check(a=["/shop/", *paths("shop/tents", 30), *paths("shop/boots", 400)])
    answer(website, paths("shop/tents", 30), ERROR)
    assert only(watched.check()).headline.startswith("/shop/tents: 30 of 30 pages")


def test_an_acknowledgement_hides_no_later_deletion(watched, website):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, UNTITLED)
    watched.check(), watched.ack()
    answer(website, SHOP, GONE)
    alert = only(watched.check(a=KEPT))
    assert (alert.rule, alert.state, alert.pages) == ("removals", "raised", 40)


@pytest.mark.parametrize(("fault", "counts"), [(NOINDEX, {"broken_pages": "raised"}), (GONE, {})])
def test_an_acknowledgement_outlasts_a_server_error(watched, website, fault, counts):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, fault)
    watched.check(), watched.ack()
    answer(website, SHOP, ERROR)
    assert (alerts(watched.check()), set(watched.problems().values())) == (counts, {"error"})
    answer(website, SHOP, fault)
    assert ("raised" in alerts(watched.check()).values(), watched.problems()) == (False, {})


@pytest.mark.both_databases
def test_an_undone_acknowledgement_opens_its_alerts_again_without_a_message(watched, website):
    watched.configure(protect=(SHOP[0],))
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, GONE)
    watched.check(a=KEPT), watched.ack()
    reopened = watched.ack(rule="removals", undo=True)
    assert {(alert.rule, alert.state, alert.pages) for alert in reopened} == {
        ("removals", "open", 40),
        ("protected", "open", 1),
    }
    assert alerts(watched.check()) == {"removals": "open", "protected": "open"}


def test_an_undone_acknowledgement_of_a_failing_file_makes_it_count_again(watched, website):
    watched.check(a=KEPT, b=SHOP)
    website["/b.xml"] = Answer(status=503)
    watched.check(), watched.check(), watched.ack()
    assert [(alert.rule, alert.state) for alert in watched.ack(undo=True)] == [("unreadable", "open")]
    assert alerts(watched.check()) == {"unreadable": "open"}


def test_a_page_lists_its_other_problems_and_hides_them_while_it_is_down(watched, website):
    def kinds():
        watched.check(a=KEPT)
        return [(row.kind, *row.also) for row in problem_pages.listing(watched.db, watched.stored)]

    kinds()
    both = page('<meta name="robots" content="noindex"><link rel="canonical" href="/">')
    seen = []
    for website[KEPT[1]] in (both, GONE, both):
        seen += kinds()
    assert seen == [
        ("noindex", "canonicalised", "untitled"),
        ("gone",),
        ("noindex", "canonicalised", "untitled"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [(UNTITLED, ERROR, "raised"), (NOINDEX, CANONICAL, "raised"), (GONE, ERROR, "open")],
)
def test_another_kind_of_problem_raises_an_open_alert_again_unless_the_pages_were_gone(
    watched, website, first, second, state
):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, first)
    watched.check()
    answer(website, SHOP, second)
    alert = only(watched.check())
    assert (alert.number, alert.state, alert.pages, only(watched.check()).state) == (1, state, 40, "open")


@pytest.mark.parametrize(("second", "number"), [(CANONICAL, 2), (NOINDEX, 1)])
def test_only_the_same_fault_on_the_same_pages_is_flapping(watched, website, second, number):
    watched.check(a=KEPT + SHOP)
    for route in (NOINDEX, page(), second):
        answer(website, SHOP, route)
        alert = only(watched.check())
    assert (alert.number, "came back within a day" in alert.message) == (number, number == 1)


def test_importing_clicks_closes_no_alert(watched, website):
    watched.configure(probe=1000)
    watched.check(a=KEPT + SHOP + paths("blog", 300))
    with_clicks(watched, {SHOP[0]: 900})
    answer(website, SHOP[:20], GONE)
    watched.check()
    with_clicks(watched, dict.fromkeys(paths("blog", 5), 50))
    assert alerts(watched.check()) == {"broken_pages": "open", "protected": "open"}


@pytest.mark.parametrize("by_clicks", [True, False])
def test_a_page_that_is_protected_after_it_was_lost_raises_protected(watched, website, by_clicks):
    watched.check(a=[*KEPT, "/pricing"])
    website["/pricing"] = GONE
    assert alerts(watched.check(a=KEPT)) == {}
    with_clicks(watched, {"/pricing": 900}) if by_clicks else watched.configure(protect=("/pricing",))
    assert alerts(watched.check()) == {"protected": "raised"}


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("glob", "is_protected"),
    [
        ("/a_b?x=[1]", True),
        ("/a_b?y*]", False),
        ("/a_b?x=*", True),
        ("/A_*", False),
        ("/a%*", False),
        ("*_b*", True),
    ],
)
def test_the_database_reads_a_protect_glob_as_the_config_does(watched, glob, is_protected):
    watched.configure(protect=(glob,), probe=0)
    watched.check(a=[*KEPT, "/a_b?x=[1]"])
    assert alerts(watched.check(a=KEPT)) == ({"protected": "raised"} if is_protected else {})


@pytest.mark.both_databases
def test_a_recheck_resolves_an_alert_and_leaves_its_check_as_it_was(watched, website):
    def check_2():
        result = load_result(watched.db, watched.stored, 2)
        return result.trend, result.visits, alerts(result), [*result.page_changes]

    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, NOINDEX)
    watched.check()
    before = check_2()
    answer(website, SHOP, page())
    assert [alert.headline for alert in watched.recheck()] == ["40 pages work again"]
    assert (check_2(), [*watched.check().page_changes]) == (before, [])
    assert [edit for edit in watched.diff(1, 3).page_changes if edit.fields] == []


@pytest.mark.both_databases
@pytest.mark.parametrize("fault", [NOINDEX, UNTITLED], ids=["noindex", "untitled"])
def test_a_fix_is_no_edit_to_pages_that_were_first_visited_during_the_accident(watched, website, fault):
    shop = paths("shop", 200)
    watched.check(a=KEPT + shop)
    answer(website, shop, fault)
    watched.check()
    answer(website, shop, page())
    assert len([*watched.check().page_changes]) == 200
    assert [edit for edit in watched.diff(1, 3).page_changes if edit.fields] == []
    assert sum(bool(edit.fields) for edit in watched.diff(2, 3).page_changes) == 200


def test_the_edits_of_a_span_are_the_difference_between_its_ends(watched, website):
    for website["/pricing"] in (page("<title>29</title>"), GONE, page("<title>49</title>")):
        watched.check(a=["/", "/pricing"])
    assert [edit.fields for edit in watched.diff(1, 3).page_changes] == [{"title": ("29", "49")}]


def test_the_numbers_of_a_partly_redirected_loss_hold_while_it_is_visited(watched, website, monkeypatch):
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    shop = paths("shop", 450)
    watched.check(a=KEPT + shop)
    answer(website, shop, GONE)
    answer(website, shop[::9], redirect(KEPT[1]))
    first = only(watched.check(a=KEPT))
    assert first.headline.startswith("450 pages removed, at least ") and watched.follow_up() == []
    alert = only(load_result(watched.db, watched.stored, 2))
    assert (alert.headline, alert.pages) == ("450 pages removed, 400 without a working redirect", 400)
    assert "now redirect" not in alert.message


@pytest.mark.parametrize(("gone", "told"), [(2, ["198 removed pages redirect, 2 still lost"]), (60, [])])
def test_removed_pages_whose_first_visit_finds_a_redirect_count_as_fixed(
    watched, website, monkeypatch, gone, told
):
    shop = paths("shop", 200)
    watched.check(a=KEPT + shop)
    answer(website, shop, redirect(KEPT[1]))
    answer(website, shop[:gone], GONE)
    monkeypatch.setattr("sitemon.check.monitor.VISIT_TIME", timedelta(0))
    assert only(watched.check(a=KEPT)).pages == 200
    assert [alert.headline for alert in watched.follow_up()] == told


def test_a_page_that_could_not_be_rechecked_is_not_called_broken(watched, website):
    blog = paths("blog", 100)
    watched.check(a=["/", *blog])
    answer(website, blog, NOINDEX)
    watched.check()
    answer(website, blog, page())
    answer(website, blog[50:53], Answer(status=503))
    website[blog[0]] = NOINDEX
    alert = only(watched.check())
    assert alert.headline == "96 pages work again, 1 still broken"
    assert alert.message.endswith(f"{blog[0]}. Not rechecked: 3 pages, which may or may not be fixed.")


def test_a_robots_rule_that_blocks_the_sitemaps_raises_one_alert(watched, website):
    watched.check(a=KEPT)
    website.robots("/index.xml", rules="Disallow: /")
    assert [alerts(watched.check()) for _ in range(3)] == [{"robots": s} for s in ("raised", "open", "open")]


@pytest.mark.parametrize(
    ("seconds", "told"), [(12, {}), (600, {"broken_pages": "raised", "protected": "raised"})]
)
def test_a_restart_is_no_accident_and_an_outage_is_checked_again_soon(watched, website, clock, seconds, told):
    watched.check(a=KEPT + SHOP)
    back_at = clock.now() + timedelta(hours=1, seconds=seconds)
    answer(website, KEPT + SHOP, lambda _: Answer(status=502) if clock.now() < back_at else page())
    result = watched.check()
    assert (alerts(result), len(watched.problems())) == (told, 61 if told else 0)
    assert stored_repeat(watched.db, "shop") == (result.at + timedelta(minutes=5) if told else None)


def test_server_errors_get_one_repeat_also_if_a_check_comes_before_it(watched, website):
    watched.configure(confirm_after="0s")
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, ERROR)
    due = watched.check().at + timedelta(minutes=5)
    watched.check(timedelta(minutes=1))
    assert stored_repeat(watched.db, "shop") == due
    watched.check(due - watched.clock.now())
    assert stored_repeat(watched.db, "shop") is None


@pytest.mark.parametrize("status", [500, 508])
def test_a_small_host_is_not_blamed_for_the_load_and_is_spared_in_later_checks(watched, website, status):
    room, was_full = threading.Semaphore(2), threading.Event()

    def route(_):
        if not room.acquire(blocking=False):
            was_full.set()
            return page(status=status)
        was_full.wait(1)  # on a busy machine, requests may otherwise never overlap
        time.sleep(0.03)
        room.release()
        return page()

    watched.check(a=KEPT + SHOP)
    answer(website, KEPT + SHOP, route)
    assert [(alerts(watched.check()), watched.problems()) for _ in range(2)] == [({}, {})] * 2
    (limit,) = sites.load_state(watched.db, "shop", website.origin).visiting.host_limits.values()
    assert limit.at_once < 4


def raises(watched, **check):
    told = [*watched.check(**check).alerts, *watched.follow_up()]
    return any(alert.state == "raised" for alert in told)


@pytest.mark.parametrize("rot", [GONE, redirect(KEPT[1])])
def test_an_outage_makes_no_old_fault_new(watched, website, rot):
    shop = paths("shop", 200)
    answer(website, shop[::4], rot)
    watched.check(a=KEPT + shop)
    answer(website, shop, ERROR)
    watched.check()
    answer(website, shop, page()), answer(website, shop[::4], rot)
    assert alerts(watched.check()) == {"broken_pages": "resolved"}


@pytest.mark.both_databases
@pytest.mark.parametrize("fault", [NOINDEX, UNTITLED, redirect(KEPT[1])])
def test_a_rollback_of_a_fix_by_redirect_raises_a_new_alert(watched, website, fault):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, fault)
    watched.check()
    answer(website, SHOP, redirect(KEPT[1]))
    assert only(watched.check(a=KEPT)).state == "resolved"
    answer(website, SHOP, fault)
    alert = only(watched.check(timedelta(days=10), a=KEPT + SHOP))
    assert (alert.rule, alert.state, alert.pages) == ("broken_pages", "raised", 40)


@pytest.mark.parametrize("named", [(), SHOP], ids=["everything", "each page"])
def test_acknowledging_an_outage_accepts_no_fault_that_it_hides(watched, website, named):
    watched.check(a=KEPT + SHOP)
    for route in (NOINDEX, ERROR):
        answer(website, SHOP, route)
        watched.check()
    watched.ack(*named)
    answer(website, SHOP, NOINDEX)
    assert raises(watched, after=timedelta(days=10))


@pytest.mark.parametrize("then", [page(), ERROR, redirect("/"), Answer(status=429)])
def test_pages_with_a_mild_fault_do_not_leave_in_silence(watched, website, then):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, UNTITLED)
    watched.check()
    answer(website, SHOP, then)
    assert raises(watched, a=KEPT)


def test_a_protected_page_that_breaks_again_days_later_is_news_though_its_alert_is_open(watched, website):
    watched.configure(protect=("/", "/pricing"))
    watched.check(a=[*KEPT, "/pricing"])
    website["/pricing"] = NOINDEX
    told = []
    for website["/"] in (ERROR, page(), ERROR):
        told.append(raises(watched, after=timedelta(days=2)))
    assert told == [True, False, True]


def test_pages_that_came_back_and_break_days_later_get_an_alert_of_their_own(watched, website):
    blog = paths("blog", 15)
    watched.check(a=KEPT + SHOP + blog)
    watched.check(a=KEPT)
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, ERROR)
    assert alerts(watched.check(timedelta(days=2))) == {"removals": "open", "broken_pages": "raised"}


def test_without_follow_up_visits_an_acknowledgement_covers_no_later_accident(watched, website):
    watched.configure(follow_up=0)
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP[:15], GONE)
    watched.check(), watched.ack()
    answer(website, SHOP, GONE)
    assert only(watched.check(timedelta(days=30))).pages == 25


def test_new_pages_stay_new_when_a_check_overtakes_their_visits(watched, website):
    watched.configure(follow_up=60, probe=40)
    watched.check(a=KEPT + SHOP)
    answer(website, paths("new", 200), GONE)
    assert [only(watched.check(a=KEPT + SHOP + paths("new", 200))).pages for _ in range(4)][-1] == 200


def test_a_fix_is_noticed_while_some_lost_pages_still_await_their_first_visit(watched, website, monkeypatch):
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    shop = paths("shop", 400)
    watched.check(a=KEPT + shop)
    answer(website, shop, GONE)
    watched.check(a=KEPT)
    answer(website, shop, redirect(KEPT[1]))
    assert [*watched.check().alerts, *watched.follow_up()][-1].state == "resolved"


def test_pages_that_are_listed_again_and_not_visited_yet_do_not_count_as_fixed(watched, website):
    watched.configure(probe=20, follow_up=0)
    shop = paths("shop", 300)
    watched.check(a=KEPT + shop)
    answer(website, shop, GONE)
    watched.check(a=KEPT)
    assert only(watched.check(a=KEPT + shop)).state == "open"


def test_a_page_whose_visit_was_refused_during_an_accident_gets_another(watched, website):
    watched.configure(probe=20)
    shop = paths("shop", 200)
    watched.check(a=["/", *shop])
    known = {hit.path for hit in website.hits}.intersection(shop)
    answer(website, shop, Answer(status=429)), answer(website, known, GONE)
    watched.check()
    answer(website, shop, GONE)
    watched.check(), watched.follow_up()
    assert only(watched.check()).pages == 200


def test_a_redirect_to_a_login_with_a_new_query_each_time_is_one_fact(watched, website):
    states = itertools.count()
    website[KEPT[1]] = lambda _: redirect(f"/login?state={next(states)}", 302)
    for _ in range(3):
        watched.check(a=KEPT)
    with watched.db.read() as connection:
        assert connection.exec_driver_sql("SELECT max(number) FROM facts").scalar() == 1


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_pages_that_leave_are_no_part_of_an_accident_that_is_still_being_counted(
    watched, website, is_acknowledged
):
    shop = paths("shop", 400)
    watched.configure(follow_up=60, probe=40)
    watched.check(a=KEPT + shop)
    answer(website, shop[:300], GONE)
    assert alerts(watched.check()) == {"broken_pages": "raised"}
    if is_acknowledged:
        watched.ack()
    answer(website, shop[-3:], GONE)
    watched.check(a=KEPT + shop[:-3])
    left = [page for page in problem_pages.listing(watched.db, watched.stored) if page.presence.has_left]
    assert [page.alert for page in left] == [None] * 3


def test_an_acknowledgement_covers_no_second_accident_while_the_first_is_still_being_counted(
    watched, website
):
    shop = paths("shop", 600)
    watched.configure(probe=1000), watched.check(a=KEPT + shop)
    watched.configure(probe=20, follow_up=60)
    answer(website, shop[::4], GONE)
    assert "at least" in only(watched.check()).headline
    watched.ack()
    answer(website, shop, GONE)
    assert alerts(watched.check(timedelta(hours=18))) == {"broken_pages": "raised"}


@pytest.mark.both_databases
@pytest.mark.parametrize("follow_up", [10_000, 150])
def test_pages_that_were_accepted_as_unlisted_are_all_counted_once_they_are_deleted(
    watched, website, follow_up
):
    shop = paths("shop", 600)
    watched.check(a=KEPT + shop)
    watched.check(a=KEPT + shop[300:]), watched.ack()
    watched.configure(follow_up=follow_up)
    answer(website, shop[:300], GONE)
    first, second = only(watched.check()), only(watched.check())
    assert (first.state, first.pages == 300 or "at least" in first.headline) == ("raised", True)
    assert (second.state, second.pages) == ("open", 300)


@pytest.mark.both_databases
@pytest.mark.parametrize("since", ["the baseline", "an acknowledged alert"])
def test_a_fix_is_seen_on_every_page_so_that_its_undoing_is_counted_whole(watched, website, since):
    shop = paths("shop", 400)
    if since == "an acknowledged alert":
        watched.check(a=KEPT + shop)
    answer(website, shop, NOINDEX)
    watched.configure(probe=1000), watched.check(a=KEPT + shop), watched.ack()
    watched.configure(probe=100)
    answer(website, shop, page())
    watched.check()
    answer(website, shop, NOINDEX)
    assert only(watched.check()).pages == 400


def test_a_few_fixed_pages_queue_no_others(watched, website):
    shop = paths("shop", 400)
    answer(website, shop, NOINDEX)
    watched.configure(probe=1000), watched.check(a=KEPT + shop)
    watched.configure(probe=100)
    answer(website, shop[::8], page())
    assert watched.check().visits.visited == 100


def test_a_small_second_accident_gets_its_cause_beside_that_of_a_large_one(watched, website):
    shop = paths("shop", 200)
    watched.check(a=KEPT + shop)
    answer(website, shop, NOINDEX)
    watched.check()
    answer(website, KEPT[1:13], GONE)
    assert "For the 12 that are gone" in only(watched.check()).message


def test_a_page_that_another_round_first_sees_during_a_check_keeps_its_edit(watched, website):
    def healthy_for_the_other_round(_):
        website[SHOP[0]] = page()
        visits = QueuedVisits(watched.db, site, watched.clock, lambda result: [], Budget(watched.clock))
        assert [*visits.recheck(find_page(watched.db, watched.stored, SHOP[0]).id)]
        website[SHOP[0]] = NOINDEX
        return NOINDEX

    site = Site(**watched.settings)
    watched.configure(probe=0), watched.check(a=SHOP[:1]), watched.configure(probe=100)
    website[SHOP[0]] = healthy_for_the_other_round
    assert [edit.fields for edit in watched.check().page_changes] == [{"robots": (None, "noindex")}]


@pytest.mark.both_databases
@pytest.mark.parametrize("fault", [NOINDEX, GONE], ids=["noindex", "gone"])
def test_unlisting_just_the_faulty_pages_loses_nothing_though_most_were_never_visited(
    watched, website, fault
):
    shop = paths("shop", 600)
    answer(website, shop[::3], fault)
    watched.check(a=KEPT + shop)
    healthy = [path for path in shop if path not in shop[::3]]
    assert (alerts(watched.check(a=KEPT + healthy)), watched.problems()) == ({}, {})


def test_deleting_tags_that_always_had_noindex_loses_nothing_though_most_were_never_visited(watched, website):
    tags = paths("tag", 400)
    answer(website, tags, NOINDEX)
    watched.check(a=KEPT + tags)
    answer(website, tags, GONE)
    assert (alerts(watched.check(a=KEPT)), watched.problems()) == ({}, {})


def test_healthy_pages_that_are_deleted_during_a_clean_up_are_lost(watched, website):
    shop = paths("shop", 600)
    answer(website, shop[::2], GONE)
    watched.check(a=KEPT + shop)
    deleted, kept = shop[1::2][:70], shop[1::2][70:]
    answer(website, deleted, GONE)
    assert alerts(watched.check(a=KEPT + kept)) == {"removals": "raised"}
    assert {*deleted} <= watched.problems().keys()


def test_pages_that_robots_txt_hides_are_not_said_to_be_still_broken(watched, website):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP, GONE)
    watched.check()
    website.robots("/index.xml", rules="User-agent: sitemon\nDisallow: /shop/")
    (alert,) = (alert for alert in watched.check().alerts if alert.rule == "broken_pages")
    assert alert.headline == "40 pages in /shop were gone (HTTP 404)"
    assert "Not rechecked: 40 pages" in alert.message
