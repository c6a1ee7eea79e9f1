"""A file has failed in two checks in a row."""

import json
from dataclasses import replace

from sitemon.alerts.evidence import (
    Evidence,
    Over,
    count,
    file_name,
    file_path,
    if_intended,
    short,
    some_of,
    verb,
)
from sitemon.diff.files import FileStatus
from sitemon.model.file import FileOutcome
from sitemon.model.watch import Trouble

CHECKS_IN_A_ROW = 2


def detect(evidence: Evidence, known: Trouble | None) -> Trouble | None:
    accepted = set(still_accepted(evidence))
    told = {*accepted, *(known.subjects if known else ())}
    failing = [status.outcome for status in _failing(evidence) if status.outcome]
    if all(file.url in told for file in failing):
        return None
    return _trouble(evidence, [file for file in failing if file.url not in accepted])


def follow(evidence: Evidence, known: Trouble) -> Trouble | Over:
    failed = _failed(evidence)
    if still := [failed[url] for url in known.subjects if url in failed]:
        return replace(_trouble(evidence, still), size=known.size)
    # A shard that is renamed in each build fails under a new name, which is no recovery.
    if successors := [s.outcome for s in _failing(evidence) if s.outcome and s.before is None]:
        return replace(_trouble(evidence, successors), size=known.size)
    names = some_of([file_name(url) for url in known.subjects])
    read = {status.outcome.url for status in evidence.statuses.values() if status.outcome}
    if read.issuperset(known.subjects):
        return Over(f"{names} can be read again", f"{names} can be read again.")
    if read.isdisjoint(known.subjects):
        fate = f"{verb(len(known.subjects), 'is', 'are')} no longer among the files that sitemon reads"
    else:
        fate = "can be read again, or are no longer among the files that sitemon reads"
    return Over(f"{names} {verb(len(known.subjects), 'is', 'are')} no longer failing", f"{names} {fate}.")


def still_accepted(evidence: Evidence) -> tuple[str, ...]:
    accepted = set(evidence.watch.accepted_files)
    return tuple(
        status.outcome.url
        for status in evidence.statuses.values()
        if status.outcome
        and status.outcome.error
        and (status.predecessor or status.record).place.url in accepted
    )


def _failing(evidence: Evidence) -> list[FileStatus]:
    return [
        status
        for status in evidence.statuses.values()
        if status.outcome and not status.outcome.under and status.record.failures >= CHECKS_IN_A_ROW
    ]


def _failed(evidence: Evidence) -> dict[str, FileOutcome]:
    outcomes = (status.outcome for status in evidence.statuses.values())
    return {outcome.url: outcome for outcome in outcomes if outcome and outcome.error}


def _trouble(evidence: Evidence, files: list[FileOutcome]) -> Trouble:
    which = file_name(files[0].url) if len(files) == 1 else count(len(files), "file")
    sentences = [f"{short(file.url)} keeps failing: {(file.error or '').rstrip('.')}." for file in files[:3]]
    if more := len(files) - len(sentences):
        sentences.append(f"{count(more, 'more file')} {verb(more, 'fails', 'fail')} too.")
    is_blind = not any(
        s.outcome and s.outcome.pages and not s.outcome.error for s in evidence.statuses.values()
    )
    if is_blind:
        sentences.append("Meanwhile sitemon sees none of the site's pages.")
    elif any(file.holds_back for file in files):
        sentences.append("Meanwhile a missing page counts as removed only if a visit finds it gone.")
    sitemaps = [file_path(file.url) for file in files if file_path(file.url) != "/robots.txt"]
    if sitemaps:
        globs = json.dumps([short(path, 500) for path in sitemaps[:3]])
        which_ones = verb(len(sitemaps), "it", "them") if len(sitemaps) == len(files) else some_of(sitemaps)
        warning = ", but then nothing is left to watch" if is_blind else ""
        sentences.append(f"To leave {which_ones} out, set `ignore_sitemaps = {globs}`{warning}.")
    else:
        sentences.append(f"robots.txt cannot be left out. {if_intended(evidence.site.name)}")
    advice = (
        "Search engines may be failing too. Open the address yourself, and check the server and any firewall."
    )
    subjects = tuple(file.url for file in files)
    return Trouble(f"{which} cannot be read", " ".join(sentences), advice, len(files), subjects=subjects)
