from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.diff.moves import Pairing
from sitemon.diff.raw import ChangeSpool
from sitemon.diff.rewrites import describe, describe_respelling
from sitemon.model.address import page_key
from sitemon.model.change import Change, Kind
from sitemon.model.url_parts import loose_path

SLUGS = ["alpha", "beta", "gamma", "delta"]


def pairing(old, new):
    def changes(kind, addresses):
        return ChangeSpool(
            Change(kind, page_key(a if "://" in a else "http://e.test" + a)) for a in addresses
        )

    return Pairing(changes(Kind.REMOVED, old), changes(Kind.ADDED, new)).by_rules()


def pairs(old, new):
    found = pairing(old, new).pairs
    return {a.key.removeprefix("http://e.test"): b.key.removeprefix("http://e.test") for a, b, _ in found}


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("/a", "https://e.test/a", "http → https"),
        ("/a", "https://www.e.test/a/", "http → https, e.test → www.e.test, trailing slash added"),
        ("/a.html", "/a", ".html dropped"),
        ("/a/index.html", "/a/", "/index.html → trailing slash"),
        ("/About", "/about", "letter case changed"),
        ("/", "http://default/", "e.test → default"),
    ],
)
def test_one_respelled_url_is_a_move(old, new, rule):
    assert [pair[2] for pair in pairing([old], [new]).pairs] == [rule]


@pytest.mark.parametrize(("old", "new"), [("/p?id=1", "/p?id=2"), ("/p?id=a", "/p?id=A"), ("/a", "/a.php")])
def test_urls_that_only_look_alike_are_not(old, new):
    assert pairs([old], [new]) == {}


@pytest.mark.parametrize(
    ("old", "new"), [("/blog/", "/articles/"), ("/", "/en/"), ("/en/docs/", "/docs/"), ("/en/a/", "/en/b/c/")]
)
def test_three_pages_make_a_rewrite_and_the_folder_follows(old, new):
    wanted = {old + slug: new + slug for slug in [*SLUGS[:3], ""]}
    assert pairs(wanted, wanted.values()) == wanted
    assert pairs([old + slug for slug in SLUGS[:2]], [new + slug for slug in SLUGS[:2]]) == {}


@pytest.mark.parametrize(
    ("old", "new"), [("/de/", "/fr/"), ("/en-us/shop/", "/en-gb/store/"), ("/x/de/", "/x/it/")]
)
def test_another_language_is_another_page(old, new):
    assert pairs([old + slug for slug in SLUGS], [new + slug for slug in SLUGS]) == {}


def test_each_language_and_host_keeps_its_own_pages():
    wanted = {f"/{lang}/blog/{slug}": f"/{lang}/news/{slug}" for lang in ("de", "en", "fr") for slug in SLUGS}
    wanted |= {f"http://{host}.test/x": f"https://{host}.test/x" for host in "abc"}
    assert pairs(wanted, reversed(wanted.values())) == wanted


def test_thousands_of_pages_with_one_last_segment_find_their_own_partner():
    wanted = {f"/old/{n}/reviews": f"/new/{n}/reviews" for n in range(3000)}
    assert pairs([*wanted, "/old/x/reviews"], [*wanted.values(), "/new/y/reviews"]) == wanted


def test_a_rewrite_keeps_one_name_when_its_folder_name_recurs_in_the_path():
    wanted = {f"/docs/{slug}": f"/v2/docs/{slug}" for slug in SLUGS}
    assert {pair[2] for pair in pairing(wanted, wanted.values()).pairs} == {"/ → /v2/"}


addresses = st.builds(
    lambda origin, segments, ending: origin + "/" + "/".join(segments) + ending,
    st.sampled_from(["http://e.test", "https://e.test", "https://www.e.test"]),
    st.lists(st.sampled_from(["a", "A", "b", "c", "de", "fr", "index", ""]), max_size=3),
    st.sampled_from(["", "/", ".html", "?q=1"]),
).map(page_key)


