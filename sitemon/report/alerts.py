"""Every sentence of an alert, made from its facts whenever it is shown."""

import json
import shlex
from collections.abc import Callable, Sequence
from datetime import UTC
from typing import NamedTuple

from sitemon.model.address import TOP_LEVEL, decoded, page_key, path_of
from sitemon.model.alert import (
    Alert,
    AlertRecord,
    AlertState,
    Count,
    EventKind,
    Example,
    Facts,
    ProblemFacts,
    Rule,
    Share,
)
from sitemon.model.problem import Ending, Presence, ProblemKind
from sitemon.model.text import counted, shorten
from sitemon.report.causes import cause_of, found, verb
from sitemon.report.words import day, section_name

_LEFT_THE_SITEMAP = (Presence.REMOVED, Presence.HELD)
_LISTED_AGAIN = "They are in the sitemap again, and count as broken pages from now on."
_FLAPPING = (
    "This came back within a day of being resolved, so it is flapping: perhaps servers or builds differ. "
    "The alert now stays open, with no further message about these pages, until three checks in a row "
    "are clear."
)
_ENDINGS = {
    Ending.RELISTED: ("is listed again", "are listed again"),
    Ending.REDIRECTED: ("now redirects", "now redirect"),
    Ending.SOUND: ("works again", "work again"),
    Ending.CLEANED_UP: (
        "did not belong in the sitemap and has left it",
        "did not belong in the sitemap and have left it",
    ),
    Ending.IGNORED: ("is now left out by the config", "are now left out by the config"),
}
_FILE_FATES = {
    "empty": ", which is now empty",
    "failing": ", which has long been failing",
    "not in its index": ", which its index no longer names",
    "not in robots.txt": ", which robots.txt no longer names",
}


class Words(NamedTuple):
    headline: str
    message: str
    advice: str = ""


def describe(site: str, record: AlertRecord, event: EventKind, facts: Facts) -> Alert:
    state, (of_trouble, of_end) = event.state, _RULES[record.rule]
    is_clear = facts.is_clear and state is not AlertState.RESOLVED
    if facts.words:
        headline, message, advice = facts.words
    elif state is AlertState.RESOLVED:
        headline, message, advice = of_end(facts)
    elif is_clear:
        headline, message, advice = of_end(facts)
        headline, message = (
            f"flapping: {headline} for now",
            f"{message} The alert closes after three clear checks in a row.",
        )
    else:
        headline, message, advice = of_trouble(site, facts, state is AlertState.OPEN)
        command = f"sitemon ack {shlex.quote(site)} --rule {record.rule}"
        advice = f"{advice} If this was intended, close the alert with `{command}`."
        if facts.clicks and facts.clicks_at:
            share = 100 * facts.clicks / facts.site_clicks
            at_risk = (
                f"{counted(facts.clicks, 'click')} ({'<1' if share < 1 else f'{share:.0f}'}% of the site's)"
            )
            headline += f", with {at_risk}"
            message += f" At risk are {at_risk}, by the import of {day(facts.clicks_at, UTC)}."
        if event is EventKind.FLAPPING:
            headline, message = f"flapping: {headline}", f"{message} {_FLAPPING}"
    if state is AlertState.ACKNOWLEDGED:
        message, advice = f"It was accepted as it stood. {message}", ""
    if facts.is_competitor:
        advice = ""
        if facts.by_config:
            headline, message = "the site is now watched as a competitor", "Its pages raise no alerts."
    opened = record.opened_in, record.opened_at
    reminder = event is EventKind.REMINDER
    return Alert(
        record.rule, state, headline, message, advice, *opened, reminder, facts.pages, record.number, facts
    )


