import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from sitemon.model.errors import UsageError
from sitemon.notify.sender import TRIES_BEFORE_SETTING_ASIDE, deliver, send_test
from sitemon.report import messages
from sitemon.store import outbox
from tests.support.website import Answer, one_after_another

DOWN = Answer(status=503)
IN_ANOTHER_PROCESS = """
import sys
from pathlib import Path
from sitemon.core.clock import Clock
from sitemon.config.load import load_config
from sitemon.notify.sender import deliver
from sitemon.store.database import open_database

config = load_config(Path(sys.argv[1]))
assert deliver(open_database(config.database), config, Clock()) == []
print(*sys.modules)
"""


@pytest.fixture
def hooks(configure, website):
    def hooks(*names, keys=""):
        tables = (f'[channels.{name}]\nwebhook = "{website.origin}/{name}"\n{keys}\n' for name in names)
        return configure("".join(tables))

    return hooks


def tried(website, path="/a"):
    return [json.loads(hit.body)["check"] for hit in website.hits_on(path)]


def start_delivery(config):
    command = [sys.executable, "-c", IN_ANOTHER_PROCESS, str(config.path)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_messages_outlive_an_outage_and_keep_their_order_and_id(db, clock, website, hooks, change):
    config = hooks("a")
    website["/a"] = one_after_another(DOWN, "ok")
    change(config)
    change(config)
    first, second = deliver(db, config, clock)
    assert (first.site, first.attempts, second.attempts) == ("shop", 1, 0)
    assert first.error == second.error == "the webhook answered HTTP 503"
    assert deliver(db, config, clock) == deliver(db, config, clock) == []
    assert tried(website) == [2, 2, 3]
    failed, retried, other = (hit.headers["Sitemon-Message-Id"] for hit in website.hits)
    assert failed == retried != other


def test_pauses_double_up_to_an_hour_and_are_kept(db, clock, website, hooks, change):
    config, pauses = hooks("a"), []
    website["/a"] = DOWN
    change(config)
    for _ in range(12):
        deliver(db, config, clock, due_only=True)
        (waiting,) = deliver(db, config, clock, due_only=True)
        pauses.append((waiting.next_try - clock.now()).total_seconds())
        clock.time = waiting.next_try
    assert (pauses[:3], pauses[-2:], len(website.hits)) == ([5, 10, 20], [3600, 3600], 12)


def test_a_new_message_does_not_overtake_one_that_pauses(db, clock, website, hooks, change):
    config = hooks("a")
    website["/a"] = one_after_another(DOWN, "ok")
    for _ in range(2):
        change(config)
        deliver(db, config, clock, due_only=True)
    assert tried(website) == [2, 2, 3]


def test_a_clock_that_is_set_back_strands_nothing(db, clock, website, hooks, change):
    config = hooks("a")
    change(config)
    clock.time -= timedelta(days=1)
    assert (deliver(db, config, clock, due_only=True), tried(website)) == ([], [2])


def test_a_refused_message_stays_and_blocks_no_other(db, clock, website, hooks, change):
    config = hooks("a")
    website["/a"] = one_after_another(Answer(status=413), "ok")
    change(config)
    change(config)
    assert [waiting.error for waiting in deliver(db, config, clock)] == ["the webhook answered HTTP 413"]
    change(config)
    deliver(db, config, clock, due_only=True)
    assert tried(website) == [2, 3, 4]


def test_a_message_that_always_breaks_the_receiver_is_passed_in_the_end(db, clock, website, hooks, change):
    config = hooks("a")
    website["/a"] = lambda handler: Answer(status=500) if tried(website)[-1] == 2 else "ok"
    change(config)
    change(config)
    left = [len(deliver(db, config, clock)) for _ in range(TRIES_BEFORE_SETTING_ASIDE)]
    assert left[-2:] == [2, 1]


def test_a_fault_in_rendering_blocks_no_other_message(db, clock, website, hooks, change, monkeypatch):
    config = hooks("a")
    change(config)
    change(config)
    monkeypatch.setattr(messages, "result_json", lambda result, limit: {"check": {3: 3}[result.check]})
    (waiting,) = deliver(db, config, clock)
    assert (waiting.error, tried(website)) == ("the message cannot be written (KeyError: 2)", [3])


def test_no_channel_waits_for_another(db, clock, website, hooks, change):
    config, both_arrived = hooks("a", "b"), threading.Barrier(2, timeout=20)
    website["/a"] = website["/b"] = lambda handler: str(both_arrived.wait())
    change(config)
    assert deliver(db, config, clock) == []


def test_only_the_named_channels_are_served(db, clock, website, hooks, change):
    config = hooks("a", "b")
    change(config)
    assert deliver(db, config, clock, channels=["b"]) == []
    assert [waiting.channel for waiting in outbox.waiting(db)] == ["a"]


def test_a_stop_ends_delivery_after_the_current_message(db, clock, website, hooks, change):
    config, stop = hooks("a"), threading.Event()
    website["/a"] = lambda handler: stop.set() or "ok"
    change(config)
    change(config)
    assert (len(deliver(db, config, clock, stop=stop)), tried(website)) == (1, [2])


def test_a_message_that_finds_the_channel_busy_is_sent_by_the_busy_one(db, clock, website, hooks, change):
    config, sending, go_on = hooks("a"), threading.Event(), threading.Event()
    website["/a"] = lambda handler: sending.set() or str(go_on.wait(20))
    change(config)
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(deliver, db, config, clock, due_only=True)
        assert sending.wait(20)
        change(config)
        assert len(deliver(db, config, clock, due_only=True)) == 2
        go_on.set()
        assert (busy.result(), tried(website)) == ([], [2, 3])


def test_two_processes_send_each_message_once(website, hooks, change):
    config = hooks("a")
    for _ in range(6):
        change(config)
    for process in [start_delivery(config), start_delivery(config)]:
        process.communicate()
        assert process.returncode == 0
    assert tried(website) == [2, 3, 4, 5, 6, 7]


def test_a_sender_that_is_killed_loses_nothing(db, clock, website, hooks, change):
    config = hooks("a")
    change(config)
    sending, killed = threading.Event(), threading.Event()
    website["/a"] = lambda handler: sending.set() or str(killed.wait(20))
    with start_delivery(config) as process:
        assert sending.wait(20)
        process.kill()
    killed.set()
    assert (deliver(db, config, clock), tried(website)) == ([], [2, 2])


def test_an_empty_outbox_loads_nothing_for_sending(db, hooks):
    loaded = set(start_delivery(hooks("a")).communicate()[0].split())
    assert "sitemon.notify.sender" in loaded
    assert not loaded & {"jinja2", "smtplib", "apprise", "requests"}


def test_a_message_for_a_removed_channel_stays_until_it_is_discarded(db, clock, hooks, change):
    change(hooks("a"))
    assert outbox.discard(db, "a") == 0
    assert deliver(db, hooks("b"), clock)[0].error == "the channel a is no longer in the config"
    assert (outbox.discard(db, "a"), outbox.waiting(db)) == (1, [])


def test_a_site_taken_out_of_a_channel_is_not_told_to_it(db, clock, website, hooks, change):
    change(hooks("a"), "shop")
    change(hooks("a"), "blog")
    (waiting,) = deliver(db, hooks("a", keys='sites = ["blog"]'), clock)
    assert waiting.error == "shop is no longer among the sites of a"
    assert [json.loads(hit.body)["site"] for hit in website.hits] == ["blog"]


def test_a_test_message_tells_each_channel_s_fate(clock, website, hooks):
    website["/b"] = DOWN
    assert send_test(hooks("a", "b"), clock) == {"a": None, "b": "the webhook answered HTTP 503"}
    assert json.loads(website.hits_on("/a")[0].body)["test"] is True
    with pytest.raises(UsageError, match="Channels: a"):
        send_test(hooks("a"), clock, ["other"])
