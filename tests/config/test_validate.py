from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from sitemon.config.settings import Secret, Site, Threshold

SHOP = '[sites.shop]\nurl = "https://shop.example"\n'
SMTP = '[smtp]\nhost = "smtp.example.com"\nsender = "bot@example.com"\n'
HOOK = '[channels.team]\nwebhook = "https://hooks.example/in"\n'


def test_a_site_s_own_value_replaces_the_default(load):
    site = load(f'[defaults]\nprobe = 5\nignore = ["/a"]\nretries = 0\n{SHOP}ignore = ["/b"]').site("shop")
    assert (site.probe, site.ignore, site.retries, site.timeout) == (5, ("/b",), 0, timedelta(seconds=120))


def test_a_site_can_be_built_from_finished_values():
    site = Site(name="a", url="http://a.example", timeout=timedelta(seconds=0.5), headers={"X": Secret("v")})
    assert (site.timeout.total_seconds(), site.headers["X"].reveal()) == (0.5, "v")


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("ignore", '"/tag/*"', ("/tag/*",)),
        ("protect", "[]", ()),
        ("max_removed", "3", Threshold(3, is_percentage=False)),
        ("max_removed", '"2,5 %"', Threshold(2.5, is_percentage=True)),
        ("confirm_after", "0", timedelta(0)),
        ("probe", '"20"', 20),
        ("obey_robots", '"no"', False),
        ("sitemaps", '"/news.xml"', ("https://shop.example/news.xml",)),
        ("html_sitemaps", '[" shop.example/all#top "]', ("https://shop.example/all",)),
    ],
)
def test_values_are_taken_as_people_write_them(load, key, written, value):
    assert getattr(load(f"{SHOP}{key} = {written}").site("shop"), key) == value


def test_a_default_path_is_resolved_on_each_site(load):
    site = load(f'[defaults]\nhtml_sitemaps = "/all"\n{SHOP}').site("shop")
    assert site.html_sitemaps == ("https://shop.example/all",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SHOP + 'shedule = "1h"', "sites.shop.shedule: unknown key. Did you mean schedule?"),
        (SHOP + 'name = "x"', "sites.shop.name: unknown key"),
        (SHOP + 'database = "x.db"', "before the first [table]"),
        ('[defaults]\nurl = "https://a.example"', "It belongs under [sites.NAME]"),
        ("[site.shop]", "Did you mean sites?"),
        ("[sites.shop]", "sites.shop.url: this key is required"),
        ('[sites.www.example.com]\nurl = "example.com"', '[sites."www.example.com"]'),
        ('[[sites]]\nurl = "example.com"', "[sites.NAME]"),
        ('smtp = "localhost"', "smtp: this must be a table"),
        ('[sites.shop]\nurl = "ftp://shop.example"', "sites.shop.url: 'ftp://shop.example' is not an http"),
        ('[sites.shop]\nurl = ["https://shop.example"]', "sites.shop.url: this must be text"),
        (SHOP + 'sitemaps = ["news.xml"]', "sites.shop.sitemaps: 'news.xml' is not"),
        (SHOP + 'schedule = "often"', "sites.shop.schedule: 'often' is not a schedule"),
        (SHOP + "timeout = 30", 'such as "30s"'),
        (SHOP + 'timeout = "0s"', 'more than "0s"'),
        (SHOP + "probe = -1", "sites.shop.probe: '-1' is not a whole number"),
        (SHOP + "probe = true", "not a whole number"),
        (SHOP + "max_removed = 0.1", "neither a number of pages"),
        (SHOP + 'max_removed = "150%"', "neither a number of pages"),
        (SHOP + 'ignore = ["tag/*"]', "'tag/*' can never match"),
        (SHOP + 'ignore = "/tag/*, /page/*"', "one glob"),
        (SHOP + "ignore = 5", "must be a list"),
        (SHOP + 'headers = { X = "a\\nb" }', "sites.shop.headers: X: a header value cannot hold line breaks"),
        (SHOP + 'user_agent = "${NAME"', "a variable is written ${NAME}"),
        ('timezone = "Berlin"', "did you mean Europe/Berlin?"),
        ('timezone = "../x"', "is not a time zone"),
        ('report_dir = "C:\\reports"', "single quotes"),
        ('database = "mysql://db.example/x"', "postgresql://"),
        (SHOP + HOOK + 'sites = ["shpo"]', "there is no site 'shpo'. Did you mean shop?"),
        (HOOK + 'send = "alert"', "Did you mean alerts? Allowed: alerts, important, changes"),
        (HOOK + 'kinds = ["remove"]', "Did you mean removed?"),
        (HOOK + 'apprise = "ntfy://topic"', "exactly one of email, webhook and apprise"),
        ("[channels.team]", "exactly one of email, webhook and apprise"),
        ('[channels.team]\nemail = "a@example.com"', "needs an [smtp] table"),
        (SMTP + '[channels.team]\nemail = "a.example.com"', "is not a mail address"),
        (SMTP + '[channels.team]\nemail = "a@example.com b@example.com"', "is not a mail address"),
        (SMTP + 'username = "me"', "both username and password"),
        (SMTP + 'security = "none"\nusername = "me"\npassword = "x"', "unencrypted"),
        ('[smtp]\nhost = "smtp.example.com:587"\nsender = "a@example.com"', "the port is given separately"),
        ('[smtp]\nhost = "smtp.example.com"', "smtp.sender: this key is required"),
        ('[dashboard]\nhosts = ["https://a.example"]', "only a host name"),
    ],
)
def test_a_fault_names_its_key_and_the_way_out(refusal, text, words):
    assert words in refusal(text)


def test_all_faults_are_listed_at_once_and_a_bad_default_only_once(refusal):
    error = refusal(f'timezon = 1\n[defaults]\nprobe = "x"\n{SHOP}retries = 99\n[sites.b]\nurl = "b.example"')
    assert "3 problems" in error
    assert all(key in error for key in ("timezon", "defaults.probe", "sites.shop.retries"))


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [("", ("starttls", 587)), ("port = 465", ("tls", 465)), ('security = "TLS"', ("tls", 465))],
)
def test_port_and_security_follow_each_other(load, keys, chosen):
    smtp = load(SMTP + keys).smtp
    assert (smtp.chosen_security, smtp.chosen_port) == chosen


def test_a_plain_login_to_this_machine_is_allowed(load):
    text = SMTP.replace("smtp.example.com", "localhost") + 'security = "none"\nusername = "a"\npassword = "b"'
    assert load(text).smtp.password.reveal() == "b"


def test_recipients_may_have_names_and_share_one_text(load):
    text = SMTP + '[channels.team]\nemail = ["SEO <a@example.com>; b@bücher.example", "a@example.com"]'
    recipients = load(text).channels["team"].recipients()
    assert [mailbox.address for mailbox in recipients] == ["a@example.com", "b@xn--bcher-kva.example"]


def test_a_digest_goes_out_on_monday_morning_by_default(load):
    assert str(load(HOOK + 'send = "digest"').channels["team"].schedule) == "0 8 * * mon"


def test_a_time_zone_may_be_written_in_any_case(load):
    assert load('timezone = "america/new york"').zone == ZoneInfo("America/New_York")
