"""Editing the config is never news about the site."""

import pytest

from sitemon.store.events import unreported
from tests.support.watched import counts
from tests.support.website import Answer, paths

DOWN = Answer(status=503)


@pytest.fixture(autouse=True)
def _validators(website):
    website.sends_etags = True


def quietly(watched, pages, **settings):
    watched.configure(**settings)
    result = watched.check()
    assert (counts(result), result.alerts, result.pages) == ({}, (), pages)


@pytest.mark.both_databases
def test_ignored_pages_and_files_leave_and_return_silently_with_an_exact_history(watched):
    watched.check(a=["/", *paths("tag", 20)], b=paths("b", 20))
    quietly(watched, 21, ignore=("/tag/*",))
    quietly(watched, 1, ignore_sitemaps=("/b.xml",))
    quietly(watched, 41, ignore=(), ignore_sitemaps=())
    assert [len(watched.entries_at(check)) for check in (1, 2, 3, 4)] == [41, 21, 1, 41]
    assert all(counts(watched.diff(first, last)) == {} for last in range(1, 5) for first in range(1, last))


@pytest.mark.both_databases
def test_the_pages_that_join_and_leave_silently_are_counted(watched):
    watched.configure(ignore=("/tag/*",))
    watched.check(a=["/", *paths("tag", 20), *paths("print", 3)])
    watched.configure(ignore=("/print/*",))
    watched.check(a=["/", "/new", *paths("tag", 20), *paths("print", 3)])
    quietly(watched, 25, ignore=())
    assert unreported(watched.db, watched.stored, [1, 2, 3]) == {2: (20, 3), 3: (3, 0)}


def test_real_changes_beside_an_edit_are_told(watched):
    watched.configure(ignore=("/tag/*",))
    watched.check(a=["/", "/old", "/tag/x", "/print/x"])
    watched.configure(ignore=("/print/*",))
    result = watched.check(a=["/", "/new", "/tag/x", "/print/x"])
    assert (watched.paths(result, "added"), watched.paths(result, "removed")) == ({"/new"}, {"/old"})
    assert counts(watched.check(a=["/", "/new", "/tag/x", "/tag/y"])) == {"added": 1}


def test_an_edit_made_while_a_file_fails_stays_silent_when_it_reads_again(watched, website):
    watched.configure(ignore=("/tag/*",))
    watched.check(a=["/", "/tag/x", "/print/x"])
    good, website["/a.xml"] = website["/a.xml"], DOWN
    watched.configure(ignore=("/print/*",))
    assert (counts(result := watched.check()), result.pages) == ({"unknown": 1, "failed": 1}, 1)
    watched.configure(ignore=())
    watched.check()
    website["/a.xml"] = good
    assert ((result := watched.check()).pages, counts(result)) == (3, {})


def test_a_file_that_is_let_in_while_its_index_fails_joins_silently_later(watched, website):
    watched.configure(ignore_sitemaps=("/b.xml",))
    watched.check(a=["/"], b=["/b"])
    good, website["/index.xml"] = website["/index.xml"], DOWN
    watched.configure(ignore_sitemaps=())
    watched.check()
    website["/index.xml"] = good
    quietly(watched, 2)


def test_ignoring_an_index_takes_its_children_along(watched, website):
    website.deploy(a=["/"], inner=[])
    website["/inner.xml"], website["/deep.xml"] = website.index(["/deep.xml"]), website.urlset(paths("b", 9))
    watched.check()
    quietly(watched, 1, ignore_sitemaps=("/inner.xml",))
    quietly(watched, 10, ignore_sitemaps=())


def test_an_ignored_root_comes_back_silently(watched, website):
    website["/a.xml"], website["/b.xml"] = website.urlset(["/a"]), website.urlset(["/b"])
    website.robots("/a.xml", "/b.xml")
    watched.configure(ignore_sitemaps=("/b.xml",))
    watched.check()
    quietly(watched, 2, ignore_sitemaps=())


@pytest.mark.parametrize("key", ["sitemaps", "html_sitemaps"])
def test_a_typed_file_joins_and_leaves_silently(watched, website, key):
    watched.check(a=["/"])
    links = '<!doctype html><a href="/one">1</a><a href="/two">2</a>'
    website["/more"] = website.urlset(["/one", "/two"]) if key == "sitemaps" else links
    quietly(watched, 3, **{key: (website.url("/more"),)})
    quietly(watched, 1, **{key: ()})


def test_values_that_a_newly_typed_file_gives_a_known_page_are_no_edit(watched, website):
    watched.check(a=["/"])
    website["/more.xml"] = website.urlset([{"loc": "/", "priority": "1"}])
    quietly(watched, 1, sitemaps=(website.url("/more.xml"),))
    quietly(watched, 1, sitemaps=())


def test_narrowing_a_site_to_a_folder_and_back_is_silent(watched, website):
    watched.check(a=["/", *paths("docs", 3), *paths("blog", 20)])
    quietly(watched, 3, url=website.url("/docs/"))
    quietly(watched, 24, url=website.origin)


def test_a_mistyped_url_loses_neither_pages_nor_what_happened_meanwhile(watched, website, new_website):
    watched.check(a=["/", "/old"])
    watched.configure(url=new_website().origin)
    assert ((result := watched.check()).pages, result.unknown) == (2, 2)
    watched.configure(url=website.origin)
    assert counts(watched.check(a=["/"])) == {"removed": 1}


def test_a_guessed_root_that_was_ignored_is_watched_again_afterwards(watched, website):
    website["/sitemap.xml"], website["/sitemap_index.xml"] = website.urlset(["/a"]), website.urlset(["/b"])
    watched.check()
    quietly(watched, 1, ignore_sitemaps=("/sitemap_index.xml",))
    quietly(watched, 1)
    quietly(watched, 2, ignore_sitemaps=())
