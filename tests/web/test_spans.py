"""What spans, searches and the feed say once pages have changed again."""

import pytest
from lxml import etree

from sitemon.model.errors import UsageError
from sitemon.report.links import result_link
from sitemon.store import checks
from sitemon.store.sites import find_site
from tests.support.command import eventually
from tests.support.website import page, paths, redirect

CHANGES, ROWS = "/sites/shop/changes", "//ul[contains(@class, 'changes')]/li"
ATOM = {"a": "http://www.w3.org/2005/Atom"}


def finished(board, address):
    return eventually(lambda: (response := board.get(address)).status_code == 200 and response)


def redirect_the_lost_pages(board):
    board.website.routes |= dict.fromkeys(paths("products", 100, 40), redirect("/products/page-1"))
    board.clock.advance(minutes=5)
    return board.sitemon.recheck("shop")


def edit_between_checks(board):
    """A recheck after check 3 finds a new title. Check 2 adds a page."""
    board.website["/a"] = page("<title>Old</title><meta name=robots content=noindex>")
    for listed in (["/a"], ["/a", "/b"], ["/a", "/b"]):
        board.check(pages=listed)
    board.website["/a"] = page("<title>Fresh</title><meta name=robots content=noindex>")
    board.sitemon.recheck("shop")


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_a_row_says_when_its_page_left_and_what_is_known_now(board):
    redirect_the_lost_pages(board.accident())
    board.check()
    (row,) = board.text(f"{CHANGES}?from=1&q=page-99", ROWS)
    assert "Removed on 2 Mar 2026, in check 3" in row and "redirected" in row
    assert "404" not in row.replace(board.website.origin, "")  # the port may have those digits
    assert "Added on 2 Mar 2026, in check 2" in board.text(f"{CHANGES}?from=1&kind=added&show=all", ROWS)[0]


@pytest.mark.parametrize("span", ["from=1", "from=2", "from=3", "from=7d", "from=1&show=all"])
def test_a_span_until_now_has_what_a_recheck_found_after_the_last_check(board, span):
    edit_between_checks(board)
    shown = board.page(f"{CHANGES}?{span}")
    assert "Fresh" in shown.text_content()
    assert "Fresh" in finished(board, shown.xpath("//a[.='Download as CSV']/@href")[0]).text
    assert finished(board, f"/api{CHANGES}?{span}").json[0]["page_changes"]
    assert "Fresh" not in board.text(f"{CHANGES}?{span}&to=3")[0]


def test_edits_are_a_kind(board):
    edit_between_checks(board)
    for wanted in ("kind=edited", "q=edited"):
        assert board.text(f"{CHANGES}?from=1&{wanted}", "//h1") == ["1 edited page matches the filters"]
        assert len(finished(board, f"{CHANGES}.csv?from=1&{wanted}").text.splitlines()) == 2
    (served,) = finished(board, f"/api{CHANGES}?from=1&kind=edited").json
    assert (len(served["page_changes"]), served["changes"]) == (1, [])
    assert board.text(f"{CHANGES}?from=1&kind=edited,added", "//h1")[0].startswith(
        "1 change and 1 edited page"
    )


def test_a_span_without_a_check_says_so(board):
    for checks_made in (lambda: board.check(a=["/"]), board.accident):
        checks_made()
        board.clock.advance(days=3)
        assert board.text(f"{CHANGES}?from=1d", "//h1") == ["No check in this period"]
    assert "No changes" not in board.text(f"{CHANGES}?from=4&to=4", "//html")[0]


def test_swapped_dates_are_refused_also_if_they_mean_one_check(board):
    answer = board.accident().get(f"{CHANGES}?from=2026-03-04&to=2026-03-03")
    assert answer.status_code == 400 and "2026-03-04 is later than 2026-03-03" in answer.text
    with pytest.raises(UsageError, match="Swap the two"):
        board.sitemon.diff("shop", "2026-03-04", "2026-03-03")
    assert board.sitemon.diff("shop", "2026-03-02", "2026-03-02T23:00")


def test_typed_dates_stay_dates(board):
    shown = board.accident().page(f"{CHANGES}?from=2026-03-01&to=2026-03-02")
    for form in shown.forms:
        assert (form.fields["from"], form.fields["to"]) == ("2026-03-01", "2026-03-02")
    assert "from=2026-03-01&to=2026-03-02" in shown.xpath("//a[@rel='next']/@href")[0]
    assert shown.xpath("//a[.='Permanent link']/@href") == [f"{CHANGES}?from=1&to=3"]


@pytest.mark.parametrize("words", ["404", "removed", "gone products"])
def test_a_search_finds_what_the_rows_show(board, words):
    board.accident()
    assert board.text(f"{CHANGES}?from=1&q={words}", "//h1") == ["60 changes match the filters"]
    assert board.text(f"/sites/shop/problems?q={words}", "//nav[@class='paging']/span[1]") == ["1–50 of 60"]


def test_a_page_is_found_by_words(board):
    board.check(a=["/tents/ridge-tent", "/tents/dome"])
    assert board.text("/sites/shop/page?url=Ridge+tent", ROWS) == [board.website.url("/tents/ridge-tent")]


@pytest.mark.parametrize(
    ("screen", "typed"),
    [
        ("changes", {"section": "/a/b/c", "q": "tent"}),
        ("problems", {"section": "/a/b/c", "q": "tent"}),
        ("edits", {"from": "soon"}),
    ],
)
def test_a_bad_filter_can_be_corrected_in_place(board, screen, typed):
    board.check(a=["/"])
    answer = board.get(f"/sites/shop/{screen}", query_string=typed)
    assert answer.status_code == 400 and "--glob" not in answer.text
    assert etree.HTML(answer.text).xpath("//form/@action") == [f"/sites/shop/{screen}"]
    assert all(f'<input name="{name}" value="{value}"' in answer.text for name, value in typed.items())


def test_the_link_of_a_resolved_alert_calls_no_page_gone(board):
    (resolved,) = redirect_the_lost_pages(board.accident()).alerts
    link = result_link("/", checks.load_result(board.db, find_site(board.db, "shop"), 3), resolved)[1:]
    assert "gone" not in board.text(link, "//header")[0] + " ".join(board.text(link, ROWS))
    assert "This alert has since been resolved" in board.text(link)[0]


def test_a_resolution_by_recheck_has_its_own_entry_in_the_feed(board):
    def entries():
        feed = etree.fromstring(board.get("/sites/shop/feed.atom").data)
        return [
            entry.xpath("(a:id|a:title)/text()", namespaces=ATOM) for entry in feed.findall("a:entry", ATOM)
        ]

    board.accident()
    before = entries()
    redirect_the_lost_pages(board)
    new, *old = entries()
    assert old == before and new[1].startswith("Resolved: ") and new[0] not in dict(old)
