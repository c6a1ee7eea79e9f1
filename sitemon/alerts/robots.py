"""A changed robots.txt newly bars Googlebot from listed pages."""

from dataclasses import replace
from datetime import timedelta

from sitemon.alerts.evidence import Evidence, Over, count, if_intended, mostly_back, some_of, verb
from sitemon.model.address import as_key, host_of, path_of, without_www
from sitemon.model.alert import Rule
from sitemon.model.watch import RobotsGap, Trouble
from sitemon.parse.robots import Robots

AGENT = "Googlebot"
LONGEST_GAP = timedelta(days=1)


def detect(evidence: Evidence, known: Trouble | None) -> Trouble | None:
    before, now = evidence.robots_before, evidence.robots_now
    if before is None or now is None or _rules(before) == _rules(now):
        return None
    # Going back to the good file bars again what only the bad one let through. That is no news.
    incident = evidence.watch.incident(Rule.ROBOTS)
    earlier = [before, incident.trouble.good_robots] if incident else [before]
    if evidence.watch.robots_gap:
        earlier.append(evidence.watch.robots_gap.last_text)
    barred, examples = _newly_barred(evidence, *earlier)
    if not barred:
        return None
    good = known.good_robots if known else before
    total = max(barred, _newly_barred(evidence, good)[0]) if known else barred
    old_rules = set(_rules(before))
    new_rules = [line for line in _rules(now) if line not in old_rules and "disallow" in line.lower()]
    message = f"robots.txt has changed, and now bars Googlebot from {count(barred, 'listed page')}: "
    message += f"{some_of(examples, barred)}."
    if new_rules:
        message += f" New in the file: {some_of(new_rules)}."
    if any(rule.partition(":")[2].strip() == "/" for rule in new_rules):
        message += " A staging robots.txt was probably deployed."
    advice = f"Take the rule out before Google stops crawling {verb(barred, 'the page', 'them')}."
    headline = f"robots.txt bars Google from {count(total)}"
    return Trouble(headline, message, f"{advice} {if_intended(evidence.site.name)}", total, good_robots=good)


def follow(evidence: Evidence, known: Trouble) -> Trouble | Over:
    if evidence.robots_now is None or (
        evidence.robots_now == evidence.robots_before and not evidence.pages_changed
    ):
        return known
    barred, _ = _newly_barred(evidence, known.good_robots)
    if not mostly_back(barred, known.size):
        return replace(known, headline=f"robots.txt bars Google from {count(barred)}")
    left = f"Only {barred:,}" if barred else "None"
    message = f"{left} of the newly barred pages {verb(barred or 1, 'is', 'are')} still listed and barred."
    if evidence.robots_now == evidence.robots_before:
        return Over("the pages that robots.txt bars have left the sitemap", message)
    return Over("robots.txt lets Google in again", message)


def gap(evidence: Evidence) -> RobotsGap | None:
    """Rules that come back after a short gap are not new, unless they were a cause for alarm."""
    if evidence.robots_now or evidence.watch.incident(Rule.ROBOTS):
        return None
    if known := evidence.watch.robots_gap:
        return known if evidence.now - known.since <= LONGEST_GAP else None
    before, url = evidence.robots_before, evidence.site.url
    # A launch often deletes a file that barred everything, and its return is the classic accident.
    if before and Robots(before, url).allows(as_key(url), AGENT):
        return RobotsGap(evidence.now, before)
    return None


def _rules(text: str) -> list[str]:
    """Without the lines that cannot bar anything, so that editing those does not walk the whole site."""
    lines = (line.partition("#")[0].strip() for line in text.splitlines())
    return [line for line in lines if line and not line.lower().startswith("sitemap")]


def _newly_barred(evidence: Evidence, *earlier: str) -> tuple[int, list[str]]:
    """How many listed pages are barred now that all these texts allowed, and the first few."""
    url, host = evidence.site.url, evidence.own_host
    olds, new = [Robots(text, url) for text in earlier], Robots(evidence.robots_now or "", url)
    barred, examples = 0, []
    for key in evidence.listed_keys():
        if without_www(host_of(key)) != host or new.allows(key, AGENT):
            continue
        if all(old.allows(key, AGENT) for old in olds):
            barred += 1
            if barred <= 3:
                examples.append(path_of(key))
    return barred, examples
