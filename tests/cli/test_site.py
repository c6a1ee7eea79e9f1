import json
from datetime import timedelta

import pytest

from sitemon import Sitemon, SitemonError
from sitemon.config.load import load_config
from sitemon.notify.digests import queue_digest
from sitemon.store import outbox, sites
from tests.support.command import eventually
from tests.support.website import paths

PAGES = paths("a", 40)


@pytest.fixture
def path(sitemon):
    return sitemon.folder / "sitemon.toml"


@pytest.fixture
def app(sitemon, website, clock, path):
    """With a baseline of `shop`, and two channels that name it."""
    website.deploy(pages=PAGES)
    channels = f"""
        [channels]
        now = {{ webhook = "{website.origin}/now", sites = ["shop"] }}
        weekly = {{ webhook = "{website.origin}/weekly", sites = ["shop"], send = "digest" }}
    """
    sitemon.watch(website, "probe = 0", tables=channels)
    with Sitemon(path, clock=clock) as app:
        app.check("shop")
        yield app


def stored_names(app):
    return [site.name for site in sites.all_sites(app.db)]


def posted(website, path):
    return [json.loads(hit.body) for hit in website.hits if hit.path == path]


def test_from_an_empty_folder_to_many_sites(sitemon, path):
    (sitemon.folder / "sites.csv").write_text("Domain;Tags\nblog.example;acme\n")
    for command in (
        "add shop.example --tag acme --role competitor",
        "add gone.example",
        "import sites.csv",
        "pause https://www.blog.example/",
        "pause shop",
        "resume shop",
        "remove gone",
        "rename shop store",
    ):
        done = sitemon("site", *command.split())
        assert done.returncode == 0, done.stderr
    config = load_config(path)
    assert (config.tags, config.scheduled_names) == ({"acme": ["store", "blog"]}, ("store",))
    assert config.site("store").is_competitor
    again = sitemon("site", "add", "shop.example")
    assert again.returncode == 2 and "watched already, as store" in again.stderr


def test_a_rename_keeps_alerts_threads_messages_digests_and_reports(app, website, clock):
    website.deploy(pages=PAGES[:5])
    app.checking.run_check(app.config.site("shop"))
    queue_digest(app.db, app.config, "weekly", clock)
    reports = {file.name for file in (app.config.report_dir / "shop").iterdir()}

    app.rename_site("shop", "store")
    assert {file.name for file in (app.config.report_dir / "store").iterdir()} == reports
    website.deploy(pages=PAGES)
    clock.time += timedelta(hours=1)
    app.checking.run_check(app.config.site("store"))
    queue_digest(app.db, app.config, "weekly", clock)
    raised, resolved = (queued.message for queued in outbox.queued(app.db, "now"))
    assert resolved.follows == (raised.id,)
    assert app.deliver() == []
    digests = [site for digest in posted(website, "/weekly") for site in digest["sites"]]
    for told in (posted(website, "/now"), digests):
        sizes = [(site["site"], site["pages"], len(site["changes"])) for site in told]
        assert sizes == [("store", 5, 35), ("store", 40, 35)]


def test_the_next_command_finishes_a_rename_that_was_killed(app, path, monkeypatch):
    with app.live.editing() as editor:  # so the URL cannot tell which site it was
        editor.edit_site("shop", {"url": "moved.example"})

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sites, "rename", killed)
        app.rename_site("shop", "store")
    assert stored_names(app) == ["shop"]
    with Sitemon(path) as later:
        assert [(status.data.site, status.data.last_check.pages) for status in later.status()] == [
            ("store", 40)
        ]


def test_checks_under_the_old_name_begin_no_second_history(app, path):
    site, renamed = app.config.site("shop"), []

    def rename_meanwhile(*_):
        if not renamed:
            with Sitemon(path) as other:
                renamed.append(other.rename_site("shop", "store"))

    with pytest.raises(SitemonError, match="now called store"):
        app.checking.run_check(site, rename_meanwhile)
    with pytest.raises(SitemonError, match="left the config"):
        app.checking.run_check(site)
    assert stored_names(app) == ["store"]


def test_run_goes_on_under_the_new_name(app, sitemon, website, path):
    with app.live.editing() as editor:
        editor.edit_site("shop", {"schedule": "1s"})
    with sitemon.running("run") as service:
        eventually(lambda: "shop #2" in service.log())
        assert sitemon("site", "rename", "shop", "store").returncode == 0
        website.deploy(pages=PAGES[:5])
        (told,) = eventually(lambda: posted(website, "/now"))
    assert (told["site"], told["counts"]["removed"], stored_names(app)) == ("store", 35, ["store"])


def test_a_rename_by_hand_hides_no_loss(app, website, path, clock):
    path.write_text(path.read_text().replace("shop", "store"))
    website.deploy(pages=PAGES[:5])
    with Sitemon(path, clock=clock) as later:
        assert later.check("store").to_dict()["counts"]["removed"] == 35


def test_the_old_name_is_free_and_a_site_in_the_config_keeps_its_history(app, website):
    app.rename_site("shop", "store")
    with app.live.editing() as editor:
        editor.add_site(website.origin, "shop", {"probe": 0})
    assert app.check("shop").data.baseline
    assert stored_names(app) == ["shop", "store"]


def test_a_name_with_a_history_of_its_own_is_refused(app, path):
    with app.live.editing() as editor:
        editor.remove_site("shop")
        editor.add_site("blog.example")
    before = path.read_text()
    with pytest.raises(SitemonError, match="db forget shop"):
        app.rename_site("blog", "shop")
    assert path.read_text() == before


def test_an_import_names_the_columns_that_it_did_not_read(sitemon):
    (sitemon.folder / "sites.csv").write_text("Website,name,rolle,owner\nb.example,b,competitor,Sales\n")
    (sitemon.folder / "plain.csv").write_text("shop.example\nblog.example\n")
    said = sitemon("site", "import", "sites.csv").stderr.splitlines()[0]
    assert said.startswith("Not read") and "rolle" in said and "owner" in said
    assert "website" not in said and "name" not in said
    assert "Not read" not in sitemon("site", "import", "plain.csv").stderr


def test_a_site_that_is_added_again_is_promised_no_baseline(sitemon, website):
    website.deploy(pages=["/"])
    sitemon.watch(website)
    sitemon("check")
    sitemon("site", "remove", "shop")
    assert "baseline" not in sitemon("site", "add", website.origin, "--name", "store").stderr
    assert [(result["check"], result["baseline"]) for result in sitemon.json("check")] == [(2, False)]


def test_no_command_gives_a_new_site_the_name_of_another_urls_history(sitemon, path):
    sitemon("site", "add", "shop.acme.example")
    with Sitemon(path) as app:
        sites.add(app.db, "shop", "https://shop.acme.example")
    sitemon("site", "remove", "shop")
    refused = sitemon("site", "add", "shop.globex.example", "--name", "shop")
    assert refused.returncode == 2 and "history of https://shop.acme.example" in refused.stderr
    (sitemon.folder / "sites.csv").write_text("shop.globex.example\n")
    for command in ("site import sites.csv", "site add shop.globex.example", "init shop.globex.example"):
        assert sitemon(*command.split()).returncode == 0
        assert load_config(path).site_names == ("shop-globex-example",)
        path.unlink()
    sitemon("init", "www.shop.acme.example")
    assert load_config(path).site_names == ("shop",)


def test_a_name_that_is_removed_and_written_again_by_hand_says_where_its_history_is(
    app, sitemon, new_website
):
    sitemon("site", "remove", "shop")
    sitemon.watch(new_website())
    assert "is kept apart, as shop-old." in sitemon("status").stderr
