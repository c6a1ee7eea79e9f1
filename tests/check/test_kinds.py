"""Each kind of change, and what is no change."""

import pytest

from sitemon.model.change import Kind
from tests.support.watched import counts
from tests.support.website import page, paths, redirect

NEWS = "<news:news><news:title>Story</news:title></news:news>"


def dated(locations, lastmod):
    return [{"loc": location, "lastmod": lastmod} for location in locations]


def image(name):
    return f"<image:image><image:loc>https://cdn.test/{name}</image:loc></image:image>"


def test_a_page_is_added_once_and_restored_ever_after(watched):
    watched.check(a=["/"])
    told = [counts(watched.check(a=listed)) for listed in (["/", "/x"], ["/"], ["/", "/x"])]
    assert told == [{"added": 1}, {"removed": 1}, {"restored": 1}]


@pytest.mark.parametrize(
    ("old", "new", "kind", "fields"),
    [
        ({"lastmod": "2026-01-01"}, {}, "lastmod", {"lastmod": ("2026-01-01", None)}),
        ({}, {"lastmod": "2026-01-01"}, "lastmod", {"lastmod": (None, "2026-01-01")}),
        ({"priority": "0.5"}, {"priority": "0.6"}, "modified", {"priority": ("0.5", "0.6")}),
        ({"raw": image("a")}, {}, "modified", {"images": (["https://cdn.test/a"], [])}),
        (
            {"changefreq": "daily", "lastmod": "2025"},
            {"lastmod": "2026"},
            "modified",
            {"lastmod": ("2025", "2026"), "changefreq": ("daily", None)},
        ),
    ],
)
def test_an_edit_has_its_old_and_new_values(watched, old, new, kind, fields):
    watched.check(a=[{"loc": "/p", **old}])
    result = watched.check(a=[{"loc": "/p", **new}])
    assert counts(result) == {kind: 1}
    assert next(result.changes.of_kind(Kind(kind))).fields == fields


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"loc": "/caf%c3%a9"}, {"loc": "/café"}),
        ({"lastmod": "2026-03-01T12:00:00Z"}, {"lastmod": "2026-03-01T13:00+01:00"}),
        ({"lastmod": "2026-03-01"}, {"lastmod": "2026-03-01T13:00:00Z"}),
        ({"priority": "1", "changefreq": "Daily"}, {"priority": "1.0", "changefreq": "daily"}),
    ],
)
def test_a_respelling_is_no_change_but_history_keeps_both(watched, old, new):
    watched.check(a=[{"loc": "/p"} | old])
    before = watched.entries_at(1)
    assert counts(watched.check(a=[{"loc": "/p"} | new])) == {}
    assert watched.entries_at(1) == before != watched.entries_at(2)


def test_a_page_is_listed_while_any_file_lists_it(watched):
    early, late = dated(["/p"], "2026-01-01"), dated(["/p"], "2026-02-01")
    watched.check(a=early, b=late, c=["/"])
    assert counts(watched.check(a=late, b=early, c=["/"])) == {}
    assert counts(watched.check(a=late, c=["/"])) == {}
    assert counts(watched.check(c=["/"])) == {"removed": 1}


def test_news_expires_unless_an_ordinary_sitemap_ever_listed_it(watched):
    stories = [{"loc": path, "raw": NEWS + image(path[1:])} for path in ("/kept", "/deleted", "/brief")]
    watched.check(a=["/kept", "/deleted"], news=stories)
    assert counts(watched.check(a=["/kept"], news=stories)) == {}
    result = watched.check(a=["/kept"], news=["/padding"])
    assert counts(result) == {"added": 1, "removed": 1, "expired": 1}
    assert watched.paths(result, "removed") == {"/deleted"}
    assert counts(watched.check(a=["/kept"], news=[])) == {"expired": 1}


def test_a_few_news_tags_do_not_make_a_news_sitemap(watched):
    watched.check(a=[{"loc": "/story", "raw": NEWS}, "/one", "/two"])
    assert counts(watched.check(a=["/one", "/two"])) == {"removed": 1}


def test_a_build_that_stamps_a_few_pages_is_told_apart_from_an_edit(watched):
    rest = dated(paths("old", 200), "2020-01-01")
    watched.check(a=dated([*paths("p", 12), "/edit"], "2026-01-01T08:00:00Z") + rest)
    stamped = [
        {"loc": path, "lastmod": f"2026-02-01T08:{n // 4:02}:07.{n}Z"}
        for n, path in enumerate(paths("p", 12))
    ]
    result = watched.check(a=stamped + dated(["/edit"], "2026-02-01T07:00:00Z") + rest)
    assert (counts(result), watched.paths(result, "lastmod")) == ({"restamped": 12, "lastmod": 1}, {"/edit"})


