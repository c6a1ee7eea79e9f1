"""The user's choices of targets: which are valid, and what they make of the proposals."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from sitemon.migration.proposals import Answer, Confidence, Proposal, Redirects, UnlistedUrl, is_homepage
from sitemon.model.address import as_key, host_of, origin_of, page_key, path_of, site_identity, without_www
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.store.redirect_choices import Choice

_MOST_MOVES = 10  # of one target. More are a loop


class Targets:
    """Where a redirect may lead: to a listed page that works, or to another site."""

    def __init__(
        self,
        listed: Iterable[str],
        unlisted: Iterable[str],
        broken: Iterable[str] = (),
        moves: Mapping[str, str] = {},
    ) -> None:
        """`broken` are keys, and `moves` has the new URL of unlisted pages by key."""
        self._listed = {as_key(url): url for url in listed}
        self._broken, self._moves = set(broken), moves
        self._origins = Counter(map(origin_of, self._listed))
        self._listed_hosts = set(map(_site_of, self._origins))
        self._former_hosts = {_site_of(as_key(url)) for url in unlisted} - self._listed_hosts

    def is_elsewhere(self, url: str) -> bool:
        site = _site_of(as_key(url))
        return site not in self._listed_hosts and site not in self._former_hosts

    def other_sites(self, choices: Iterable["Choice"]) -> list[str]:
        """The hosts of the targets that are elsewhere."""
        keys = (as_key(choice.target) for choice in choices if choice.target)
        return sorted({host_of(key) for key in keys if self.is_elsewhere(key)})

    def checked(self, typed: str) -> str:
        """The target that a URL or path means, as it is listed. Raises UsageError with the cause."""
        key = self._key_of(typed.strip())
        if target := self.today(key):
            return target
        if is_homepage(key):
            raise UsageError("Search engines treat a redirect to the homepage as a 404. Choose another page.")
        if key in self._broken:
            raise UsageError("That page was gone or gave an error at its last visit.")
        raise UsageError("No sitemap of the site lists that page. Check the spelling.")

    def today(self, url: str, onward: Mapping[str, str | None] = {}) -> str | None:
        """The target, or the page that it has moved to. `onward` has the targets of lost pages by key."""
        for _ in range(_MOST_MOVES):
            key = as_key(url)
            if key in self._listed:
                return None if key in self._broken or is_homepage(key) else self._listed[key]
            if self.is_elsewhere(key):
                return url
            if (following := onward.get(key, self._moves.get(key))) is None:
                break
            url = following
        return None

    def _key_of(self, typed: str) -> str:
        """A slip in the scheme, `www.` or the trailing slash is corrected."""
        home = max(self._origins, key=self._origins.__getitem__, default="")
        is_path = typed.startswith("/") and not typed.startswith("//")
        key = page_key(home + typed if is_path else typed)
        if key is None or "@" in origin_of(key):
            raise UsageError("Give a path such as /shop/tents, or a URL that starts with https://.")
        if "#" in key and key not in self._listed:
            raise UsageError("Give the target without the # and what follows it.")
        if home and _site_of(key) in self._former_hosts:
            key = home + path_of(key)
        return key if key in self._listed else self._by_identity.get(site_identity(key), key)

    @cached_property
    def _by_identity(self) -> dict[str, str]:
        return {site_identity(key): key for key in self._listed}


def _site_of(key: str) -> str:
    return without_www(host_of(key))


def decided(found: Redirects, choices: Mapping[str, "Choice"], targets: Targets) -> Redirects:
    """`choices` are by key."""
    return found._replace(
        proposals=with_choices(found.proposals, choices, targets),
        unlisted=[_corrected(url, choices.get(url.key), targets) for url in found.unlisted],
        other_sites=targets.other_sites(choices.values()),
    )


def with_choices(
    proposals: Iterable[Proposal], choices: Mapping[str, "Choice"], targets: Targets
) -> list[Proposal]:
    """Those that are not sure come first, and otherwise the order stays."""
    by_key = {as_key(proposal.url): proposal for proposal in proposals}
    onward = {key: p.to for key, p in by_key.items() if p.confidence is Confidence.SURE}
    onward |= {key: choice.target for key, choice in choices.items() if key in by_key}
    chosen = (
        _with_choice(proposal, choices[key], targets, onward) if key in choices else proposal
        for key, proposal in by_key.items()
    )
    return sorted(chosen, key=lambda proposal: proposal.confidence is Confidence.SURE)


def _with_choice(
    proposal: Proposal, choice: "Choice", targets: Targets, onward: Mapping[str, str | None]
) -> Proposal:
    """A choice that is out of date makes no rule, and nor does the proposal that it had replaced."""
    target = choice.target and targets.today(choice.target, onward)
    is_sure = proposal.confidence is Confidence.SURE
    undecided = proposal._replace(confidence=Confidence.LIKELY) if is_sure else proposal
    if choice.target and not target:
        return undecided._replace(note=f"You chose {choice.target}, which is now broken or not listed.")
    if choice.came_back and is_sure and target != proposal.to:
        return undecided._replace(
            alternatives=(target,) if target else (),
            note=f"You chose {target or 'no redirect'} before the page last left the sitemap.",
        )
    has_moved = target and choice.target and as_key(target) != as_key(choice.target)
    return proposal._replace(
        to=target,
        confidence=Confidence.SURE,
        alternatives=tuple(url for url in (proposal.to, *proposal.alternatives) if url and url != target),
        chosen=True,
        note=f"You chose {choice.target}, which has moved." if has_moved else None,
    )


def _corrected(url: UnlistedUrl, choice: "Choice | None", targets: Targets) -> UnlistedUrl:
    """Of a redirect that works and the user's choice, the later one holds."""
    if choice is None or url.answer is not Answer.REDIRECT:
        return url
    if choice.at and url.since and choice.at < url.since:
        return url
    if choice.target is None:
        return UnlistedUrl(url.key, Answer.OTHER)
    target = targets.today(choice.target)
    return UnlistedUrl(url.key, Answer.REDIRECT, as_key(target)) if target else url