def _removals(site: str, facts: Facts, is_old: bool) -> Words:
    lost = facts.problems
    removed = [count for count in lost.counts if count.presence in _LEFT_THE_SITEMAP]
    moved = [count for count in lost.counts if count.presence is Presence.MOVED]
    at_least, parts, sentences = "at least " * lost.more_expected, [], []
    if removed:
        section = _main_section(facts)
        is_whole = lost.sections and lost.sections[0].pages == facts.pages
        where = f"{'' if is_whole else ', mostly'} from {section}" if section and not moved else ""
        number = _total(removed)
        # Pages that are held back count only once a visit has found them gone.
        some = at_least if any(count.presence is Presence.HELD for count in removed) or not moved else ""
        parts.append(f"{some}{_pages(number)} {'still missing' if is_old else 'removed'}{where}")
        if not moved:
            parts[0] += _in_brackets(removed)
        if lost.ended or lost.acknowledged:
            left = f"{_pages(number)} {verb(number, 'is', 'are')} still missing from the sitemap"
        else:
            left = f"{f'{number:,} of {_pages(lost.site_size)}' if lost.site_size else _pages(number)} left the sitemap"
        sentences.append(f"{some.capitalize()}{left}{_files(lost)}.")
    if moved:
        number = _total(moved)
        how = (
            "without redirects"
            if all(c.kind is ProblemKind.GONE for c in moved)
            else "without working redirects"
        )
        parts.append(f"{at_least}{f'{number:,}' if removed else _pages(number)} moved {how}")
        rules = _listing([decoded(rule.name) for rule in lost.rewrites[:2]])
        addresses = verb(number, "its old address does", "their old addresses do")
        sentences.append(
            f"{at_least.capitalize()}{_pages(number)} moved ({rules}), and {addresses} not lead to a working page."
        )
    if lost.below_peak:
        sentences.insert(
            0, f"Small losses have put the site {_pages(lost.below_peak)} below its peak of the last 7 days."
        )
        parts = [f"{_pages(lost.below_peak)} fewer than at this week's peak"]
    cause, remedy = cause_of(lost, site)
    sentences += [
        _by_section(lost, "still lacks" if lost.ended or lost.acknowledged else "lost"),
        _visited(lost.counts),
        cause,
        _such_as(facts),
        _since_then(lost),
    ]
    return Words(
        ", and ".join(parts) or "pages were probably lost",
        _joined(sentences),
        _with_list(remedy, site, facts),
    )


def _removals_end(facts: Facts) -> Words:
    lost = facts.problems
    if facts.by_config or _mostly(lost, Ending.IGNORED):
        ignored = lost.ended.get(Ending.IGNORED)
        why = (
            f"now leaves out {counted(ignored, 'lost page')}" if ignored else "now allows a loss of this size"
        )
        return Words("the lost pages no longer count", _joined([f"The config {why}.", _what_remains(facts)]))
    redirected, mended = lost.ended.get(Ending.REDIRECTED, 0), sum(lost.ended.values())
    back = mended - redirected - lost.ended.get(Ending.IGNORED, 0) - lost.ended.get(Ending.CLEANED_UP, 0)
    if back and redirected:
        headline = f"{_pages(back + redirected)} are back or redirected"
    elif redirected:
        headline = f"{_pages(redirected)} now {verb(redirected, 'redirects', 'redirect')}"
    elif back:
        headline = f"{_pages(back)} {verb(back, 'is', 'are')} back"
    else:  # they have all gone over to `broken_pages`
        return Words(
            "the lost pages are listed again, but do not work", _joined([_LISTED_AGAIN, _what_remains(facts)])
        )
    return Words(
        headline + _still(facts, "lost"),
        _joined([_endings(lost), _what_remains(facts)]) or f"{_sentence(headline)}",
    )


def _broken(site: str, facts: Facts, is_old: bool) -> Words:
    broken, pages = facts.problems, facts.pages
    by_kind = _by_kind(broken.counts)
    section = _main_section(facts, share=1)
    size = broken.sections[0].of if section else broken.site_size
    number = "at least " * broken.more_expected + (
        f"{pages:,} of {_pages(size)}" if size >= pages else _pages(pages)
    )
    when = "still" if is_old else "now"
    what = (
        found(by_kind[0], when)
        if len(by_kind) == 1
        else f"{when} {verb(pages, 'has a problem', 'have problems')}"
    )
    left = _total([count for count in broken.counts if count.presence is not Presence.LISTED])
    cause, remedy = cause_of(broken, site)
    if len(by_kind) == 1:
        opening = f"{counted(pages, 'page' if left else 'listed page')} {found(by_kind[0])}."
    else:
        opening = f"Of {counted(pages, 'page' if left else 'listed page')}, {_listing(_findings(by_kind), len(by_kind))}."
    sentences = [
        opening,
        f"{left:,} of them {verb(left, 'has', 'have')} left the sitemap since, which mends nothing."
        if left
        else "",
        _shared_target(broken),
        "" if section else _by_section(broken, "has"),
        cause,
        _such_as(facts),
        _since_then(broken),
    ]
    return Words(
        f"{section + ': ' if section else ''}{number} {what}",
        _joined(sentences),
        _with_list(remedy, site, facts),
    )


