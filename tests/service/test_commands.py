"""`run` and `worker` as real processes."""

import json
import re
import signal
import threading
from functools import partial
from urllib.request import urlopen

import pytest

from tests.service.timers import DRAIN, TAKEOVER
from tests.support.command import eventually
from tests.support.postgres import sql
from tests.support.website import paths


@pytest.fixture
def ask(postgres_address):
    return lambda query: sql(postgres_address, query)[0][0]


@pytest.fixture
def watch(sitemon, website, receiver, postgres_address):
    website.deploy(main=paths("a", 20))
    general = f'database = "{postgres_address}"\nheartbeat = "{receiver.origin}/beat"'
    hook = f'[channels.hook]\nwebhook = "{receiver.origin}/hook"'
    watch = partial(sitemon.watch, website, general=general, tables=hook)
    watch()
    return watch


class Gate:
    """A route that keeps its first request waiting until it is opened."""

    def __init__(self, answer):
        self.answer, self.reached, self.opened = answer, threading.Event(), threading.Event()

    def __call__(self, handler):
        if not self.reached.is_set():
            self.reached.set()
            self.opened.wait(120)
        return self.answer


def test_on_sqlite_a_worker_says_why_it_cannot_work(sitemon, website):
    sitemon.watch(website)
    done = sitemon("worker")
    assert done.returncode == 2
    assert "postgresql://" in done.stderr


def test_two_runs_wait_for_a_worker_and_get_one_check(sitemon, watch, website, receiver, ask):
    with sitemon.running("run") as run, sitemon.running("run", "--serve", "--port", "0") as serving:
        eventually(lambda: all("no worker is alive" in process.log() for process in (run, serving)))
        status = sitemon("status", "--format", "json")
        assert "1 job waits in the queue, and no worker is alive" in status.stderr
        assert [site["site"] for site in json.loads(status.stdout)] == ["shop"]
        with urlopen(re.search(r"dashboard is at (\S+)", serving.log())[1]) as page:
            assert b"shop" in page.read()
        assert website.hits == receiver.hits == []

        with sitemon.running("worker") as worker:
            eventually(lambda: receiver.hits_on("/beat") and "taking jobs again" in run.log())
            assert "no worker" not in sitemon("status").stderr
            eventually(lambda: ask("SELECT count(*) FROM procrastinate_jobs") == 0)
    assert "INFO shop" in worker.log()
    assert ask("SELECT count(*) FROM checks") == 1


def test_sigterm_lets_a_check_end(sitemon, watch, website, ask):
    gate = website["/main.xml"] = Gate(website["/main.xml"])
    with sitemon.running("run"), sitemon.running("worker") as worker:
        assert gate.reached.wait(60)
        worker.terminate()
        eventually(lambda: "Stopping" in worker.log())
        gate.opened.set()
        assert worker.wait(30) == 0
    assert ask("SELECT count(*) FROM checks") == 1
    assert ask("SELECT count(*) FROM procrastinate_workers") == 0


def test_a_check_that_outlasts_the_drain_goes_to_the_next_worker(sitemon, watch, website, timers):
    timers |= DRAIN
    gate = website["/main.xml"] = Gate(website["/main.xml"])
    with sitemon.running("run"), sitemon.running("worker") as worker:
        assert gate.reached.wait(60)
        worker.terminate()
        assert worker.wait(30) == 0
    with sitemon.running("worker") as successor:
        eventually(lambda: "INFO shop" in successor.log())
    assert "fell silent" not in successor.log()


