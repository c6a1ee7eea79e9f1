"""Many sites that cannot be reached at once."""

import errno
import json
import socket
import ssl

import pytest

from sitemon import Sitemon
from sitemon.fetch.errors import explain
from sitemon.notify.reachability import is_network_error
from sitemon.notify.sender import channels_due
from sitemon.store import outbox
from tests.support.website import Answer

ALL = [f"s{number}" for number in range(10)]


class Agency:
    """Ten sites on hosts of their own, and the webhook `all`."""

    def __init__(self, command, new_website, clock, general):
        self.command, self.clock, self.general = command, clock, general
        self.sites, self.receiver = {name: new_website() for name in ALL}, new_website()
        self.app = None
        self.configure()
        self.up(*ALL)
        self.check(*ALL)

    def configure(self, tables=""):
        sites = "".join(f'[sites.{name}]\nurl = "{site.origin}"\n' for name, site in self.sites.items())
        defaults = "[defaults]\nprobe = 0\nretries = 0\nconfirm_after = 0\n"
        self.command.configure(f"{self.general}\n{defaults}{sites}{self.hook('all')}{tables}")
        if self.app:
            self.app.close()
        self.app = Sitemon(self.command.folder / "sitemon.toml", clock=self.clock)

    def hook(self, name, keys=""):
        return f'[channels.{name}]\nwebhook = "{self.receiver.url(f"/{name}")}"\n{keys}\n'

    def up(self, *names):
        for name in names:
            self.sites[name].deploy(a=["/"])

    def down(self, *names, answer=lambda handler: None):
        for name in names:
            self.sites[name].routes = dict.fromkeys(self.sites[name].routes, answer)

    def check(self, *names):
        """One after another, each followed by what a service would deliver."""
        for name in names:
            self.clock.advance(seconds=1)
            self.app.checking.run_check(self.app.config.site(name))
            self.wait(seconds=1)

    def wait(self, **duration):
        self.clock.advance(**duration)
        for channel in channels_due(self.app.db, self.clock.now()):
            self.app.deliver(channel, due_only=True)

    def told(self, channel="all"):
        bodies = (json.loads(hit.body) for hit in self.receiver.hits_on(f"/{channel}"))
        return [
            (body["state"], body["sites"])
            if "outage" in body
            else (body["alerts"][0]["state"] if body["alerts"] else "changed", body["site"])
            for body in bodies
        ]

    def left_over(self):
        return outbox.waiting(self.app.db) + outbox.queued(self.app.db, "all", held=True)


@pytest.fixture
def agency(sitemon, new_website, clock, database_kind, request):
    postgres = database_kind == "postgres" and request.getfixturevalue("postgres_address")
    agency = Agency(sitemon, new_website, clock, f'database = "{postgres}"' if postgres else "")
    yield agency
    agency.app.close()


@pytest.mark.both_databases
def test_sites_that_are_checked_at_different_moments_get_one_message_and_one_more(agency):
    agency.down(*ALL)
    agency.check("s0", "s0")
    assert agency.told() == [("raised", ALL)]
    for name in ALL[1:7]:
        agency.wait(minutes=30)
        agency.check(name, name)
    agency.wait(days=1)
    agency.check(*ALL[:7])  # reminders
    assert outbox.waiting(agency.app.db) == []
    agency.up(*ALL)
    agency.wait(minutes=2)
    assert agency.told() == [("raised", ALL), ("resolved", ALL)]
    agency.check(*ALL)
    assert (len(agency.told()), agency.left_over()) == (2, [])


def test_rounds_of_check_mail_twice_and_in_one_thread(agency, mailserver):
    agency.configure(f'{mailserver.table}[channels.team]\nemail = "a@example.test"')
    agency.down(*ALL)
    assert [agency.app.check_all().waiting for _ in range(3)] == [[], [], []]
    agency.up(*ALL)
    agency.app.check_all()
    first, second = mailserver.received
    assert first.message["Subject"] == "sitemon: 10 sites could not be reached"
    assert second.message["Subject"] == "sitemon: resolved: 10 sites can be reached again"
    assert second.message["In-Reply-To"] == first.message["Message-ID"]
    assert all("own network" in body and "s0, s1" in body for body in (first.body(), first.body("html")))