@given(st.sets(addresses, max_size=40), st.sets(addresses, max_size=40), st.randoms())
def test_pairs_are_one_to_one_lose_no_page_and_ignore_order(old, new, random):
    old, new = sorted(old - new), sorted(new)
    found = pairing(old, new)
    assert sorted([*(pair[0].key for pair in found.pairs), *(page.key for page in found.missing)]) == old
    assert sorted([*(pair[1].key for pair in found.pairs), *(page.key for page in found.new)]) == new
    assert pairs(random.sample(old, len(old)), random.sample(new, len(new))) == pairs(old, new)


@pytest.mark.parametrize(
    ("old", "new", "is_move"),
    [
        ("/docs/1.5.2/", "/docs/1.7.0/", False),
        ("/api/v1/", "/api/V2/", False),
        ("/docs/16/", "/docs/17/", False),
        ("/en/2.x/", "/en/latest/", False),
        ("/docs/3.0.0-rc.1/", "/docs/3.0.0/", False),
        ("/release-1.4/guide/", "/release-1.5/manual/", False),
        ("/docs/1.5/", "/manual/1.7/", False),
        ("/docs/1.5/", "/manual/v1.5/", True),
        ("/docs/latest/", "/docs/", True),
        ("/2020/01/", "/blog/2020/", True),
    ],
)
def test_another_version_is_another_page(old, new, is_move):
    wanted = {old + slug: new + slug for slug in [*SLUGS, ""]}
    assert pairs(wanted, wanted.values()) == (wanted if is_move else {})


@pytest.mark.parametrize("folder", ["docs", "manual"])
@pytest.mark.parametrize(
    ("old", "new", "is_move"),
    [
        ("v1.docs.test", "v2.docs.test", False),
        ("docs-v1.e.test", "docs-v2.e.test", False),
        ("1-5.docs.test:8080", "latest.docs.test:8080", False),
        ("de.e.test", "fr.e.test", False),
        ("v1.old.test", "v1.new.test", True),
        ("v1.docs.test", "docs.test", True),
        ("dev.e.test", "www.e.test", True),
        ("pr-12.e.test", "pr-13.e.test", True),
        ("e.de", "e.fr", True),
        ("10.1.0.1", "10.2.0.1", True),
    ],
)
def test_a_subdomain_of_another_version_or_language_has_other_pages(old, new, is_move, folder):
    wanted = {f"https://{old}/docs/{slug}": f"https://{new}/{folder}/{slug}" for slug in SLUGS}
    assert pairs(wanted, wanted.values()) == (wanted if is_move else {})


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        (["/Old/p", "/docs/p"], ["/new/p"], ["/docs/p", "/Old/p"]),
        # The rule from /a/ to /c/ has three votes, but loses one pair to that from /b/ to /c/.
        (
            ["/a/p", "/a/q", "/a/r", "/b/r", "/b/s", "/b/t", "/b/u"],
            ["/c/p", "/c/q", "/c/r", "/c/s", "/c/t", "/c/u"],
            ["/a/r", "/a/p", "/a/q"],
        ),
    ],
)
def test_of_several_pages_that_redirect_to_one_the_first_that_was_left_moves(old, new, left):
    found, target = pairing(old, new), "http://e.test" + new[0]
    found.by_target(lambda page: (target, "redirect"))
    moved = [old.key for old, _, rule in found.pairs if rule == "redirect"]
    assert [*moved, *(page.key for page in found.missing)] == ["http://e.test" + path for path in left]


@pytest.mark.parametrize("path", ["", "/a", "/e.test", "/index", "/a.html", "/a/a"])
def test_the_quick_name_of_a_respelling_is_the_usual_one(path):
    keys = {
        page_key(origin + spelled + ending + query)
        for origin in ("http://e.test", "https://a", "http://v1.d.e.test", "http://v2.d.e.test")
        for spelled in (path, path.title())
        for ending in ("", "/", ".html", "/index.html")
        for query in ("", "?/a")
    }
    for old, new in permutations(keys, 2):
        if loose_path(old) == loose_path(new):
            assert describe_respelling(old, new, loose_path(old)) == describe(old, new)
