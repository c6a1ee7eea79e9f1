import pytest

from sitemon.model.memory import Scope
from sitemon.model.visit import Visit
from sitemon.visiting.link_rules import SiteLinks, has_page_number, may_be_unlisted

SITE = "https://shop.example"


@pytest.mark.parametrize(
    ("link", "followed"),
    [
        (f"{SITE}/tents", f"{SITE}/tents"),
        ("http://www.shop.example/tents", "http://www.shop.example/tents"),
        (f"{SITE}/tents?utm_source=menu", f"{SITE}/tents"),
        (f"{SITE}/blog-outdoors", f"{SITE}/blog-outdoors"),
        (f"{SITE}/design-office", f"{SITE}/design-office"),
        ("https://shop.example:8443/tents", None),
        ("https://blog.shop.example/", None),
        (f"{SITE}/account/Sign_Out", None),
        (f"{SITE}/wp-login.php?action=logout", None),
        (f"{SITE}/cdn-cgi/l/email-protection", None),
        (f"{SITE}/tag/red", None),
        (f"{SITE}/here", None),
    ],
)
def test_which_links_belong_to_the_site(link, followed):
    rules = SiteLinks(f"{SITE}/", Scope(ignore=("/tag/*",)))
    assert rules.links_of(f"{SITE}/here", Visit(200, links=(link,))) == [*filter(None, [followed])]


def test_a_site_in_a_folder_loads_assets_from_outside_it_but_follows_no_link_there():
    rules, visit = (
        SiteLinks(f"{SITE}/docs/", Scope("/docs")),
        Visit(links=(f"{SITE}/a",), assets=(f"{SITE}/a.css",)),
    )
    assert (rules.links_of(f"{SITE}/docs/", visit), rules.assets_of(f"{SITE}/docs/", visit)) == (
        [],
        [f"{SITE}/a.css"],
    )


@pytest.mark.parametrize(
    ("path", "is_requested", "is_numbered"),
    [
        ("/blog/?page=2", True, True),
        ("/blog/page/2/", True, True),
        ("/blog/?query-3-page=2", True, True),
        ("/blog/landing-page-2", True, False),
        ("/cart?add=7", False, False),
        ("/blog/?page=2&sort=new", False, False),
    ],
)
def test_only_a_page_number_may_be_the_query_of_an_unlisted_url(path, is_requested, is_numbered):
    assert (may_be_unlisted(SITE + path), has_page_number(SITE + path)) == (is_requested, is_numbered)
