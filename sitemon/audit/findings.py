"""Collects the cases of each rule: a few in memory as examples, and all of them in a spool."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from sitemon.audit.result import Case, Finding
from sitemon.audit.rules import RULES, Severity
from sitemon.core.spool import Spool
from sitemon.sitemaps.survey import STAND_IN_ORIGIN

MAX_EXAMPLES = 25
_DETAILS_IN_A_CASE = 5

Fault = tuple[str, str]  # a code and its detail


def as_written(text: str) -> str:
    """Without the origin that was made up for the relative URLs of a local file."""
    return text.replace(STAND_IN_ORIGIN, "")


class Findings:
    def __init__(self, skip: Collection[str]) -> None:
        self._skip = frozenset(skip)
        self._cases: defaultdict[str, Spool[tuple[str, str, str]]] = defaultdict(Spool)
        self._examples: defaultdict[str, list[Case]] = defaultdict(list)
        self._counts: Counter[str] = Counter()

    def add(self, code: str, url: str, detail: str = "", file: str = "") -> None:
        if code in self._skip:
            return
        case = as_written(url), as_written(detail), as_written(file)
        self._cases[code].append(case)
        self._counts[code] += 1
        if len(examples := self._examples[code]) < MAX_EXAMPLES:
            examples.append(Case(*case))

    def add_all(self, faults: Iterable[Fault], url: str, file: str = "") -> None:
        """A URL counts once for a rule, however often it breaks it."""
        by_code: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for code, detail in faults:
            by_code[code][detail] = None
        for code, found in by_code.items():
            details = list(filter(None, found))
            if (more := len(details) - _DETAILS_IN_A_CASE) > 0:
                details[_DETAILS_IN_A_CASE:] = [f"and {more:,} more"]
            self.add(code, url, "; ".join(details), file)

    def add_counted(self, code: str, count: int, examples: list[Case], cases: Iterable[Case]) -> None:
        """All of a rule's cases at once, if several of them count as one."""
        if count and code not in self._skip:
            self._counts[code], self._examples[code], self._cases[code] = count, examples, Spool(cases)

    def urls_with(self, code: str) -> Iterator[str]:
        return (url for url, _, _ in self._cases.get(code, ()))

    def worst_first(self) -> tuple[Finding, ...]:
        return tuple(
            Finding(rule, self._counts[code], tuple(self._examples[code]), self._cases[code])
            for severity in Severity
            for code, rule in RULES.items()
            if rule.severity is severity and code in self._cases
        )
