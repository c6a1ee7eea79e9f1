import csv
import io
from datetime import UTC

import pytest

from sitemon.diff.selection import selection
from sitemon.model.alert import AlertState, Count, Example, Facts, ProblemFacts, Rule
from sitemon.model.change import Verdict
from sitemon.model.problem import Presence
from sitemon.model.visit import VisitTotals
from sitemon.render.chat import MAX_CHARACTERS
from sitemon.report import words
from sitemon.report.edits import Edits, edit_row
from sitemon.report.links import result_link
from sitemon.report.messages import CheckContent, DigestContent
from sitemon.report.result import write_results
from sitemon.report.visits import visits_line
from tests.report.edited import edit, edited
from tests.support import results as make

BASE = "https://monitor.example"


def written(result, format="text"):
    out = io.StringIO()
    write_results([result], format, out, UTC)
    return out.getvalue()


def readable(result):
    email, digest = CheckContent(result, UTC).as_email(), DigestContent(make.digest(result), UTC).as_email()
    reports = [written(result, format) for format in ("text", "markdown", "html")]
    return [
        *reports,
        email.text,
        email.html,
        CheckContent(result, UTC).as_chat()[1],
        digest.text,
        digest.html,
    ]


def group_of(result):
    return Edits(result).group()


def test_an_edit_shows_in_every_format_and_is_not_called_quiet():
    result = edited(edit("/k%C3%BCche/topf", price=("49 EUR", "39 EUR")))
    assert (words.headline(result), words.result_badge(result).label) == ("changes on 1 page", "Changed")
    for text in readable(result):
        assert all(part in text for part in ("49 EUR", "39 EUR", "/küche/topf"))
        assert "no changes" not in text and "All quiet" not in text
    (row,) = csv.DictReader(io.StringIO(written(result, "csv")))
    assert (row["kind"], row["url"]) == ("edited", make.url("/k%C3%BCche/topf"))
    assert row["fields"] == "price: 49 EUR → 39 EUR"


def test_only_the_words_that_differ_are_marked():
    (diff,) = edit_row(
        edit("/a", text=("comes with three old seats now", "comes with ten new seats now"))
    ).diffs
    assert [list(filter(None, side[1::2])) for side in (diff.old, diff.new)] == [["three old"], ["ten new"]]
    assert diff.values == ("comes with three old seats now", "comes with ten new seats now")


def test_a_pages_text_stays_text():
    result = edited(edit("/a", title=("Old", "<img src=x> \x1b[2J")), robots_changes=("+ <img src=x>",))
    for page in (written(result, "html"), CheckContent(result, UTC).as_email().html):
        assert "<img" not in page and "&lt;img" in page
    assert "\x1b" not in written(result)


@pytest.mark.parametrize(
    ("field", "old", "new", "line"),
    [
        ("title", "Page {}", "Page {} | Acme", "Title gained “| Acme”"),
        ("title", "Acme: page {}", "Apex: page {}", "Title “Acme:” → “Apex:”"),
        ("title", "Page {}", "Untitled", "Title is now “Untitled”"),
        ("description", "About {}", "", "Description removed"),
        ("robots", "noindex", "", "Robots “noindex” removed"),
        ("robots", "", "nofollow", "Robots “nofollow” added"),
        ("schema", "Product", "", "Schema “Product” removed"),
        ("hreflang", "de https://a.test/de/{}", "", "Hreflang changed"),
        ("status", "200", "500", "Status 200 → 500"),
        ("canonical", "https://a.test/{}", "https://b.test/{}", "Canonical https://a.test → https://b.test"),
        ("canonical", "https://a.test/{}", "https://a.test/", "Canonical is now “https://a.test/”"),
        ("text", "{} ships in two days", "{} ships in five days", "Text “two” → “five”"),
    ],
)
def test_one_edit_to_many_pages_is_one_line(field, old, new, line):
    edits = (edit(f"/p/{n}", **{field: (old.format(n), new.format(n) or None)}) for n in range(30))
    group = group_of(edited(*edits))
    assert ([(rule.rule, rule.count) for rule in group.rules], [*group.rows(0)]) == ([(line, 30)], [])