def _broken_end(facts: Facts) -> Words:
    broken = facts.problems
    if facts.by_config or _mostly(broken, Ending.IGNORED):
        message = "The config now leaves them out, or allows that many."
        return Words("the broken pages no longer count", _joined([message, _what_remains(facts)]))
    pages, ending = max(((n, end) for end, n in broken.ended.items()), default=(0, None))
    if ending is Ending.CLEANED_UP:
        headline = f"{counted(pages, 'faulty page')} {verb(pages, 'has', 'have')} left the sitemap"
    elif ending and len(broken.ended) == 1:
        headline = f"{_pages(pages)} {verb(pages, *_ENDINGS[ending])}"
    else:
        headline = (
            f"{_pages(sum(broken.ended.values()))} are mended" if ending else "no listed page is still broken"
        )
    return Words(
        headline + _still(facts, "broken"),
        _joined([_endings(broken), _what_remains(facts)]) or _sentence(headline),
    )


def _protected(site: str, facts: Facts, is_old: bool) -> Words:
    hit, pages = facts.problems, facts.pages
    listed = [count for count in hit.counts if count.presence is Presence.LISTED]
    still = "still " * is_old
    if pages == 1 and hit.examples:
        path = _path(hit.examples[0].url)
        name = "the start page" if path == "/" else f"protected page {shorten(path, 60)}"
        headline = f"{name} {found(listed[0], 'still' if is_old else 'now') if listed else f'is {still}lost'}"
    else:
        lost, broken = pages - _total(listed), _total(listed)
        states = [(lost, "lost"), (broken, "broken")]
        headline = ", and ".join(
            f"{counted(n, 'protected page')} {verb(n, 'is', 'are')} {still}{w}" for n, w in states if n
        )
    sentences = [*map(_what_happened, hit.examples)]
    if more := pages - len(hit.examples):
        sentences.append(f"{counted(more, 'more protected page')} {verb(more, 'is', 'are')} hit too.")
    cause, remedy = (
        cause_of(hit, site) if listed else ("", f"Put {verb(pages, 'it', 'them')} back, or add a redirect.")
    )
    return Words(headline, _joined([*sentences, cause, _since_then(hit)]), _with_list(remedy, site, facts))


def _protected_end(facts: Facts) -> Words:
    if facts.by_config:
        return Words(
            "no protected page is missing",
            "The config no longer protects these pages, or ignores them.",
        )
    hit = facts.problems
    mended = sum(hit.ended.values())
    which = verb(mended or 1, "the protected page", f"all {mended:,} protected pages")
    if set(hit.ended) == {Ending.REDIRECTED}:
        state = verb(mended, "now redirects", "now redirect")
    elif set(hit.ended) == {Ending.SOUND}:
        state = verb(mended, "works again", "work again")
    elif set(hit.ended) == {Ending.RELISTED}:
        state = verb(mended, "is back", "are back")
    else:
        state = verb(mended or 1, "has no problem any more", "have no problem any more")
    headline = f"{which} {state}" if not hit.acknowledged else "no protected page needs attention"
    names = _listing([_path(example.url) for example in hit.examples], total=mended)
    return Words(
        headline,
        f"{names} {state}." if names and not hit.acknowledged else _endings(hit) or _sentence(headline),
    )


def _missing(site: str, facts: Facts, is_old: bool) -> Words:
    section, pages = _main_section(facts), facts.pages
    sentences = [
        f"{_pages(pages)} {verb(pages, 'is', 'are')} missing from the files that can be read.",
        "They still count as unknown, since they may have slid into a file that fails.",
        _by_section(facts.problems, "lacks"),
        _such_as(facts),
    ]
    headline = (
        f"{_pages(pages)} may have left{f' {section}' if section else ' the sitemap'}, while other files fail"
    )
    return Words(
        headline,
        _joined(sentences),
        "Mend the files that fail, and check the last deploy.",
    )


