"""An alert in words, made from its facts whenever it is shown."""

import json
import shlex
from collections.abc import Callable

from sitemon.model.address import decoded
from sitemon.model.alert import (
    Alert,
    AlertRecord,
    AlertState,
    EventKind,
    Facts,
    Rule,
)
from sitemon.model.text import counted, shorten, verb
from sitemon.report.page_alerts import (
    end_of_broken,
    end_of_missing,
    end_of_protected,
    end_of_removals,
    of_broken,
    of_missing,
    of_protected,
    of_removals,
)
from sitemon.report.phrases import (
    Words,
    address,
    file_name,
    joined,
    listing,
    page_count,
    raw_path,
)

_FLAPPING = (
    "This came back within a day of being resolved, so it is flapping: perhaps servers or builds differ. "
    "The alert now stays open, with no further message about these pages, until three checks in a row "
    "are clear."
)


def describe(site: str, record: AlertRecord, event: EventKind, facts: Facts) -> Alert:
    state, (of_trouble, of_end) = event.state, _RULES[record.rule]
    is_clear = facts.is_clear and state is not AlertState.RESOLVED
    remedy, clicks_at = "", None
    if facts.words:
        headline, message, advice = facts.words
    elif state is AlertState.RESOLVED:
        headline, message, advice, _ = of_end(facts)
    elif is_clear:
        headline, message, advice, _ = of_end(facts)
        headline, message = (
            f"flapping: {headline} for now",
            f"{message} The alert closes after three clear checks in a row.",
        )
    else:
        headline, message, remedy, hint = of_trouble(site, facts, state is AlertState.OPEN)
        command = f"sitemon ack {shlex.quote(site)} --rule {record.rule}"
        advice = joined([remedy, hint, f"If this was intended, close the alert with `{command}`."])
        if facts.clicks and facts.clicks_at:
            share = 100 * facts.clicks / facts.site_clicks
            at_risk = (
                f"{counted(facts.clicks, 'click')} ({'<1' if share < 1 else f'{share:.0f}'}% of the site's)"
            )
            headline += f", with {at_risk}"
            message += f" At risk are {at_risk}."
            clicks_at = facts.clicks_at
        if event is EventKind.FLAPPING:
            headline, message = f"flapping: {headline}", f"{message} {_FLAPPING}"
    if state is AlertState.ACKNOWLEDGED:
        message, advice = f"It was accepted as it stood. {message}", ""
    if facts.is_competitor:
        advice = ""
        if facts.by_config:
            headline, message = "the site is now watched as a competitor", "Its pages raise no alerts."
    opened = record.opened_in, record.opened_at
    reminder = event is EventKind.REMINDER
    return Alert(
        record.rule,
        state,
        headline,
        message,
        advice,
        *opened,
        reminder,
        facts.pages,
        record.number,
        facts,
        remedy if advice else "",
        clicks_at,
    )


def _robots(site: str, facts: Facts, is_old: bool) -> Words:
    rules, examples = facts.robots.new_rules, [*map(decoded, facts.robots.examples)]
    sentences = [
        f"robots.txt has changed, and now bars Googlebot from {counted(facts.pages, 'listed page')}: "
        f"{listing(examples, total=facts.pages)}.",
        f"New in the file: {listing(rules)}." if rules else "",
        "A staging robots.txt was probably deployed."
        * any(rule.partition(":")[2].strip() == "/" for rule in rules),
    ]
    advice = f"Take the rule out before Google stops crawling {verb(facts.pages, 'the page', 'them')}."
    return Words(f"robots.txt bars Google from {page_count(facts.pages)}", joined(sentences), advice)


def _robots_end(facts: Facts) -> Words:
    left = f"Only {facts.pages:,}" if facts.pages else "None"
    message = (
        f"{left} of the newly barred pages {verb(facts.pages or 1, 'is', 'are')} still listed and barred"
    )
    message += (
        f": {listing([*map(decoded, facts.robots.examples)], total=facts.pages)}." if facts.pages else "."
    )
    if facts.robots.pages_left:
        return Words("the pages that robots.txt bars have left the sitemap", message)
    return Words("robots.txt lets Google in again", message)


