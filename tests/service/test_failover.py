"""Three workers, changing sites, a kill and a crash of the database.

FLEET_SITES=200 runs it at full size, with the real waits.
"""

import os
import time
from collections import Counter
from contextlib import ExitStack, closing

from tests.service.fleet import Fleet
from tests.service.timers import TAKEOVER
from tests.support.command import eventually
from tests.support.postgres import sql

SITES = int(os.environ.get("FLEET_SITES", "12"))
DEPLOYS = 4


def test_every_change_arrives_once_through_a_kill_and_a_crash(
    sitemon, postgres_server, postgres_address, timers
):
    timers |= TAKEOVER
    if "FLEET_SITES" in os.environ:
        timers.clear()

    def ask(query, *values):
        return sql(postgres_address, query, *values)[0][0]

    def deploy(number):
        """Each site loses its first page and gains a last one."""
        fleet.pages = [range(number, 20 + number)] * SITES

    def arrived():
        changes = (change for _, body in list(fleet.messages) for change in body["changes"])
        return Counter((change["kind"], change["url"]) for change in changes)

    def wait_for_deploy(number, share=1.0):
        eventually(lambda: len(arrived()) >= 2 * SITES * (number - 1 + share), seconds=180)

    with closing(Fleet(SITES, delay=0.2)) as fleet, ExitStack() as processes:
        sitemon.configure(fleet.config(postgres_address, schedule="1s" if SITES < 50 else "5s"))
        sitemon("status")
        run = processes.enter_context(sitemon.running("run"))
        at_once = min(SITES // 4, 32)
        workers = [
            processes.enter_context(sitemon.running("worker", "--concurrency", at_once)) for _ in range(3)
        ]
        eventually(lambda: ask("SELECT count(*) FROM checks WHERE baseline") == SITES, seconds=180)
        eventually(lambda: all("site-" in worker.log() for worker in workers))

        # Killed among its checks. A kill between sending a message and recording it would repeat that one.
        busy = "SELECT count(DISTINCT worker_id) FROM procrastinate_jobs WHERE status = 'doing'"
        eventually(lambda: ask(busy) == 3)
        workers[0].kill()
        killed_at = time.monotonic()
        deploy(1)
        wait_for_deploy(1)
        print(f"{time.monotonic() - killed_at:.0f} s from the kill until every site had told its change")

        for number, mode in (2, "immediate"), (3, "fast"):
            deploy(number)
            wait_for_deploy(number, share=0.2)
            postgres_server.stop(mode)
            postgres_server.start()
            wait_for_deploy(number)

        deploy(DEPLOYS)
        wait_for_deploy(DEPLOYS)
        eventually(lambda: ask("SELECT count(*) FROM outbox") == 0)
        connections = ask("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'sitemon'")
        for process in run, *workers[1:]:
            process.terminate()
            assert process.wait(30) == 0
        logs = "".join(process.log() for process in (run, *workers))

    ids = [message_id for message_id, _ in fleet.messages]
    print(f"{arrived().total()} changes, {len(set(ids))} message ids, {len(ids)} deliveries")
    print(f"{logs.count('taken over from')} takeovers, {connections} connections")
    assert arrived() == Counter(
        (kind, f"{fleet.folder(site)}/page-{first + number}")
        for site in range(SITES)
        for number in range(DEPLOYS)
        for kind, first in (("removed", 0), ("added", 20))
    )
    assert len(ids) == len(set(ids))
    assert "Traceback" not in logs
    assert postgres_server.password not in logs
    assert not (sitemon.folder / "reports").exists()
