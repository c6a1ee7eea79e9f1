"""A page that matches `protect` is lost."""

from sitemon.alerts.causes import FOUND
from sitemon.alerts.evidence import Evidence, Over, count, file_name, if_intended, short, some_of, verb
from sitemon.model.address import path_of
from sitemon.model.change import Change
from sitemon.model.watch import Trouble


def detect(evidence: Evidence, known: Trouble | None) -> Trouble | None:
    lost, examples = evidence.lost.protected, evidence.lost.protected_examples
    if not lost:
        return None
    names = [path_of(change.key) for change in examples]
    which = "the start page" if names == ["/"] else f"protected page {short(names[0], 60)}"
    headline = f"{which} is lost" if lost == 1 else f"{count(lost, 'protected page')} are lost"
    sentences = [_what_happened(evidence, change) for change in examples]
    if more := lost - len(examples):
        sentences.append(f"{count(more, 'more protected page')} {verb(more, 'is', 'are')} lost too.")
    advice = f"Put {verb(lost, 'it', 'them')} back, or add a redirect. {if_intended(evidence.site.name)}"
    size = lost + (known.size if known else 0)
    subjects = (*(known.subjects if known else ()), *names)[:3]
    since = known.since if known else evidence.check
    return Trouble(headline, " ".join(sentences), advice, size, since, subjects=subjects)


def follow(evidence: Evidence, known: Trouble) -> Trouble | Over:
    if evidence.still_lost(known.since, only_protected=True):
        return known
    if evidence.newly_ignored:
        names = some_of(known.subjects, known.size)
        return Over("no protected page is missing", f"{names}: back, or now left out by the config.")
    is_back = verb(known.size, "is back", "are back")
    headline = f"{verb(known.size, 'the protected page', 'all protected pages')} {is_back}"
    return Over(headline, f"{some_of(known.subjects, known.size)} {is_back}.")


def _what_happened(evidence: Evidence, change: Change) -> str:
    if change.to:
        return f"{short(change.url)} moved to {short(change.to)}, and its old address is gone."
    file = file_name(evidence.statuses[change.file].record.place.url)
    found = f", and {FOUND[change.verdict][0]}" if change.verdict else ""
    return f"{short(change.url)} is no longer listed in {file}{found}."
