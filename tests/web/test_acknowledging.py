import lxml.html
import pytest

from tests.support.website import page, paths
from tests.web.test_problems import LIST, shown

SITE = "/sites/shop"
NOINDEX = '<meta name="robots" content="noindex">'


def notices(response):
    tree = lxml.html.fromstring(response.text)
    return " ".join(" ".join(found.text_content().split()) for found in tree.xpath("//*[@role='status']"))


def send(board, form, **values):
    """As a browser does, also with a name that the form has several times."""
    fields = {}
    for name, value in form.form_values():
        fields.setdefault(name, []).append(value)
    action = values.pop("formaction", form.action)
    return board.client.post(action, data=fields | values, follow_redirects=True)


def form_on(tree, action):
    tree = lxml.html.fromstring(tree.text) if hasattr(tree, "status_code") else tree
    return tree.xpath(f"//form[@method='post' and contains(@action, '{action}')]")[0]


def open_rules(board):
    return [alert.rule for alert in board.state.status("shop").alerts]


@pytest.fixture
def lost(new_board):
    """Sixty products are gone, one of them protected."""
    board = new_board(settings='protect = ["/products/page-50"]').accident()
    board.sitemon.recheck("shop")
    assert open_rules(board) == ["removals", "protected"]
    return board


def test_an_alert_whose_count_has_changed_is_still_acknowledged(board):
    form = form_on(board.accident().page(SITE), "/acknowledge")
    before = board.state.status("shop").alerts[0].headline
    board.check(products=paths("products", 38), blog=paths("blog", 21))
    board.sitemon.recheck("shop")
    assert board.state.status("shop").alerts[0].headline != before
    assert "Acknowledged 1 alert. “62 pages removed" in notices(send(board, form))
    assert open_rules(board) == []


def test_an_incident_is_one_box_and_one_button_closes_all_of_it(lost):
    tree = lost.page(SITE)
    (box,) = tree.xpath("//section[contains(@class, 'box alert')]")
    assert "including 1 protected page" in box.text_content() and "the 2 alerts" in box.text_content()
    assert len(lost.page("/").xpath("//tr[contains(@class, 'trouble')]//p")) == 1
    assert "Acknowledged 2 alerts." in notices(send(lost, form_on(tree, "/acknowledge")))
    assert open_rules(lost) == []
    assert len(lost.page(SITE).xpath("//section[h2='Closed alerts']//li")) == 1


@pytest.mark.both_databases
def test_closing_a_protected_pages_alert_is_said_before_and_after_and_can_be_undone(lost):
    form = form_on(lost.page(f"{LIST}?alert=1"), "/acknowledge")
    assert "It also closes alert 2" in form.text_content()
    assert "also closes" not in form_on(lost.page(f"{LIST}?alert=2"), "/acknowledge").text_content()
    done = send(lost, form)
    assert "Alert 2 was closed too" in notices(done) and open_rules(lost) == []
    undone = send(lost, form_on(done, "/undo"))
    assert "Took back the acknowledgement of 60 pages. Alert 1 is open" in notices(undone)
    assert open_rules(lost) == ["removals", "protected"]
    assert undone.request.query_string == b"alert=1"


def test_an_acknowledged_alerts_page_keeps_the_undo_until_its_rule_has_a_later_alert(board):
    board.accident().sitemon.ack("shop")
    form = form_on(board.page(f"{LIST}?alert=1"), "/undo")
    board.check(products=paths("products", 2), blog=paths("blog", 21))
    board.sitemon.ack("shop")
    assert not board.page(f"{LIST}?alert=1").xpath("//button[.='Undo the acknowledgement']")
    assert "Nothing was undone" in notices(send(board, form)) and open_rules(board) == []
    send(board, form_on(board.page(f"{LIST}?alert=2"), "/undo"))
    assert open_rules(board) == ["removals"]


