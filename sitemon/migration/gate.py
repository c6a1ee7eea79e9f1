"""`compare`: two sitemaps side by side, with nothing stored, and the gate that counts what they lose."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sitemon.config.settings import Site
from sitemon.config.values import suggestion
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.diff.selection import Selection
from sitemon.diff.sides import Sides
from sitemon.migration.build import BuildRedirects
from sitemon.migration.proposals import is_homepage
from sitemon.migration.sides import OldAndNew, PastSnapshot, read_sides
from sitemon.model.address import as_key, decoded, host_of, section_of, without_www
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.memory import Scope
from sitemon.model.result import GateOutcome, Result
from sitemon.model.text import counted, shorten
from sitemon.render.escaping import plain
from sitemon.results import DiffResult
from sitemon.sitemaps.survey import Target

_OUTCOMES = {0: "Gate passed", 1: "Gate failed", 3: "Gate undecided"}


@dataclass(frozen=True)
class Gate:
    max_removed: int
    removed: int
    moved: int  # with no redirect that is known of. 0 if moves are allowed
    moved_to_other_hosts: int
    example: tuple[str, str] | None  # the old and new URL of one of `moved`
    hosts: tuple[str, str] | None  # the old and new host of most that changed theirs
    is_of_a_build: bool  # the new side is a folder, so its redirects were read
    complete: bool
    file_before_rule: str | None = None  # one that is served at a moved page's old URL, in place of its rule

    @property
    def total(self) -> int:
        return self.removed + self.moved + self.moved_to_other_hosts

    @property
    def exit_status(self) -> int:
        if self.total > self.max_removed:
            return 1
        return 0 if self.complete else 3

    @property
    def outcome(self) -> GateOutcome:
        return GateOutcome(self.exit_status, _OUTCOMES[self.exit_status], gate_lines(self))


@dataclass(frozen=True)
class CompareResult(DiffResult):
    gate: Gate | None = None  # if `max_removed` was given


def gate_lines(gate: Gate) -> list[str]:
    """The outcome, and what to do about moves that failed it."""
    counts = [f"{counted(gate.removed, 'page')} removed"] if gate.removed or not gate.total else []
    if gate.moved:
        counts.append(f"{counted(gate.moved, 'page')} moved{' without a redirect' * gate.is_of_a_build}")
    if gate.moved_to_other_hosts:
        counts.append(f"{counted(gate.moved_to_other_hosts, 'page')} moved to another host")
    limit = f"{'at most ' * (gate.exit_status == 1)}{gate.max_removed:,} may be"
    lines = [f"{_OUTCOMES[gate.exit_status]}: {', '.join(counts)}, and {limit}."]
    if gate.example and gate.exit_status == 1:
        old, new = (shorten(decoded(url), 200) for url in gate.example)
        advice = "Add the redirects to the build. If" if gate.is_of_a_build else "If"
        lines.append(
            f"For example, {old} is now {new}. {advice} the server redirects them, give --allow-moves."
        )
    if gate.file_before_rule and gate.exit_status == 1:
        lines.append(
            f"The build still has {shorten(gate.file_before_rule, 200)}, which Netlify serves in place of "
            "its rule in _redirects. Delete such files, or write the status as 301! to force the rule."
        )
    if gate.hosts:
        advice = "If that is a preview's URL, do not deploy this build, or give --ignore-host."
        lines.append(f"Pages moved from {gate.hosts[0]} to {gate.hosts[1]}. {advice}")
    return list(map(plain, lines))


def run_gate(
    old: Target | PastSnapshot,
    new: Target,
    clock: Clock,
    max_removed: int | None = None,
    *,
    allow_moves: bool = False,
    ignore_host: bool = False,
    progress: Progress = no_progress,
    watched: Selection | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> tuple[Result, Gate | None]:
    """The whole comparison, and the count of its `watched` sections and globs.

    A `watched` part with no page on either side is refused, or a typo would pass a gate.
    """
    read = read_sides(old, new, clock, progress, warn=warn)
    result, sides, build = _compare(old, new, read, clock, ignore_host, progress, watched)
    if max_removed is None:
        return result, None
    # The kinds choose what is shown. They must not hide removals from the gate.
    counts = replace(watched or Selection(), kinds=()).within(sides.folder).has_change
    other_hosts: Counter[tuple[str, str]] = Counter()
    # The moves that the build does not lead to their new URL, by the URLs that it leads them to.
    astray: Counter[tuple[str, ...]] = Counter()
    examples: dict[tuple[str, ...], tuple[str, str]] = {}
    file_before_rule = None
    for move in filter(counts, result.changes.of_kind(Kind.MOVED)):
        before, after = as_key(move.url), as_key(move.to or "")
        if not ignore_host and without_www(host_of(before)) != without_www(host_of(after)):
            other_hosts[host_of(before), host_of(after)] += 1
        elif not allow_moves:
            hops = [sides.key_of(hop) for hop in build.hops(before)] if build else []
            if sides.key_of(after) not in hops:
                pages = tuple(hop for hop in hops if not is_homepage(hop))
                astray[pages] += 1
                examples.setdefault(pages, (move.url, move.to or ""))
                if build and not hops and not file_before_rule:
                    file_before_rule = build.file_before_rule(before)
    listed = sides.listed_now({page for pages in astray for page in pages})
    unredirected = [pages for pages in astray if listed.isdisjoint(pages)]
    return result, Gate(
        max_removed,
        removed=sum(map(counts, result.changes.of_kind(Kind.REMOVED))),
        moved=sum(astray[pages] for pages in unredirected),
        moved_to_other_hosts=other_hosts.total(),
        example=examples[unredirected[0]] if unredirected else None,
        hosts=other_hosts.most_common(1)[0][0] if other_hosts else None,
        is_of_a_build=build is not None,
        complete=result.complete,
        file_before_rule=file_before_rule,
    )


def _compare(
    old: Target | PastSnapshot,
    new: Target,
    read: OldAndNew,
    clock: Clock,
    ignore_host: bool,
    progress: Progress,
    watched: Selection | None,
) -> tuple[Result, Sides, BuildRedirects | None]:
    folders = [side.scope.folder for side in (read.old, read.new) if side.scope]
    sides = Sides(ignore_host, _only_folder(*folders, old.folder if isinstance(old, PastSnapshot) else None))
    watched = (watched or Selection()).within(sides.folder)
    progress("comparing")
    for side, other in ((read.old, read.new), (read.new, read.old)):
        counts = Scope((side.scope or other.scope or Scope()).folder, read.ignore).page_filter()
        for listings, is_rolling in side.by_file(counts):
            sides.add(listings, side is read.new, is_rolling)
    are_whole = [side.failure is None for side in (read.old, read.new)]
    if (watched.sections or watched.globs) and all(are_whole):
        _require_a_page(sides, watched)
    build = None
    if isinstance(new, Path) and new.is_dir():
        build = BuildRedirects(new, sides.urls(), (listing[0] for listing in read.new.listings))
    changes = sides.changes(are_whole[0], are_whole[1], build.end_of if build else None)
    result = Result(
        site=new.name if isinstance(new, Site) else str(new),
        url=read.new.name,
        check=None,
        at=clock.now(),
        pages=sides.pages + sides.unknown,
        unknown=sides.unknown,
        summary=changes.summary(),
        changes=changes,
        files=(*read.old.files, *read.new.files),
        compared_with=read.old.name,
    )
    return result, sides, build


def _only_folder(*folders: str | None) -> str | None:
    """If the sides have two, a section below either would hide the other side's pages from the gate."""
    named = set(filter(None, folders))
    return named.pop() if len(named) == 1 else None


def _require_a_page(sides: Sides, watched: Selection) -> None:
    if not any(map(watched.has_page, sides.urls())):
        sections = dict.fromkeys(section_of(as_key(url), sides.folder) for url in sides.urls())
        hint = suggestion(watched.sections[0], sections, "Sections") if watched.sections else ""
        raise UsageError(f"No page on either side matches the filter. {hint}".strip())
