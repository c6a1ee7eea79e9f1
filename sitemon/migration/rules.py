"""The rules for a web server: the redirects that a site has, and the sure proposals.

No rule catches a listed page or the target of another rule. So the rules cannot make a chain or a loop.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from sitemon.migration.folder_rules import Url, fold
from sitemon.migration.proposals import Answer, Confidence, Proposal, Redirects
from sitemon.migration.servers import NoRule, RedirectRule, RuleSet, Server, Source
from sitemon.model.address import as_key, host_of, origin_of, path_of, without_www
from sitemon.model.url_parts import is_tracking

# nginx refuses a word of 4,096 bytes. A pattern is longer than its URL by these estimates.
_MAX_LENGTH, _FOR_PUNCTUATION, _FOR_A_PAIR = 3_900, 13, 32
_MAX_TARGET_LENGTH = 1_000
_PUNCTUATION = re.compile(r"(?:%[89A-F].)+|[^\w/-]")
# Netlify has no escape for a space, a comment or a placeholder, and reads a name as a pattern.
_IS_NETLIFY_PAIR = re.compile(r"[\w.-]+=[^\s#:&\ufffd][^\s#&\ufffd]*").fullmatch


class _Move(NamedTuple):
    target: str  # a key
    is_temporary: bool = False
    works: bool = False


def plan_rules(found: Redirects, server: Server) -> RuleSet:
    listed = [*map(as_key, found.listed)]
    origins = set(map(origin_of, listed))
    hosts = set(map(host_of, origins))
    moves, loops = _moves(found, listed)
    site = _Site(found, listed, hosts, moves, server)

    settled = {*moves, *loops}
    left_out = [(p, NoRule.NOT_SURE) for p in found.proposals if as_key(p.url) not in settled]
    left_out += [(Proposal(key, target, Confidence.SURE), NoRule.LOOP) for key, target in loops.items()]
    # Netlify takes the first rule whose pairs a query has, so the longest queries go first.
    for key in sorted(moves, key=lambda key: -len(_pairs_of(key))):
        reason = site.add_rule(key, moves[key])
        # A change of host or scheme that works needs nothing, and may concern every page.
        if reason and not (reason is NoRule.SAME_PATH and moves[key].works):
            left_out.append((Proposal(key, moves[key].target, Confidence.SURE), reason))
    return RuleSet(
        server,
        *fold(site.urls(), server),
        left_out,
        former_hosts=sorted({host_of(as_key(proposal.url)) for proposal in found.proposals} - hosts),
        https_hosts=sorted(host_of(origin) for origin in origins if origin.startswith("https:")),
        unvisited=sum(url.answer is Answer.UNVISITED for url in found.unlisted),
    )


def _moves(found: Redirects, listed: list[str]) -> tuple[dict[str, _Move], dict[str, str]]:
    """Where each URL is to lead in one hop, and the first hop of those that never end.

    A redirect that works comes before a sure proposal, and that before a redirect that is only remembered.
    """
    sure = {
        as_key(p.url): _Move(as_key(p.to))
        for p in found.proposals
        if p.to and p.confidence is Confidence.SURE
    }
    overruled = {as_key(p.url) for p in found.proposals if p.chosen or p.note}
    stored = {
        url.key: _Move(url.target, url.is_temporary, url.answer is Answer.REDIRECT)
        for url in found.unlisted
        if url.target and (url.answer is Answer.REDIRECT or url.key not in overruled)
    }
    hops = stored | sure | {key: move for key, move in stored.items() if move.works}
    listed_keys, listed_paths = set(listed), set(map(path_of, listed))
    moves, loops = {}, {}
    for key, first in hops.items():
        move = _flattened(key, hops, listed_keys)
        if move is None:
            loops[key] = first.target
        elif first.works or key in sure or path_of(move.target) in listed_paths:
            moves[key] = move
    return moves, loops


def _flattened(key: str, hops: dict[str, _Move], listed: set[str]) -> _Move | None:
    move, seen = hops[key], {key}
    while move.target in hops and move.target not in listed:
        if move.target in seen:
            return None
        seen.add(move.target)
        following = hops[move.target]
        move = _Move(following.target, move.is_temporary or following.is_temporary, move.works)
    return move


def _pairs_of(url: str) -> tuple[str, ...]:
    return tuple(filter(None, url.partition("?")[2].split("&")))


class _Identity(NamedTuple):
    """What a server takes for one URL. Rules look at no host, so that they work on staging too."""

    path: str
    pairs: tuple[str, ...]  # sorted


class _Site:
    def __init__(
        self, found: Redirects, listed: list[str], hosts: set[str], moves: dict[str, _Move], server: Server
    ) -> None:
        self._server, self._hosts, self._other_sites = server, hosts, found.other_sites
        self._spellings: dict[_Identity, str] = {}
        self._rules: dict[_Identity, RedirectRule] = {}
        self._listed = self._learn(listed)
        lost = self._learn(as_key(proposal.url) for proposal in found.proposals)
        self._learn(url.key for url in found.unlisted)
        self._targets: defaultdict[_Identity, set[str]] = defaultdict(set)
        for key, move in moves.items():
            self._targets[self._identity(key)].add(self._target(key, move.target))
        self._ends = self._learn(
            move.target for key, move in moves.items() if self._target(key, move.target).startswith("/")
        )
        answering = self._learn(u.key for u in found.unlisted if u.answer in (Answer.PAGE, Answer.REDIRECT))
        self._in_use = self._listed | answering | (self._ends - lost)
        # By path and pair. Under the empty pair are all of the path that have a query.
        self._with_pair: defaultdict[tuple[str, str], list[_Identity]] = defaultdict(list)
        for url in self._spellings:
            for pair in ("", *url.pairs) if url.pairs else ():
                self._with_pair[url.path, pair].append(url)

    def _learn(self, keys: Iterable[str]) -> set[_Identity]:
        learned = {self._identity(key): path_of(key) for key in keys}
        self._spellings |= learned
        return set(learned)

    def _identity(self, key: str) -> _Identity:
        path = path_of(key).partition("?")[0]
        if self._server is Server.NETLIFY:
            path = path.rstrip("/").lower() + "/"
        pairs = {unquote_plus(pair, "latin-1") for pair in _pairs_of(key)} if "?" in key else ()
        return _Identity(unquote(path, "latin-1"), tuple(sorted(pairs)))

    def _target(self, old: str, new: str) -> str:
        is_same_host = without_www(host_of(old)) == without_www(host_of(new))
        site_has_moved = host_of(old) not in self._hosts and host_of(new) in self._hosts
        # A browser would read the path //a/b as the host a.
        if (is_same_host or site_has_moved) and not path_of(new).startswith("//"):
            return path_of(new)
        return f"{new.partition(':')[0]}://{host_of(new)}{path_of(new)}"

    def add_rule(self, key: str, move: _Move) -> NoRule | None:
        """Returns why there is none."""
        url, target = self._identity(key), self._target(key, move.target)
        # Only the user knows that another host has another server, and is not one more name of this one.
        if url == self._identity(move.target) and host_of(move.target) not in self._other_sites:
            return NoRule.SAME_PATH
        if url in self._listed:
            return NoRule.CATCHES_LISTED
        if len(self._targets[url]) > 1 or url in self._ends:
            return NoRule.CONFLICT
        source = self._source(url, path_of(key))
        # A host may have any punctuation.
        if source is None or "#" in target or '"' in target or len(target) > _MAX_TARGET_LENGTH:
            return NoRule.INEXPRESSIBLE
        self._rules[url] = RedirectRule(source, target, move.is_temporary)
        return None

    def urls(self) -> list[Url]:
        """Those with a rule come first, in the order of the rules."""
        with_rule = [Url(url.path, rule) for url, rule in self._rules.items()]
        return with_rule + [
            Url(url.path, None, url in self._in_use, partial(self._source, url, spelling))
            for url, spelling in self._spellings.items()
            if url not in self._rules
        ]

    def _source(self, url: _Identity, spelling: str) -> Source | None:
        """None if the server cannot tell the URL from all others."""
        path, pairs, longer = spelling.partition("?")[0], _pairs_of(spelling), self._with_more_pairs(url)
        if "#" in spelling:  # a fragment never reaches the server
            return None
        if self._server is Server.NETLIFY:
            has_plain_pairs = all(_IS_NETLIFY_PAIR(p) and p.isprintable() for p in map(unquote_plus, pairs))
            is_safe = has_plain_pairs and all(other in self._rules for other in longer)
            return Source(path, pairs) if is_safe and not {"*", ":"} & set(path) else None
        without = sorted({mark for other in longer for mark in self._marks_of(other, url)})
        text = "".join((path, *pairs, *without))
        extra = _FOR_PUNCTUATION * len(_PUNCTUATION.findall(text)) + _FOR_A_PAIR * (len(pairs) + len(without))
        return Source(path, pairs, tuple(without)) if len(text) + extra <= _MAX_LENGTH else None

    def _with_more_pairs(self, url: _Identity) -> list[_Identity]:
        rarest = min((self._with_pair.get((url.path, pair), []) for pair in url.pairs or ("",)), key=len)
        return [other for other in rarest if set(url.pairs) < set(other.pairs)]

    def _marks_of(self, other: _Identity, url: _Identity) -> Iterable[str]:
        """What tells the other URL apart: `page` of `page=2`, since `page=3` is not this URL either."""
        own_names = {pair.partition("=")[0] for pair in url.pairs}
        for pair in _pairs_of(self._spellings[other]):
            name = pair.partition("=")[0]
            if unquote_plus(pair, "latin-1") not in url.pairs:
                yield pair if is_tracking(pair) or unquote_plus(name, "latin-1") in own_names else name
