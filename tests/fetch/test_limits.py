import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from sitemon.fetch import traffic
from sitemon.fetch.client import NotModified
from sitemon.fetch.limits import Budget
from sitemon.model.address import host_of
from sitemon.model.file import Failure, Validators
from tests.fetch.clients import client_for, content, download, impatient
from tests.support.command import eventually
from tests.support.website import Answer, one_after_another, paths, redirect


def test_trouble_is_tried_again_with_growing_pauses(website, clock):
    website["/a.xml"] = one_after_another(Answer(status=503), Answer(status=429), None, "list")
    assert content(download(website.url("/a.xml"), clock, retries=3)) == b"list"
    assert clock.slept == [1, 2, 4]


def test_the_last_try_gives_the_cause(website, clock):
    website["/a.xml"] = one_after_another(Answer(status=500), Answer(status=503))
    assert download(website.url("/a.xml"), clock, retries=2) == Failure("HTTP 503", 503)
    assert (len(website.hits), clock.slept) == (3, [1, 2])


def test_a_refusal_is_not_tried_again(website):
    website["/a.xml"] = Answer(status=403)
    assert download(website.url("/a.xml"), retries=2) == Failure("HTTP 403", 403)
    assert len(website.hits) == 1


@pytest.mark.parametrize(
    ("header", "pause"),
    [
        ("60", 60),
        ("1.5", 1.5),
        ("Mon, 02 Mar 2026 08:00:20 GMT", 20),
        ("Mon Mar  2 08:00:20 2026", 20),
        ("Sun, 01 Mar 2026 08:00:00 GMT", 1),
        ("soon", 1),
        ("-5", 1),
    ],
)
def test_retry_after_sets_the_pause(website, clock, header, pause):
    website["/a.xml"] = one_after_another(Answer(status=429, headers={"Retry-After": header}), "list")
    assert content(download(website.url("/a.xml"), clock, retries=1)) == b"list"
    assert clock.slept == [pause]


def test_a_long_retry_after_fails_at_once(website, clock):
    website["/a.xml"] = Answer("<urlset> </urlset>", 503, {"Retry-After": "3600"})
    got = download(website.url("/a.xml"), clock, retries=2)
    assert (got.status, clock.slept, len(website.hits)) == (503, [], 1)
    assert "Retry-After" in got.cause


def test_retry_after_pauses_every_request_to_its_host_and_no_other(website, new_website, clock):
    other = new_website()
    website["/a"] = Answer(status=429, headers={"Retry-After": "20"})
    with client_for(website.origin, clock, sitemaps=(other.origin,), obey_robots=False) as client:
        client.download(website.url("/a"))
        content(client.download(other.url("/b")))
        assert clock.slept == []
        for path in ("/b", "/c"):
            content(client.download(website.url(path)))
    assert clock.slept == [20]


@pytest.mark.parametrize("seconds", ["3600", "9" * 400])
def test_a_long_pause_fails_the_hosts_other_files_without_a_request(website, clock, seconds):
    website["/a"] = Answer(status=503, headers={"Retry-After": seconds})
    with client_for(website.origin, clock, obey_robots=False, retries=2) as client:
        client.download(website.url("/a"))
        got = client.download(website.url("/b"))
    assert "Retry-After" in got.cause and not got.is_miss
    assert (len(website.hits), clock.slept) == (1, [])


def test_a_host_is_given_up_after_six_files_in_a_row_time_out(website):
    website.fallback, website["/sound"] = lambda handler: handler.rfile.read() or None, "list"
    with client_for(website.origin, obey_robots=False) as client, ThreadPoolExecutor(4) as pool:

        def read(count):
            with impatient(client):
                return list(pool.map(client.download, map(website.url, paths("a", count))))

        read(4)
        assert content(client.download(website.url("/sound"))) == b"list"
        failures = read(50)
        assert all("timeout" in failure.cause and not failure.is_miss for failure in failures)
        requested = sum("not requested" not in failure.cause for failure in failures)
        assert (
            6 <= requested <= 9 and len(website.hits) <= 5 + requested
        )  # one may time out before it arrives
        client.start_afresh()
        assert content(client.download(website.url("/sound"))) == b"list"


@pytest.mark.parametrize(("seconds_each", "read"), [(4, 200), (25, 31)])
def test_a_slow_site_runs_out_of_time_and_a_large_one_does_not(website, clock, seconds_each, read):
    website.fallback = lambda handler: clock.advance(seconds=seconds_each) or Answer(status=304)
    with client_for(website.origin, clock, obey_robots=False, timeout=timedelta(seconds=10)) as client:
        got = [client.download(website.url(path), Validators('"1"')) for path in paths("a", 200)]
    assert got[:read] == [NotModified()] * read and len(website.hits) == read
    assert all("out of time" in failure.cause and not failure.is_miss for failure in got[read:])


