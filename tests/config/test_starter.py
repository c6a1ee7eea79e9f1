import re

import pytest

from sitemon.config.starter import starter_config
from sitemon.model.errors import UsageError


def test_sites_get_short_distinct_names(load):
    urls = ["www.shop.example", "http://shop.example/", "shop.test", "de.shop.example", "shop.example/blog/"]
    config = load(starter_config([*urls, "http://127.0.0.1:81", "http://127.0.0.1:82", "bücher.example"]))
    assert config.site_names == (
        "shop",
        "shop-test",
        "de-shop-example",
        "shop-blog",
        "site",
        "site-2",
        "bücher",
    )


def test_the_commented_lines_are_valid_too(load):
    text = starter_config([])
    assert load(text).site_names == ()
    config = load(re.sub(r"^# (?=\[|\w+ = )", "", text, flags=re.MULTILINE))
    assert (config.site("shop").protect, list(config.channels)) == (("/", "/pricing"), ["team"])


@pytest.mark.parametrize(("login", "sent"), [("me:hunter2", "bWU6aHVudGVyMg=="), ("hunter2", "aHVudGVyMjo=")])
def test_a_typed_password_becomes_a_variable(load, monkeypatch, login, sent):
    text = starter_config([f"https://{login}@shop.example"])
    assert "hunter2" not in text
    monkeypatch.setenv("SITE_SHOP_PASSWORD", "hunter2")
    assert load(text).site("shop").logins["https://shop.example"].reveal() == f"Basic {sent}"


def test_an_odd_url_is_kept_as_typed(load):
    url = 'https://shop.example/map?a="b"&c=${d}\\e'
    assert load(starter_config([url])).find_site(url).url == url


def test_a_bad_url_is_refused():
    with pytest.raises(UsageError, match="'shop' is not an http"):
        starter_config(["shop"])
