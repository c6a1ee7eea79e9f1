import re
from datetime import UTC
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from sitemon.model.alert import AlertState, Rule
from sitemon.model.change import Kind, Verdict
from sitemon.model.insight import Reason, Unusual
from sitemon.model.visit import PageChange, VisitTotals
from sitemon.report import messages
from sitemon.report.messages import CheckContent, DigestContent, TrialContent
from tests.support import results as make

LINK = "https://sitemon.example/sites/shop"


def encoded_size(mail, encoding):
    message = EmailMessage(SMTP)
    message.set_content(mail.text, cte=encoding)
    message.add_alternative(mail.html, subtype="html", cte=encoding)
    return len(message.as_bytes())


def wordy(filler):
    """A result in which every text is far too long."""
    long = filler * 1300
    changes = [
        make.added(f"/{n}{long}/a", kind, title=long)
        for kind in (Kind.ADDED, Kind.RESTORED)
        for n in range(16)
    ]
    changes += [make.moved(f"/{n}{long}", f"/new{n}{long}", f"{n // 3}{long}") for n in range(48)]
    return make.result(
        changes,
        files=tuple(make.failed_file(f"/{n}{long}", error=long) for n in range(20)),
        alerts=tuple(make.alert(rule, headline=long, message=long, advice=long) for rule in Rule),
    )


def in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    return positions == sorted(positions)


def test_an_email_leads_with_what_to_do():
    mail = CheckContent(make.accident(), UTC, LINK).as_email()
    assert mail.subject == "shop: 212 pages removed from /products (80 gone)"
    for body in (mail.text, mail.html):
        assert in_order(body, "What to do", "/products/trail-shoe-0", "How to choose winter boots")
        assert LINK in body and "lists every change" in body
    assert mail.csv.count(b"\n") == 1 + 217


def test_an_email_needs_no_stylesheet_or_script():
    body = CheckContent(make.accident(), UTC).as_email().html
    assert '<h1 style="' in body
    assert not any(part in body for part in ("var(", "<svg", "<script", "<link", "<img", "dashboard"))


def test_no_changes_no_attachment():
    assert CheckContent(make.outage(), UTC).as_email().csv is None


def test_a_cut_attachment_is_announced(monkeypatch):
    monkeypatch.setattr(messages, "MAX_CSV_BYTES", 2000)
    mail = CheckContent(make.accident(), UTC).as_email()
    rows = mail.csv.count(b"\n") - 1
    for body in (mail.text, mail.html):
        assert f"lists {rows} of 217 changes" in body and "sitemon diff shop" in body


@pytest.mark.parametrize("filler", ["x", "&", "😀"])
def test_messages_fit_whatever_the_length_of_their_texts(filler):
    result = wordy(filler)
    digest = make.digest(result, result, unchecked=[filler * 1300] * 60)
    for mail in (CheckContent(result, UTC, LINK).as_email(), DigestContent(digest, UTC, LINK).as_email()):
        assert max(encoded_size(mail, "base64"), encoded_size(mail, "quoted-printable")) < 100_000
    for title, body in (
        CheckContent(result, UTC, LINK).as_chat(),
        DigestContent(digest, UTC, LINK).as_chat(),
    ):
        assert len(title + body) < 1800 and body.endswith(LINK)


def test_a_strangers_markup_and_scheme_stay_text_in_an_email():
    result = make.result([make.added("javascript:alert(1)", title="<img src=x>")], site="<b id=x>")
    for mail in (CheckContent(result, UTC).as_email(), DigestContent(make.digest(result), UTC).as_email()):
        assert "&lt;img" in mail.html
        assert not any(part in mail.html for part in ("<img", "<b id", 'href="javascript'))


def test_a_digest_has_alerts_first_then_trouble_then_the_busiest():
    few = make.result([make.added("/a")], site="few")
    digest = make.digest(
        few, make.migration(site="many"), make.outage(site="down"), make.accident(site="hit")
    )
    mail = DigestContent(digest, UTC).as_email()
    assert mail.subject == "Sitemap digest: 1 site needs action, 1 not fully read, 2 changed"
    assert in_order(mail.text, *(f"\n{site}\n=" for site in ("hit", "down", "many", "few")))
    assert mail.text.count("/blog/post-") == 1


def test_a_digest_lists_new_pages_with_their_titles():
    result = make.result([make.added(path, title=f"Title {path[-1]}") for path in ("/blog/a", "/features/b")])
    mail = DigestContent(make.digest(result), UTC).as_email()
    assert mail.subject == "Sitemap digest: shop: 2 pages added"
    for body in (mail.text, mail.html):
        assert in_order(body, "Launched", "Title a", "Title b")


