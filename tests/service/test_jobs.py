import threading
import time

import pytest

from sitemon.core import progress as pacing
from sitemon.core.slots import OUT_OF_MEMORY
from sitemon.model.errors import SitemonError, UsageError
from sitemon.service.jobs import Busy, Job, Jobs, finished
from tests.support.command import eventually


def test_only_so_much_work_may_wait():
    jobs, go = Jobs(at_once=1, kept=2), threading.Event()
    first, second = (jobs.start(key, lambda progress: go.wait()) for key in "ab")
    with pytest.raises(Busy):
        jobs.start("c", lambda progress: True)
    go.set()
    assert first.result() and second.result() and jobs.start("c", lambda progress: True).result()
    assert jobs.get("a") is None


def test_work_that_nobody_waits_for_ends_and_can_be_asked_for_again(skip_seconds):
    def endless(progress):
        while True:
            progress("working")

    jobs = Jobs(at_once=1, kept=2, patience=600)
    job = jobs.result("a", endless, 0)
    assert isinstance(job, Job)
    skip_seconds(601)
    eventually(lambda: not job.is_running)
    assert eventually(lambda: jobs.result("a", lambda progress: "done", None) == "done")


def test_a_failure_is_not_kept():
    def fail(progress):
        raise SitemonError("locked")

    jobs = Jobs(at_once=1, kept=2)
    with pytest.raises(SitemonError, match="locked"):
        jobs.result("a", fail, None)
    assert jobs.result("a", lambda progress: "done", None) == "done"


def test_a_value_is_kept_for_its_version():
    jobs = Jobs()
    found = [jobs.result("a", lambda _, n=n: n, None, version) for n, version in enumerate("xxy")]
    assert found == [0, 0, 2]


def test_work_that_is_under_way_is_shared_and_its_end_is_taken_once():
    jobs, go = Jobs(), threading.Event()
    job = jobs.start("a", lambda progress: go.wait())
    assert jobs.start("a", pytest.fail) is jobs.run("a", pytest.fail) is jobs.running("a") is job
    assert jobs.take_ended("a") is None
    go.set()
    jobs.wait(until=time.monotonic() + 60)
    assert [jobs.running("a"), jobs.take_ended("a"), jobs.take_ended("a")] == [None, job, None]


@pytest.mark.parametrize(
    ("error", "raised", "said", "has_traceback"),
    [
        (UsageError("no such date"), UsageError, "no such date", False),
        (MemoryError(), SitemonError, OUT_OF_MEMORY, False),
        (KeyError("secret"), SitemonError, "Something went wrong inside sitemon.", True),
    ],
)
def test_only_a_fault_of_sitemon_is_logged_with_a_traceback(caplog, error, raised, said, has_traceback):
    def fail(progress):
        raise error

    with pytest.raises(SitemonError, match=said) as caught:
        finished(Jobs().start("shop", fail))
    (record,) = eventually(lambda: caplog.records)
    assert (caught.type, record.message[:6], bool(record.exc_info)) == (raised, "shop: ", has_traceback)


def test_a_step_says_how_long_it_will_take(monkeypatch):
    monkeypatch.setattr(pacing, "_WATCHED_FOR_SECONDS", 0)
    job = Jobs().run("a", lambda progress: [progress("crawling", done, 3) for done in (1, 2)])
    assert job.step == ("crawling", 2, 3, "about 5 seconds left")
