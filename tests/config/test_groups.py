"""Roles, tags and pauses, and the sites that a channel hears of."""

import pytest

SITES = """
[sites]
shop-de = { url = "de.shop.example", tags = ["Acme", "eu"] }
shop-fr = { url = "fr.shop.example", tags = "eu", paused = true }
"shop?" = { url = "other.example", headers = { Key = "${UNSET}" }, user_agent = "${UNSET}" }
"""


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        ('"shop-*"', ["shop-de", "shop-fr"]),
        ('"shop?"', ["shop?"]),
        ('"*?"', ["shop?"]),
        ('"Tag: ACME"', ["shop-de"]),
        ('["tag:eu", "shop-de"]', ["shop-de", "shop-fr"]),
        ('["tag:acm", "blog-*"]', []),
        ("[]", []),
    ],
)
def test_a_channel_hears_of_the_configured_sites_that_it_names(load, written, heard):
    config = load(f'{SITES}[channels.c]\nwebhook = "https://hooks.example"\nsites = {written}')
    channel = config.channel("c")
    assert list(filter(channel.covers, [*config.site_names, "shop-unconfigured"])) == heard
    assert list(config.sites_of(channel)) == heard
    assert len(config.idle_channels()) == (not heard)


def test_a_paused_site_has_no_schedule(load):
    config = load(SITES)
    assert config.scheduled_names == ("shop-de", "shop?")
    assert config.schedule_of("shop-fr") is None


@pytest.mark.parametrize(
    ("defaults", "own", "follow_up"),
    [
        ("", "", 10_000),
        ("", 'role = "Competitor"', 0),
        ("", 'role = "competitor"\nfollow_up = 5', 5),
        ("follow_up = 7", 'role = "competitor"', 0),
        ('role = "competitor"', "", 0),
        ('role = "competitor"', 'role = "own"', 10_000),
        ('role = "competitor"\nfollow_up = 7', "", 7),
    ],
)
def test_a_competitor_gets_no_follow_up_unless_it_is_asked_for(load, defaults, own, follow_up):
    config = load(f'[defaults]\n{defaults}\n[sites.a]\nurl = "a.example"\n{own}')
    assert config.site("a").follow_up == follow_up


def test_tags_in_one_text_are_refused(refusal):
    assert 'Give several as ["a", "b"]' in refusal('[sites.a]\nurl = "a.example"\ntags = "x, y"')
