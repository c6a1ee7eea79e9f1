from datetime import timedelta

from sitemon.store import sites
from tests.support.watched import Watched


def test_a_site_keeps_its_first_name_through_renames(db, watched):
    watched.check(pages=["/"])
    first = sites.naming_of(db, "shop")
    assert [sites.rename(db, first, name) for name in ("a", "c")] == [True, False]
    assert sites.rename(db, sites.naming_of(db, "a"), "b")
    assert (sites.first_name(db, "b"), sites.find_site(db, "b").last_check) == ("shop", 1)
    assert sites.current_names(db) == {"shop": "b", "a": "b"}


def test_the_site_that_was_checked_last_comes_last(db, watched, website, clock):
    watched.check(pages=["/"])
    Watched(db, website, clock, "twin").check()
    watched.check(after=timedelta(days=1))
    sites.add(db, "unchecked", website.origin)
    assert [site.name for site in sites.namings(db)] == ["unchecked", "twin", "shop"]


def test_a_late_rename_does_not_take_the_next_site_of_that_name(db):
    first = sites.add(db, "shop", "https://acme.example")
    assert sites.rename(db, first, "shop-old")
    sites.add(db, "shop", "https://globex.example")
    assert not sites.rename(db, first, "shop-old-2")
