"""The words of `robots`, `foreign_host` and `unreadable`: while open, and when resolved."""

import json

from sitemon.model.address import decoded
from sitemon.model.alert import Facts
from sitemon.model.text import counted, shorten, verb
from sitemon.report.phrases import Words, file_name, joined, listing, page_count, raw_path, shown_url


def of_robots(site: str, facts: Facts, was_notified: bool) -> Words:
    rules, examples = facts.robots.new_rules, [*map(decoded, facts.robots.examples)]
    sentences = [
        f"robots.txt has changed, and now blocks Googlebot from {counted(facts.pages, 'listed page')}: "
        f"{listing(examples, total=facts.pages)}.",
        f"New in the file: {listing(rules)}." if rules else "",
        "A staging robots.txt was probably deployed."
        * any(rule.partition(":")[2].strip() == "/" for rule in rules),
    ]
    advice = f"Take the rule out before Google stops crawling {verb(facts.pages, 'the page', 'them')}."
    return Words(f"robots.txt blocks Google from {page_count(facts.pages)}", joined(sentences), advice)


def end_of_robots(facts: Facts) -> Words:
    left = f"Only {facts.pages:,}" if facts.pages else "None"
    message = (
        f"{left} of the newly blocked pages {verb(facts.pages or 1, 'is', 'are')} still listed and blocked"
    )
    message += (
        f": {listing([*map(decoded, facts.robots.examples)], total=facts.pages)}." if facts.pages else "."
    )
    if facts.robots.pages_left:
        return Words("the pages that robots.txt blocks have left the sitemap", message)
    return Words("robots.txt lets Google in again", message)


def of_foreign_host(site: str, facts: Facts, was_notified: bool) -> Words:
    pages, hosts, example = facts.pages, facts.hosts.hosts, facts.hosts.example
    names = listing(hosts, 2)
    message = (
        f"{page_count(pages)} {verb(pages, 'is', 'are')} now listed under {names}, "
        + verb(len(hosts), "a host that is not this site's", "hosts that are not this site's")
        + (f", such as {shown_url(example)}. " if example else ". ")
        + "The sitemap was probably built with a staging or default base URL."
    )
    advice = "Correct the base URL in the build or the CMS, and deploy again."
    return Words(f"{page_count(pages)} listed under {names}", message, advice)


def end_of_foreign_host(facts: Facts) -> Words:
    names, pages = listing(facts.hosts.hosts, 2), facts.pages
    if facts.by_config:
        return Words("the new host is now the site's own", f"The config now names {names}.")
    left = f"Only {page_count(pages)} {verb(pages, 'is', 'are')} still" if pages else "No page is"
    headline = (
        f"{names} {verb(len(facts.hosts.hosts), 'has', 'have')} {'nearly ' * bool(pages)}left the sitemap"
    )
    return Words(headline, f"{left} listed under {names}.")


def of_unreadable(site: str, facts: Facts, was_notified: bool) -> Words:
    files = facts.files
    if files.visits_fail:
        message = (
            f"Most visits have been inconclusive for two checks or more ({files.visits_fail}). "
            "The sitemaps are still read, but a page that breaks would go unnoticed."
        )
        if "robots.txt" in files.visits_fail:
            hint = "If it is meant to stay, `obey_robots = false` lets sitemon visit all the same."
            return Words(
                "robots.txt keeps sitemon from the pages",
                message,
                "Take out the rule that blocks them.",
                hint,
            )
        advice = (
            "Let sitemon through the firewall or bot protection, and check that the pages open in a browser."
        )
        return Words("the pages cannot be visited", message, advice)
    sentences = [f"{shown_url(url)} keeps failing: {error.rstrip('.')}." for url, error in files.failing]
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
        "Search engines may be failing too. Open the URL yourself, and check the server and any firewall."
    )
    name = file_name(files.failing[0][0]) if files.count == 1 else counted(files.count, "file")
    return Words(f"{name} cannot be read", joined(sentences), advice)


def end_of_unreadable(facts: Facts) -> Words:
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
