"""Emails keep to what Gmail and Outlook for Windows can both show."""

import re
from datetime import UTC

import lxml.html
import pytest

from sitemon.report.messages import CheckContent, DigestContent
from tests.report.edited import edit, edited
from tests.support import results as make

LINK = "https://sitemon.example/sites/shop"
RESULTS = {
    **{
        one.__name__: one() for one in (make.accident, make.migration, make.restamp, make.outage, make.repair)
    },
    "edits": edited(edit("/plans", text=("with three seats", "with eleven seats"))),
    "competitor": make.result(
        [make.added(f"/blog/{n}", title="Tents") for n in range(9)], is_competitor=True
    ),
}
LACKING = re.compile(r"var\(|--[a-z]|calc\(|color-mix|url\(|:\s*(inline-)?(flex|grid)|position:|\drem\b")


@pytest.mark.parametrize("name", [*RESULTS, "digest"])
def test_an_email_uses_nothing_that_a_mail_program_lacks(name):
    digest = make.digest(*RESULTS.values())
    mail = (
        DigestContent(digest, UTC, LINK).as_email()
        if name == "digest"
        else CheckContent(RESULTS[name], UTC, LINK).as_email()
    )
    tree = lxml.html.fromstring(mail.html)
    assert not tree.xpath("//svg | //img | //link | //script | //details | //form | //*[@src]")
    sheet, inline = "".join(tree.xpath("//style/text()")), tree.xpath("//@style")
    assert inline and not LACKING.search(" ".join([sheet, *inline]))
    assert len(sheet.encode()) < 16_000
    # Outlook drops media queries, so they may change colours and nothing else.
    assert set(re.findall(r"[{;]\s*([a-z-]+)\s*:[^{};]*(?=[;}])", sheet)) <= {
        "background",
        "color",
        "border-color",
    }
    assert tree.xpath("/html/body//table//h1[@style]")
    assert all(address.startswith(("http://", "https://")) for address in tree.xpath("//@href"))
