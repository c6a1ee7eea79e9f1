import csv
import io
import threading

import pytest
from lxml import etree
from prometheus_client.parser import text_string_to_metric_families

from sitemon.history import past
from sitemon.report.data import result_json
from sitemon.store import changes, checks
from sitemon.store.sites import find_site
from tests.support.command import eventually
from tests.support.website import page, paths

ROWS = "//ul[contains(@class, 'changes')]/li/div/p[not(@class)]/a"
ATOM = {"a": "http://www.w3.org/2005/Atom"}


def listed(board, query):
    return [
        url.removeprefix(board.website.origin) for url in board.text(f"/sites/shop/changes?{query}", ROWS)
    ]


def finished(board, address):
    return eventually(lambda: (response := board.get(address)).status_code == 200 and response)


def dated(addresses, time):
    return [{"loc": address, "lastmod": time} for address in addresses]


def test_paging_shows_every_change_once(board):
    board.accident()
    assert sorted(listed(board, "to=3") + listed(board, "to=3&page=2")) == sorted(paths("products", 100, 40))
    assert listed(board, "to=3&page=99") == listed(board, "to=3&page=2")


def test_without_a_choice_the_last_check_with_changes_is_shown(board):
    board.accident().check()
    assert listed(board, "") == listed(board, "to=3") != []


def test_filters_combine(board):
    board.accident()
    assert listed(board, "from=1&kind=added") == listed(board, "from=1&section=blog") == ["/blog/page-20"]
    assert sorted(listed(board, "from=1&section=/products&q=PAGE-9")) == paths("products", 100, 90)
    assert len(listed(board, "q=gone")) == 50  # one page of the 60
    assert "No change matches" in board.text("/sites/shop/changes?from=1&kind=added&section=products")[0]


def test_the_permanent_link_of_a_relative_span_outlasts_later_checks(board):
    board.accident()
    (link,) = board.page("/sites/shop/changes?from=7d&kind=added").xpath("//a[.='Permanent link']/@href")
    board.check(products=paths("products", 40), blog=paths("blog", 25))
    assert board.text(link, ROWS) == [board.website.url("/blog/page-20")]


def test_a_slow_span_answers_with_progress_and_is_worked_out_once(board, monkeypatch):
    go, calls, stories = threading.Event(), [], changes.histories

    def slow(*args):
        calls.append(go.wait())
        return stories(*args)

    board.accident()
    monkeypatch.setattr(changes, "histories", slow)
    for _ in range(2):
        waiting = board.get("/sites/shop/changes?from=1")
        assert waiting.status_code == 202
        assert 'content="2; url=/sites/shop/changes?from=1"' in waiting.text
    go.set()
    assert len(listed(board, "from=1&page=2")) == 11
    assert len(calls) == 1


def test_the_download_has_all_that_the_filters_select_and_no_formula(board):
    board.website["/blog/page-20"] = page("<title>=1+1</title>")
    board.accident()
    everything = finished(board, "/sites/shop/changes.csv?from=1")
    assert everything.headers["Content-Disposition"] == 'attachment; filename="shop-1-3.csv"'
    assert len(everything.text.splitlines()) == 62
    added = finished(board, "/sites/shop/changes.csv?from=1&kind=added").data.decode("utf-8-sig")
    assert [(row["site"], row["title"]) for row in csv.DictReader(io.StringIO(added))] == [("shop", "'=1+1")]


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_the_pages_of_the_api_add_up_to_what_the_commands_print(board):
    board.check(pages=dated(paths("a", 2300), "2026-01-01"))
    board.check(pages=dated(paths("a", 2310, 7), "2026-02-01T10:11:12Z"))
    board.check(pages=dated(paths("a", 2310, 9), "2026-02-01T10:11:12Z"))
    site = find_site(board.db, "shop")
    expected = {"to=2": checks.load_result(board.db, site, 2), "from=1": past.diff(board.db, site, 1, 3)}
    for query, result in expected.items():
        address, found = f"/api/sites/shop/changes?{query}&per_page=700", []
        while address:
            response = finished(board, address)
            found += response.json[0]["changes"]
            address = response.headers.get("Link", "<").partition(">")[0][1:]
        assert response.json[0] | {"changes": found} == result_json(result)
        assert response.headers["X-Total-Count"] == "2310"


def test_a_restamp_is_one_line_until_it_is_asked_for(board):
    board.check(pages=dated(paths("a", 20), "2026-01-01"))
    board.check(pages=dated(paths("a", 20), "2026-02-01T10:11:12Z"))
    assert listed(board, "to=2") == []
    assert sorted(listed(board, "to=2&kind=restamped")) == sorted(paths("a", 20))


