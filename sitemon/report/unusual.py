"""An unusual event in words: what happened, and why that is unusual."""

from sitemon.model.address import TOP_LEVEL
from sitemon.model.change import Kind
from sitemon.model.insight import Edit, Reason, Unusual
from sitemon.model.text import counted, shorten
from sitemon.report.phrases import place_name
from sitemon.report.roles import OWN, Role

_QUOTED = 80


def unusual_headline(one: Unusual, role: Role = OWN) -> str:
    pages, place = counted(one.pages, "page"), place_name(one.section)
    if one.edit:
        return f"the {one.edit.field} changed on {pages}"
    if one.reason is Reason.NEW_SECTION:
        return f"new section {place}, with {pages}"
    if one.kind is Kind.REMOVED:
        return f"{pages} {role.kinds[Kind.REMOVED].verb} from {place}"
    if one.reason is Reason.RARE_LOSS:
        return f"{pages} moved from {place} with no working redirect"
    if one.kind is Kind.ADDED:
        return f"{pages} {role.added_to} {place}"
    return f"{pages} {one.kind} {'from' if one.kind is Kind.MOVED else 'in'} {place}"


def unusual_reason(one: Unusual) -> str:
    place, checks = place_name(one.section), counted(one.checks, "check")
    if one.edit:
        return (
            f"Each of them has the same edit: {_edit(one.edit)}. Pages that were not visited may have it too."
        )
    if one.reason is Reason.NEW_SECTION:
        return f"The site listed no page under {place} before."
    if one.reason is Reason.SURGE:
        usual = f"at most {counted(one.usual, 'page')}" if one.usual else "no page"
        before = f"In the {checks} before, {place} usually had {usual} {one.kind} in a check."
        return f"That is far more than usual. {before}"
    subject = "The top level" if one.section == TOP_LEVEL else place
    if one.reason is Reason.SECTION_LOSS:
        share = "all" if one.pages >= one.size else f"{one.pages:,}"
        return f"{subject} has lost {share} of its {one.size:,} pages."
    if one.usual:
        return f"{subject} has lost pages in only {one.usual:,} of {checks}."
    return f"{subject} has lost no page in {checks}."


def _edit(edit: Edit) -> str:
    went, came = (f"“{shorten(text or '', _QUOTED)}”" for text in (edit.went, edit.came))
    if edit.went is None:
        return f"it is now {came}" if edit.came else "it was removed"
    if edit.went and edit.came:
        return f"{went} became {came}"
    return f"it gained {came}" if edit.came else f"it lost {went}"