@pytest.mark.parametrize("day", ["2026-02-01", "2026-02-01T00:00:00+01:00"])
def test_one_date_on_many_pages_is_a_restamp_only_if_it_is_on_nearly_a_whole_file(watched, day):
    rest = dated(paths("old", 50), "2020-01-01")
    watched.check(a=dated(paths("a", 15), "2025-01-01") + rest, b=dated(paths("b", 5), "2025-01-01"))
    result = watched.check(a=dated(paths("a", 15), day) + rest, b=dated(paths("b", 25), day))
    assert counts(result) == {"lastmod": 15, "restamped": 5, "added": 20}


def test_four_pages_are_too_few_to_call_a_build(watched):
    watched.check(a=dated(paths("a", 4), "2025-01-01"))
    assert counts(watched.check(a=dated(paths("a", 4), "2026-01-01T10:00:00Z"))) == {"lastmod": 4}


def test_a_restamp_is_seen_when_the_shard_is_renamed_with_it(watched):
    watched.check(old=dated(paths("a", 6), "2025-01-01"))
    assert counts(watched.check(new=dated(paths("a", 6), "2026-01-01"))) == {"restamped": 6}
    assert {entry.lastmod for entry in watched.entries_at(1).values()} == {"2025-01-01"}


def test_a_redirect_pairs_one_old_page_with_a_new_one_and_new_pages_get_titles(watched, website):
    watched.configure(probe=10)
    watched.check(a=["/", "/red", "/scarlet"])
    website["/red"] = website["/scarlet"] = redirect("/crimson")
    website["/launch"] = page("<title>Launch</title>")
    result = watched.check(a=["/", "/crimson", "/launch"])
    assert counts(result) == {"moved": 1, "removed": 1, "added": 1}
    assert next(result.changes.of_kind(Kind.MOVED)).to == website.url("/crimson")
    assert next(result.changes.of_kind(Kind.ADDED)).title == "Launch"
    assert counts(watched.diff(1, 2)) == counts(result)


def test_visits_keep_to_their_budget_with_protected_pages_first_and_every_section_seen(watched, website):
    watched.configure(probe=8, follow_up=0, protect=("/pricing",))
    watched.check(a=["/", "/pricing", *paths("large", 300), *paths("small", 2)])
    website.hits.clear()
    watched.check(a=["/", *paths("fresh", 500, 400)])
    # The homepage and a made-up URL are asked for too, to recognise a soft 404.
    visited = [hit.path for hit in website.hits if hit.path == "/pricing" or "/page-" in hit.path]
    assert len(visited) == 7  # and the homepage, which stands for the top level
    assert {path.split("/")[1] for path in visited} == {"pricing", "large", "small", "fresh"}


def test_news_that_recurs_under_each_day_s_folder_has_not_moved(watched):
    def columns(folder):
        return [{"loc": f"/{folder}/{slug}", "raw": NEWS} for slug in ("weather", "markets", "sport")]

    watched.check(news=columns("2026/03/01"))
    assert counts(watched.check(news=columns("2026/03/02"))) == {"expired": 3, "added": 3}
    assert counts(watched.diff(1, 2)) == {"expired": 3, "added": 3}
    assert counts(watched.check(news=columns("news/2026/03/02"))) == {"moved": 3}


@pytest.mark.parametrize(
    ("stamp", "shared", "stamped", "kind"),
    [
        ("2026-02-01", 3, 30, "restamped"),
        ("2026-02-01", 12, 30, "restamped"),
        ("2026-02-01T10:00:00Z", 12, 9, "lastmod"),
    ],
)
def test_a_page_counts_towards_a_restamp_in_each_of_its_files_and_once_in_the_site(
    watched, stamp, shared, stamped, kind
):
    pages = [{"loc": path, "lastmod": "2026-01-01"} for path in paths("shop", 30)]
    watched.check(featured=pages[:shared], everything=pages)
    pages[:stamped] = [entry | {"lastmod": stamp} for entry in pages[:stamped]]
    assert counts(watched.check(featured=pages[:shared], everything=pages)) == {kind: stamped}
