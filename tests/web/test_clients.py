"""A client link, over every route that the application has."""

import re

import pytest
from sqlalchemy import select

from sitemon.model.errors import StoreError, UsageError
from sitemon.store import client_links, schema
from tests.support.command import eventually
from tests.support.website import paths

OWNER = ("", "hush")
QUERIES = ("", "from=1&to=3", "alert=1", "alert=99", "url=products", "page=x", "from=never")
ARGUMENTS = {"filename": ["sitemon.css"], "format": ["csv", "html"]}


@pytest.fixture
def shared(new_board, website):
    """Everything that is not the client's has "zebra" in it."""
    website.deploy(products=paths("products", 3))
    others = f"""
        [sites.zebra-site]
        url = "{website.origin}/zebra-map.xml"
        tags = ["zebra-tag"]
        [channels.zebra-channel]
        webhook = "{website.origin}/zebra-hook"
        [dashboard]
        password = "hush"
    """
    board = new_board(settings='tags = ["Acme", "zebra-tag"]', tables=others).accident()
    board.check("zebra-site")
    new = board.sitemon.create_link(" ACME", "")
    board.link, board.root, board.others = new.link, new.address.rstrip("/"), others
    return board


def requests_for(board, site):
    """A route's other arguments get the name of the other client's site, unless they are known."""
    urls = board.app.url_map.bind("localhost")
    for rule in board.app.url_map.iter_rules():
        choices = [{}]
        for argument in rule.arguments:
            values = [site] if argument == "name" else ARGUMENTS.get(argument, ["zebra-site"])
            values = [1] if re.search(rf"<int[^>]*:{argument}>", rule.rule) else values
            if named := re.search(rf"<any\(([^)]*)\):{argument}>", rule.rule):
                values = named[1].split(", ")
            choices = [choice | {argument: value} for choice in choices for value in values]
        for method in rule.methods - {"HEAD"}:
            yield from ((method, urls.build(rule.endpoint, choice, method)) for choice in choices)


def answer(board, method, address):
    def settled():
        response = board.client.open(board.root + address, method=method, data={"csrf": ""})
        return response.status_code != 202 and [response]

    return eventually(settled)[0]


def test_no_route_shows_anything_of_another_client_or_offers_a_change(shared):
    owners = shared.get("/api/sites", auth=OWNER).text
    assert all(f"zebra-{word}" in owners for word in ("site", "tag", "map", "channel"))
    shown = set()
    for method, path in requests_for(shared, "shop"):
        for query in QUERIES if method == "GET" else [""]:
            response = answer(shared, method, f"{path}?{query}")
            assert "zebra" not in f"{response.headers}{response.text}", (method, path, query)
            assert 'method="post"' not in response.text and "Set-Cookie" not in response.headers, path
            assert response.status_code in ((200, 400, 404) if method == "GET" else (404,)), (method, path)
            shown |= {path} if response.status_code == 200 else set()
    pages = ("", "/changes", "/changes.csv", "/problems", "/problems.html", "/feed.atom", "/audit")
    assert shown >= {"/", "/api/sites", "/metrics", *(f"/sites/shop{page}" for page in pages)}


def test_another_clients_site_answers_as_one_that_does_not_exist(shared):
    for (method, real), (_, unreal) in zip(
        requests_for(shared, "zebra-site"), requests_for(shared, "nothing"), strict=True
    ):
        if real != unreal:
            one, other = (answer(shared, method, path) for path in (real, unreal))
            assert (one.status_code, other.status_code) == (404, 404), real
            assert re.sub('nonce=".*?"', "", one.text) == re.sub('nonce=".*?"', "", other.text), real


def test_a_new_route_is_closed_even_with_the_password(shared):
    shared.app.add_url_rule("/new", view_func=lambda: "everything")
    assert shared.get("/new", auth=OWNER).status_code == 200
    assert shared.get(f"{shared.root}/new", auth=OWNER).status_code == 404


def test_every_link_on_a_clients_pages_stays_under_the_link_and_works(shared):
    for address in ("/", "/sites/shop"):
        links = set(shared.page(shared.root + address).xpath("//@href[starts-with(., '/')]"))
        assert links and all(link.startswith(shared.root) for link in links)
        assert [link for link in links if shared.get(link).status_code not in (200, 202)] == []


@pytest.mark.parametrize("error", [UsageError, StoreError])
def test_a_failure_names_no_cause(shared, monkeypatch, error):
    def fail(*_):
        raise error("sites.zebra-site names an unset variable")

    monkeypatch.setattr(shared.sitemon, "status", fail)
    assert "zebra" in shared.get("/api/sites", auth=OWNER).text
    assert not any("zebra" in shared.get(shared.root + path).text for path in ("/", "/api/sites"))


def test_a_link_follows_its_tag_and_ends_when_revoked(shared):
    assert [site["site"] for site in shared.get(f"{shared.root}/api/sites").json] == ["shop"]
    shared.edit_config(tables=shared.others)
    assert shared.get(f"{shared.root}/api/sites").json == []
    assert shared.get(f"{shared.root}/sites/shop").status_code == 404
    assert client_links.revoke(shared.db, shared.link.id)
    assert "has been revoked" in shared.get(f"{shared.root}/").text


def test_a_clients_feed_follows_a_rename_and_another_clients_does_not(shared):
    shared.sitemon.rename_site("shop", "store")
    shared.sitemon.rename_site("zebra-site", "zebra-store")
    moved = shared.get(f"{shared.root}/sites/shop/feed.atom")
    assert moved.location == f"{shared.root}/sites/store/feed.atom"
    assert shared.get(moved.location).status_code == 200
    assert shared.get(f"{shared.root}/sites/zebra-site/feed.atom").status_code == 404
    assert shared.get("/client/no-such-token/sites/shop/feed.atom").status_code == 404


def test_nothing_that_is_stored_opens_a_link(shared):
    with shared.db.read() as connection:
        row = connection.execute(select(schema.client_links)).one()
    assert shared.root.rpartition("/")[2] not in str(row)
    assert {shared.get(f"/client/{value}/").status_code for value in (row.id, row.digest)} == {404}


def test_a_tag_that_no_site_has_gets_no_link(shared):
    with pytest.raises(UsageError, match=r"No site has the tag 'acne'.*acme"):
        shared.sitemon.create_link("acne", "")