@pytest.mark.both_databases
def test_ticked_pages_are_undone_from_the_notice_or_the_list(lost):
    tree = lost.page(LIST)
    chosen = tree.xpath("//input[@name='chosen']/@value")[:3]
    done = send(lost, form_on(tree, "/problems"), chosen=chosen)
    assert "Acknowledged 3 pages." in notices(done) and "Alert 2 was closed too" in notices(done)
    send(lost, form_on(done, "/undo"))
    assert shown(lost, "acknowledged=yes") == [] and open_rules(lost) == ["removals", "protected"]

    send(lost, form_on(lost.page(LIST), "/problems"), chosen=chosen)
    tree = lost.page(f"{LIST}?acknowledged=yes")
    (undo,) = tree.xpath("//button[.='Undo for the ticked pages']/@formaction")
    assert "Tick the pages first" in notices(send(lost, form_on(tree, "/problems"), formaction=undo))
    send(lost, form_on(tree, "/problems"), formaction=undo, chosen=chosen[1:])
    assert shown(lost, "acknowledged=yes") == ["/products/page-50"]


@pytest.mark.both_databases
def test_a_problem_that_a_ticked_page_has_gained_stays_open(board):
    board.check(pages=["/", "/a"])
    board.website["/a"] = page(f"<title>A</title>{NOINDEX}")
    board.check()
    tree = board.page(LIST)
    board.website["/a"] = page(NOINDEX)
    board.check()
    send(board, form_on(tree, "/problems"), chosen=tree.xpath("//input[@name='chosen']/@value"))
    assert [(problem.kind, problem.also) for problem in board.sitemon.problems("shop")] == [("untitled", ())]


def test_each_of_a_pages_problems_is_shown_and_acknowledged_by_itself(board):
    board.check(pages=["/", "/a"])
    board.website["/a"] = page(NOINDEX)
    board.check()
    assert "also has" in board.text(LIST, "//form//li")[0]
    assert shown(board, "problem=untitled") == shown(board, "problem=noindex") == ["/a"]
    screen = f"{SITE}/page?url=/a"
    assert [title.split()[1] for title in board.text(screen, "//section/h2")[:2]] == ["noindex", "untitled"]
    done = send(board, form_on(board.page(screen), "/problems"))
    assert done.request.path == f"{SITE}/page"
    assert [problem.kind for problem in board.sitemon.problems("shop")] == ["untitled"]
    send(board, form_on(board.page(screen), "/undo"))
    assert [problem.also for problem in board.sitemon.problems("shop")] == [("untitled",)]

    board.website["/a"] = page(status=404)
    board.check()
    assert "cannot be judged until it answers with its own content again" in board.text(screen)[0]


@pytest.mark.parametrize("values", [{"chosen": "x"}, {"chosen": "1:gone"}, {"number": "9" * 30}, {}])
def test_a_form_that_names_nothing_changes_nothing(lost, values):
    lost.sitemon.ack("shop", "/products/page-99")
    token = lost.form(LIST, "/recheck")[1]["csrf"]
    for action in ("acknowledge", "problems", "undo"):
        assert lost.client.post(f"{SITE}/{action}", data={"csrf": token} | values).status_code == 303
    assert shown(lost, "acknowledged=yes") == ["/products/page-99"]


def test_a_client_link_offers_no_action(lost):
    lost.edit_config(settings='tags = ["acme"]')
    lost.sitemon.ack("shop", rule="protected")
    link = lost.sitemon.create_link("acme", "http://localhost/").address.rstrip("/")
    for query in ("", "/problems?acknowledged=all", "/problems?alert=2", "/page?url=/products/page-50"):
        assert not lost.page(f"{link}{SITE}{query}").xpath("//form[@method='post']"), query


def test_an_alert_about_the_whole_site_is_undone_too(board):
    board.check(pages=paths("a", 20))
    board.website.robots("/index.xml", rules="Disallow: /a")
    board.check()
    done = send(board, form_on(board.page(SITE), "/acknowledge"))
    assert open_rules(board) == []
    assert "Took back the acknowledgement. Alert 1 is open" in notices(send(board, form_on(done, "/undo")))
    board.website.robots("/index.xml")
    found = board.text(board.submit(SITE, "/recheck").location, "//*[contains(@class, 'rechecked')]")
    assert "Resolved" in found[0] and open_rules(board) == []