def test_a_pages_own_edit_is_listed_beside_a_shared_one():
    edits = [edit(f"/p/{n}", title=(f"{n}", f"{n} | Acme")) for n in range(5)]
    edits[3].fields["price"] = ("1 EUR", "2 EUR")
    group = group_of(edited(*edits))
    assert (group.count, group.rules[0].count) == (5, 5)
    assert [(row.url, [diff.name for diff in row.diffs]) for row in group.rows(0)] == [
        (make.url("/p/3"), ["price"])
    ]


def test_what_an_alert_says_is_not_listed_again():
    facts = Facts(problems=ProblemFacts(counts=(Count(Presence.LISTED, "noindex", 2),)))
    alerts = (make.alert(Rule.BROKEN_PAGES, facts=facts),)
    hit = [edit(path, robots=(None, "noindex, follow")) for path in ("/a", "/b")]
    assert group_of(edited(*hit, alerts=alerts)) is None
    group = group_of(edited(*hit, edit("/c", robots=(None, "max-image-preview:none")), alerts=alerts))
    assert [row.url for row in group.rows(0)] == [make.url("/c")]
    assert group.note == "What the alert says of 2 pages is not repeated here."


def test_an_alert_about_a_protected_page_hides_no_other_page():
    examples = (Example(make.url("/a"), Presence.LISTED, "gone"),)
    alerts = (make.alert(Rule.PROTECTED, facts=Facts(problems=ProblemFacts(examples=examples))),)
    group = group_of(edited(*(edit(path, status=("200", "404")) for path in ("/a", "/b")), alerts=alerts))
    assert [row.url for row in group.rows(0)] == [make.url("/b")]


def test_a_lastmod_says_what_changed_or_that_nothing_did():
    changes = [make.redated(f"/{name}") for name in "abcd"]
    text = written(edited(edit("/a", h1=("One", "Two")), edit("/b"), changes=changes))
    ends = [line.rpartition("2026-02-02")[2].strip() for line in text.splitlines() if "2026-02-02" in line]
    assert ends == ["on the page: h1 changed", "on the page: nothing changed", "", ""]
    assert "Visits compared 2 of these pages: 1 changed, 1 did not." in text


def test_messages_fit_with_10_000_edits():
    result = edited(*(edit(f"/p/{n}", text=(f"é{n}" * 120, f"ü{n}" * 120)) for n in range(10_000)))
    email = CheckContent(result, UTC).as_email()
    assert len(email.html.encode()) + len(email.text.encode()) < 95_000
    assert "Page changes (10,000)" in email.text and "of 10,000 changes" in email.text
    assert len("".join(CheckContent(result, UTC).as_chat())) <= MAX_CHARACTERS


def test_filters_reach_page_changes():
    edits = edit("/a/1", h1=("x", "y")), edit("/b/1", h1=("x", "y"))
    result = edited(*edits, changes=[make.added("/a/2")], robots_changes=("+ Disallow: /x",))

    def found(kind=None, section=None):
        return words.headline(selection(kind, section, None).of(result))

    assert found(section="b") == "changes on 1 page"
    assert found("edited") == "changes on 2 pages"
    assert found("added") == "1 page added to /a"
    assert found("added,edited", "a") == "1 page added to /a; changes on 1 page"


def test_changed_lines_of_robots_txt_show_everywhere():
    result = make.result(robots_changes=("- Disallow: /old", "+ Disallow: /*.js"))
    assert words.headline(result) == "robots.txt changed"
    assert all("Disallow: /*.js" in text and "Disallow: /old" in text for text in readable(result))


