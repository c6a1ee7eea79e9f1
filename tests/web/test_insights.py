"""Proposed redirects, topic gaps and the period's report in the dashboard."""

import threading
from io import BytesIO

from sitemon.migration import losses
from tests.support.command import eventually
from tests.support.website import page, paths

LIST, GAPS, REPORT = (f"/sites/shop/{tab}" for tab in ("problems", "gaps", "report"))
PNG = b"\x89PNG\r\n\x1a\n\0"
PROPOSALS = "//p[contains(@class, 'proposal')]"
TOPICS = "//*[@class='page-title']"


def move_without_redirects(board):
    old = [*paths("product", 3), "/zebra"]
    board.check(a=["/", *old])
    board.website.routes |= dict.fromkeys(old, page(status=404))
    board.check(a=["/", *paths("shop", 3)])


def test_a_lost_page_has_its_proposal_and_the_rules_can_be_downloaded(board):
    move_without_redirects(board)
    shown = eventually(lambda: board.text(LIST, PROPOSALS))
    assert f"proposed redirect {board.website.url('/shop/page-1')} sure" in shown
    assert "proposed redirect none, since no listed page is near" in shown
    links = board.page(LIST).xpath("//a[contains(@href, '/redirects.')]/@href")
    nginx, apache, netlify = map(board.get, links)
    assert 'return 301 "/shop/page-1' in nginx.text and "RewriteRule" in apache.text
    assert "/product/page-1 /shop/page-1 301" in netlify.text
    assert "shop-redirects-nginx.conf" in nginx.headers["Content-Disposition"]
    board.sitemon.ack("shop", "/product/page-1")
    assert "/product/page-1" not in board.get(links[2]).text


def test_the_list_does_not_wait_for_proposals_which_are_then_kept(board, monkeypatch):
    move_without_redirects(board)
    go_on, calls, real = threading.Event(), [], losses.losses_of
    monkeypatch.setattr(losses, "losses_of", lambda *a: calls.append(go_on.wait(30)) or real(*a))
    text = board.text(LIST)[0]
    assert "Redirects are being worked out" in text and "/zebra" in text
    go_on.set()
    eventually(lambda: board.text(LIST, PROPOSALS))
    assert board.text(f"{LIST}?q=zebra", PROPOSALS) and calls == [True]


def test_imported_clicks_reorder_a_list_that_was_kept(board, tmp_path):
    move_without_redirects(board)
    board.page(LIST)
    (tmp_path / "pages.csv").write_text(f"Top pages,Clicks\n{board.website.url('/product/page-2')},1200\n")
    board.sitemon.import_clicks("shop", tmp_path / "pages.csv")
    first = board.text(LIST, "//form[@class='fixes']//li")[0]
    assert "/product/page-2" in first and "1,200 clicks" in first
    assert "Clicks are from the import of 2 Mar 2026" in board.text(LIST)[0]


def test_gaps_say_how_to_get_a_rival_and_then_follow_its_checks(new_board, new_website):
    rival = new_website()
    board = new_board(tables=f'[sites.rival]\nurl = "{rival.origin}"\nrole = "competitor"')
    board.check(a=["/", "/tents"])
    assert "no rival that was checked" in board.text(GAPS)[0]
    listed = ["/", "/tents", *(f"/guides/trail-running-{word}" for word in ("shoes", "packs", "poles"))]
    rival.deploy(a=listed)
    board.check("rival")
    assert board.text(GAPS, TOPICS)[0] == "trail running"
    assert board.text(f"{GAPS}?new=on", TOPICS) == []
    rival.deploy(a=[*listed, "/guides/trail-running-vests"])
    board.check("rival")
    assert board.text(f"{GAPS}?new=on", TOPICS)[0] == "trail running"
    assert "trail running,1,0,4,1," in board.get(f"{GAPS}.csv").text
    assert "trail running" not in board.text(REPORT)[0]
    assert "trail running" in board.text(f"{REPORT}?gaps=on", TOPICS)
    assert "Topic gaps" in board.get(f"{REPORT}.md?gaps=on").text
    refused = board.answer(f"{GAPS}?from=soon")
    assert refused.status_code == 400 and 'name="from" value="soon"' in refused.text


def test_a_report_is_shown_and_downloaded_with_its_title_and_note(board):
    board.accident()
    assert {GAPS, REPORT} <= set(board.page(REPORT).xpath("//nav//@href"))
    query = "from=2&title=March&note=Dear+<b>Ann</b>%0D%0A%0D%0AAll+is+told."
    assert board.text(f"{REPORT}?{query}", "//h1") == ["March"]
    assert board.text(f"{REPORT}?{query}", "//aside/p") == ["Dear <b>Ann</b>", "All is told."]
    assert "60 pages were removed" in board.text(f"{REPORT}?{query}")[0]
    assert "1 page was launched and 60 removed" in board.text(REPORT)[0]
    file = board.get(f"{REPORT}.html?{query}")
    assert "shop-report.html" in file.headers["Content-Disposition"]
    assert "<h1>March</h1>" in file.text and "Dear &lt;b&gt;Ann" in file.text
    assert board.get(f"{REPORT}.md?{query}").text.startswith("## March")


