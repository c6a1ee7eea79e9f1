import re
from datetime import timedelta

import pytest

from sitemon.config.settings import Site
from sitemon.config.validate import site_options

EXPECT = {"/products/*": ["button.buy", ".price"], "*": "footer"}


@pytest.mark.parametrize(
    ("role", "path", "selectors"),
    [
        ("own", "/products/tent", (".price", "button.buy", "footer")),
        ("own", "/blog", ("footer",)),
        ("competitor", "/products/tent", ()),
    ],
)
def test_a_page_gets_the_selectors_of_all_its_globs(role, path, selectors):
    site = Site(name="shop", url="https://shop.example", role=role, expect=EXPECT)
    assert site.selectors_for(site.url + path) == selectors


@pytest.mark.parametrize("selector", ["button..buy", "a[href", "p::before", "a:nope", "svg|a", "//a", "a,"])
def test_a_bad_selector_is_refused_by_name(selector):
    with pytest.raises(ValueError, match=re.escape(f"expect: {selector!r} is not a CSS selector")):
        site_options({"expect": {"/*": selector}})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"expect": "button.buy"}, "a table of globs"),
        ({"expect": {"button.buy": "/products/*"}}, "can never match"),
        ({"expect": {"/*": ""}}, "is empty"),
        ({"crawl": "weekly"}, 'or "never"'),
        ({"crawl": 0}, '"never" turns it off'),
        ({"crawl_limit": 0}, "from 1 to"),
    ],
)
def test_other_mistakes_are_named(table, cause):
    with pytest.raises(ValueError, match=cause):
        site_options(table)


@pytest.mark.parametrize(("written", "interval"), [("2w", timedelta(days=14)), ("Never", None)])
def test_a_crawl_has_an_interval_or_none(written, interval):
    assert site_options({"crawl": written}).crawl == interval
