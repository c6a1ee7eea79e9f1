import base64

import pytest

from sitemon.model.errors import UsageError

SHOP = '[sites.shop]\nurl = "https://shop.example"\n'


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_any_text_may_name_a_variable(load, monkeypatch):
    monkeypatch.setenv("HOST", "shop.example")
    monkeypatch.setenv("PROBE", "7")
    site = load('[sites.a]\nurl = "https://${HOST}"\nprobe = "${PROBE}"\nignore = "/$${HOST}"').site("a")
    assert (site.url, site.probe, site.ignore) == ("https://shop.example", 7, ("/${HOST}",))


def test_a_site_works_without_the_variables_of_others(load):
    config = load(
        'base_url = "${UNSET_A}"\nheartbeat = "${UNSET_B}"\n'
        f'{SHOP}[sites.other]\nurl = "${{UNSET_C}}"\nschedule = "1h"\n'
        '[smtp]\nhost = "${UNSET_D}"\nsender = "a@example.com"\n[channels.team]\nemail = "${UNSET_E}"'
    )
    config.site("shop").require_secrets()
    assert (config.database.name, list(config.channels)) == ("sitemon.db", ["team"])
    assert str(config.schedule_of("other")) == "1h"
    for use, words in [
        (lambda: config.base_url, "base_url: .* UNSET_A is not set"),
        (config.heartbeat.reveal, "heartbeat: .* UNSET_B"),
        (lambda: config.site("other"), "sites.other.url: .* UNSET_C"),
        (lambda: config.smtp, "smtp.host: .* UNSET_D"),
        (config.channels["team"].recipients, "channels.team.email: .* UNSET_E"),
    ]:
        with pytest.raises(UsageError, match=words):
            use()


def test_an_unset_default_stops_only_the_sites_that_inherit_it(load):
    config = load(
        f'[defaults]\nuser_agent = "${{UNSET}}"\n{SHOP}user_agent = "a"\n[sites.b]\nurl = "b.example"'
    )
    assert config.site("shop").user_agent == "a"
    with pytest.raises(UsageError, match=r"defaults\.user_agent"):
        config.site("b")


@pytest.mark.parametrize(("value", "cause"), [("", "KEY is empty"), ("top\nsecret", "line breaks")])
def test_a_header_is_judged_when_it_is_needed(load, monkeypatch, value, cause):
    site = load(SHOP + 'headers = { X-Key = "${KEY}" }').site("shop")
    monkeypatch.setenv("KEY", value)
    with pytest.raises(UsageError, match=rf"sites\.shop\.headers\.X-Key: .*{cause}"):
        site.require_secrets()


def test_a_typed_password_leaves_the_url(load, monkeypatch):
    site = load(
        '[sites.a]\nurl = "https://me:p%2Fw@d@shop.example/"\nsitemaps = "http://you:${KEY}@cdn.example/a.xml"'
    ).site("a")
    monkeypatch.setenv("KEY", "a/b#%41${C}")
    assert (site.url, site.sitemaps) == ("https://shop.example/", ("http://cdn.example/a.xml",))
    assert {origin: login.reveal() for origin, login in site.logins.items()} == {
        "https://shop.example": basic("me:p/w@d"),
        "http://cdn.example": basic("you:a/b#%41${C}"),
    }


def test_a_password_inside_a_variable_leaves_the_url_too(load, monkeypatch):
    monkeypatch.setenv("STAGING", "https://me:hunter2@shop.example")
    site = load('[sites.a]\nurl = "${STAGING}"').site("a")
    assert (site.url, site.logins[site.url].reveal()) == ("https://shop.example", basic("me:hunter2"))


def test_a_printed_config_shows_no_secret(load):
    config = load(
        'database = "postgres://me:hunter2@db/x"\nheartbeat = "https://a.example/hunter2"\n'
        '[sites.a]\nurl = "https://me:hunter2@a.example"\nheaders = { X = "hunter2" }\n'
        '[channels.b]\nwebhook = "https://a.example/hunter2"\n[dashboard]\npassword = "hunter2"'
    )
    assert "hunter2" not in repr(config)
    assert config.database.reveal() == "postgres://me:hunter2@db/x"


@pytest.mark.parametrize(
    "text",
    [
        'database = "mysql://me:hunter2@db/x"',
        'database = "host=db password=hunter2"',
        'heartbeat = "hc.example/hunter2"',
        'base_url = "https://me:hunter2@a.example"',
        '[sites.a]\nurl = "ftp://me:hunter2@a.example"',
        '[sites.a]\nurl = "https://me:hunter2/#@a.example"',
        SHOP + 'headers = { X = "hunter2\\nb" }',
        SHOP + 'headers = "Authorization: hunter2"',
        SHOP + 'headers = { "Authorization: hunter2" = "" }',
        SHOP + 'ignore = "me:hunter2@a.example/*"',
        '[sites."https://me:hunter2@a.example"]\nurl = "a.example"',
        SHOP + 'protect = "https://me:hunter2@a.example/pricing"',
        '[channels.a]\nwebhook = "htps://a.example/hunter2"',
        '[channels.a]\nwebhook = ["https://a.example/hunter2"]',
        '[channels.a]\napprise = "hunter2"',
        '[channels.a]\nemail = "mailtos://me:hunter2@a.example"',
        '[smtp]\npasword = "hunter2"',
        "[smtp]\npassword = hunter2",
        '[smtp]\nhost = "smtp://me:hunter2@a.example"',
    ],
)
def test_no_error_quotes_a_secret(refusal, text):
    assert "hunter2" not in refusal(text)
