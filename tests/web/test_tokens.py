"""A variable in a sitemap's query reaches that sitemap's origin, and nothing else."""

import lxml.html
import pytest

from tests.support.watched import counts
from tests.support.website import Answer, paths, redirect

pytestmark = pytest.mark.both_databases

TOKEN = "s3cret-t0ken"
VIEWS = ("", "/files", "/checks", "/changes?to=2", "/changes.csv?to=2", "/page?url=/a/page-1", "/feed.atom")


@pytest.fixture
def serve(website, monkeypatch):
    def serve(token, pages):
        monkeypatch.setenv("TOKEN", token)
        monkeypatch.setenv("FEED", website.url(f"/private.xml?token={token}"))
        website[f"/private.xml?token={token}"] = website.index([f"/part.xml?token={token}"])
        website[f"/part.xml?token={token}"] = website.urlset(paths("a", pages))

    return serve


@pytest.mark.parametrize(
    ("written", "shown"),
    [("/private.xml?token=${TOKEN}", "/part.xml?token=${TOKEN}"), ("${FEED}", "/part.xml?${FEED}")],
)
def test_a_client_sees_the_name_of_the_variable(new_board, website, serve, written, shown):
    serve(TOKEN, 3)
    board = new_board(settings=f'tags = "acme"\nsitemaps = "{written}"')
    assert board.check().pages == 3
    serve(TOKEN, 4)
    assert board.check().pages == 4
    website[f"/part.xml?token={TOKEN}"] = redirect(f"/moved.xml?token={TOKEN}")
    website[f"/moved.xml?token={TOKEN}"] = Answer(status=500)
    assert [file.url for file in board.check().failed_files] == [website.url(shown)]

    target, values = board.form("/settings", "/links")
    created = lxml.html.fromstring(board.client.post(target, data=values, follow_redirects=True).text)
    link = "/client/" + created.xpath("//input[@readonly]/@value")[0].partition("/client/")[2]
    assert shown in board.text(f"{link}sites/shop/files")[0]
    for view in ("api/sites", *(f"sites/shop{rest}" for rest in VIEWS)):
        response = board.get(link + view)
        assert response.status_code in (200, 202) and TOKEN not in response.text, view


def test_a_new_token_is_no_change_of_the_site(new_board, serve):
    serve(TOKEN, 3)
    board = new_board(settings='sitemaps = "/private.xml?token=${TOKEN}"')
    before = board.check()
    serve("an0ther", 3)
    board.edit_config(settings='sitemaps = "/private.xml?token=${TOKEN}"  # rotated')
    after = board.check()
    assert (after.pages, after.complete) == (3, True)
    assert [file.url for file in after.files] == [file.url for file in before.files]


def test_a_token_that_was_stored_leaves_the_files_and_changes_no_page(new_board, serve):
    serve(TOKEN, 3)
    board = new_board(settings=f'sitemaps = "/private.xml?token={TOKEN}"')
    board.check()
    board.edit_config(settings='sitemaps = "/private.xml?token=${TOKEN}"')
    after = board.check()
    assert (after.pages, after.complete, counts(after), after.alerts) == (3, True, {}, ())
    assert TOKEN not in board.get("/sites/shop/files").text


def test_an_index_cannot_have_the_token_sent_elsewhere(new_board, website, new_website, serve):
    other = new_website()
    serve(TOKEN, 3)
    website[f"/private.xml?token={TOKEN}"] = website.index([other.url("/a.xml?token=${TOKEN}")])
    new_board(settings=f'sitemaps = ["/private.xml?token=${{TOKEN}}", "{other.url("/b.xml")}"]').check()
    (asked,) = [hit.path for hit in other.hits if hit.path.startswith("/a.xml")]
    assert "TOKEN" in asked and TOKEN not in asked
