"""The edits of a period as a client reads them: those of content apart from technical ones."""

from dataclasses import replace
from typing import NamedTuple

from sitemon.core.spool import Spool
from sitemon.insights.differences import prices_in
from sitemon.model.period import SitePeriod
from sitemon.model.result import Result
from sitemon.model.visit import PageChange, PageEdits
from sitemon.report.edits import Alerted, edited_pages
from sitemon.report.words import CONTENT_FIELDS

_TEXT_PRICES = "prices in the text"


class ClientEdits(NamedTuple):
    content: Result
    technical: Result  # such as a page's status, robots tag or canonical


def client_edits(site: SitePeriod) -> ClientEdits:
    """Without what an incident has said. Of a text edit remain its changed prices, or that it was made."""
    alerted = Alerted([alert for one in site.incidents for alert in (one.alert, *one.alert.others)])
    content, technical = Spool[PageChange](), Spool[PageChange]()
    for edit in edited_pages(site.result):
        fields = alerted.others(edit)
        if of_content := {name: values for name, values in fields.items() if name in CONTENT_FIELDS}:
            text = _text_in_short(*of_content.pop("text")) if "text" in fields else {}
            content.append(PageChange(edit.url, of_content | text))
        if others := {name: values for name, values in fields.items() if name not in CONTENT_FIELDS}:
            technical.append(PageChange(edit.url, others))

    def with_only(edits: Spool[PageChange]) -> Result:
        visits = replace(site.result.visits, edited=len(edits))
        return replace(site.result, alerts=(), page_changes=edits, visits=visits)

    return ClientEdits(with_only(content), with_only(technical))


def _text_in_short(old: str | None, new: str | None) -> PageEdits:
    before, after = (dict.fromkeys(prices_in(text or "")) for text in (old, new))
    went, came = [one for one in before if one not in after], [one for one in after if one not in before]
    # A price on one side alone may only have been cut from the other's excerpt.
    return {_TEXT_PRICES: (", ".join(went), ", ".join(came))} if went and came else {"text": (None, None)}
