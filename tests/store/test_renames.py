from datetime import timedelta

from sitemon.store import sites
from tests.support.watched import Watched


def test_a_site_keeps_its_first_name_through_renames(db, watched):
    watched.check(pages=["/"])
    assert [sites.rename(db, *names) for names in [("shop", "a"), ("shop", "c"), ("a", "b")]] == [
        True,
        False,
        True,
    ]
    assert (sites.first_name(db, "b"), sites.find_site(db, "b").last_check) == ("shop", 1)
    assert sites.current_names(db) == {"shop": "b", "a": "b"}


def test_the_site_that_was_checked_last_comes_last(db, watched, website, clock):
    watched.check(pages=["/"])
    Watched(db, website, clock, "twin").check()
    watched.check(after=timedelta(days=1))
    sites.add(db, "unchecked", website.origin)
    assert [site.name for site in sites.namings(db)] == ["unchecked", "twin", "shop"]