def test_a_stalled_worker_holds_nothing_up_and_stores_nothing_stale(
    sitemon, watch, website, receiver, ask, timers
):
    timers |= TAKEOVER
    sitemon("check")
    watch('schedule = "1s"')
    hook = receiver["/hook"] = Gate("")
    website.deploy(main=paths("a", 21))
    with sitemon.running("run"), sitemon.running("worker") as stalled:
        assert hook.reached.wait(60)
        stale = website["/main.xml"] = Gate(website.urlset([*paths("a", 21), "/stale"]))
        assert stale.reached.wait(60)
        stalled.send_signal(signal.SIGSTOP)
        website.deploy(main=paths("a", 22))
        with sitemon.running("worker"):
            eventually(lambda: any(b"page-21" in hit.body for hit in receiver.hits_on("/hook")))
            eventually(lambda: ask("SELECT count(*) FROM outbox") == 0)
        stale.opened.set()
        hook.opened.set()
        stalled.send_signal(signal.SIGCONT)
        eventually(lambda: "its result was dropped" in stalled.log())

    assert ask("SELECT count(*) FROM pages WHERE key LIKE '%/stale'") == 0
    assert "Traceback" not in stalled.log()
    # Nobody could know whether the message that was under way had arrived. It comes again under its own id.
    first, again, second = (hit.headers["Sitemon-Message-Id"] for hit in receiver.hits_on("/hook"))
    assert first == again != second


def test_a_message_sent_while_the_database_is_away_is_not_sent_again(
    sitemon, watch, website, receiver, postgres_server, ask
):
    sitemon("check")
    watch('schedule = "1s"')
    hook = receiver["/hook"] = Gate("")
    website.deploy(main=paths("a", 21))
    with sitemon.running("run"), sitemon.running("worker") as one, sitemon.running("worker") as other:
        eventually(lambda: hook.reached.is_set() and "Taking" in one.log() and "Taking" in other.log())
        postgres_server.stop("immediate")
        try:
            hook.opened.set()
            eventually(lambda: "ERROR Cannot use" in one.log() and "ERROR Cannot use" in other.log())
        finally:
            postgres_server.start()
        website.deploy(main=paths("a", 22))
        eventually(lambda: any(b"page-21" in hit.body for hit in receiver.hits_on("/hook")))
    assert len(receiver.hits_on("/hook")) == 2


def test_a_worker_keeps_room_beside_a_hanging_site_and_warns_of_a_mistyped_protect(
    sitemon, watch, new_website
):
    hanging = new_website()
    hanging.fallback = gate = Gate(None)
    table = f'[sites.hanging]\nurl = "{hanging.origin}"'
    watch('protect = ["/prising"]', tables=table)
    with sitemon.running("run"), sitemon.running("worker", "--concurrency", "1") as worker:
        assert gate.reached.wait(60)
        watch('protect = ["/later"]\nschedule = "1s"', tables=table)
        eventually(lambda: "WARNING shop: no listed page matches '/later'" in worker.log())
        assert "hanging #" not in worker.log()
    gate.opened.set()


def test_workers_tell_of_an_outage_of_all_sites_once(sitemon, new_website, receiver, postgres_address, ask):
    sites = [new_website() for _ in range(5)]
    tables = "".join(f'[sites.s{number}]\nurl = "{site.origin}"\n' for number, site in enumerate(sites))
    defaults = '[defaults]\nschedule = "2s"\nprobe = 0\nretries = 0\n'
    hook = f'[channels.hook]\nwebhook = "{receiver.origin}/hook"'
    sitemon.configure(f'database = "{postgres_address}"\n{defaults}{tables}{hook}')
    for site in sites:
        site.deploy(a=["/"])
    sitemon("check")
    for site in sites:
        site.routes = dict.fromkeys(site.routes, lambda handler: None)
    with sitemon.running("run"), sitemon.running("worker"), sitemon.running("worker"):
        eventually(lambda: receiver.hits and ask("SELECT count(*) FROM outbox WHERE held") == 6)
        for site in sites:
            site.deploy(a=["/"])
        eventually(lambda: ask("SELECT count(*) FROM outbox") == 0)
    told = [json.loads(hit.body) for hit in receiver.hits]
    assert [(body["state"], len(body["sites"])) for body in told] == [("raised", 5), ("resolved", 5)]
