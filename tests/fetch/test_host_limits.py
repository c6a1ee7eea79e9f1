from contextlib import ExitStack
from datetime import timedelta

import pytest
from pydantic import TypeAdapter

from sitemon.fetch.errors import OutOfTime
from sitemon.fetch.limits import Budget
from sitemon.model.host import HostLimit
from tests.fetch.clients import SHORT, client_for, content


def client_of(website, clock, at_once=None):
    host = website.origin.removeprefix("http://")
    limits = {host: HostLimit(at_once, clock.now())} if at_once else {}
    return client_for(website.origin, clock, host_limits=limits, obey_robots=False)


def under_way(client, url, **options):
    """A request that holds its slot until the block ends."""
    return client.visit(url, Budget(client.clock), **options)


def assert_waits(client, website, **options):
    with pytest.raises(OutOfTime), client.visit(website.url("/b"), Budget(client.clock, SHORT), **options):
        pass
    assert not website.hits_on("/b")


@pytest.mark.parametrize("first_is_alone", [True, False])
def test_a_request_that_is_alone_shares_the_host_with_no_client(website, clock, first_is_alone):
    with client_of(website, clock) as first, client_of(website, clock) as second:
        with under_way(first, website.url("/a"), alone=first_is_alone):
            assert_waits(second, website, alone=not first_is_alone)
        with under_way(second, website.url("/b"), alone=not first_is_alone) as reply:
            assert reply.status == 200


@pytest.mark.parametrize("at_once", [1, 2, 3])
def test_a_stored_limit_is_kept(website, clock, at_once):
    with client_of(website, clock, at_once) as client, ExitStack() as held:
        for _ in range(at_once):
            held.enter_context(under_way(client, website.url("/a")))
        assert_waits(client, website)


def test_a_download_keeps_the_limit(website, clock):
    with client_of(website, clock, 1) as limited, client_of(website, clock) as other:

        def answer(handler):
            assert_waits(other, website)
            return "list"

        website["/a.xml"] = answer
        assert content(limited.download(website.url("/a.xml"))) == b"list"


@pytest.mark.parametrize(("hours", "at_once"), [(23, [1]), (24, [2]), (71, [3]), (72, [])])
def test_a_host_gets_one_more_after_each_day_however_often_it_is_checked(website, clock, hours, at_once):
    limits = {"shop.example": HostLimit(1, clock.now())}
    as_json = TypeAdapter(dict[str, HostLimit])
    for _ in range(hours):
        clock.advance(hours=1)
        with client_for(website.origin, clock, host_limits=limits) as client:
            limits = as_json.validate_json(as_json.dump_json(client.host_limits()))
    assert [limit.at_once for limit in limits.values()] == at_once


def test_a_clock_that_was_set_back_does_not_prolong_a_limit(website, clock):
    stored = {"shop.example": HostLimit(2, clock.now() + timedelta(days=365))}
    with client_for(website.origin, clock, host_limits=stored) as client:
        assert client.host_limits() == {"shop.example": HostLimit(2, clock.now())}