def _missing_end(facts: Facts) -> Words:
    if facts.by_config:
        return Words(
            "the missing pages no longer count", "The config now leaves them out, or allows that many."
        )
    if back := facts.problems.ended.get(Ending.RELISTED):
        return Words(
            f"{counted(back, 'missing page')} {verb(back, 'is', 'are')} back", "They are listed again."
        )
    return Words(
        "the missing pages are no longer in doubt",
        "They have left the sitemap, and now count as removed or moved.",
    )


def _robots(site: str, facts: Facts, is_old: bool) -> Words:
    rules, examples = facts.robots.new_rules, [*map(decoded, facts.robots.examples)]
    sentences = [
        f"robots.txt has changed, and now bars Googlebot from {counted(facts.pages, 'listed page')}: "
        f"{_listing(examples, total=facts.pages)}.",
        f"New in the file: {_listing(rules)}." if rules else "",
        "A staging robots.txt was probably deployed."
        * any(rule.partition(":")[2].strip() == "/" for rule in rules),
    ]
    advice = f"Take the rule out before Google stops crawling {verb(facts.pages, 'the page', 'them')}."
    return Words(f"robots.txt bars Google from {_pages(facts.pages)}", _joined(sentences), advice)


def _robots_end(facts: Facts) -> Words:
    left = f"Only {facts.pages:,}" if facts.pages else "None"
    message = (
        f"{left} of the newly barred pages {verb(facts.pages or 1, 'is', 'are')} still listed and barred"
    )
    message += (
        f": {_listing([*map(decoded, facts.robots.examples)], total=facts.pages)}." if facts.pages else "."
    )
    if facts.robots.pages_left:
        return Words("the pages that robots.txt bars have left the sitemap", message)
    return Words("robots.txt lets Google in again", message)


def _foreign_host(site: str, facts: Facts, is_old: bool) -> Words:
    pages, hosts, example = facts.pages, facts.hosts.hosts, facts.hosts.example
    names = _listing(hosts, 2)
    message = (
        f"{_pages(pages)} {verb(pages, 'is', 'are')} now listed under {names}, "
        + verb(len(hosts), "a host that is not this site's", "hosts that are not this site's")
        + (f", such as {_short(example)}. " if example else ". ")
        + "The sitemap was probably built with a staging or default base address."
    )
    advice = "Correct the base address in the build or the CMS, and deploy again."
    return Words(f"{_pages(pages)} listed under {names}", message, advice)


def _foreign_host_end(facts: Facts) -> Words:
    names, pages = _listing(facts.hosts.hosts, 2), facts.pages
    if facts.by_config:
        return Words("the new host is now the site's own", f"The config now names {names}.")
    left = f"Only {_pages(pages)} {verb(pages, 'is', 'are')} still" if pages else "No page is"
    headline = (
        f"{names} {verb(len(facts.hosts.hosts), 'has', 'have')} {'nearly ' * bool(pages)}left the sitemap"
    )
    return Words(headline, f"{left} listed under {names}.")


def _unreadable(site: str, facts: Facts, is_old: bool) -> Words:
    files = facts.files
    if files.visits_fail:
        message = (
            f"Most visits have been inconclusive for two checks or more ({files.visits_fail}). "
            "The sitemaps are still read, but a page that breaks would go unnoticed."
        )
        advice = (
            "Let sitemon through the firewall or bot protection, and check that the pages open in a browser."
        )
        return Words("the pages cannot be visited", message, advice)
    sentences = [f"{_short(url)} keeps failing: {error.rstrip('.')}." for url, error in files.failing]
    if files.is_down:
        error = files.failing[0][1].rstrip(".")
        message = f"For two checks or more, neither robots.txt nor any sitemap could be read: {error}."
        advice = "Open the site yourself. If it works for you, check whether a firewall keeps sitemon out."
        return Words("the site is down or cannot be reached", message, advice)
    if more := files.count - len(sentences):
        sentences.append(f"{counted(more, 'more file')} {verb(more, 'fails', 'fail')} too.")
    if files.sees_nothing:
        sentences.append("Meanwhile sitemon sees none of the site's pages.")
    elif files.holds_back:
        sentences.append("Meanwhile a missing page counts as removed only if a visit finds it gone.")
    if sitemaps := [path for url, _ in files.failing if (path := _raw_path(url)) != "/robots.txt"]:
        which = verb(len(sitemaps), "it", "them") if len(sitemaps) == files.count else _listing(sitemaps)
        warning = ", but then nothing is left to watch" * files.sees_nothing
        globs = json.dumps([shorten(path, 500) for path in sitemaps])
        sentences.append(f"To leave {which} out, set `ignore_sitemaps = {globs}`{warning}.")
    else:
        sentences.append("robots.txt cannot be left out.")
    advice = (
        "Search engines may be failing too. Open the address yourself, and check the server and any firewall."
    )
    name = _file_name(files.failing[0][0]) if files.count == 1 else counted(files.count, "file")
    return Words(f"{name} cannot be read", _joined(sentences), advice)


