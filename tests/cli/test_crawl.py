"""`sitemon crawl`, and what it says."""

import signal
from dataclasses import replace

import pytest

from sitemon.core.progress import Pace
from sitemon.model.crawl import Crawl
from sitemon.report.crawl import crawl_line
from tests.support.command import eventually
from tests.support.shop import LISTED, deploy
from tests.support.website import Answer, paths, redirect

ENDED = Crawl(1, urls=30, visited=30)
NOT_JUDGED = ", so orphans were not judged."


def test_it_says_what_it_did_and_then_prints_as_problems_does(sitemon, website):
    deploy(website)
    sitemon.watch(website, "rate = 1000")
    sitemon("check")
    assert sitemon.json("status")[0]["last_crawl"] is None and "Last crawl" not in sitemon("status").stdout
    assert sitemon("crawl", "shop").stderr == "Crawled 27 URLs.\n"
    deploy(website, ["/", "/products/"])
    done = sitemon("crawl", "shop", "--format", "json")
    assert (done.returncode, done.stdout) == (0, sitemon("problems", "shop", "--format", "json").stdout)
    assert "\nRaised the regressions alert: " in done.stderr and "orphaned" in done.stderr
    assert "still" not in done.stderr
    deploy(website)
    assert "\nResolved the regressions alert: " in sitemon("crawl", "shop").stderr
    last = sitemon.json("status")[0]["last_crawl"]
    assert (last["visited"], last["judged_orphans"], last["cut_short"]) == (27, True, False)
    assert last["ended_at"] >= last["began_at"] and "Last crawl" in sitemon("status").stdout


def test_ctrl_c_keeps_what_was_found_and_says_how_to_go_on(sitemon, website):
    listed = LISTED + paths("shop", 300)
    deploy(website, listed=listed)
    sitemon.watch(website, "probe = 5\nrate = 30")
    sitemon("check")
    website.hits.clear()
    with sitemon.running("crawl", "shop") as process:
        eventually(lambda: len(website.hits) > 80)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    kept = sitemon.json("status")[0]["last_crawl"]
    said = f"The crawl stopped after {kept['visited']} of 327 URLs. What it found is kept"
    assert process.log().strip() == f"{said}, and `sitemon crawl shop` goes on."
    assert kept["visited"] > 0 and kept["ended_at"] is None
    sitemon.watch(website, "probe = 5\nrate = 1000")
    website.hits.clear()
    assert sitemon("crawl", "shop").stderr == "Crawled 327 URLs.\n"
    assert sum(hit.path in listed for hit in website.hits) <= 327 - kept["visited"] + 1


def test_it_says_that_it_waits_for_a_site_that_refuses_it(sitemon, website):
    deploy(website, listed=LISTED + paths("shop", 100))
    sitemon.watch(website, "probe = 5\nrate = 1000")
    sitemon("check")
    website.routes, website.fallback = {"/robots.txt": website.routes["/robots.txt"]}, Answer(status=503)
    said = sitemon("crawl", "shop").stderr
    assert "so the crawl waits for the next check. `sitemon crawl shop` tries again at once." in said


@pytest.mark.parametrize(
    ("differences", "said"),
    [
        ({"judged_orphans": True}, "Crawled 30 URLs."),
        (
            {"is_cut": True},
            f"The site has more than `crawl_limit` allows, or a page is too large to read{NOT_JUDGED}",
        ),
        ({"is_cut": True, "urls": 42}, f"12 more are on a host that stopped answering{NOT_JUDGED}"),
        ({"unread": 2}, f"The links of 2 pages could not be read{NOT_JUDGED}"),
        ({}, f"lead to next to no page that can be indexed{NOT_JUDGED}"),
    ],
)
def test_the_sentence_names_why_orphans_were_not_judged(differences, said):
    line = crawl_line(replace(ENDED, **differences), is_waiting=False)
    assert line.startswith("Crawled 30 URLs.") and line.endswith(said)


@pytest.mark.parametrize(
    ("then", "left"),
    [
        (("crawling", 550, 1_450, 10), "about 3 minutes left"),  # 50 in ten seconds
        (("crawling", 550, 600, 10), "about 10 seconds left"),
        (("crawling", 510, 20_000, 10), "about 5 hours left"),
        (("crawling", 510, 600, 1), ""),
        (("crawling", 500, 600, 10), ""),
        (("crawling", 550, 0, 10), ""),
        (("storing", 550, 600, 10), ""),
    ],
)
def test_the_time_left_follows_the_pace_since_the_step_began(then, left):
    pace = Pace()
    pace.time_left("crawling", 500, 600, 0)
    assert pace.time_left(*then) == left


def test_after_a_deploy_it_checks_first_and_only_if_pages_have_come_or_gone(sitemon, website):
    old, new = paths("shop", 30), paths("store", 30)
    deploy(website, listed=LISTED + old)
    sitemon.watch(website, "rate = 1000")
    sitemon("check"), sitemon("crawl", "shop")
    assert len(sitemon.json("history", "shop")) == 1
    deploy(website, listed=LISTED + new)
    website.routes.update(zip(old, map(redirect, new), strict=True))
    assert "alert" not in sitemon("crawl", "shop").stderr
    assert [check["counts"]["moved"] for check in sitemon.json("history", "shop")] == [0, 30]
