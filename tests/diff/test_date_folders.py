import pytest

from sitemon.diff.selection import section_named
from sitemon.model.address import section_of
from sitemon.model.errors import UsageError
from tests.support.watched import counts


@pytest.mark.parametrize(
    ("path", "section"),
    [
        ("/2019/fair", "/"),
        ("/2019/05/", "/"),
        ("/de/2019/05/31/fair/", "/"),
        ("/2019-05/news/fair", "/news"),
        ("/blog/2019/fair", "/blog"),
        ("/1234/fair", "/1234"),
        ("/2019-review/fair", "/2019-review"),
    ],
)
def test_a_date_is_no_section(path, section):
    assert section_of(f"https://e.test{path}") == section


def test_a_date_given_as_a_section_is_refused():
    with pytest.raises(UsageError, match=r"--glob '/2019/\*'"):
        section_named("2019")


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("/{0}/0{1}/", "/blog/", "/YYYY/MM/ → /blog/"),
        ("/blog/{0}/0{1}/1{1}/", "/blog/{0}/", "/blog/YYYY/MM/DD/ → /blog/YYYY/"),
        ("/{0}/news/", "/{0}/stories/", "/YYYY/news/ → /YYYY/stories/"),
        ("/{0}/", "/2030/", None),
        ("/docs/{0}/", "/docs/latest/", None),
    ],
)
def test_one_rewrite_across_dates_is_one_rule(watched, old, new, rule):
    for folder in (old, new):
        result = watched.check(a=["/", *(folder.format(2015 + n, n) + f"post-{n}" for n in range(1, 7))])
    assert [(found.rule, found.count) for found in result.summary.rewrites] == [(rule, 6)] * bool(rule)
    assert counts(result) == ({"moved": 6} if rule else {"removed": 6, "added": 6})