def _foreign_host(site: str, facts: Facts, is_old: bool) -> Words:
    pages, hosts, example = facts.pages, facts.hosts.hosts, facts.hosts.example
    names = listing(hosts, 2)
    message = (
        f"{page_count(pages)} {verb(pages, 'is', 'are')} now listed under {names}, "
        + verb(len(hosts), "a host that is not this site's", "hosts that are not this site's")
        + (f", such as {address(example)}. " if example else ". ")
        + "The sitemap was probably built with a staging or default base address."
    )
    advice = "Correct the base address in the build or the CMS, and deploy again."
    return Words(f"{page_count(pages)} listed under {names}", message, advice)


def _foreign_host_end(facts: Facts) -> Words:
    names, pages = listing(facts.hosts.hosts, 2), facts.pages
    if facts.by_config:
        return Words("the new host is now the site's own", f"The config now names {names}.")
    left = f"Only {page_count(pages)} {verb(pages, 'is', 'are')} still" if pages else "No page is"
    headline = (
        f"{names} {verb(len(facts.hosts.hosts), 'has', 'have')} {'nearly ' * bool(pages)}left the sitemap"
    )
    return Words(headline, f"{left} listed under {names}.")


def _unreadable(site: str, facts: Facts, is_old: bool) -> Words:
    files = facts.files
    if files.visits_fail:
        message = (
            f"Most visits have been inconclusive for two checks or more ({files.visits_fail}). "
            "The sitemaps are still read, but a page that breaks would go unnoticed."
        )
        advice = (
            "Let sitemon through the firewall or bot protection, and check that the pages open in a browser."
        )
        return Words("the pages cannot be visited", message, advice)
    sentences = [f"{address(url)} keeps failing: {error.rstrip('.')}." for url, error in files.failing]
    if files.is_down:
        error = files.failing[0][1].rstrip(".")
        message = f"For two checks or more, neither robots.txt nor any sitemap could be read: {error}."
        advice = "Open the site yourself. If it works for you, check whether a firewall keeps sitemon out."
        return Words("the site is down or cannot be reached", message, advice)
    if more := files.count - len(sentences):
        sentences.append(f"{counted(more, 'more file')} {verb(more, 'fails', 'fail')} too.")
    if files.sees_nothing:
        sentences.append("Meanwhile sitemon sees none of the site's pages.")
    elif files.holds_back:
        sentences.append("Meanwhile a missing page counts as removed only if a visit finds it gone.")
    if sitemaps := [path for url, _ in files.failing if (path := raw_path(url)) != "/robots.txt"]:
        which = verb(len(sitemaps), "it", "them") if len(sitemaps) == files.count else listing(sitemaps)
        warning = ", but then nothing is left to watch" * files.sees_nothing
        globs = json.dumps([shorten(path, 500) for path in sitemaps])
        sentences.append(f"To leave {which} out, set `ignore_sitemaps = {globs}`{warning}.")
    else:
        sentences.append("robots.txt cannot be left out.")
    advice = (
        "Search engines may be failing too. Open the address yourself, and check the server and any firewall."
    )
    name = file_name(files.failing[0][0]) if files.count == 1 else counted(files.count, "file")
    return Words(f"{name} cannot be read", joined(sentences), advice)


def _unreadable_end(facts: Facts) -> Words:
    files = facts.files
    if not files.ended_count:
        return Words("the pages can be visited again", "Visits to the site's pages no longer fail.")
    names, are = (
        listing([*map(file_name, files.ended)], total=files.ended_count),
        verb(files.ended_count, "is", "are"),
    )
    if files.read_again == files.ended_count:
        return Words(
            "the site is back" if files.is_down else f"{names} can be read again",
            f"{names} can be read again.",
        )
    fate = "can be read again, or " * bool(files.read_again)
    fate += f"{are} no longer among the files that sitemon reads"
    return Words(f"{names} {are} no longer failing", f"{names} {fate}.")


_RULES: dict[Rule, tuple[Callable[[str, Facts, bool], Words], Callable[[Facts], Words]]] = {
    Rule.REMOVALS: (of_removals, end_of_removals),
    Rule.BROKEN_PAGES: (of_broken, end_of_broken),
    Rule.PROTECTED: (of_protected, end_of_protected),
    Rule.MISSING: (of_missing, end_of_missing),
    Rule.ROBOTS: (_robots, _robots_end),
    Rule.FOREIGN_HOST: (_foreign_host, _foreign_host_end),
    Rule.UNREADABLE: (_unreadable, _unreadable_end),
}
