"""`import redirects`"""

import pytest

from sitemon import Sitemon
from sitemon.parse.redirect_map import read_old_urls
from sitemon.parse.sheets import TableError
from tests.support.website import page, redirect

SITE = "https://shop.example"


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        (f"/a\n{SITE}/b\n", {"/a": None, "/b": None}),
        ("Old URL\n/a\nTotal\n", {"/a": None}),
        ("Page,New users\n/a,12\n/b,404\n", {"/a": None, "/b": None}),
        ("New URL;Old URL\n/x;/a\n;/b\n", {"/a": "/x", "/b": None}),
        ("old,new\n/a,\n/a,/x\n/a,\n", {"/a": "/x"}),
        ("old,new\n/a,\n/b,410\n/c,410\n", {"/a": None}),
        ("Source,URL,Status\n/x,/a,404\n/y,/a?utm_source=x,404\n", {"/a": None}),
        ('URL,Last crawled\n/a,x\n"/c\nd",x\n/b,x\n', {"/a": None, "/b": None}),
        ("A,B\n/a,/x\n/b,410\n/c,404\n", {"/a": "/x"}),
    ],
)
def test_a_table_has_old_urls_and_perhaps_targets(text, targets):
    expected = {SITE + old: new and SITE + new for old, new in targets.items()}
    assert read_old_urls(text.encode(), SITE) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("old,new\n/a,shop.example/x\n/b,shop.example/y\n", 'row 2: "shop.example/x" is not'),
        ("old,new\nblog/a,/x\nblog/b,/y\n", 'row 2: "blog/a" is not'),
        ("old,new\n/a,/x\nabout-us,/y\n/c,/z\n", 'row 3: "about-us" is not'),
        ("old\n/a\nabout-us\n/c\n", 'row 3: "about-us" is not'),
        ("old,new\n/a,/x\n/blog/*,/journal/:splat\n", "row 3: .* is a pattern"),
    ],
)
def test_a_row_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(TableError, match=cause):
        read_old_urls(text.encode(), SITE)


@pytest.fixture
def import_redirects(sitemon, website, clock):
    sitemon.watch(website)
    website.deploy(a=["/", "/x", "/y"])
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")

    def run(text):
        (sitemon.folder / "map.csv").write_text(text)
        return sitemon("import", "redirects", "shop", "map.csv")

    return run


def test_the_next_check_visits_the_rows_and_one_that_never_worked_raises_nothing(
    import_redirects, sitemon, website, clock
):
    website.routes |= {"/a": redirect("/x"), "/b": redirect("/x"), "/c": page(status=404)}
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        done = import_redirects("old,new\n/a,/x\n/b,/y\n/c,\n/d,410\n/y,/x\nhttps://other.test/a,\n")
        assert done.returncode == 0
        assert done.stderr.startswith("Watching 3 old URLs for good")
        assert "Still in the sitemap: 1 URL." in done.stderr and "Left out: 1 row" in done.stderr
        assert not app.check("shop").to_dict()["alerts"]
        found = {
            row["url"]: row["problem"] for row in (problem.to_dict() for problem in app.problems("shop"))
        }
    assert found == {website.url("/b"): "wrong-target", website.url("/c"): "gone"}
    assert website.hits_on("/a") and not website.hits_on("/d")


@pytest.mark.parametrize(
    ("text", "cause"), [("https://other.test/a\n", "other.test"), ("old,new\n/a,410\n", "meant to be gone")]
)
def test_a_table_with_nothing_to_watch_is_refused(import_redirects, text, cause):
    done = import_redirects(text)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_every_command_that_reads_an_export_names_the_rows_that_it_leaves_out(import_redirects, sitemon):
    done = [import_redirects('Page,Clicks\n/x,5\n"/a\nb",1\n/y?utm_source=mail,2\n')]
    done.append(sitemon("import", "clicks", "shop", "map.csv"))
    done += [sitemon(command, "map.csv", "shop") for command in ("compare", "redirects", "verify")]
    for one in done:
        said = one.stdout + one.stderr
        assert (one.returncode, said.count("Left out: 1 row without a usable URL. See row 3")) == (0, 1), said
    assert "7 clicks on 2 pages" in done[1].stderr and "no sitemap" not in done[1].stderr
