import csv
import io
from urllib.parse import quote

import lxml.html
import pytest

from tests.support.website import page, paths, redirect
from tests.web.test_actions import hold

LIST = "/sites/shop/problems"
ROWS = "//form[@class='fixes']//li/div/p[1]"


def recheck(board, address=LIST):
    board.submit(address, "/recheck")
    board.page(address)


def shown(board, query=""):
    return [row.removeprefix(board.website.origin) for row in board.text(f"{LIST}?{query}", ROWS)]


def tick(board, count):
    _, fields = board.form(LIST, "/recheck")
    return LIST, fields | {"chosen": board.page(LIST).xpath("//input[@name='chosen']/@value")[:count]}


@pytest.fixture
def lost(board):
    """Sixty products are gone, and all have been visited."""
    recheck(board.accident())
    return board


def test_an_alert_links_to_its_own_pages_which_come_fifty_at_a_time(lost):
    (link,) = lost.page("/sites/shop").xpath("//a[.='See its pages and timeline']/@href")
    assert link == f"{LIST}?alert=1"
    assert shown(lost, "alert=1") + shown(lost, "alert=1&page=2") == paths("products", 100, 40)
    assert lost.text(link, "//form//h2") == ["60 removed pages are gone gone"]


def lose_during_maintenance(board):
    """Ten products leave, and their URLs answer 503."""
    board.check(products=paths("products", 30))
    board.check()
    for path in paths("products", 30, 20):
        board.website[path] = page(status=503)
    board.check(products=paths("products", 20))


def test_pages_without_a_conclusive_visit_are_not_called_live(board):
    lose_during_maintenance(board)
    text = board.text(LIST)[0]
    assert "10 removed pages are not checked yet" in text and "HTTP 503" in text
    assert "still live" not in text
    assert len(shown(board, "problem=unvisited")) == 10


@pytest.mark.both_databases
def test_filters_and_searches_find_either_spelling_in_any_case(board):
    for path in (quote("/Küche/Топор"), "/blog/old"):
        board.website[path] = page(status=404)
    board.check(pages=["/", "/Küche/Топор", "/blog/old", "/blog/live"])
    board.check(pages=["/", "/Küche/Топор", "/blog/old"])
    for query in ("q=топор", "q=KÜCHE", f"q={quote(quote('Üche'))}", "section=/Küche"):
        assert shown(board, query) == ["/Küche/Топор"], query
    assert shown(board, "listed=no") == shown(board, "problem=unlisted") == ["/blog/live"]
    assert "always there" in board.text(f"{LIST}?listed=yes")[0]
    assert board.text("/sites/shop/page?url=küche/тОп", "//li/p") == [board.website.url("/Küche/Топор")]
    assert "%C3" not in board.text("/sites/shop")[0]


@pytest.mark.parametrize("query", ["alert=x", "problem=sad", "listed=maybe", "acknowledged=1", "page=0"])
def test_a_bad_filter_is_named(board, query):
    board.check(pages=["/"])
    assert board.answer(f"{LIST}?{query}").status_code == 400
    assert board.answer(f"{LIST}?alert=7").status_code == 404


@pytest.mark.both_databases
def test_a_recheck_shows_progress_and_resolves_the_alert(lost):
    for path in paths("products", 100, 40):
        lost.website[path] = redirect("/products/page-1")
    go = hold(lost.website, "/products/page-40")
    lost.submit(LIST, "/recheck")
    assert "Rechecking." in lost.get(LIST).text
    go.set()
    assert lost.text(LIST, "//h1") == ["No open problems"]
    events = lost.text(f"{LIST}?alert=1", "//ol//*[contains(@class, 'badge')]")
    assert events == ["Raised", "Resolved"]


@pytest.mark.both_databases
def test_only_ticked_pages_are_acknowledged(lost):
    target, fields = tick(lost, 0)
    assert "Tick the pages first" in lost.client.post(target, data=fields, follow_redirects=True).text
    target, fields = tick(lost, 2)
    lost.client.post(target, data=fields)
    assert lost.text(LIST, "//h1") == ["58 open problems"]
    assert shown(lost, "acknowledged=yes") == paths("products", 42, 40)
    assert "Some pages acknowledged" in lost.text(f"{LIST}?alert=1")[0]


def test_a_page_whose_problem_changed_unseen_is_not_acknowledged(lost):
    target, fields = tick(lost, 1)
    lost.website["/products/page-40"] = redirect("/")
    recheck(lost)
    assert "Not acknowledged: 1 page" in lost.client.post(target, data=fields, follow_redirects=True).text
    assert shown(lost, "acknowledged=yes") == []


def test_an_acknowledged_alert_leaves_a_trace_and_is_never_called_resolved(lost):
    lost.submit(f"{LIST}?alert=1", "/acknowledge")
    for address in ("/sites/shop", f"{LIST}?alert=1", "/sites/shop/changes?to=3"):
        text = lost.text(address)[0].lower()
        assert "acknowledged" in text and "resolved" not in text
    assert "Acknowledged 60 pages" in lost.text("/sites/shop", "//section[h2='Closed alerts']")[0]
    assert len(shown(lost, "alert=1")) == 50


def test_the_missing_alert_lists_the_held_back_pages(board):
    board.check(products=paths("products", 40), blog=paths("blog", 5))
    board.website.deploy(products=paths("products", 10), blog=[])
    board.website["/blog.xml"] = page(status=500)
    board.check()
    (alert,) = (alert for alert in board.check().alerts if alert.rule == "missing")
    assert shown(board, f"alert={alert.number}") == paths("products", 40, 10)


