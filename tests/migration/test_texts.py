"""What titles and text make of a proposal."""

import pytest

from sitemon.migration.redirects import Page, propose
from sitemon.migration.texts import text_of
from tests.migration.prose import edited, prose

SITE = "https://shop.test"
GUIDE, OTHER, TERMS = prose("guide"), prose("other"), prose("terms", 300)
CHINESE = "".join(chr(0x4E00 + number * 37 % 500) for number in range(90))


def lost(path, title, text):
    return Page(SITE + path, title, check=1, text=text_of([text]))


came = lost


def stayed(path, title, text):
    return lost(path, title, text)._replace(check=0)


SHOP = [stayed(f"/p/{n}", f"Product {n} | Shop", f"{prose(n)} {TERMS}") for n in range(8)]


def proposed(old, new):
    found = propose(old, [*new, *SHOP])
    return [(p.to and p.to.removeprefix(SITE), p.confidence) for p in found]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("Sleep warm", GUIDE), ("Sleep warm", GUIDE)),
        (("Sleep warm", GUIDE), ("Sleep warm", edited(GUIDE))),
        (("Sleep warm", GUIDE), ("Sleep warm", f"{OTHER} {GUIDE}")),
        (("Sleep warm | Shop", GUIDE), ("Sleep warm | Shop", edited(GUIDE))),
        (("Sleep warm | Former name", GUIDE), ("Sleep warm | Shop", GUIDE)),
        (("Sleep warm", GUIDE), ("Sleep warm", f"{GUIDE} {TERMS}")),
        (("Sleep warm", prose("long", 3000)), ("Sleep warm", edited(prose("long", 3000)))),
        (("冬", CHINESE), ("冬", CHINESE[:40] + "新" + CHINESE[41:])),
    ],
)
def test_a_page_with_the_title_and_text_is_sure_whatever_has_the_slug(old, new):
    listed = [came("/journal/2291", *new), came("/journal/winter-camping", "With kids", prose("kids"))]
    assert proposed([lost("/guides/winter-camping", *old)], listed) == [("/journal/2291", "sure")]


NOT_SURE = {
    "a title alone": (("Overview", GUIDE), [came("/b", "Overview", OTHER)]),
    "a thin page": (
        ("Coming soon", "We are working on it."),
        [came("/b", "Coming soon", "We are working on it.")],
    ),
    "boilerplate": (("Offer", f"Old. {TERMS}"), [came("/b", "Offer", f"New. {TERMS}")]),
    "a variant": (("Red tent", f"Red. {GUIDE}"), [came("/b", "Blue tent", f"Blue. {GUIDE}")]),
    "two copies": (("Tent", GUIDE), [came("/b", "Tent", GUIDE), came("/c", "Tent", GUIDE)]),
    "two near-duplicates": (
        ("Tent", GUIDE),
        [came("/b", "Tent", f"{GUIDE} 2"), came("/c", "Tent", f"{GUIDE} 3")],
    ),
    "a near-duplicate that was there before": (("Tent", GUIDE), [stayed("/b", "Tent", edited(GUIDE))]),
    "an untranslated copy": (("Tent", GUIDE), [came("/fr/b", "Tent", GUIDE)]),
}


@pytest.mark.parametrize("case", NOT_SURE)
def test_what_is_proposed_but_not_sure(case):
    old, listed = NOT_SURE[case]
    ((to, confidence),) = proposed([lost("/de/a", *old)], listed)
    assert confidence != "sure" and SITE + to in [page.url for page in listed]


def test_of_two_lost_near_duplicates_only_the_identical_one_is_sure():
    old = [lost("/v1", "Install", f"{GUIDE} 1"), lost("/v2", "Install", f"{GUIDE} 2")]
    assert proposed(old, [came("/x", "Install", f"{GUIDE} 2")]) == [("/x", "likely"), ("/x", "sure")]
    assert proposed(old, [came("/x", "Install", f"{GUIDE} 3")]) == [("/x", "likely"), ("/x", "likely")]


def test_pages_that_share_a_title_are_told_apart_by_their_text():
    old = [lost("/a", "Overview", GUIDE), lost("/b", "Overview", OTHER)]
    new = [came("/x", "Overview", edited(OTHER)), came("/y", "Overview", edited(GUIDE))]
    assert proposed(old, new) == [("/y", "sure"), ("/x", "sure")]


def test_a_duplicate_that_left_goes_to_the_copy_that_stayed():
    assert proposed([lost("/a", "Tent", GUIDE)], [stayed("/b", "Tent", GUIDE)]) == [("/b", "sure")]


def test_the_url_decides_between_copies():
    new = [came("/shop/red-tent", "Tent", GUIDE), came("/shop/blue-boots", "Tent", GUIDE)]
    assert proposed([lost("/product/red-tent", "Tent", GUIDE)], new) == [("/shop/red-tent", "sure")]


def test_a_slug_that_another_page_has_taken_over_is_not_sure():
    old = [lost("/blog/best-tents", "Best of 2019", OTHER), lost("/blog/77", "Best tents", GUIDE)]
    first, second = proposed(old, [came("/guides/best-tents", "Best tents", GUIDE)])
    assert first[1] != "sure" and second == ("/guides/best-tents", "sure")


def test_a_folder_s_own_page_follows_pages_that_were_found_by_their_text():
    old = [Page(f"{SITE}/guides/", check=1), *(lost(f"/guides/g{n}", f"G {n}", prose(-n)) for n in (11, 12))]
    new = [Page(f"{SITE}/learn/", check=1), *(came(f"/learn/{n * 7}", f"G {n}", prose(-n)) for n in (11, 12))]
    assert proposed(old, new)[0] == ("/learn/", "sure")