def _unreadable_end(facts: Facts) -> Words:
    files = facts.files
    if not files.ended_count:
        return Words("the pages can be visited again", "Visits to the site's pages no longer fail.")
    names, are = (
        _listing([*map(_file_name, files.ended)], total=files.ended_count),
        verb(files.ended_count, "is", "are"),
    )
    if files.read_again == files.ended_count:
        return Words(
            "the site is back" if files.is_down else f"{names} can be read again",
            f"{names} can be read again.",
        )
    fate = "can be read again, or " * bool(files.read_again)
    fate += f"{are} no longer among the files that sitemon reads"
    return Words(f"{names} {are} no longer failing", f"{names} {fate}.")


_RULES: dict[Rule, tuple[Callable[[str, Facts, bool], Words], Callable[[Facts], Words]]] = {
    Rule.REMOVALS: (_removals, _removals_end),
    Rule.BROKEN_PAGES: (_broken, _broken_end),
    Rule.PROTECTED: (_protected, _protected_end),
    Rule.MISSING: (_missing, _missing_end),
    Rule.ROBOTS: (_robots, _robots_end),
    Rule.FOREIGN_HOST: (_foreign_host, _foreign_host_end),
    Rule.UNREADABLE: (_unreadable, _unreadable_end),
}


def _what_happened(page: Example) -> str:
    url, seen = _short(page.url), page.kind and found(Count(page.presence, page.kind, 1, page.detail))
    if page.presence is Presence.LISTED:
        target = f": {_short(page.target)}" if page.target and not page.detail else ""
        return f"{url} is listed, but {seen}{target}."
    if page.presence is Presence.MOVED:
        return f"{url} moved to {_short(page.moved_to or '')}, and its old address {seen}."
    return f"{url} is no longer listed{f', and {seen}' if seen else ''}."


def _in_brackets(removed: Sequence[Count]) -> str:
    """The finding that tells at a glance how bad it is."""
    by_kind = {count.kind: count.pages for count in _by_kind(removed)}
    at_least = "at least " * (None in by_kind)
    if gone := by_kind.get(ProblemKind.GONE):
        return f" ({at_least}{gone:,} gone)"
    if home := by_kind.get(ProblemKind.REDIRECTS_TO_START):
        return f" ({at_least}{home:,} sent to the start page)"
    return ""


def _visited(counts: Sequence[Count]) -> str:
    seen = [count for count in _by_kind(counts) if count.kind]
    unseen = _total(counts) - _total(seen)
    if not seen:
        return ""
    if len(seen) == 1 and not unseen:
        return f"{verb(seen[0].pages, 'It', f'All {seen[0].pages:,}')} {found(seen[0])}."
    rest = f" {unseen:,} {verb(unseen, 'has', 'have')} had no conclusive visit yet." if unseen else ""
    return f"Of {_total(seen):,} visited, {_listing(_findings(seen), len(seen))}.{rest}"


def _findings(counts: Sequence[Count]) -> list[str]:
    return [f"{count.pages:,} {found(count)}" for count in counts]


def _by_kind(counts: Sequence[Count]) -> list[Count]:
    merged: dict[ProblemKind | None, Count] = {}
    for count in counts:
        other = merged.get(count.kind)
        detail = count.detail if other is None or other.detail == count.detail else None
        merged[count.kind] = Count(
            count.presence, count.kind, count.pages + (other.pages if other else 0), detail
        )
    return sorted(merged.values(), key=lambda count: -count.pages)


def _main_section(facts: Facts, share: float = 0.9) -> str | None:
    first = next(iter(facts.problems.sections), None)
    is_main = first and first.name != TOP_LEVEL and first.pages >= share * facts.pages
    return shorten(decoded(first.name), 60) if first and is_main else None


