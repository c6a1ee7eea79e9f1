import json
from datetime import timedelta

from sitemon import Sitemon
from sitemon.notify.digests import queue_digest
from tests.support.website import page


def test_a_paused_site_is_checked_only_when_named(sitemon, website):
    website.deploy(pages=["/"])
    sitemon.watch(website, "paused = true")
    done = sitemon("check", "--format", "json")
    assert (done.returncode, json.loads(done.stdout), website.hits) == (0, [], [])
    assert "Every site is paused" in done.stderr
    assert [result["site"] for result in sitemon.json("check", "shop")] == ["shop"]
    assert "Paused" in sitemon("status").stdout


def test_a_paused_site_is_neither_overdue_nor_missed_in_a_digest(sitemon, website, clock):
    website.deploy(pages=["/"])
    tables = f"""
        [sites.late]
        url = "{website.origin}/late"
        [channels]
        all = {{ webhook = "{website.origin}/all", send = "digest" }}
        none = {{ webhook = "{website.origin}/none", send = "digest", sites = "tag:gone" }}
    """
    sitemon.watch(website, "paused = true", tables=tables)
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        for channel in ("all", "none"):
            queue_digest(app.db, app.config, channel, clock)
        app.deliver()
        digests = {hit.path: json.loads(hit.body)["unchecked"] for hit in website.hits}
        assert digests == {"/all": ["late"]}
        app.check("shop")
        clock.time += timedelta(days=30)
        status = app.status("shop")[0].to_dict()
    assert (status["state"], status["overdue"], status["next_check"]) == ("paused", False, None)


def test_a_site_that_has_left_the_config_asks_for_no_attention(sitemon, website):
    website.deploy(pages=["/", "/a"])
    sitemon.watch(website, tables=f'[sites.other]\nurl = "{website.origin}/pages.xml"\nprobe = 0')
    sitemon("check", "shop")
    website["/"] = page(status=404)
    assert sitemon("check", "shop").returncode == 1
    sitemon("site", "remove", "shop")
    assert sitemon("check").returncode == 0
    other, shop = sitemon("status").stdout.splitlines()[1:]
    assert other.startswith("other") and "Not watched" in shop and shop.endswith("–")
    assert [site["state"] for site in sitemon.json("status")] == ["ok", "not watched"]
    index = (sitemon.folder / "reports" / "index.html").read_text()
    assert "No site needs attention" in index
    assert "protected" not in index.lower() and "open problem" not in index


def test_with_every_site_paused_nothing_is_audited_or_called_quiet(sitemon, website):
    channel = f'[channels.weekly]\nwebhook = "{website.origin}/hook"\nsend = "digest"'
    sitemon.watch(website, "paused = true", tables=channel)
    audit = sitemon("audit")
    assert audit.returncode == 2 and "Every site is paused" in audit.stderr
    assert sitemon("notify", "--digest", "weekly").returncode == 0
    assert website.hits == []
