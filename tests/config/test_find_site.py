import pytest

from sitemon.model.errors import UsageError

CONFIG = """
[defaults]
probe = 3
headers = { X-Key = "${UNSET}" }
[sites.shop]
url = "https://www.shop.example"
[sites.blog]
url = "https://www.shop.example/blog/"
"""


@pytest.mark.parametrize(
    ("word", "name"),
    [
        ("shop", "shop"),
        ("shop.example", "shop"),
        ("http://SHOP.example:80/", "shop"),
        ("shop.example/blog", "blog"),
    ],
)
def test_a_name_or_a_url_finds_the_configured_site(load, word, name):
    assert load(CONFIG).find_site(word).name == name


def test_another_url_gets_the_defaults_but_not_their_headers(load):
    site = load(CONFIG).find_site("www.rival.example/shop/")
    assert (site.name, site.url) == ("rival.example/shop", "https://www.rival.example/shop/")
    assert (site.probe, site.headers) == (3, {})


@pytest.mark.parametrize(
    "address", ["http://127.0.0.1:8000", "localhost", "bücher.example/a.xml", "[::1]:81"]
)
def test_the_name_of_an_unconfigured_site_finds_it_again(load, address):
    config = load("")
    name = config.find_site(address).name
    assert config.find_site(name).name == name


@pytest.mark.parametrize("host", ["rival.example", "shop.example"])
def test_a_typed_password_is_used_and_not_kept_in_the_url(load, host):
    site = load(CONFIG).find_site(f"https://me:hunter2@{host}")
    assert "hunter2" not in repr(site)
    assert site.logins[f"https://{host}"].reveal() == "Basic bWU6aHVudGVyMg=="


def test_an_unknown_word_names_the_nearest_site(load):
    with pytest.raises(UsageError, match=r"Did you mean shop\? Sites: shop, blog"):
        load(CONFIG).find_site("shpo")


@pytest.mark.parametrize("word", ["sitemap.xml", "./public", "me@shop.example", ""])
def test_a_file_name_is_not_taken_for_a_domain(load, word):
    with pytest.raises(UsageError, match="No site has that name"):
        load(CONFIG).find_site(word)


def test_twins_are_told_apart_by_their_exact_url(load):
    config = load('[sites.old]\nurl = "http://a.example"\n[sites.new]\nurl = "https://a.example"')
    assert config.find_site("http://a.example/").name == "old"
    with pytest.raises(UsageError, match="Name one: old, new"):
        config.find_site("www.a.example")


def test_a_url_cannot_take_over_the_history_of_a_site_named_like_it(load):
    with pytest.raises(UsageError, match="share a history"):
        load('[sites."a.example"]\nurl = "https://a.example/blog/"').find_site("https://a.example")
