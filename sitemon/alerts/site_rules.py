"""The rules that look at a site's files and hosts: `robots`, `foreign_host`, `certificate`, `unreadable`."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from sitemon.alerts import certificate_rule
from sitemon.alerts.lifecycle import Assessment, mostly_back
from sitemon.config.settings import Site
from sitemon.diff.site import SiteDiff
from sitemon.model.address import as_key, host_of, origin_of, path_of, without_www
from sitemon.model.alert import AlertRecord, Facts, FileFacts, HostFacts, RobotsFacts, Rule, Tracked
from sitemon.model.alert_memory import AlertMemory, RobotsGap, own_hosts
from sitemon.model.certificate import EXPIRED, Certificate
from sitemon.model.file import FileOutcome
from sitemon.model.visit import BLOCKED, VisitTotals
from sitemon.parse.robots import Robots

AGENT = "Googlebot"
LONGEST_GAP = timedelta(days=1)
CHECKS_IN_A_ROW = 2
_NAMED = 3
_DROPPED_FILES_KEPT = 50
_MOST_LINES, _LONGEST_LINE = 200, 300  # of robots.txt in one check


def robots_changes(before: str | None, now: str | None) -> tuple[str, ...]:
    """The lines that went and came."""
    if before is None or now is None or before == now:
        return ()
    old, new = _lines(before), _lines(now)
    changed = [f"- {line}" for line in (Counter(old) - Counter(new)).elements()]
    changed += [f"+ {line}" for line in (Counter(new) - Counter(old)).elements()]
    if not changed and _rules(before) != _rules(now):  # a line that moves may change its group
        changed = [line for line in difflib.ndiff(old, new) if line[0] in "+-"]
    return tuple(line[:_LONGEST_LINE] for line in changed[:_MOST_LINES])


@dataclass(frozen=True)
class SiteRules:
    """All that these rules look at. `alerts` has each rule's latest, open or closed."""

    site: Site
    now: datetime
    memory: AlertMemory
    alerts: Mapping[Rule, AlertRecord]
    diff: SiteDiff
    visits: VisitTotals
    robots_before: str | None
    robots_now: str | None
    certificates: Sequence[Certificate]  # that this check's connections showed
    listed_keys: Iterable[str]  # as of now. Going through them walks the whole site

    def assess(self) -> dict[Rule, Assessment]:
        by_rule = {
            Rule.ROBOTS: self._robots,
            Rule.FOREIGN_HOST: self._foreign_host(),
            Rule.CERTIFICATE: self._certificate,
            Rule.UNREADABLE: self._unreadable(),
        }
        return {
            rule: found._replace(is_repeat=self._is_repeat(rule, found)) for rule, found in by_rule.items()
        }

    def remembered(self, memory: AlertMemory) -> AlertMemory:
        """With what this check has taught these rules."""
        foreign = self._tracked(Rule.FOREIGN_HOST).names
        emptied = (
            host for host in self.diff.hosts_before if host not in self.diff.hosts and host not in foreign
        )
        return replace(
            memory,
            accepted_files=self._accepted,
            blocked_files=self._blocked_files,
            certificates=self._certificates,
            dropped_files=self._dropped_files(),
            former_hosts=tuple(dict.fromkeys((*self.memory.former_hosts, *emptied))),
            robots_gap=self._robots_gap(),
            visits_worked=self.memory.visits_worked or self.visits.visited > self._inconclusive.total(),
            inconclusive_checks=self._inconclusive_checks,
        )

    @cached_property
    def _blocked_files(self) -> tuple[str, ...]:
        failed = [file.url for file in self._files if file.error]
        rules = Robots(self.robots_now or "", self.site.url) if failed else None
        own_origin = origin_of(as_key(self.site.url))
        return tuple(
            u for u in failed if rules and origin_of(as_key(u)) == own_origin and not rules.allows(u)
        )

    def _dropped_files(self) -> dict[int, tuple[str, bool]]:
        """Their records are deleted, but an alert may have to name them."""
        statuses = self.diff.statuses
        places = {
            number: status.record.place for number, status in statuses.items() if status.outcome is None
        }
        read = statuses.keys() - places.keys()
        dropped = {number: file for number, file in self.memory.dropped_files.items() if number not in read}
        for number in places.keys() & self.diff.found.missing_from:
            dropped[number] = places[number].url, bool(places[number].parent)
        return dict([*dropped.items()][-_DROPPED_FILES_KEPT:])

    def _open(self, rule: Rule) -> AlertRecord | None:
        alert = self.alerts.get(rule)
        return alert if alert and alert.closed_at is None else None

    def _tracked(self, rule: Rule) -> Tracked:
        return alert.tracked if (alert := self._open(rule)) else Tracked()

    def _is_repeat(self, rule: Rule, found: Assessment) -> bool:
        return rule in self.alerts and found.tracked == self.alerts[rule].tracked

    @cached_property
    def _robots(self) -> Assessment:
        alert, before, now = self._open(Rule.ROBOTS), self.robots_before, self.robots_now
        is_edited = before is not None and now is not None and _rules(before) != _rules(now)
        # An open alert is counted again if pages came or went, or if format 0001 kept only its words.
        is_outdated = alert and (any(self.diff.growth.sections.values()) or alert.facts.words)
        if now is None or not (is_edited or is_outdated):
            if alert is None:
                return Assessment(Facts())
            return Assessment(alert.facts, is_over=alert.clear_checks > 0, tracked=alert.tracked)
        good = alert.tracked.good_robots if alert else before or ""
        # Going back to the good file blocks again what only the bad one let through. That is no news.
        earlier = [before or "", *([self.memory.robots_gap.last_text] if self.memory.robots_gap else ())]
        blocked, newly, examples = self._blocked(good, earlier)
        raises = newly > 0 and not (alert and alert.flapping and blocked <= alert.size)
        old_rules = set(_rules(good))
        new_rules = [line for line in _rules(now) if line not in old_rules and "disallow" in line.lower()]
        facts = Facts(blocked, robots=RobotsFacts(tuple(examples), tuple(new_rules[:10]), not is_edited))
        is_over = alert is not None and mostly_back(blocked, alert.size)
        tracked = Tracked(good_robots=good)
        return Assessment(facts, raises=raises, is_over=is_over, size=blocked, tracked=tracked)

    def _blocked(self, good: str, earlier: list[str]) -> tuple[int, int, list[str]]:
        """How many blocked pages `good` allowed, how many `earlier` did too, and the first few."""
        url = self.site.url
        new, old = Robots(self.robots_now or "", url), Robots(good, url)
        others = [Robots(text, url) for text in earlier if text != good]
        host = without_www(host_of(as_key(url)))
        blocked, newly, examples = 0, 0, list[str]()
        for key in self.listed_keys:
            if without_www(host_of(key)) == host and not new.allows(key, AGENT) and old.allows(key, AGENT):
                blocked += 1
                newly += all(other.allows(key, AGENT) for other in others)
                if len(examples) < _NAMED:
                    examples.append(path_of(key))
        return blocked, newly, examples

    def _robots_gap(self) -> RobotsGap | None:
        """Rules that come back after a short gap are not new, unless they were a cause for alarm."""
        if self.robots_now or self._open(Rule.ROBOTS):
            return None
        if known := self.memory.robots_gap:
            return known if self.now - known.since <= LONGEST_GAP else None
        before, url = self.robots_before, self.site.url
        # A launch often deletes a file that blocked everything, and that file may come back by mistake.
        if before and Robots(before, url).allows(as_key(url), AGENT):
            return RobotsGap(self.now, before)
        return None

    def _foreign_host(self) -> Assessment:
        alert, foreign = self._open(Rule.FOREIGN_HOST), self._tracked(Rule.FOREIGN_HOST).names
        own = own_hosts(self.site.urls, self.memory, self.diff.hosts_before, foreign)
        new_hosts = [
            host for host in self.diff.newcomers if without_www(host) not in own and host not in foreign
        ]
        known = [host for host in foreign if without_www(host) not in own]
        tracked = Tracked((*known, *new_hosts))
        pages = sum(self.diff.hosts.get(host, 0) for host in tracked.names)
        present = tuple(host for host in tracked.names if host in self.diff.hosts)
        examples = (self.diff.newcomers[host] for host in present if host in self.diff.newcomers)
        hosts = HostFacts(present or tracked.names or foreign, next(examples, None))
        facts = Facts(pages, hosts=hosts, by_config=bool(foreign) and not tracked.names)
        raises = bool(new_hosts) or (alert is not None and pages >= 2 * alert.size)
        is_over = alert is not None and mostly_back(pages, alert.size)
        return Assessment(facts, raises=raises, is_over=is_over, size=pages, tracked=tracked)

    @cached_property
    def _certificates(self) -> tuple[Certificate, ...]:
        if self.site.is_competitor:
            return ()
        foreign = self._tracked(Rule.FOREIGN_HOST).names
        # A host that only serves a sitemap, or is the target of a redirect, may be anyone's.
        with_pages = (host for host in self.diff.hosts_before if host in self.diff.hosts)
        own = own_hosts([self.site.url], AlertMemory(), with_pages, foreign)
        return certificate_rule.latest_certificates(
            self.memory.certificates, self.certificates, own, self.now
        )

    @cached_property
    def _certificate(self) -> Assessment:
        failing = (file.url for file in self._files if (file.error or "").startswith(EXPIRED))
        seen, last = {one.host for one in self.certificates}, self.alerts.get(Rule.CERTIFICATE)
        return certificate_rule.assess(self._certificates, seen, last, failing, self.now)

    def _unreadable(self) -> Assessment:
        alert, known = self._open(Rule.UNREADABLE), self._tracked(Rule.UNREADABLE)
        # What robots.txt keeps sitemon from is no second accident while its own alert is open.
        is_blocked = self._robots.raises or (self._open(Rule.ROBOTS) is not None and not self._robots.is_over)
        explained = {*self._accepted, *(self._blocked_files if is_blocked else ())}
        # Nor is an expired certificate, but it does not end an alert that was open before.
        has_expired = any(one.has_expired for one in self._certificate.facts.certificates.due)
        is_notified = has_expired and (self._certificate.raises or self._open(Rule.CERTIFICATE) is not None)
        explained |= {*self._certificate.tracked.names} - {*known.names} if is_notified else set()
        failing = [
            (status.outcome, status)
            for status in self.diff.statuses.values()
            if status.outcome and status.outcome.error and status.outcome.url not in explained
            if status.outcome.url in known.names
            or (not status.outcome.under and status.record.failures >= CHECKS_IN_A_ROW)
        ]
        files = [file for file, _ in failing]
        # A shard that is renamed in each build fails under a new name, which is no news.
        is_new = any(file.url not in known.names and (s.before or not alert) for file, s in failing)
        visits_fail = self._inconclusive_checks >= CHECKS_IN_A_ROW and not files
        explained_visits = (
            is_blocked * self._inconclusive[BLOCKED] + is_notified * self._inconclusive[EXPIRED]
        )
        if not known.visits and 2 * explained_visits > self._inconclusive.total():
            visits_fail = False
        is_over = not files and not visits_fail
        tracked = Tracked(tuple(file.url for file in files), visits=visits_fail)
        raises = is_new or (visits_fail and not known.visits)
        if alert and alert.flapping and tracked == alert.tracked:
            raises = False
        facts = self._after_recovery(alert) if is_over else self._failures(files, visits_fail)
        return Assessment(facts, raises=raises, is_over=is_over, size=len(files), tracked=tracked)

    def _failures(self, files: list[FileOutcome], visits_fail: bool) -> Facts:
        outcomes = self._files
        sees_nothing = not any(file.pages and not file.error for file in outcomes)
        robots = origin_of(as_key(self.site.url)) + "/robots.txt"
        urls = {file.url for file in files}
        causes = self._inconclusive.most_common(1)
        facts = FileFacts(
            failing=tuple((file.url, file.error or "") for file in files[:_NAMED]),
            count=len(files),
            holds_back=any(file.holds_back for file in files),
            sees_nothing=bool(files) and sees_nothing,
            is_down=robots in urls and all(file.error for file in outcomes),
            visits_fail=(causes[0][0] if causes else "no answer") if visits_fail else None,
        )
        return Facts(sum(file.pages for file in outcomes if {file.url, file.under} & urls), files=facts)

    def _after_recovery(self, alert: AlertRecord | None) -> Facts:
        if alert is None:
            return Facts()
        names = alert.tracked.names
        read = {file.url for file in self._files}
        files = FileFacts(
            is_down=alert.facts.files.is_down,
            ended=names[:_NAMED],
            ended_count=len(names),
            read_again=len(read.intersection(names)),
        )
        return Facts(files=files)

    @cached_property
    def _files(self) -> list[FileOutcome]:
        return [status.outcome for status in self.diff.statuses.values() if status.outcome]

    @cached_property
    def _accepted(self) -> tuple[str, ...]:
        """The acknowledged files that still fail, perhaps under a new name."""
        accepted = set(self.memory.accepted_files)
        return tuple(
            status.outcome.url
            for status in self.diff.statuses.values()
            if status.outcome and status.outcome.error
            if (status.predecessor or status.record).place.url in accepted
        )

    @cached_property
    def _inconclusive(self) -> Counter[str]:
        return Counter(self.visits.inconclusive)

    @cached_property
    def _inconclusive_checks(self) -> int:
        if not self.memory.visits_worked or not self.site.probe:
            return 0
        if not self.visits.visited and not self._inconclusive:
            return self.memory.inconclusive_checks
        return self.memory.inconclusive_checks + 1 if self._inconclusive.total() > self.visits.visited else 0


def _rules(text: str) -> list[str]:
    """Without the lines that cannot block anything, so that editing those does not walk the whole site."""
    return [line for line in _lines(text) if not line.lower().startswith("sitemap")]


def _lines(text: str) -> list[str]:
    return [*filter(None, (line.partition("#")[0].strip() for line in text.splitlines()))]
