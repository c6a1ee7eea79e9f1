"""`compare`: two sitemaps side by side, with nothing stored, and the gate that counts what they lose."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from sitemon.clock import Clock
from sitemon.config.settings import Site
from sitemon.config.values import suggestion
from sitemon.diff.selection import Selection
from sitemon.diff.sides import Sides
from sitemon.fetch.survey import STAND_IN_ORIGIN, Target, origin_for, survey
from sitemon.migration.build import BuildRedirects
from sitemon.model.address import as_key, host_of, is_language, origin_of, path_of, section_of, without_www
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.file import FileOutcome, FileState
from sitemon.model.gate import Gate
from sitemon.model.memory import FileRead, Scope
from sitemon.model.result import Result
from sitemon.progress import Progress, no_progress


def run_gate(
    old: Target,
    new: Target,
    clock: Clock,
    max_removed: int | None = None,
    *,
    allow_moves: bool = False,
    ignore_host: bool = False,
    progress: Progress = no_progress,
    watched: Selection | None = None,
) -> tuple[Result, Gate | None]:
    """The whole comparison, and the count of its `watched` sections and globs.

    A `watched` part with no page on either side is refused, or a typo would pass a gate.
    """
    result, sides, build = _compare(old, new, clock, ignore_host, progress, watched)
    if max_removed is None:
        return result, None
    # The kinds choose what is shown. They must not hide removals from the gate.
    counts = replace(watched or Selection(), kinds=()).has_change
    other_hosts: Counter[tuple[str, str]] = Counter()
    # The moves that the build does not lead to their new address, by the addresses that it leads them to.
    astray: Counter[tuple[str, ...]] = Counter()
    examples: dict[tuple[str, ...], tuple[str, str]] = {}
    for move in filter(counts, result.changes.of_kind(Kind.MOVED)):
        before, after = as_key(move.url), as_key(move.to or "")
        if not ignore_host and without_www(host_of(before)) != without_www(host_of(after)):
            other_hosts[host_of(before), host_of(after)] += 1
        elif not allow_moves:
            hops = [sides.key_of(hop) for hop in build.hops(before)] if build else []
            if sides.key_of(after) not in hops:
                pages = tuple(hop for hop in hops if not _is_start_page(hop))
                astray[pages] += 1
                examples.setdefault(pages, (move.url, move.to or ""))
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
    )


def _is_start_page(key: str) -> bool:
    path = path_of(key).strip("/")
    return not path or is_language(path)


def _compare(
    old: Target, new: Target, clock: Clock, ignore_host: bool, progress: Progress, watched: Selection | None
) -> tuple[Result, Sides, BuildRedirects | None]:
    sides = Sides(ignore_host)
    files, origins = _read(old, new, sides, origin_for(old) or origin_for(new), clock, progress)
    if STAND_IN_ORIGIN in origins and len(origins) > 1:
        # Only the files themselves have told which site their relative addresses belong to.
        del origins[STAND_IN_ORIGIN]
        sides = Sides(ignore_host)
        files, _ = _read(old, new, sides, origins.most_common(1)[0][0], clock, progress)
    progress("comparing")
    are_whole = [all(file.error is None for file in side) for side in files]
    if watched and (watched.sections or watched.globs) and all(are_whole):
        _require_a_page(sides, watched)
    build = BuildRedirects(new, sides.addresses()) if isinstance(new, Path) and new.is_dir() else None
    changes = sides.changes(are_whole[0], are_whole[1], build.end_of if build else None)
    result = Result(
        site=new.name if isinstance(new, Site) else str(new),
        url=_name(new),
        check=None,
        at=clock.now(),
        pages=sides.pages + sides.unknown,
        unknown=sides.unknown,
        summary=changes.summary(),
        changes=changes,
        files=(*files[0], *files[1]),
        compared_with=_name(old),
    )
    return result, sides, build


def _require_a_page(sides: Sides, watched: Selection) -> None:
    if not any(map(watched.has_page, sides.addresses())):
        sections = dict.fromkeys(section_of(as_key(url)) for url in sides.addresses())
        hint = suggestion(watched.sections[0], sections, "Sections") if watched.sections else ""
        raise UsageError(f"No page on either side matches the filter. {hint}".strip())


def _read(
    old: Target, new: Target, sides: Sides, origin: str | None, clock: Clock, progress: Progress
) -> tuple[tuple[list[FileOutcome], list[FileOutcome]], Counter[str]]:
    """Fill `sides`. Returns each side's files, and the pages by origin if `origin` is not known."""
    files: tuple[list[FileOutcome], list[FileOutcome]] = ([], [])
    origins: Counter[str] = Counter()
    with survey(old, clock, origin) as before, survey(new, clock, origin) as after:
        # What the config leaves out of one side must not look added or removed on the other.
        ignore = before.scope.ignore + after.scope.ignore
        for is_new, (side, other) in enumerate([(before, after), (after, before)]):
            counts = Scope((side if side.client else other).scope.folder, ignore).page_filter()
            if side.robots_read and side.robots_read.failure:
                files[is_new].append(_outcome(side.robots_read, side.robots_read.place.url, 0))
            for _, read, parsed, _ in side.walk:
                listings = parsed.document.listings if parsed else []
                listings = [listing for listing in listings if counts(listing[0])] if counts else listings
                if origin is None:
                    origins.update(origin_of(listing[0]) for listing in listings)
                sides.add(listings, bool(is_new), bool(read.content and read.content.is_rolling))
                files[is_new].append(_outcome(read, side.name_of(read.place.url), len(listings)))
                progress(
                    f"reading {_name(new if is_new else old)}", len(files[is_new]), side.walk.files_found
                )
    return files, origins


def _name(target: Target) -> str:
    return target.url if isinstance(target, Site) else str(target)


def _outcome(read: FileRead, name: str, pages: int) -> FileOutcome:
    name = name.removeprefix(STAND_IN_ORIGIN)
    if read.failure:
        return FileOutcome(name, FileState.FAILED, 0, read.failure.cause, under=read.under)
    return FileOutcome(name, FileState.READ, pages, kind=read.content.kind if read.content else None)
