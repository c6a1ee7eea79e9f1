"""Which proposals become rules for a web server.

Every target is a listed page, and no rule catches a listed page. So the rules cannot make a loop.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from sitemon.model.address import as_key, host_of, path_of, without_www
from sitemon.model.redirect import Confidence, Match, NoRule, Proposal, RedirectRule, RuleSet, Server

PAGES_FOR_A_FOLDER_RULE = 10

_MAX_LENGTH = 1_000  # nginx refuses a word of 4,096 bytes, and a pattern is longer than its URL
_MAX_PUNCTUATION = 200


def plan_rules(proposals: Sequence[Proposal], listed: Iterable[str], server: Server) -> RuleSet:
    """`listed` is every URL that the site lists now."""
    site = _Site(proposals, listed, server)
    rules: dict[str, RedirectRule] = {}
    left_out = []
    for proposal in proposals:
        rule = site.rule_for(proposal)
        if isinstance(rule, NoRule):
            left_out.append((proposal, rule))
        else:
            rules[rule.source] = rule
    # A folder's rule would send a page that has no target to one that does not exist.
    spared = sorted([*site.listed, *(site.identity(path_of(as_key(p.url))) for p, _ in left_out)])
    by_folder: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for rule in rules.values():
        if folders := _folders_of(rule):
            by_folder[folders].append(rule.source)
    folded: list[RedirectRule] = []
    for (old, new), sources in sorted(by_folder.items(), key=lambda item: -len(item[1])):
        is_taken = any(old.startswith(rule.source) or rule.source.startswith(old) for rule in folded)
        if len(sources) >= PAGES_FOR_A_FOLDER_RULE and not is_taken and not site.has_below(spared, old):
            folded.append(RedirectRule(Match.FOLDER, old, new, len(sources)))
            for source in sources:
                del rules[source]
    ordered = sorted([*rules.values(), *folded], key=lambda rule: list(Match).index(rule.match))
    former_hosts = {host_of(as_key(proposal.url)) for proposal in proposals} - site.hosts
    return RuleSet(server, ordered, left_out, sorted(former_hosts))


class _Site:
    """Rules look at paths alone, so that they work on a staging host too."""

    def __init__(self, proposals: Sequence[Proposal], listed: Iterable[str], server: Server) -> None:
        self._server = server
        self.listed: set[str] = set()
        self.hosts: set[str] = set()
        for key in map(as_key, listed):
            self.listed.add(self.identity(path_of(key)))
            self.hosts.add(host_of(key))
        self._queries: defaultdict[tuple[str, str], list[set[str]]] = defaultdict(list)  # by path and pair
        for path, _, query in (url.partition("?") for url in self.listed if "?" in url):
            pairs = set(query.split("&"))
            for pair in pairs:
                self._queries[path, pair].append(pairs)
        self._targets: defaultdict[str, set[str]] = defaultdict(set)
        for proposal in proposals:
            if proposal.to and proposal.confidence is Confidence.SURE:
                self._targets[self.identity(path_of(as_key(proposal.url)))].add(self._target(proposal))
        known = self.listed | {self.identity(path_of(as_key(proposal.url))) for proposal in proposals}
        self._pages_at = Counter(path.partition("?")[0] for path in known)

    def identity(self, url: str) -> str:
        """What the server may take for one URL."""
        path, mark, query = url.partition("?")
        if self._server is Server.NETLIFY:
            path = path.rstrip("/").lower() + "/"
        return unquote(path, "latin-1").replace("?", "%3F") + mark + unquote(query, "latin-1")

    def has_below(self, ordered: list[str], folder: str) -> bool:
        """A folder's own page does not count, but for Netlify, whose `*` also matches nothing."""
        start = self.identity(folder)
        first = bisect_left(ordered, start if self._server is Server.NETLIFY else start + "\0")
        return first < len(ordered) and ordered[first].startswith(start)

    def rule_for(self, proposal: Proposal) -> RedirectRule | NoRule:
        if not proposal.to or proposal.confidence is not Confidence.SURE:
            return NoRule.NOT_SURE
        source, target = path_of(as_key(proposal.url)), self._target(proposal)
        identity = self.identity(source)
        if identity == self.identity(path_of(as_key(proposal.to))):
            return NoRule.SAME_PATH
        if identity in self.listed:
            return NoRule.CATCHES_LISTED
        if len(self._targets[identity]) > 1:
            return NoRule.CONFLICT
        is_shared = self._pages_at[identity.partition("?")[0]] > 1
        rule = RedirectRule(
            Match.EXACT if is_shared or "?" in source + target else Match.PATH, source, target
        )
        return rule if self._can_express(rule, is_shared) else NoRule.INEXPRESSIBLE

    def _target(self, proposal: Proposal) -> str:
        old, new = as_key(proposal.url), as_key(proposal.to or "")
        leaves_host = host_of(old) in self.hosts and without_www(host_of(old)) != without_www(host_of(new))
        # A browser would read the path //a/b as the host a.
        if leaves_host or path_of(new).startswith("//"):
            return f"{new.partition(':')[0]}://{host_of(new)}{path_of(new)}"
        return path_of(new)

    def _can_express(self, rule: RedirectRule, is_shared: bool) -> bool:
        both = rule.source + rule.target
        punctuation = sum(not (character.isalnum() or character in "/-_%") for character in rule.source)
        # A fragment never reaches the server. A host may have any punctuation.
        if "#" in both or '"' in both or len(both) > _MAX_LENGTH or punctuation > _MAX_PUNCTUATION:
            return False
        if self._server is not Server.NETLIFY:
            return True
        # Netlify has no escape for its placeholders, and cannot tell a query from a longer one.
        path, _, query = rule.source.partition("?")
        has_plain_query = all(all(pair.partition("=")) for pair in query.split("&")) if query else True
        is_overshadowing = is_shared and (not query or self._extends(path, query))
        return has_plain_query and not is_overshadowing and not {"*", ":"} & set(rule.source)

    def _extends(self, path: str, query: str) -> bool:
        """Whether a listed page at the path has all the pairs of the query."""
        wanted = set(self.identity(f"{path}?{query}").partition("?")[2].split("&"))
        return any(wanted <= pairs for pairs in self._queries.get((self.identity(path), min(wanted)), ()))


def _folders_of(rule: RedirectRule) -> tuple[str, str] | None:
    """What is left of both sides without the segments that they end in alike. The old folder is never `/`."""
    old, new = rule.source.split("/"), rule.target.split("/")
    shared = 0
    while shared < min(len(old) - 2, len(new) - 1) and old[-1 - shared] == new[-1 - shared]:
        shared += 1
    if rule.match is not Match.PATH or not rule.target.startswith("/") or not shared or not old[-shared]:
        return None
    return "/".join(old[:-shared]) + "/", "/".join(new[:-shared]) + "/"
