import pytest

from sitemon.model.errors import UsageError
from sitemon.notify.digests import queue_digest
from sitemon.notify.sender import deliver
from tests.support.website import paths

TEAM = '[channels.team]\nemail = ["team@example.test"]\n'


def test_usual_changes_wait_for_the_digest(db, clock, configure, deploy, mailserver):
    config = configure(f'{mailserver.table}{TEAM}send = "important"\nsites = ["shop"]')
    for day in range(7):
        clock.advance(days=1)
        deploy(config, paths("products", 200 + day, day) + paths("help", 5 if day < 6 else 4))
    queue_digest(db, config, "team", clock)
    deliver(db, config, clock)
    at_once, digest = mailserver.to("team@example.test")
    assert at_once.message["Subject"] == "shop: 1 page removed from /help"
    assert digest.message["Subject"] == "Sitemap digest: shop: 1 page removed from /help"
    assert "/help has lost no page in 6 checks." in at_once.body("html")
    assert "/products" in digest.body()


@pytest.mark.parametrize(("sites", "tells_of_the_rival"), [('["shop"]', False), ('["shop", "blog"]', True)])
def test_an_attached_report_keeps_to_the_channel_s_sites(
    db, clock, configure, deploy, mailserver, sites, tells_of_the_rival
):
    channel = f'{TEAM}send = "digest"\nattach_report = true\nsites = {sites}'
    config = configure(f'role = "competitor"\n{mailserver.table}{channel}')
    for new in ([], ["/heat-pump-costs", "/heat-pump-noise"]):
        clock.advance(days=1)
        deploy(config, ["/", *["/tents"] * bool(new)])
        deploy(config, ["/", *new], "blog")
    queue_digest(db, config, "team", clock)
    deliver(db, config, clock)
    (mail,) = mailserver.to("team@example.test")
    report = {part.get_filename(): part for part in mail.message.iter_attachments()}[
        "report.html"
    ].get_content()
    assert ("/tents" in report, "heat" in report) == (True, tells_of_the_rival)
    assert "Topic gaps" not in report


def test_only_a_digest_can_have_the_report(configure, mailserver):
    with pytest.raises(UsageError, match=r"attach_report: .* sends a digest"):
        _ = configure(f"{mailserver.table}{TEAM}attach_report = true").channels
