"""A site's tabs, and the screens under each."""

TABS, SCREENS = "//nav[@aria-label='This site']/a", "//nav[contains(@class, 'screens')]/a"


def test_six_tabs_lead_to_every_screen_and_each_marks_its_place(board):
    board.check(a=["/"])
    reached = {}
    for tab in board.page("/sites/shop").xpath(TABS):
        screens = board.page(tab.get("href")).xpath(f"{SCREENS}/@href") or [tab.get("href")]
        reached[tab.text] = [screen.removeprefix("/sites/shop") for screen in screens]
        for screen in screens:
            assert board.text(screen, f"{TABS}[@aria-current]") == [tab.text]
            assert board.page(screen).xpath("//nav/a[@aria-current='page']/@href") == [screen]
    assert reached == {
        "Summary": [""],
        "Problems": ["/problems", "/redirects", "/audit"],
        "Changes": ["/changes", "/checks"],
        "Pages": ["/page", "/crawl", "/files"],
        "Reports": ["/report", "/gaps"],
        "Settings": ["/settings"],
    }
    assert board.text("/sites/shop/edits", f"{TABS}[@aria-current]") == ["Changes"]


def test_a_tab_with_one_screen_has_its_name(new_board):
    board = new_board(settings='role = "competitor"')
    assert board.text("/sites/shop", TABS) == ["Summary", "Audit", "Settings"]
    board.check(a=["/"])
    assert board.text("/sites/shop", TABS) == ["Summary", "Audit", "Changes", "Pages", "Report", "Settings"]
