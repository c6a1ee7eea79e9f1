"""A file has failed in two checks in a row."""

import json
from dataclasses import replace

from sitemon.compare.alerts.evidence import Evidence, Over
from sitemon.compare.alerts.words import count, file_name, file_path, short, some_of, verb
from sitemon.model.file import FileOutcome
from sitemon.model.watch import Trouble

CHECKS_IN_A_ROW = 2


def detect(evidence: Evidence, known: Trouble | None) -> Trouble | None:
    told = {*evidence.watch.accepted_files, *(known.subjects if known else ())}
    failing = [
        standing.outcome
        for standing in evidence.standings.values()
        if standing.outcome and not standing.outcome.under and standing.record.failures >= CHECKS_IN_A_ROW
    ]
    if all(file.url in told for file in failing):
        return None
    return _trouble(evidence, [file for file in failing if file.url not in evidence.watch.accepted_files])


def follow(evidence: Evidence, known: Trouble) -> Trouble | Over:
    failed = _failed(evidence)
    if still := [failed[url] for url in known.subjects if url in failed]:
        return replace(_trouble(evidence, still), size=known.size)
    # A shard that is renamed in each build fails under a new name, which is no recovery.
    new = (standing.outcome for standing in evidence.standings.values() if standing.before is None)
    if heirs := [file for file in new if file and file.error and not file.under]:
        return replace(_trouble(evidence, heirs), size=known.size)
    names = some_of([file_name(url) for url in known.subjects])
    read = {standing.outcome.url for standing in evidence.standings.values() if standing.outcome}
    if read.issuperset(known.subjects):
        return Over(f"{names} can be read again", f"{names} can be read again.")
    return Over("no file is failing any more", f"{names}: read again, or no longer among the site's files.")


def still_accepted(evidence: Evidence) -> tuple[str, ...]:
    failed = _failed(evidence)
    return tuple(url for url in evidence.watch.accepted_files if url in failed)


def _failed(evidence: Evidence) -> dict[str, FileOutcome]:
    outcomes = (standing.outcome for standing in evidence.standings.values())
    return {outcome.url: outcome for outcome in outcomes if outcome and outcome.error}


def _trouble(evidence: Evidence, files: list[FileOutcome]) -> Trouble:
    which = file_name(files[0].url) if len(files) == 1 else count(len(files), "file")
    sentences = [f"{short(file.url)} keeps failing: {(file.error or '').rstrip('.')}." for file in files[:3]]
    if more := len(files) - len(sentences):
        sentences.append(f"{count(more, 'more file')} {verb(more, 'fails', 'fail')} too.")
    if any(file.holds_back for file in files):
        sentences.append("Meanwhile a missing page counts as removed only if a visit finds it gone.")
    sitemaps = [file_path(file.url) for file in files if file_path(file.url) != "/robots.txt"]
    if sitemaps:
        globs = json.dumps([short(path, 500) for path in sitemaps[:3]])
        sentences.append(
            f"To leave {verb(len(sitemaps), 'it', 'them')} out, set `ignore_sitemaps = {globs}`."
        )
    advice = (
        "Search engines may be failing too. Open the address yourself, and check the server and any firewall."
    )
    subjects = tuple(file.url for file in files)
    return Trouble(f"{which} cannot be read", " ".join(sentences), advice, len(files), subjects=subjects)