def test_later_visits_show_in_searches_and_spans_that_were_kept(board):
    lose_during_maintenance(board)
    addresses = [f"/api/sites/shop/changes?{query}q=gone" for query in ("to=3&", "from=1&to=3&")]
    assert [board.answer(address).headers["X-Total-Count"] for address in addresses] == ["0", "0"]
    for path in paths("products", 30, 20):
        board.website[path] = page(status=404)
    recheck(board)
    assert [board.answer(address).headers["X-Total-Count"] for address in addresses] == ["10", "10"]


@pytest.mark.parametrize("span", ["to=3", "from=1"])
def test_the_changes_page_shows_what_is_known_now_and_the_api_keeps_the_first_verdict(lost, span):
    for path in paths("products", 100, 60):
        lost.website[path] = redirect("/products/page-1")
    lost.sitemon.recheck("shop")
    address = f"/sites/shop/changes?{span}&kind=removed"
    assert [line.split()[:2] for line in lost.text(address, "//*[@class='tally']//li")] == [
        ["20", "gone"],
        ["40", "redirected"],
    ]
    assert lost.text(address, "//ul[@class='rows changes']/li/span") == ["gone"] * 20 + ["redirected"] * 30
    assert lost.text(f"{address}&q=gone", "//h1") == ["20 changes match the filters"]
    if span == "to=3":
        assert "That was then. Now: 20 pages" in lost.text(address, "//section[contains(@class, 'box')]")[0]
    changes = lost.answer(f"/api{address}&q=redirected").json[0]["changes"]
    assert [(change["verdict"], change["problem_now"]) for change in changes] == [("gone", None)] * 40


def test_downloads_the_api_and_metrics_carry_the_problems(lost):
    rows = [*csv.DictReader(io.StringIO(lost.get(f"{LIST}.csv?q=page-9").data.decode("utf-8-sig")))]
    assert [(row["problem"], row["status"]) for row in rows] == [("gone", "404")] * 10
    assert len(lxml.html.fromstring(lost.get(f"{LIST}.html").text).xpath("//section//li")) == 60
    answer = lost.answer("/api/sites/shop/problems?per_page=40&problem=gone")
    rest = lost.answer(answer.headers["Link"][1:].partition(">")[0]).json
    assert (answer.headers["X-Total-Count"], len(answer.json), len(rest)) == ("60", 40, 20)
    assert [problem.to_dict() for problem in lost.sitemon.problems("shop")] == answer.json + rest
    assert 'sitemon_open_problems{site="shop"} 60.0' in lost.get("/metrics").text


@pytest.mark.both_databases
def test_health_and_a_pages_own_problem_and_edits(board):
    listed = ["/", "/a/1", "/a/2"]
    board.website["/a/2"] = page("<title>Old name</title>")
    board.check(pages=listed)
    board.website["/a/1"] = page(status=404)
    board.website["/a/2"] = page("<title>New name</title>")
    board.check(pages=listed)
    assert (
        "3 of 3 listed pages visited so far: 2 healthy, and 1 with a problem" in board.text("/sites/shop")[0]
    )
    cells = board.text("/sites/shop", "//table[@aria-label='Health by section']/tbody/tr[1]/*")
    assert cells == ["/a", "2 of 2", "1", "1", "just now"]
    assert "Problem: gone" in board.text("/sites/shop/page?url=/a/1")[0]
    went, came = board.text("/sites/shop/page?url=/a/2", "//del | //ins")
    assert "Old" in went and "New" in came


def test_a_checks_page_shows_edits_and_changed_lines_of_robots_txt(board):
    listed = ["/", "/a/1", "/b/1"]
    board.check(pages=listed)
    board.website["/a/1"] = page("<title>Axe</title>")
    board.website["/b/1"] = page("<title>Saw</title>")
    board.website.robots("/index.xml", rules="Disallow: /cart")
    board.check()
    assert board.text("/sites/shop/changes?to=2", "//ins") == ["Axe", "Saw"]
    assert "+ Disallow: /cart" in board.text("/sites/shop/changes?to=2", "//li")
    assert board.text("/sites/shop/edits?to=2&q=axe", "//ins") == ["Axe"]
    assert board.text("/sites/shop/changes?to=2&section=/b", "//*[@id='edited']//ins") == ["Saw"]
    assert len(board.get("/api/sites/shop/changes").json[0]["page_changes"]) == 2
    assert board.get("/sites/shop/changes.csv").text.count(",edited,") == 2


def test_a_checks_tally_tells_faulty_redirects_apart(board):
    board.check(pages=["/", *paths("a", 9)])
    for path in paths("a", 9, 4):
        board.website[path] = redirect("/")
    board.check(pages=["/", *paths("a", 4)])
    assert board.text("/sites/shop/changes", "//*[@class='tally']//li")[0].startswith("5 redirects-to-start")


def test_the_command_gives_a_developer_each_cause_with_its_rows(sitemon, website):
    sitemon.watch(website)
    website.deploy(pages=["/", *paths("old", 20)])
    sitemon("check")
    for old, new in zip(paths("old", 20), paths("new", 20), strict=True):
        website[old] = redirect(new, 302)
    website["/old/page-3"] = redirect("/")
    website.deploy(pages=["/", *paths("new", 20)])
    sitemon("check")
    for format in ("text", "markdown", "html"):
        text = sitemon("problems", "shop", "--format", format).stdout
        assert text.index("The old URL of 1 moved page redirects to the homepage") < text.index("is minor")
        assert "301 → 200" in text and website.url("/new/page-3") in text
    first, *rest = csv.DictReader(io.StringIO(sitemon("problems", "shop", "-f", "csv").stdout))
    assert (first["hops"], first["target"]) == ("301", website.url("/"))
    assert first["moved_to"] == website.url("/new/page-3") and "permanent redirect" in first["remedy"]
    assert [row["minor"] for row in rest] == ["True"] * 19
