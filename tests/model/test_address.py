from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitemon.model import address
from sitemon.model.address import (
    are_keys,
    decoded,
    glob_matcher,
    host_of,
    is_language,
    origin_of,
    page_key,
    path_of,
    resolve,
    section_of,
    site_identity,
)

SITE = "https://tea.test"
thorough = settings(max_examples=500)


def joined(pieces, max_size):
    return st.lists(st.sampled_from(pieces), max_size=max_size).map("".join)


def addresses(path_pieces):
    return st.tuples(
        st.sampled_from(["http://", "https://"]),
        joined(["a", "-", ".", "0", "0x", "xn--", "tea.", "127.0.0.1"], 3),
        st.sampled_from(["", "test", ".test", ".test"]),
        st.sampled_from(["", "", ":80", ":443", ":8080", ":1000", ":59999", ":08080"]),
        joined(path_pieces, 8).map("/".__add__),
    ).map("".join)


@thorough
@given(addresses([*"aZ0/.~,+=:@-_?&", ".."]))
@example("https://xn--a.test/")
def test_the_shortcut_for_keys_agrees_with_full_normalisation(written):
    with patch.object(address, "_ALREADY_A_KEY", lambda _: None):
        in_full = page_key(written)
    assert page_key(written) == in_full


@thorough
@given(addresses([*"aé /.?#%'\"[|^\\{", "%2e", "%2F", "%41", "%25", "%27", "%3a", "%c3", "2", "e"]))
def test_a_key_is_its_own_key(written):
    key = page_key(written)
    assert key is None or (page_key(key) == key and key.isascii())


@pytest.mark.parametrize("filler", ["x", "é", "/.a", "?", "#"])
@pytest.mark.parametrize("shift", range(3))
def test_long_urls_get_short_distinct_stable_keys(filler, shift):
    one, other = (page_key(f"{SITE}/{'a' * shift}{filler * 3_000}{end}") for end in "12")
    assert one != other
    assert len(one) <= 2_000
    assert (page_key(one), origin_of(one)) == (one, SITE)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("HTTPS://Tea.TEST:443", SITE + "/"),
        ("https://thé.test/", "https://xn--th-cja.test/"),
        (SITE + "/é?q=é", SITE + "/%c3%a9?q=%C3%A9"),
        (SITE + "/%7Ea%2C(b)", SITE + "/~a,%28b%29"),
        (SITE + "/a b[1]|", SITE + "/a%20b%5B1%5d%7C"),
        (SITE + "/50%", SITE + "/50%25"),
    ],
)
def test_two_spellings_share_a_key(one, other):
    assert page_key(one) == page_key(other) is not None


def test_urls_that_may_be_different_pages_keep_different_keys():
    paths = [
        "/x/y",
        "/x%2Fy",
        "/x//y",
        "/X/y",
        "/x/y/",
        "/%E9",
        "/é",
        "/?a&b",
        "/?b&a",
        "/?a%26b",
        "/?a+b",
        "/?a b",
    ]
    assert len({page_key(SITE + path) for path in paths} - {None}) == len(paths)


@pytest.mark.parametrize(
    "written",
    ["", "None", "/a", "ftp://tea.test/", "https:///a", "https:tea.test", "https://a b/"]
    + [SITE + end for end in ("/a\nb", "/a\n", "/\0", "/\ufffd", "/\ud800", ":99999/", "/" + "x" * 40_000)],
    ids=lambda written: ascii(written[:30]),
)
def test_what_is_no_url_has_no_key(written):
    assert page_key(written) is None


def test_a_link_is_resolved_or_none():
    assert (resolve(SITE + "/a/b", "../c"), resolve(SITE, "http://[")) == (SITE + "/c", None)


def test_the_parts_of_a_key():
    key = "http://me@tea.test:8080/a?b=/c"
    assert (origin_of(key), host_of(key), path_of(key)) == (
        "http://me@tea.test:8080",
        "tea.test:8080",
        "/a?b=/c",
    )


def test_scheme_www_and_a_trailing_slash_do_not_tell_sites_apart():
    assert site_identity("http://www.tea.test/shop/") == site_identity(SITE + "/shop") != site_identity(SITE)


@pytest.mark.parametrize(
    ("path", "section"),
    [
        ("/", "/"),
        ("/about", "/"),
        ("/cups/1", "/cups"),
        ("/pt-BR/cups/1", "/cups"),
        ("/de/about", "/"),
        ("/qq/1", "/qq"),
        ("//cups//1", "/cups"),
        ("/find?in=/a/b", "/"),
    ],
)
def test_a_section_is_the_first_folder_after_any_language(path, section):
    assert section_of(SITE + path) == section


def test_language_prefixes_are_real_languages():
    assert all(map(is_language, ["de", "zh_Hans", "us-en", "es-419"]))
    assert not any(map(is_language, ["qq", "api", "v2", ""]))


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("/tag/*", "/tag/a/b?c", True),
        ("/tag/*", "/x/tag/a", False),
        ("/tag", "/tag/a", False),
        ("*?page=*", "/a?page=2", True),
        ("/a?", "/ab", False),
        ("/thé/*", "/thé/a", True),
        ("/[a]", "/[a]", True),
        ("/ab*ba", "/aba", False),
        ("https://TEA.test/a*", "/ab", True),
        ("/go/https://x.test/a", "/go/https://x.test/a", True),
        ("/go/https://x.test/*", "/go/https://x.test/a", True),
        ("*a" * 30 + "b", "/" + "a" * 200, False),
    ],
)
def test_a_glob_matches_the_whole_path_and_only_a_star_is_special(pattern, path, matches):
    assert glob_matcher((pattern,))(page_key(SITE + path)) is matches


def test_a_batch_counts_as_keys_only_if_every_url_is_one():
    assert are_keys([SITE + "/", SITE + "/a?b=1"])
    assert not any(are_keys([SITE + "/", other]) for other in (SITE, SITE + "/é", SITE + "/" + "x" * 2_000))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("https://e.test/k%C3%BCche/t%c3%b6pfe?q=%E2%82%AC", "https://e.test/küche/töpfe?q=€"),
        ("/%D0%BD%D0%BE%D0%B2%D0%BE%D0%B5/%F0%9F%8D%B5", "/новое/🍵"),
        ("/%C3%BC%E2%80%AE%2F%C3%BC", "/ü%E2%80%AE%2Fü"),
        ("/a\u200bb\u202e", "/a%E2%80%8Bb%E2%80%AE"),
    ],
)
def test_a_url_is_shown_decoded(written, shown):
    assert decoded(written) == decoded(shown) == shown


@pytest.mark.parametrize(
    "escapes",
    "%2F %3F %23 %25C3%25BC %20 %0A %1B %C2%9B %C2%A0 %C2%AD %E2%80%8B %E2%81%A6 %E3%85%A4 %EF%B8%8F "  # noqa: SIM905
    "%EF%BC%8F %FC %C3 %C0%AF %ED%A0%80".split(),
)
def test_what_would_hide_or_change_the_meaning_stays_escaped(escapes):
    assert decoded(f"/a{escapes}b") == f"/a{escapes}b"