def _by_section(hit: ProblemFacts, does: str) -> str:
    if [share.name for share in hit.sections] in ([], [TOP_LEVEL]):
        return ""
    shares = [
        f"{decoded(section_name(share.name))} {does} {share.pages:,} of {share.of:,}"
        for share in hit.sections
    ]
    return f"By section{', so far' * hit.more_expected}: {_listing(shares, total=len(shares) + hit.other_sections)}."


def _files(lost: ProblemFacts) -> str:
    def share(file: Share) -> str:
        whole = "all " * (file.pages > 1 and file.fate in ("empty", "not in its index", "not in robots.txt"))
        fate = _FILE_FATES.get(file.fate or "", "")
        return f"{whole * (not lost.ended)}{_pages(file.pages)} of {_file_name(file.name)}{fate}"

    if len(lost.files) == 1 and not lost.other_files and not lost.files[0].fate:
        return f", from {_file_name(lost.files[0].name)}"
    others = f"; and pages of {counted(lost.other_files, 'other file')}" if lost.other_files else ""
    return f": {'; '.join(map(share, lost.files))}{others}" if lost.files else ""


def _shared_target(hit: ProblemFacts) -> str:
    """Such as a login, whatever its query."""
    targets = {(example.target or "").partition("?")[0] for example in hit.examples}
    if len(targets) != 1 or "" in targets:
        return ""
    return f"{verb(len(hit.examples), 'It points', 'Those named here all point')} to {_short(targets.pop())}."


def _such_as(facts: Facts) -> str:
    names = [_path(example.url) for example in facts.problems.examples]
    if not names or len(names) == facts.pages:
        return (
            f"{verb(len(names), 'The page is', 'The pages are')} {_listing(names, len(names))}."
            if names
            else ""
        )
    return f"Among them are {_listing(names[:3])}."


def _since_then(hit: ProblemFacts) -> str:
    ended = _endings(hit, "other ")
    due = f"{hit.due:,} {verb(hit.due, 'is', 'are')} about to be visited again." if hit.due else ""
    return _joined(
        [ended, due, "Visits are still under way, and will probably find more." * hit.more_expected]
    )


def _endings(hit: ProblemFacts, other: str = "") -> str:
    states = [(hit.ended.get(ending, 0), words) for ending, words in _ENDINGS.items()]
    states.append((hit.acknowledged, ("was acknowledged", "were acknowledged")))
    where = f" in {_short(hit.ended_in)}" if hit.ended_in and not hit.acknowledged else ""
    parts = [
        f"{counted(pages, f'{other}page')}{where} {verb(pages, *words)}" for pages, words in states if pages
    ]
    return f"{_listing(parts, len(parts))}." if parts else ""


def _what_remains(facts: Facts) -> str:
    names = [_path(example.url) for example in facts.problems.examples]
    return f"Still to mend: {_listing(names, len(names), facts.pages)}." if facts.pages and names else ""


def _still(facts: Facts, state: str) -> str:
    return f", {facts.pages:,} still {state}" if facts.pages else ""


def _with_list(remedy: str, site: str, facts: Facts) -> str:
    command = f"`sitemon problems {shlex.quote(site)}"
    is_needed = facts.pages > len(facts.problems.examples) and command not in remedy
    return f"{remedy} {command}` lists them all." if is_needed else remedy


def _mostly(hit: ProblemFacts, ending: Ending) -> bool:
    return 2 * hit.ended.get(ending, 0) > sum(hit.ended.values())


def _listing(names: Sequence[str], shown: int = 3, total: int = 0) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    parts = [shorten(name, 120) for name in names[:shown]]
    if parts and (more := max(total, len(names)) - len(parts)) > 0:
        parts.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _total(counts: Sequence[Count]) -> int:
    return sum(count.pages for count in counts)


def _pages(number: int) -> str:
    return counted(number, "page")


def _joined(sentences: Sequence[str]) -> str:
    return " ".join(filter(None, sentences))


def _sentence(headline: str) -> str:
    return f"{headline[0].upper()}{headline[1:]}."


def _short(url: str) -> str:
    return shorten(decoded(url), 120)


def _raw_path(url: str) -> str:
    return path_of(key) if (key := page_key(url)) else url


def _path(url: str) -> str:
    return _short(_raw_path(url))


def _file_name(url: str) -> str:
    return _short(_raw_path(url).lstrip("/") or url)
