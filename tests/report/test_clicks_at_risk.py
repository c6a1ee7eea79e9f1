"""Clicks are at risk only on pages whose problem can cost them."""

from datetime import UTC

import pytest

from sitemon.config.settings import Site
from sitemon.migration.imports import import_clicks
from sitemon.report.alert_view import alert_view
from tests.support.shop import BLOG, MENU, TAG, article, deploy, html

DESCRIPTION = '<meta name="description" content="All about it.">'


@pytest.fixture
def alert_after(watched, website):
    watched.configure(probe="all", confirm_after="0s")
    deploy(website, head=TAG + DESCRIPTION)
    watched.check()
    table = f"Top pages,Clicks\n{website.url(BLOG[0])},300\n{website.url(BLOG[1])},700\n"
    import_clicks(watched.db, Site(**watched.settings), table.encode(), watched.clock.now())
    return lambda: next(alert for alert in watched.check().alerts if alert.rule == "regressions")


@pytest.mark.parametrize(
    "change", [{"head": DESCRIPTION}, {"head": TAG + DESCRIPTION, "menu": [*MENU, "/typo"]}]
)
def test_a_lost_tag_or_a_broken_link_puts_no_click_at_risk(website, alert_after, change):
    deploy(website, **change)
    alert = alert_after()
    assert "click" not in alert.headline and "Clicks at risk" not in dict(alert_view(alert, UTC).table)
    assert alert.facts.problems.examples[0].url == website.url(BLOG[1])


@pytest.mark.both_databases
def test_a_page_that_also_lost_its_description_counts(website, alert_after):
    deploy(website, head=DESCRIPTION)
    website[BLOG[0]] = html(article(BLOG[0], MENU))
    assert alert_after().headline.endswith("with 300 clicks (30% of the site's)")
