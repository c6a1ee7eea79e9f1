"""The words of the rules about a site as a whole: while an alert is open, and once it is resolved."""

import json

from sitemon.model.address import decoded
from sitemon.model.alert import Facts, FileFacts, Rule
from sitemon.model.certificate import EXPIRED
from sitemon.model.text import counted, shorten, verb
from sitemon.model.visit import WALL
from sitemon.report import certificates
from sitemon.report.phrases import Row, Words, file_name, listing, page_count, raw_path, shown_url


def _robots(facts: Facts) -> Words:
    rules, pages = facts.robots.new_rules, page_count(facts.pages)
    blocks_all = any(rule.partition(":")[2].strip() == "/" for rule in rules)
    return Words(
        f"robots.txt blocks Google from {pages}",
        [
            ("Pages", f"{facts.pages:,} in the sitemap, newly blocked for Googlebot"),
            ("New in robots.txt", listing(rules)),
            ("Examples", _blocked(facts)),
        ],
        cause="A staging robots.txt was probably deployed." if blocks_all else "",
        remedy=f"Take the rule out before Google stops crawling {verb(facts.pages, 'the page', 'them')}.",
        past_fault=f"robots.txt blocked Google from {pages}",
    )


def _robots_resolved(facts: Facts) -> Words:
    headline = "robots.txt lets Google in again"
    if facts.robots.pages_left:
        headline = "the pages that robots.txt blocks have left the sitemap"
    remaining = _blocked(facts) if facts.pages else "none of this alert's pages"
    return Words(headline, [("Still listed and blocked", remaining)])


def _blocked(facts: Facts) -> str:
    return listing([*map(decoded, facts.robots.examples)], total=facts.pages)


def _foreign_host(facts: Facts) -> Words:
    pages, hosts = facts.pages, listing(facts.hosts.hosts, 2)
    return Words(
        f"{page_count(pages)} listed under {hosts}",
        [
            ("Pages", f"{pages:,} in the sitemap"),
            ("Host", f"{hosts}, which this site does not use"),
            ("Example", shown_url(facts.hosts.example or "")),
        ],
        cause="The sitemap was probably built with a staging or default base URL.",
        remedy="Correct the base URL in the build or the CMS, and deploy again.",
        past_fault=f"{page_count(pages)} {verb(pages, 'was', 'were')} listed under {hosts}",
    )


def _foreign_host_resolved(facts: Facts) -> Words:
    hosts, pages = listing(facts.hosts.hosts, 2), facts.pages
    if facts.by_config:
        return Words("the new host is now the site's own", [("Reason", f"The config now names {hosts}.")])
    has = verb(len(facts.hosts.hosts), "has", "have")
    return Words(
        f"{hosts} {has} {'nearly ' if pages else ''}left the sitemap",
        [("Still listed there", page_count(pages) if pages else "no page")],
    )


def _unreadable(facts: Facts) -> Words:
    files = facts.files
    errors = [files.visits_fail] if files.visits_fail else [error for _, error in files.failing]
    if (files.visits_fail or files.is_down) and any(error.startswith(EXPIRED) for error in errors):
        return certificates.expired()
    if files.visits_fail:
        return _pages_unreadable(files.visits_fail)
    if files.is_down:
        return Words(
            "the site is down or cannot be reached",
            [
                ("Problem", "For two checks or more, neither robots.txt nor any sitemap could be read."),
                ("Error", files.failing[0][1]),
            ],
            remedy="Open the site yourself. If it works for you, check whether a firewall keeps sitemon out.",
            past_fault="the site was down or could not be reached",
        )
    name = file_name(files.failing[0][0]) if files.count == 1 else counted(files.count, "file")
    more, meanwhile = files.count - len(files.failing), ""
    if files.sees_nothing:
        meanwhile = "sitemon sees none of the site's pages."
    elif files.holds_back:
        meanwhile = "A page that is no longer listed counts as removed only once a visit finds it gone."
    return Words(
        f"{name} cannot be read",
        [
            *(("Keeps failing", f"{shown_url(url)}: {error}") for url, error in files.failing),
            ("Others", counted(more, "more file") if more else ""),
            ("Meanwhile", meanwhile),
            _how_to_ignore(files),
        ],
        remedy="Search engines may be failing too. Open the URL yourself. Check the server and any firewall.",
        past_fault=f"{name} could not be read",
    )


def _pages_unreadable(why: str) -> Words:
    rows = [
        ("Problem", "For two checks or more, most visits to pages have failed."),
        ("Reason", why),
        ("Meanwhile", "The sitemaps are still read, but a page that breaks would go unnoticed."),
    ]
    if why.startswith(WALL):
        return Words(
            "most pages give one and the same answer",
            [("Problem", f"For two checks or more, most pages have sent {why}, with status 200."), rows[-1]],
            cause="It may be a firewall or a waiting room, or the site may be like that for everyone.",
            remedy="Open a few pages in a browser. If they work, let sitemon through the firewall.",
            past_fault="most pages gave one and the same answer",
        )
    if "robots.txt" in why:
        return Words(
            "robots.txt keeps sitemon from the pages",
            rows,
            remedy="Take out the rule that blocks them.",
            hint="If it is meant to stay, `obey_robots = false` lets sitemon visit all the same.",
            past_fault="robots.txt kept sitemon from the pages",
        )
    return Words(
        "the pages cannot be visited",
        rows,
        remedy="Let sitemon through the firewall or bot protection. Check that the pages open in a browser.",
        past_fault="the pages could not be visited",
    )


def _how_to_ignore(files: FileFacts) -> Row:
    sitemaps = [shorten(path, 500) for url, _ in files.failing if (path := raw_path(url)) != "/robots.txt"]
    if not sitemaps:
        return "Note", "robots.txt cannot be left out."
    warning = ", but then nothing is left to watch" if files.sees_nothing else ""
    return "If no longer used", f"Set `ignore_sitemaps = {json.dumps(sitemaps)}`{warning}."


def _unreadable_resolved(facts: Facts) -> Words:
    files = facts.files
    if not files.ended_count:
        return Words("the pages can be visited again")
    names = listing([*map(file_name, files.ended)], total=files.ended_count)
    if files.read_again == files.ended_count:
        return Words(
            "the site is back" if files.is_down else f"{names} can be read again", [("Read again", names)]
        )
    label = "Read again, or no longer read" if files.read_again else "No longer read"
    return Words(f"{names} {verb(files.ended_count, 'is', 'are')} no longer failing", [(label, names)])


WHILE_OPEN = {
    Rule.ROBOTS: _robots,
    Rule.FOREIGN_HOST: _foreign_host,
    Rule.CERTIFICATE: certificates.while_due,
    Rule.UNREADABLE: _unreadable,
}
WHEN_RESOLVED = {
    Rule.ROBOTS: _robots_resolved,
    Rule.FOREIGN_HOST: _foreign_host_resolved,
    Rule.CERTIFICATE: certificates.when_renewed,
    Rule.UNREADABLE: _unreadable_resolved,
}
