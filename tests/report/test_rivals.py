import csv
import io
from datetime import UTC, timedelta
from itertools import product

import pytest

from sitemon.history.period import digest_period
from sitemon.model.change import Verdict
from sitemon.model.period import Digest
from sitemon.model.result import SiteStatus
from sitemon.report.data import result_json, write_csv
from sitemon.report.messages import CheckContent, DigestContent
from sitemon.report.result import write_results
from sitemon.report.status import write_status
from sitemon.report.words import headline
from tests.support import results
from tests.support.website import page, paths

DAY = timedelta(days=1)
TOWNS = ["/fitters-in-" + "".join(name) for name in product("bdklm", "aeiou", ("ton", "ham", "by"))]
PUMPS = ["/guides/heat-pump-costs", "/guides/heat-pump-noise", "/guides/sizing-a-heat-pump"]


def written(format, result):
    write_results([result], format, out := io.StringIO(), UTC)
    return out.getvalue()


@pytest.fixture
def rival(watched):
    watched.configure(role="competitor", probe=10)
    return watched


def test_launches_go_by_topic_and_a_series_is_one_line_and_visited_last(rival):
    for path in PUMPS:
        rival.website[path] = page(f"<title>All on {path[8:].replace('-', ' ')}</title>")
    rival.check(a=["/", "/offers/spring"])
    rival.website["/offers/spring"] = page(status=404)
    result = rival.check(a=["/", *TOWNS, "/fitters-in-stoke-on-trent", *PUMPS, "/team"])
    assert headline(result) == "80 pages launched, 1 retired"
    mail = CheckContent(result, UTC).as_email()
    for said in (mail.text, written("text", result)):
        assert "Heat pump (3)" in said and said.count("All on") == 3
        assert "/fitters-in-*: 76 pages" in said and said.count("fitters-in-") == 2
        assert "[gone]" not in said and "What to do" not in said
    assert "/fitters-in-*" in written("markdown", result)
    assert "<b>/fitters-in-*</b>: 76 pages" in written("html", result)
    net = rival.diff(1, 2)
    digest = DigestContent(
        Digest(None, net.at, (net,), lambda one: digest_period(rival.db, rival.stored, one, 1)), UTC
    ).as_email()
    assert "“heat pump” (3)" in digest.text and digest.text.count("All on") == 3
    assert "76 pages like /fitters-in-*" in digest.text and digest.text.count("fitters-in-") == 2
    assert "#b3231a" not in mail.html + digest.html


def test_a_rival_s_pace_is_set_against_its_usual(rival):
    rival.configure(probe=0)
    for pages in (1, 3, 5, 15):
        result = rival.check(7 * DAY, a=paths("a", pages))
    assert "Pace: 10 new pages in the last 7 days, against its usual of about 2." in written("text", result)


def test_a_first_check_tells_what_was_touched_lately_but_not_by_a_build(rival, clock):
    def dated(some, first, step):
        days = (clock.now() - timedelta(days=first + step * n) for n in range(len(some)))
        return [{"loc": path, "lastmod": f"{day:%Y-%m-%d}"} for path, day in zip(some, days, strict=True)]

    result = rival.check(a=dated(paths("blog", 10), 5, 20), b=dated(paths("shop", 30), 1, 0))
    assert (result.recent.pages, result.recent.stamped, result.recent.sections) == (5, 30, {"/blog": 5})
    assert result.recent.newest[0].url == rival.website.url(paths("blog", 1)[0])
    for format in ("text", "markdown", "html"):
        assert "In the 90 days before the first check" in written(format, result)
    rival.configure(name="built")
    assert "set by a build" in written("text", rival.check(a=dated(paths("shop", 30), 1, 0)))


def test_lastmod_does_not_headline_a_span(watched):
    for day, pages in ((1, 3), (2, 3), (3, 3), (4, 4)):
        watched.check(a=[{"loc": path, "lastmod": f"2026-01-0{day}"} for path in paths("a", pages)])
    assert headline(watched.diff(1, 2)) == "3 pages with a changed lastmod in /a"
    assert headline(watched.diff(1, 3)) == "only lastmod dates changed"
    assert headline(watched.diff(1, 4)) == "1 page added to /a"


def test_clicks_are_in_every_format(clock):
    result = results.result([results.removed("/tents", verdict=Verdict.GONE, clicks=1_234)])
    assert all("1,234" in written(format, result) for format in ("text", "markdown", "html"))
    assert "clicks 1,234" in CheckContent(result, UTC).as_email().html
    assert result_json(result)["changes"][0]["clicks"] == 1_234
    write_csv([result], out := io.StringIO())
    assert next(csv.DictReader(out.getvalue().splitlines()))["clicks"] == "1234"
    status = SiteStatus("shop", "https://shop.example", None, clicks=5_000, clicks_at=clock.now())
    write_status([status], "text", out := io.StringIO(), UTC)
    assert "5,000 clicks, imported on 2 Mar 2026." in out.getvalue()
