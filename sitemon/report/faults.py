"""What is wrong with listed pages, in words that do not date."""

from sitemon.model.alert import Facts, Rule
from sitemon.model.problem import Presence
from sitemon.model.text import counted
from sitemon.report.causes import found
from sitemon.report.page_phrases import findings, main_section, merged_by_kind
from sitemon.report.phrases import listing, protected_name


def listed_fault(rule: Rule, facts: Facts) -> str:
    """Empty where the alert's headline serves."""
    problems = facts.problems
    if not problems.counts:
        return ""
    first, *rest = merged_by_kind(problems.counts)
    if rule is Rule.BROKEN_PAGES:
        section = main_section(facts, share=1)
        pages = "at least " * problems.more_expected + counted(first.pages, "page")
        lead = " ".join(filter(None, (pages, section and f"in {section}", found(first))))
        return listing([lead, *findings(rest)], len(rest) + 1)
    if (
        rule is Rule.PROTECTED
        and facts.pages == 1
        and first.presence is Presence.LISTED
        and problems.examples
    ):
        return f"{protected_name(problems.examples[0])} {found(first)}"
    return ""
