"""A site whose `url` is a folder has its sections below that folder."""

import csv
import io
import json
from datetime import timedelta

import pytest
from sqlalchemy import delete, insert, select, update

from sitemon.diff.selection import WHOLE_SITE, section_named
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.insight import Reason
from sitemon.store import browse, checks, schema, tallies
from tests.support.website import paths

DAY = timedelta(days=1)
TENTS, BOOTS, GERMAN = paths("shop/tents", 12), paths("shop/boots", 30), paths("shop/de/tents", 3)
SHOP = ["/shop/", "/shop/about", *TENTS, *BOOTS, *GERMAN]


def sizes(watched):
    return browse.sections(watched.db, watched.stored, 10).largest


def language_sizes(watched, *names, **options):
    with watched.db.read() as connection:
        return list(tallies.language_sizes(connection, watched.stored, *names, **options).items())


@pytest.mark.both_databases
def test_the_sizes_follow_the_pages_and_the_folder(watched):
    watched.check(a=[*SHOP, "/blog/a"])
    assert (sizes(watched), tallies.sections_folder(watched.db, watched.stored)) == (
        {"/shop": 46, "/": 1, "/blog": 1},
        None,
    )
    watched.configure(url=watched.website.url("/shop/"))
    watched.check(a=[*SHOP[:-1], "/blog/a"])
    assert sizes(watched) == {"/shop/boots": 30, "/shop/tents": 14, "/": 2}
    assert language_sizes(watched, largest=2) == [("/shop/boots", 30), ("/shop/tents", 12)]
    assert language_sizes(watched, ["/shop/de/tents", "/shop", "/shop/tents"]) == [
        ("/shop/tents", 12),
        ("/shop/de/tents", 2),
    ]
    result = watched.check(a=SHOP[:-3])
    assert result.summary.sections == {"/shop/tents": {Kind.REMOVED: 2}}
    assert language_sizes(watched) == [("/shop/boots", 30), ("/shop/tents", 12), ("/", 2)]
    assert language_sizes(watched, []) == []


def test_saving_tells_whether_the_folder_has_changed(watched, monkeypatch):
    answers, save = [], tallies.save
    monkeypatch.setattr(tallies, "save", lambda *args: answers.append(save(*args)) or answers[-1])
    for path in ("/", "/", "/shop/", "/shop/", "/"):
        watched.configure(url=watched.website.url(path))
        watched.check(a=SHOP)
    assert answers == [False, False, True, False, True]


def store_as_one_section(watched):
    """As a release did that had no sections below a folder."""
    with watched.db.write() as connection:
        memory = json.loads(connection.scalar(select(schema.sites.c.memory))) | {"sections_folder": None}
        connection.execute(update(schema.sites).values(memory=json.dumps(memory)))
        connection.execute(delete(schema.tallies).where(schema.tallies.c.facet != tallies.HOST))
        row = {"site_id": watched.stored.id, "facet": tallies.SECTION, "name": "/shop", "pages": 40}
        connection.execute(insert(schema.tallies).values(row))
        for number, text in connection.execute(select(schema.checks.c.number, schema.checks.c.report)).all():
            report = json.loads(text or "{}")
            if summary := report.get("summary"):
                summary |= {"folder": None, "sections": {"/shop": summary["counts"]}}
                for event in report.get("unusual", ()):
                    event["section"] = "/shop"
                this_check = schema.checks.c.number == number
                connection.execute(update(schema.checks).where(this_check).values(report=json.dumps(report)))


def test_new_names_of_sections_are_nothing_unusual(watched):
    def check(day, *others):
        return watched.check(DAY, a=[*TENTS, *paths("shop/boots", 400 + 12 * day, 12 * day), *others])

    watched.configure(url=watched.website.url("/shop/"))
    for day in range(6):
        check(day)
    store_as_one_section(watched)
    assert check(6).unusual == ()
    assert sizes(watched) == {"/shop/boots": 400, "/shop/tents": 12}
    assert [*checks.load_result(watched.db, watched.stored, 6).summary.sections] == ["/shop"]
    assert [*watched.diff(5, 7).summary.sections] == ["/shop/boots"]
    (event,) = check(7, "/shop/hats/red").unusual
    assert (event.reason, event.section) == (Reason.NEW_SECTION, "/shop/hats")
    assert event.examples == (watched.website.url("/shop/hats/red"),)


def test_a_span_keeps_an_unusual_event_that_has_a_former_name(watched):
    watched.configure(url=watched.website.url("/shop/"), role="competitor")
    watched.check(a=TENTS + BOOTS)
    watched.check(a=BOOTS)
    store_as_one_section(watched)
    watched.check()
    assert [(one.section, one.pages) for one in watched.diff(1, 3).unusual] == [("/shop", 12)]


def test_recent_pages_are_counted_below_the_folder(watched):
    watched.configure(url=watched.website.url("/shop/"), role="competitor")
    recent = {"loc": TENTS[0], "lastmod": f"{watched.clock.now() - DAY:%Y-%m-%d}"}
    assert watched.check(a=[recent, *BOOTS]).recent.sections == {"/shop/tents": 1}


@pytest.mark.parametrize(
    ("typed", "folder", "section"),
    [
        ("tents", "/shop", "/shop/tents"),
        ("/shop/tents/", "/shop", "/shop/tents"),
        ("shop/de/tents", "/shop", "/shop/tents"),
        ("/de/tents", "/shop", "/shop/tents"),
        ("shopping", "/shop", "/shop/shopping"),
        ("/", "/shop", "/"),
        ("shop", "/shop", WHOLE_SITE),
        ("/küche/töpfe", "/k%C3%BCche", "/k%C3%BCche/t%C3%B6pfe"),
        ("/", None, "/"),
    ],
)
def test_a_typed_section(typed, folder, section):
    assert section_named(typed, folder) == section


def test_a_deeper_folder_is_refused_with_the_glob_for_it():
    with pytest.raises(UsageError, match=r"such as /shop/tents\..*--glob '/shop/tents/red/\*'"):
        section_named("tents/red", "/shop")


def test_the_commands_agree(sitemon, website):
    def sections(*args):
        return [
            row["section"] for row in csv.DictReader(io.StringIO(sitemon(*args, "--format", "csv").stdout))
        ]

    sitemon.configure(f'[sites.shop]\nurl = "{website.url("/shop/")}"\nprobe = 0\nconfirm_after = "0s"\n')
    website.deploy(a=SHOP)
    sitemon("check")
    website.deploy(a=[path for path in SHOP if path not in (BOOTS[0], GERMAN[0])])
    assert sections("compare", "shop@1", "shop", "--section", "boots") == ["/shop/boots"]
    gates = [
        sitemon("compare", "shop@1", "shop", "--section", "tents", "--max-removed", most) for most in "01"
    ]
    assert [gate.returncode for gate in gates] == [1, 0]
    assert (
        sections("check") == sections("diff", "shop", "--section", "shop") == ["/shop/boots", "/shop/tents"]
    )
    assert sections("diff", "shop", "--section", "tents") == ["/shop/tents"]
    assert sections("history", "shop", GERMAN[0], "--section", "/shop/tents") == ["/shop/tents"]
    listed = sitemon("urls", "shop", "--section", "tents")
    assert (len(listed.stdout.split()), listed.stderr) == (14, "")
    assert sitemon.json("audit", "shop")[0]["sections"] == {"/shop/boots": 29, "/shop/tents": 14, "/": 2}