def test_two_sites_on_one_host_share_its_four_slots(website):
    running, seen = [], []
    four_together = threading.Barrier(4, timeout=10)

    def slow(handler):
        running.append(handler)
        four_together.wait()
        time.sleep(0.05)
        seen.append(len(running))
        running.remove(handler)
        return "list"

    website.fallback = slow
    shop, blog = website.url("/shop/"), website.url("/blog/")
    with client_for(shop) as first, client_for(blog) as second, ThreadPoolExecutor(12) as pool:
        jobs = [pool.submit(client.download, client.site.url, exempt=True) for client in (first, second) * 6]
        assert [content(job.result()) for job in jobs] == [b"list"] * 12
    assert max(seen) == 4


def test_waiting_for_a_slot_does_not_count_towards_the_timeout(website, clock, skip_seconds):
    website.fallback, host = "list", host_of(website.url("/"))
    with client_for(website.origin) as client, ThreadPoolExecutor() as pool:
        with traffic.slot(host, 1, Budget(clock)):
            got = pool.submit(client.download, website.origin, exempt=True)
            eventually(lambda: traffic._slots[host]._waiting)
            skip_seconds(2 * client.site.timeout.total_seconds())
        assert content(got.result()) == b"list"


def test_no_slot_is_held_during_a_pause(website, clock):
    website.fallback = one_after_another(*[Answer(status=503)] * 5, "list")
    five_pausing = threading.Barrier(5, timeout=10)
    clock.sleep = lambda seconds: five_pausing.wait()
    with client_for(website.origin, clock, retries=1) as client, ThreadPoolExecutor(5) as pool:
        got = pool.map(lambda _: client.download(website.origin, exempt=True), range(5))
        assert set(map(content, got)) == {b"list"}


@pytest.mark.parametrize(
    ("delay", "obey", "pauses"), [(2, True, [2, 2]), (3600, True, [30, 30]), (2, False, [])]
)
def test_crawl_delay_spaces_all_files_once_it_is_known(website, clock, delay, obey, pauses):
    website.robots(rules=f"Crawl-delay: {delay}")
    with client_for(website.origin, clock, obey_robots=obey) as client:
        client.robots(website.origin)
        for exempt in (True, False, True):
            content(client.download(website.url("/a"), exempt=exempt))
    assert clock.slept == pauses


@pytest.mark.parametrize(("passed", "pauses"), [(3, [2]), (5, []), (-3600, [5])])
def test_crawl_delay_runs_from_the_last_request_of_any_client(website, clock, passed, pauses):
    website.robots(rules="Crawl-delay: 5")
    for _ in range(2):
        with client_for(website.origin, clock) as client:
            content(client.download(website.url("/a")))
        clock.advance(seconds=passed)
    assert clock.slept == pauses


def test_the_rate_spaces_robots_txt_redirects_and_other_hosts(website, new_website, clock):
    other = new_website()
    website["/a"] = redirect(other.url("/b"))
    with client_for(website.origin, clock, rate=0.5, sitemaps=(other.origin,)) as client:
        content(client.download(website.url("/a")))
    assert [hit.path for hit in website.hits + other.hits] == ["/robots.txt", "/a", "/robots.txt", "/b"]
    assert clock.slept == [2, 2, 2]


def test_the_rate_holds_over_the_clients_of_one_site_and_binds_no_other(website, clock):
    for folder in ("/shop/", "/shop/", "/blog/"):
        content(download(website.url(folder), clock, rate=4))
    assert clock.slept == [0.25]


@pytest.mark.parametrize(("rate", "delay"), [(1, 3), (0.2, 5), (0.02, 50)])
def test_the_longer_of_rate_and_crawl_delay_counts(website, clock, rate, delay):
    website.robots(rules="Crawl-delay: 3")
    with client_for(website.origin, clock, rate=rate) as client:
        content(client.download(website.url("/a")))
        clock.slept.clear()
        content(client.download(website.url("/b")))
        assert (sum(clock.slept), client.crawl_delay(website.url("/b"))) == (delay, delay)


def test_the_rate_holds_after_a_pause(website, clock):
    website["/a"] = Answer(status=429, headers={"Retry-After": "20"})
    with client_for(website.origin, clock, rate=1, obey_robots=False) as client:
        for path in ("/a", "/b", "/c"):
            client.download(website.url(path))
    assert clock.slept == [1, 19, 1]