def test_the_api_lists_sites_and_explains_mistakes_as_json(board):
    (site,) = board.accident().get("/api/sites").json
    assert (site["site"], site["state"], site["pages"]) == ("shop", "alert", 61)
    assert board.get("/api/sites?page=2").json == []
    assert board.get("/api/sites/other/changes").json == {"error": "There is no site other."}
    assert board.get("/api/sites?per_page=0").status_code == 400


def test_the_feed_has_an_entry_for_each_check_with_news(new_board):
    board = new_board(general='base_url = "http://localhost:9000/watch"').accident()
    board.check()
    feed = etree.fromstring(board.get("/sites/shop/feed.atom").data)
    assert feed.xpath("a:entry/a:link/@href", namespaces=ATOM) == [
        f"http://localhost:9000/watch/sites/shop/changes?to={check}" for check in (3, 2, 1)
    ]
    assert len(set(feed.xpath("//a:id/text()", namespaces=ATOM))) == 4
    assert "and 55 more" in feed.xpath("string(a:entry/a:content)", namespaces=ATOM)


@pytest.mark.parametrize("path", ["/", "/sites/shop"])
def test_a_message_that_is_just_being_sent_is_no_warning(new_board, website, path):
    hook = f'[channels.hook]\nwebhook = "{website.origin}/hook"\nsend = "alerts"'
    board = new_board(tables=hook).accident()
    assert "not delivered yet" not in board.text(path)[0]
    board.clock.advance(seconds=90)
    assert "1 message not delivered yet" in board.text(path)[0]


def test_an_alert_that_came_back_links_to_the_check_of_its_present_loss(new_board):
    board, products = new_board(settings="probe = 0"), paths("products", 100)
    for listed in (100, 70, 100, 60):
        board.check(products=products[:listed])
    assert "See what changed in check 4" in board.text("/sites/shop")[0]


def test_metrics_describe_each_site(new_board, website):
    board = new_board(
        tables=f'[channels.hook]\nwebhook = "{website.origin}/hook"\nsend = "alerts"'
    ).accident()
    board.clock.advance(seconds=90)
    families = text_string_to_metric_families(board.get("/metrics").text)
    assert {
        s.name: s.value for family in families for s in family.samples if s.labels == {"site": "shop"}
    } == {
        "sitemon_pages": 61,
        "sitemon_unknown_pages": 0,
        "sitemon_open_alerts": 1,
        "sitemon_open_problems": 60,
        "sitemon_visited_pages": board.state.status(board.name).last_check.known,
        "sitemon_unsound_pages": 0,
        "sitemon_visits_left": 0,
        "sitemon_failing_files": 0,
        "sitemon_last_complete_check_age_seconds": 90,
        "sitemon_overdue": 0,
        "sitemon_waiting_messages": 1,
    }


@pytest.mark.parametrize(
    ("query", "options", "alerts"),
    [
        ("to=3", {}, 1),
        ("from=1", {"start": 1}, 0),
        ("from=3", {"start": 3}, 0),
        ("section=blog", {"section": "blog"}, 0),
        ("kind=added", {"kind": "added"}, 0),
    ],
)
def test_the_api_and_diff_have_alerts_only_for_one_whole_check(board, query, options, alerts):
    served = finished(board.accident(), f"/api/sites/shop/changes?{query}").json[0]
    assert served["alerts"] == board.sitemon.diff("shop", **options).to_dict()["alerts"]
    assert len(served["alerts"]) == alerts


def test_a_date_in_from_takes_in_that_day(board):
    (result,) = finished(board.accident(), "/api/sites/shop/changes?from=2026-03-02&to=2026-03-02").json
    assert (result["counts"]["added"], result["counts"]["removed"]) == (1, 60)


def test_an_unusual_event_is_shown_once(board):
    kept = ["/", *paths("collections", 20)]
    for day in range(6):
        board.check(a=[*kept, *paths("stock", day + 1)])
    board.check(a=[*kept[:-1], *paths("stock", 6)])
    assert board.text("/sites/shop/changes")[0].count("/collections has lost no page") == 1


def test_a_site_in_a_folder_has_its_sections_below_it(board):
    origin = board.website.origin
    board.path.write_text(board.path.read_text().replace(f'"{origin}"', f'"{origin}/shop/"'))
    eventually(board.live.refresh)
    kept, added = paths("shop/tents", 3) + paths("shop/boots", 4), ["/shop/boots/new", "/shop/de/tents/neu"]
    board.check(a=kept)
    board.check(a=kept + added)
    for name in ("tents", "/tents", "/shop/tents"):
        assert listed(board, f"to=2&section={name}") == added[1:]
    assert listed(board, "to=2&section=/shop") == added
    rows = csv.DictReader(io.StringIO(finished(board, "/sites/shop/changes.csv?to=2").text))
    assert [row["section"] for row in rows] == ["/shop/boots", "/shop/tents"]
    growth = board.state.growth.since(board.sitemon.site("shop"), 1, 60)
    assert growth == {"/shop/boots": 1, "/shop/tents": 1}
