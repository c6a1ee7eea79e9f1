"""The last word on each page, once moves are paired and probes have spoken."""

from collections.abc import Mapping
from dataclasses import dataclass

from sitemon.compare.changeset import ChangeSet
from sitemon.compare.edits import stamp_of
from sitemon.compare.findings import Findings
from sitemon.compare.moves import Pairing
from sitemon.compare.rewrites import REDIRECTED
from sitemon.compare.trust import Standing
from sitemon.model.address import page_key
from sitemon.model.change import Change, Kind, Probe, Verdict
from sitemon.model.page import as_change


@dataclass(frozen=True)
class Settled:
    changes: ChangeSet
    held: int  # missing pages that stay listed, since they may be in a file that failed


def settle(
    found: Findings, pairing: Pairing, probes: Mapping[str, Probe], standings: Mapping[int, Standing]
) -> Settled:
    """`probes` is by key."""

    def redirect_of(page: Change) -> tuple[str, str] | None:
        probe = probes.get(page.key)
        target = probe and probe.verdict is Verdict.REDIRECTED and page_key(probe.target or "")
        return (target, REDIRECTED) if target else None

    def visited(page: Change) -> Change:
        probe = probes.get(page.key)
        if probe is None:
            return page
        has_own_title = page.new_url and probe.verdict not in (Verdict.GONE, Verdict.ERROR)
        title = probe.title if has_own_title else None
        return page._replace(verdict=probe.verdict, target=probe.target, title=title)

    if probes:
        pairing.by_target(redirect_of)
    holding = any(standing.holds_back for standing in standings.values())
    replaced = {file for file, standing in standings.items() if standing.record.replaced_by}
    changes, held = ChangeSet(), 0
    for old, new, rule in pairing.pairs:
        changes.add_move((visited(old), new, rule))
    for page in map(visited, pairing.missing):
        if (holding or page.file in replaced) and page.verdict is not Verdict.GONE:
            held += 1
        else:
            changes.add(page)
    changes.add_all(map(visited, pairing.new))
    changes.add_all(found.silent)
    dated = {file: s.record.content.dated for file, s in standings.items() if s.record.content}
    add_edits(changes, found, dated)
    return Settled(changes, held)


def add_edits(changes: ChangeSet, found: Findings, dated: Mapping[int, int]) -> None:
    """`dated` is the number of pages with a lastmod in each file."""
    builds = found.restamps.find({file: pages - found.newly_dated[file] for file, pages in dated.items()})
    for page, dated_by in found.edited:
        stamp = stamp_of(page.new_lastmod)
        by_build = page.kind is Kind.LASTMOD and any((file, stamp) in builds for file in dated_by)
        changes.add(page._replace(kind=Kind.RESTAMPED) if by_build else page)
    if len(builds) == len(found.restamps):
        changes.restamped = found.redated
        return
    for batch in found.redated.batches():
        restamped = [redate for redate in batch if (redate[1], stamp_of(redate[4])) in builds]
        changes.restamped.extend(restamped)
        if len(restamped) < len(batch):
            by_hand = (redate for redate in batch if (redate[1], stamp_of(redate[4])) not in builds)
            changes.add_all(as_change(Kind.LASTMOD, redate) for redate in by_hand)