def test_a_digest_shows_a_client_no_lastmod_and_no_chain_of_statuses():
    redirect = make.removed("/a", verdict=Verdict.REDIRECTED, status=200, hops="301", target=make.url("/b"))
    results = make.result([redirect, make.redated("/c")]), make.result([make.redated("/d")], site="calm")
    mail = DigestContent(make.digest(*results), UTC).as_email()
    assert "redirects to /b" in mail.text and "1 quiet site: calm." in mail.text
    assert "lastmod" not in mail.text.lower() and "301" not in mail.text


def test_a_fixed_fault_is_in_the_past_tense():
    raised = make.alert(fault="12 pages have noindex", past_fault="12 pages had noindex")
    for later, said in (((), "have"), ((make.alert(state=AlertState.RESOLVED),), "had")):
        text = DigestContent(make.digest(make.result(alerts=(raised, *later))), UTC).as_email().text
        assert set(re.findall(r"12 pages (\w+) noindex", text)) == {said}


def test_only_sites_that_were_read_and_did_not_change_are_quiet():
    results = make.result(site="calm"), make.restamp(site="rebuilt"), make.outage(site="down")
    digest = make.digest(*results, unchecked=["forgotten"])
    mail = DigestContent(digest, UTC).as_email()
    for body in (mail.text, mail.html, DigestContent(digest, UTC).as_chat()[1]):
        assert "2 quiet sites: calm, rebuilt." in body and "Not checked in this period: forgotten." in body
        assert "could not be read" in body


def test_a_quiet_digest_says_so():
    assert (
        DigestContent(make.digest(make.result()), UTC).as_email().subject
        == "Sitemap digest: All quiet on 1 site"
    )


def test_an_alert_that_came_and_went_in_the_period_needs_no_action():
    alerts = make.alert(opened_in=10), make.alert(state=AlertState.RESOLVED, opened_in=10)
    mail = DigestContent(make.digest(make.result(alerts=alerts)), UTC).as_email()
    assert "fixed after" in mail.text and "What to do" not in mail.text and "quiet" not in mail.text
    assert mail.subject == "Sitemap digest: shop: 212 pages removed from /products (80 gone), since fixed"


def test_an_unusual_event_hides_no_fixed_incident_in_a_digest_s_overview():
    alerts = make.alert(opened_in=10), make.alert(state=AlertState.RESOLVED, opened_in=10)
    unusual = (
        Unusual(
            Reason.NEW_SECTION, kind=Kind.ADDED, section="/a", pages=1, at=make.NOW, checks=5, examples=()
        ),
    )
    digest = make.digest(make.result([make.added("/a/1")], alerts=alerts, unusual=unusual))
    assert "since fixed" in DigestContent(digest, UTC).as_chat()[1]


def test_a_digest_of_500_sites_fits_and_accounts_for_all():
    changes = [make.added(f"/blog/post-{n}", title="A new post") for n in range(20)]
    digest = make.digest(*(make.result(changes, site=f"site-{n}") for n in range(499)), make.accident())
    mail = DigestContent(digest, UTC).as_email()
    assert encoded_size(mail, "base64") < 100_000
    assert "What to do" in mail.text and "Not shown: 450 sites changed." in mail.text
    assert b"site-498," in mail.csv
    assert "shop  [Action needed]" in DigestContent(digest, UTC).as_chat()[1]


def test_a_chat_message_has_the_advice_and_some_pages():
    title, body = CheckContent(make.accident(), UTC).as_chat()
    assert title.startswith("shop: 212 pages removed")
    assert in_order(body, "What to do", make.url("/products/trail-shoe-0"))


def test_the_trial_email_names_its_channel():
    mail = TrialContent("team", make.NOW).as_email()
    assert all("team" in part for part in (mail.subject, mail.text, mail.html)) and mail.csv is None


def test_the_footer_claims_no_more_than_the_csv_file_holds():
    robots = make.result([make.added("/new")], robots_changes=("+ Disallow: /",))
    assert "lists every change to the sitemap." in CheckContent(robots, UTC).as_email().text
    edits = [PageChange(make.url("/a"), {"robots": (None, "noindex")})]
    noindex = make.result(page_changes=edits, visits=VisitTotals(40, edited=1), alerts=(make.alert(),))
    mail = CheckContent(noindex, UTC).as_email()
    assert "lists the changes that visits have found on 1 page." in mail.text
    assert mail.csv.count(b"\n") == 1 + 1
    later = CheckContent(make.result(is_update=True, alerts=(make.alert(),)), UTC).as_email()
    assert later.csv is None and "CSV" not in later.text