def test_a_mistyped_period_keeps_the_note(board):
    board.check(a=["/"])
    answer = board.answer(f"{REPORT}?from=soon&note=Kept")
    assert (
        answer.status_code == 400 and "Cannot tell when" in answer.text and ">Kept</textarea>" in answer.text
    )


def test_a_url_known_only_by_its_clicks_has_a_page(board, tmp_path):
    board.check(a=["/"])
    (tmp_path / "pages.csv").write_text(f"Top pages,Clicks\n{board.website.url('/old')},300\n")
    board.sitemon.import_clicks("shop", tmp_path / "pages.csv")
    (text,) = board.text("/sites/shop/page?url=/old")
    assert "300 clicks" in text and "In no sitemap" in text and "First seen" not in text
    board.check()
    board.check(a=["/", "/old"])
    (event,) = board.text("/sites/shop/page?url=/old", "//ol/li")
    assert "Added" in event and "Check 3" in event


def test_a_downloaded_report_has_the_logo_and_the_fields_of_its_form(board):
    board.accident()
    board.page(REPORT)
    target, given = board.form(REPORT, "/report")

    def download(name, content):
        fields = given | {"from": "2", "to": "3", "title": "March", "note": "Hello"}
        return board.client.post(f"{target}.html", data=fields | {"logo": (BytesIO(content), name)})

    file = download("logo.PNG", PNG + b"abc" * 100_000).text
    assert f'<img class="logo" src="data:image/png;base64,iVBORw0KGgoA{"YWJj" * 100_000}"' in file
    assert "<h1>March</h1>" in file and "Hello" in file and "60 pages were removed" in file
    assert "<h1>March</h1>" in (plain := download("", b"").text) and "<img" not in plain
    assert "must be one of these" in download("logo.pdf", b"abc").text
    refused = download("logo.png", b"Some text").text
    assert "is not an image" in refused and ">Hello</textarea>" in refused
    assert "larger than 2 MB" in download("logo.png", bytes(2_000_001)).text


def test_show_and_the_presets_keep_the_logo_the_title_and_the_note(board):
    board.clock.advance(days=-10)
    board.accident().clock.advance(days=10)
    board.page(REPORT)
    typed = {"title": "March", "note": "Hello", "logo": (BytesIO(PNG), "logo.png")}
    shown = board.submit(REPORT, "/report", **typed).location
    board.page(shown)
    last_month = board.submit(shown, "/report", preset="Last month").location
    assert "from=2026-02-01&to=2026-02-28" in last_month
    for url in (shown, last_month):
        assert board.page(url).xpath("//img/@src") == ["data:image/png;base64,iVBORw0KGgoA"]
        assert board.text(url, "//h1|//aside/p") == ["March", "Hello"]
    target, fields = board.form(last_month, "/report")
    assert "<img" in board.client.post(f"{target}.html", data=fields).text
    assert "no longer kept" in board.start().text(shown)[0]


def test_a_protected_page_among_the_lost_ones_is_not_shown_as_a_further_loss(new_board):
    board = new_board(settings='protect = ["/products/page-50"]').accident()
    for address in ("/sites/shop", "/sites/shop/changes", REPORT):
        assert "including 1 protected page" in board.text(address)[0]


def test_the_page_with_the_most_clicks_leads_although_its_cause_does_not(board):
    board.website["/blog/page-0"] = page(status=500)
    board.accident()
    clicks = dict.fromkeys(paths("products", 100, 40), 10) | {"/blog/page-0": 300}
    rows = "".join(f"{board.website.url(path)},{count}\n" for path, count in clicks.items())
    board.sitemon.import_clicks("shop", f"Page,Clicks\n{rows}".encode())
    board.sitemon.visit("shop", "/blog/page-0")
    first = board.text(LIST, "//ul[contains(@class, 'changes')]/li")[0]
    assert "/blog/page-0" in first and "300 clicks" in first


def test_imported_urls_that_await_a_visit_are_not_called_problem_free(board):
    board.check(a=["/"])
    rows = "".join(f"{board.website.url(path)},5\n" for path in paths("old", 67))
    board.sitemon.import_clicks("shop", f"Page,Clicks\n{rows}".encode())
    assert board.text(LIST, "//h1") == ["67 pages await a visit"]
