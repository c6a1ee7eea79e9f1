"""A sitemap that has stopped updating, for a check and for the audit."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from sitemon.audit.run import audit_target
from sitemon.config.settings import Site
from sitemon.diff.files import known_contents
from sitemon.model.freshness import Stale, stale_files
from sitemon.model.memory import Scope
from sitemon.store import sites
from tests.support.website import Answer, paths

TODAY = date(2026, 3, 2)


def posts(silent, every=1, pages=60, section="p"):
    return [
        {"loc": path, "lastmod": f"{TODAY - timedelta(days=silent + every * n)}T06:00:00+01:00"}
        for n, path in enumerate(paths(section, pages))
    ]


def records(watched):
    return sites.load_state(watched.db, "shop", watched.website.origin).files


def stale(watched):
    return stale_files(records(watched).values(), watched.clock.now())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a": posts(240)}, ["a"]),
        ({"a": posts(25)}, []),
        ({"a": posts(80, every=7)}, ["a"]),
        ({"a": posts(240, every=30)}, []),
        ({"a": posts(240, every=0)}, []),
        ({"a": posts(240, pages=15)}, []),
        (
            {"a": [*posts(240), {"loc": "/event", "lastmod": "2099-01-01"}, {"loc": "/", "lastmod": "soon"}]},
            ["a"],
        ),
        ({"posts": posts(300), "posts-2": posts(1, section="q")}, []),
        (
            {"posts": posts(300), "posts-2": posts(200, section="q"), "shop": posts(1, section="r")},
            ["posts-2"],
        ),
    ],
)
def test_a_file_is_stale_by_its_own_pace_unless_it_is_an_archive(watched, website, clock, files, expected):
    watched.check(**files)
    findings = audit_target(Site(**watched.settings), clock, probe=0).findings
    audited = [case.address for found in findings if found.rule.code == "stale" for case in found.examples]
    assert list(stale(watched)) == audited == [website.url(f"/{name}.xml") for name in expected]


def test_a_file_grows_stale_without_changing_and_is_not_judged_while_it_fails(watched, website):
    website.sends_etags = True
    watched.check(a=posts(0, every=2))
    assert stale(watched) == {}
    watched.check(after=timedelta(days=40))
    assert stale(watched) == {website.url("/a.xml"): Stale(TODAY, timedelta(days=2))}
    website["/a.xml"] = Answer(status=503)
    watched.check()
    assert stale(watched) == {}


def test_a_file_that_was_stored_without_its_days_is_parsed_again(watched, website):
    watched.check(a=posts(240))
    key = website.url("/a.xml")
    record = records(watched)[key]
    older = replace(record, content=replace(record.content, recent_days=None))
    assert (list(known_contents({key: record}, Scope())), known_contents({key: older}, Scope())) == (
        [key],
        {},
    )