def test_visits_are_one_line_with_the_inconclusive_ones_apart():
    problems = {"noindex": 3, "gone": 7}
    visits = VisitTotals(102, {"HTTP 429": 1, "a challenge page": 4}, 100, problems)
    assert visits_line(make.baseline(pages=2400, visits=visits)) == (
        "100 of 2,400 listed pages visited: 7 are 404 or otherwise gone, 3 more have noindex. "
        "Also visited: 2 pages outside the sitemap. "
        "5 visits were inconclusive: a challenge page (4), HTTP 429 (1)."
    )
    assert visits_line(make.result()) == ""


def test_an_open_alert_has_no_all_clear_above_it():
    visits = VisitTotals(159, {}, 39, {})
    assert "39 of 239 listed pages visited: no problem" in visits_line(make.result(pages=239, visits=visits))
    alarming = make.result(pages=239, visits=visits, alerts=(make.alert(),))
    assert not any("no problem" in text for text in readable(alarming))


def test_a_redirect_to_the_homepage_does_not_look_like_a_good_one():
    seen = {"verdict": Verdict.REDIRECTED, "status": 200, "hops": "301 302"}
    lost = seen | {"target": make.url("/"), "problem": "redirects-to-start"}
    changes = [make.removed(f"/p/{n}", **lost) for n in range(4)] + [make.removed("/p/ok", **seen)]
    result = make.result(changes + [make.moved(f"/a/{n}", f"/b/{n}", "/a/ → /b/", **lost) for n in range(3)])
    text = written(result)
    assert "Last visit to all 5 removed pages: 4 redirects-to-start, 1 redirected" in text
    assert "Last visit to all 3 old URLs: 3 redirects-to-start\n" in text
    assert "/p/0  [redirects-to-start]  redirects to https://shop.example/  status 301 → 302 → 200" in text
    heading, first, *_ = csv.reader(io.StringIO(written(result, "csv")))
    assert (heading[-5:-2], first[-5:-2]) == (
        ["problem", "status", "hops"],
        ["redirects-to-start", "200", "301 302"],
    )


def test_an_update_makes_no_claim_about_the_checks_changes():
    result = make.result(alerts=(make.alert(),), is_update=True, since=None)
    for text in (words.log_line(result), CheckContent(result, UTC).as_email().text):
        assert "212 pages removed" in text and "no changes" not in text
    assert "Found by visits after check 12" in CheckContent(result, UTC).as_email().text


def test_an_acknowledged_alert_is_neither_resolved_nor_green():
    accepted = make.alert(state=AlertState.ACKNOWLEDGED)
    email = DigestContent(make.digest(make.result(alerts=(accepted,))), UTC).as_email()
    assert "acknowledged as intended" in email.subject and "resolved" not in email.text.lower()
    assert "badge good" not in email.html and "box good" not in email.html
    both = make.result(alerts=(make.alert(Rule.ROBOTS, AlertState.RESOLVED), accepted))
    assert words.result_badge(both).label == "Acknowledged"


@pytest.mark.parametrize(
    ("alert", "page"),
    [
        (make.alert(Rule.MISSING, number=4), "problems?alert=4"),
        (make.alert(state=AlertState.RESOLVED), "changes?to=12"),
        (make.alert(Rule.ROBOTS), "changes?to=12"),
        (None, "changes?to=12"),
    ],
)
def test_a_link_opens_what_its_message_is_about(alert, page):
    assert result_link(BASE, make.result(site="a/b"), alert) == f"{BASE}/sites/a%2Fb/{page}"


def test_each_site_of_a_digest_has_its_link():
    busy = make.result([make.added("/a")], site="busy", since=make.check(5))
    digest = make.digest(make.accident(), busy, make.result(site="calm"), unchecked=["idle"])
    email = DigestContent(digest, UTC, BASE).as_email()
    for text in (email.text, email.html.replace("&amp;", "&"), DigestContent(digest, UTC, BASE).as_chat()[1]):
        assert f"{BASE}/sites/shop/problems?alert=0" in text
        assert f"{BASE}/sites/busy/changes?from=5&to=12" in text
    assert f'"{BASE}/sites/calm"' in email.html and f'"{BASE}/sites/idle"' in email.html