@pytest.mark.parametrize("failing", [1, 4, 8])
def test_fewer_than_nine_in_ten_are_each_told_at_once(agency, failing):
    agency.down(*ALL[:failing])
    for number, name in enumerate(ALL[:failing], 1):
        agency.check(name, name)
        assert agency.told() == [("raised", site) for site in ALL[:number]]


def test_servers_that_answer_with_an_error_are_no_outage_of_the_network(agency):
    agency.down(*ALL, answer=Answer(status=500))
    agency.check("s0", "s0")
    assert agency.told() == [("raised", "s0")]


def test_a_site_that_stays_down_is_told_on_its_own(agency):
    agency.down(*ALL)
    agency.check(*ALL, *ALL)
    agency.up(*ALL[1:])
    agency.check("s5")
    assert agency.told() == [("raised", ALL), ("raised", "s0"), ("resolved", ALL)]
    assert json.loads(agency.receiver.hits[-1].body)["still_down"] == ["s0"]
    agency.up("s0")
    agency.check(*ALL)
    assert (agency.told()[3:], agency.left_over()) == ([("resolved", "s0")], [])


def test_a_site_that_answers_again_but_cannot_be_read_is_told_after_its_check(agency):
    agency.down(*ALL)
    agency.check(*ALL, *ALL)
    agency.up(*ALL)
    agency.down("s0", answer=Answer(status=500))
    agency.wait(minutes=2)
    agency.check("s0")
    agency.wait(minutes=2)
    assert agency.told() == [("raised", ALL), ("resolved", ALL), ("raised", "s0")]


def test_a_site_that_was_spared_is_told_on_its_own(agency):
    agency.down(*ALL[1:])
    agency.check(*ALL, *ALL)
    agency.down("s0")
    agency.check("s0", "s0")
    assert agency.told() == [("raised", ALL[1:]), ("raised", "s0")]


def test_a_channel_learns_nothing_of_other_sites(agency):
    agency.configure(agency.hook("two", 'sites = ["s3", "s4"]') + agency.hook("one", 'sites = ["s5"]'))
    for change in (agency.down, agency.up):
        change(*ALL)
        agency.check(*ALL, *ALL)
    assert agency.told("two") == [("raised", ["s3", "s4"]), ("resolved", ["s3", "s4"])]
    assert agency.told("one") == [("raised", "s5"), ("resolved", "s5")]


def test_a_channel_that_was_cut_off_too_gets_both_messages_afterwards(agency):
    agency.down(*ALL)
    agency.receiver["/all"] = lambda handler: None
    agency.check(*ALL, *ALL)
    agency.up(*ALL)
    agency.check(*ALL)
    agency.receiver.hits.clear()
    agency.receiver["/all"] = "ok"
    agency.wait(hours=1)
    assert (agency.told(), agency.left_over()) == ([("raised", ALL), ("resolved", ALL)], [])


def test_what_changed_meanwhile_is_told(agency):
    agency.down(*ALL)
    agency.check(*ALL, *ALL)
    agency.up(*ALL)
    agency.sites["s3"].deploy(a=["/", "/new"])
    agency.check(*ALL)
    assert agency.told() == [("raised", ALL), ("resolved", ALL), ("resolved", "s3")]


def test_an_outage_whose_alerts_were_acknowledged_hides_no_later_one(agency):
    agency.down(*ALL)
    agency.check(*ALL, *ALL)
    for name in ALL:
        agency.app.ack(name)
    agency.wait(minutes=2)
    assert agency.told() == [("raised", ALL)]  # nothing answers yet
    agency.up(*ALL)
    agency.wait(minutes=2)
    agency.check(*ALL)
    agency.down("s0")
    agency.check("s0", "s0")
    assert agency.told() == [("raised", ALL), ("resolved", ALL), ("raised", "s0")]


@pytest.mark.parametrize(
    "error",
    [
        socket.gaierror(socket.EAI_AGAIN, ""),
        socket.gaierror(socket.EAI_NONAME, ""),
        TimeoutError(),
        ConnectionRefusedError(),
        ConnectionResetError(),
        OSError(errno.ENETUNREACH, ""),
        OSError("Tunnel connection failed: 502"),
        OSError(),
        ssl.SSLError(),
    ],
)
def test_each_failure_to_connect_is_a_network_error(error):
    assert is_network_error(str(explain(error, "shop.example", 5, proxied=False)))
