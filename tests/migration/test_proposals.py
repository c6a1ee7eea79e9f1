import csv
import io
import json

import pytest
from lxml import html

from sitemon.migration.proposals import Confidence, Proposal, write_proposals
from sitemon.migration.redirects import Page, lost_and_listed, propose
from sitemon.render.markdown import MAX_CHARACTERS

SITE = "https://shop.test"
OTHERS = ["/", "/de/", "/about", "/contact", "/help/returns", "/help/shipping", "/journal/winter-camping"]


def proposed(lost, new, stayed=OTHERS):
    old, listed = ([SITE + path for path in (*side, *stayed)] for side in (lost, new))
    return {
        p.url.removeprefix(SITE): (p.to and p.to.removeprefix(SITE), p.confidence)
        for p in propose(*lost_and_listed(old, listed))
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/product/red-tent", "/shop/red-tent"),
        ("/Shop/Red_Tent.html", "/shop/red-tent/"),
        ("/2019/05/how-to-pitch-tents/index.php", "/journal/how-to-pitch-tents"),
        ("/k%C3%BCche-aus-edelstahl", "/shop/kuche-aus-edelstahl"),
        ("/view.php?name=red-dome-tent", "/view-red-dome-tent"),
        ("/商品/赤いテント", "/商品/新着/赤いテント"),
        ("/de/product/red-tent", "/de/shop/red-tent"),
    ],
)
def test_the_same_page_is_sure(old, new):
    assert proposed([old], [new, "/fr/shop/red-tent", "/shop/blue-tent"])[old] == (new, "sure")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/shop/phone-12", "/shop/phone-13"),
        ("/shop/red-tent", "/shop/red-tent-pegs"),
        ("/de/shop/red-tent", "/fr/shop/red-tent"),
        ("/journal/page/2", "/shop/2"),
        ("/investors/returns", "/help/returns"),
    ],
)
def test_a_resemblance_is_not_sure(old, new):
    assert proposed([old], [new])[old][1] != "sure"


def test_two_equal_candidates_are_not_sure():
    (found,) = propose([Page(f"{SITE}/boots")], [Page(f"{SITE}/{who}/boots") for who in ("men", "kid")])
    assert (found.confidence, len({found.to, *found.alternatives})) == ("likely", 2)


def test_the_other_pages_of_a_folder_decide_between_namesakes():
    slugs = ["parka", "gloves", "scarf", "socks", "boots"]
    found = proposed([f"/herren/{s}" for s in slugs], ["/kids/boots", *(f"/men/{s}" for s in slugs)])
    assert found["/herren/boots"] == ("/men/boots", "sure")


def test_a_dropped_product_goes_to_its_category_and_never_to_the_homepage():
    lost = ["/tents/zephyr", "/xyzzy", "/index.html", "/de/qwertz"]
    found = proposed(lost, [], [*OTHERS, "/tents/", "/tents/dome"])
    assert list(found.values()) == [("/tents/", "weak"), (None, "weak"), (None, "weak"), (None, "weak")]


def test_a_folder_s_own_page_follows_its_folder():
    slugs = ["", "red-tent", "blue-boots", "gas-stove"]
    old, new = ([f"/{folder}/{slug}" for slug in slugs] for folder in ("products", "shop"))
    assert proposed(old, [*new, "/journal/products"])["/products/"] == ("/shop/", "sure")
    most_stay = [*OTHERS, *(f"/products/{n}" for n in range(9))]
    assert proposed(old, new, most_stay)["/products/"][1] != "sure"


def test_titles_pair_what_urls_cannot_and_clicks_come_first():
    names = ["Red tent", "Blue boots", "Gas stove", "Head torch"]
    lost = [Page(f"{SITE}/node/{n}", f"{name} | Old Shop", clicks=n) for n, name in enumerate(names)]
    listed = [Page(f"{SITE}/p/{9 - n}", f"Shop – {name}") for n, name in enumerate(names)]
    found = [(p.to, p.confidence, p.clicks) for p in propose(lost, listed)]
    assert found == [(f"{SITE}/p/{9 - n}", "likely", n) for n in (3, 2, 1, 0)]


def test_a_lost_page_s_title_finds_a_slug():
    (found,) = propose(
        [Page(f"{SITE}/node/7", "Gas stove")], [Page(SITE + p) for p in [*OTHERS, "/gas-stove"]]
    )
    assert found.to == f"{SITE}/gas-stove"


def test_nothing_listed():
    assert proposed(["/a"], [], []) == {"/a": (None, "weak")}


PROPOSALS = [
    Proposal(f"{SITE}/k%C3%BCche", f"{SITE}/kitchen", Confidence.SURE, (f"{SITE}/x",), 9204),
    Proposal(f"{SITE}/a", f"{SITE}/b", Confidence.WEAK, (f"{SITE}/c", f"{SITE}/d e")),
    Proposal(f'{SITE}/"><script>', None, Confidence.WEAK),
]


def written(format, proposals=PROPOSALS):
    out = io.StringIO()
    write_proposals("shop", proposals, format, out)
    return out.getvalue()


def test_text():
    lines = written("text").splitlines()
    assert lines[0] == "shop: redirects for 3 pages (weak: 1, nothing near: 1, sure: 1)"
    assert lines.index("  /a → /b  or /c  or /d%20e") < lines.index("  /küche → /kitchen (9,204 clicks)")
    assert written("text", []) == "shop: no page needs a redirect\n"


def test_json_and_csv_keep_urls_as_written():
    expected = {"url": f"{SITE}/k%C3%BCche", "to": f"{SITE}/kitchen", "confidence": "sure"}
    others = {"alternatives": [f"{SITE}/x"], "clicks": 9204, "chosen": False, "note": None}
    assert json.loads(written("json"))[0] == expected | others
    rows = list(csv.DictReader(io.StringIO(written("csv"))))
    assert rows[0].items() >= expected.items()
    assert (rows[1]["alternatives"], rows[2]["to"]) == (f"{SITE}/c {SITE}/d%20e", "")


def test_a_page_keeps_a_url_text():
    page = html.fromstring(written("html"))
    assert page.xpath("//script") == [] and PROPOSALS[2].url in page.xpath("//a/@href")


def test_markdown_fits_a_comment():
    assert "- `/a` → `/b` · or `/c` · or `/d%20e`\n" in written("markdown")
    long = written("markdown", PROPOSALS * 3000)
    assert len(long) <= MAX_CHARACTERS and long.count("… and 2,900 more") == 3 and "`--format csv`" in long
