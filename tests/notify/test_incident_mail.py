"""An incident is one mail thread, and what a recheck resolves is never lost."""

import pytest

from sitemon.app import Sitemon
from sitemon.notify.digests import queue_digest
from sitemon.notify.sender import deliver
from tests.support.website import page, paths, redirect

KEPT, SHOP = ["/", *paths("blog", 10)], paths("shop", 30)


@pytest.fixture
def app(tmp_path, website, mailserver, clock):
    (tmp_path / "sitemon.toml").write_text(
        f'[sites.shop]\nurl = "{website.origin}"\nconfirm_after = 0\nprotect = ["/pricing"]\n'
        f"{mailserver.table}"
        '[channels.now]\nemail = ["now@example.test"]\nsend = "alerts"\n'
        '[channels.daily]\nemail = ["daily@example.test"]\nsend = "digest"\n'
    )
    with Sitemon(tmp_path / "sitemon.toml", clock=clock) as app:
        yield app


@pytest.fixture
def check(app, website, clock):
    def check(listed):
        clock.advance(hours=1)
        website.deploy(a=listed)
        app.check("shop")

    check([*KEPT, *SHOP, "/pricing"])
    return check


@pytest.fixture
def digest(app, clock, mailserver):
    def digest():
        clock.advance(hours=1)
        queue_digest(app.db, app.config, "daily", clock)
        app.deliver()
        return mailserver.to("daily@example.test")[-1]

    return digest


def test_every_message_of_an_incident_follows_the_first(check, mailserver):
    for listed in ([*KEPT, "/pricing"], KEPT, KEPT + SHOP, [*KEPT, *SHOP, "/pricing"]):
        check(listed)
    first, *later = (mail.message for mail in mailserver.to("now@example.test"))
    assert first["In-Reply-To"] is None
    assert [mail["References"].strip() for mail in later] == [first["Message-ID"].strip()] * 3


def test_a_resolution_by_recheck_reaches_its_channel_and_a_digest_without_a_check(
    app, check, digest, website, mailserver, clock
):
    website.routes |= dict.fromkeys(SHOP, page(status=404))
    check([*KEPT, "/pricing"])
    assert "30 pages removed" in digest().message["Subject"]
    website.routes |= dict.fromkeys(SHOP, redirect(KEPT[1]))
    clock.advance(hours=1)
    app.recheck("shop")
    raised, resolved = (mail.message for mail in mailserver.to("now@example.test"))
    assert resolved["Subject"] == "shop: resolved: 30 pages now redirect"
    assert resolved["In-Reply-To"].strip() == raised["Message-ID"].strip()
    (line,) = (line.strip() for line in digest().body().splitlines() if "fixed after" in line)
    assert line.startswith("30 pages removed") and line.endswith(
        "fixed after 2 hours: 30 pages now redirect."
    )
    assert "now redirect" not in digest().body()


def test_a_digest_shows_no_edits_that_a_recheck_saw_undone(app, check, digest, website):
    website.routes |= dict.fromkeys(SHOP, page('<title>Page</title><meta name="robots" content="noindex">'))
    check([*KEPT, *SHOP, "/pricing"])
    website.routes |= dict.fromkeys(SHOP, page())
    app.recheck("shop")
    text = digest().body()
    assert "changes on" not in text
    assert text.index("30 pages in /shop had noindex") < text.index("fixed")


def test_an_alert_whose_acknowledgement_was_undone_is_open_in_the_digest(app, check, digest, clock):
    check([*KEPT, "/pricing"])
    app.ack("shop")
    assert "accepted as intended" in digest().body()
    clock.advance(hours=1)
    app.ack("shop", undo=True)
    text = digest().body()
    assert "30 pages still missing" in text and "still open after" in text
    assert [one["outcome"] for one in app.report(1).to_dict()[0]["incidents"]] == ["open"]


def test_a_digest_says_what_to_do_and_when_a_page_left_but_names_no_command(check, digest, website):
    website.routes |= dict.fromkeys(SHOP, page(status=404))
    check([*KEPT, "/pricing"])
    mail = digest()
    for body in (mail.body(), mail.body("html")):
        assert "What to do" in body and "Left the sitemap on 2 Mar 2026" in body
        assert "sitemon ack" not in body and "sitemon problems" not in body
        assert "every change" not in body


def test_a_digest_has_a_protected_page_s_heading_first_and_quotes_no_text(app, digest, website, clock):
    for h1, text in (("Plans", "Tents for $149"), ("Sample page", "Quokkas for $249")):
        website["/pricing"] = page(f"<title>Plans</title><h1>{h1}</h1><p>{text}</p>")
        website.deploy(a=[*KEPT, *SHOP, "/pricing", *[f"/new/{len(h1)}"]])
        clock.advance(hours=1)
        app.check("shop")
    mail = digest()
    for body in (mail.body(), mail.body("html")):
        assert body.index("(h1) of /pricing changed from “Plans” to “Sample page”") < body.index("Launched")
        assert "$149" in body and "$249" in body and "Quokkas" not in body


def test_a_delayed_mail_says_that_its_alert_is_that_of_a_later_check(
    db, clock, configure, deploy, mailserver
):
    config = configure(f'{mailserver.table}[channels.team]\nemail = ["team@example.test"]\nsend = "alerts"')
    kept, shop, blog = paths("kept", 20), paths("shop", 40), paths("blog", 60)
    for listed in (kept + shop + blog, kept + blog, kept):
        clock.advance(hours=1)
        deploy(config, listed)
    deliver(db, config, clock)
    first, second = (" ".join(mail.body().split()) for mail in mailserver.received)
    assert "100 pages removed" in first and "As of: Check 3, the latest." in first
    assert "its other numbers are from check 2" in first
    assert "100 pages removed" in second and "As of" not in second
