"""Redirect rules for nginx, Apache and Netlify.

nginx and Apache get patterns for the request as it was sent. A rule for the decoded path would also catch the
server's own step from /about/ to /about/index.html, and make a loop of it.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple, TextIO
from urllib.parse import unquote_plus

from sitemon.migration.proposals import Proposal
from sitemon.model.address import as_key, without_www
from sitemon.model.text import counted, shorten, verb


class Server(StrEnum):
    NGINX = "nginx"
    APACHE = "apache"
    NETLIFY = "netlify"


class Source(NamedTuple):
    """The requests that a rule catches. It is spelled as in a key: ASCII, with no space or quotation mark."""

    path: str
    pairs: tuple[str, ...] = ()  # the query has these, in any order and among any others
    without: tuple[str, ...] = ()  # the names or pairs that would make it another known URL
    is_folder: bool = False  # it catches what is below the path, and not the path itself


class RedirectRule(NamedTuple):
    source: Source
    target: str  # a path, or a URL on another host
    is_temporary: bool = False
    pages: int = 1

    @property
    def passes_query_on(self) -> bool:
        return not self.source.pairs and "?" not in self.target


class NoRule(StrEnum):
    """Why a proposal is only a comment."""

    NOT_SURE = "not sure"
    SAME_PATH = "same path"
    CATCHES_LISTED = "catches a listed page"
    CONFLICT = "conflict"
    LOOP = "loop"
    INEXPRESSIBLE = "inexpressible"


class RuleSet(NamedTuple):
    """A server needs the first three lists in this order."""

    server: Server
    pages: list[RedirectRule]
    exceptions: list[Source]  # that the folders' rules must leave alone
    folders: list[RedirectRule]
    left_out: list[tuple[Proposal, NoRule]]
    former_hosts: list[str]  # of lost pages, where no page is listed now
    https_hosts: list[str]  # whose pages are listed with https
    unvisited: int  # unlisted URLs that may have a redirect which is not known yet


_PLACES = {
    Server.NGINX: "Include this file in the site's server block",
    Server.APACHE: "Put these lines in the virtual host or the top .htaccess",
    Server.NETLIFY: "Put these lines in _redirects in the published folder",
}
_REASONS = {
    NoRule.SAME_PATH: "to the server both have one path, so a rule would loop",
    NoRule.CATCHES_LISTED: "a rule would also catch a listed page",
    NoRule.CONFLICT: "the same path is also a target, or has another one",
    NoRule.LOOP: "the redirects lead in a circle",
    NoRule.INEXPRESSIBLE: "a rule cannot match this URL safely",
}
_MAX_IN_A_COMMENT = 500
_MAX_HOSTS = 20
_TOKEN = re.compile(r"((?:%[89A-F][0-9A-F])+)|%([0-7][0-9A-F])|([^A-Za-z0-9/_=&-])")
_SPACE_IN_A_QUERY = re.compile(r"\+|%20")
_MEANS_ANOTHER_PAGE_IF_ESCAPED = "/?&=+;$#%"
_BELOW_A_FOLDER = r"([^/?\x5C\s][^?\s]*)"  # a second slash could make a host of the rest
_ANY_QUERY = r"(\?\S*)?"
_UP_TO_A_PAIR = r"\?(?:\S*&)?"


def write_rules(plan: RuleSet, out: TextIO) -> None:
    out.writelines(line + "\n" for line in _lines(plan))


def _lines(plan: RuleSet) -> Iterator[str]:
    syntax = _SYNTAXES[plan.server](plan)
    yield from _heading(plan)
    yield from syntax.start()
    if plan.pages:
        yield ""
        yield from map(syntax.rule, plan.pages)
    if plan.exceptions:
        yield "\n# The folder rules below do not redirect these:"
        yield from map(syntax.exception, plan.exceptions)
    for rule in plan.folders:
        yield f"\n# {counted(rule.pages, 'page')}, and whatever else is in their folder, now or later:"
        yield syntax.rule(rule)
    if plan.left_out:
        yield f"\n# No rule for {counted(len(plan.left_out), 'page')}:"
        yield from (_comment(*left_out) for left_out in plan.left_out)


def _heading(plan: RuleSet) -> Iterator[str]:
    pages = sum(rule.pages for rule in (*plan.pages, *plan.folders))
    yield f"# Redirects for {counted(pages, 'page')}, written by sitemon."
    yield f"# {_PLACES[plan.server]}, after your own redirects and before any catch-all rule."
    if plan.unvisited:
        yield (
            f"# {counted(plan.unvisited, 'old URL')} {verb(plan.unvisited, 'has', 'have')} not been visited "
            "yet, and may redirect elsewhere. Run `sitemon problems SITE --recheck` first."
        )
    for host in plan.former_hosts[:5]:
        yield f"# No page is listed at {_in_comment(host)} now. If the site has left it, forward every path."


class _Syntax(ABC):
    def __init__(self, plan: RuleSet) -> None:
        self.plan = plan

    def start(self) -> Iterator[str]:
        yield from ()

    @abstractmethod
    def rule(self, rule: RedirectRule) -> str: ...

    @abstractmethod
    def exception(self, source: Source) -> str: ...


class _Nginx(_Syntax):
    """`break` would skip the user's later rules too, so an exception empties what the folder rules test."""

    def start(self) -> Iterator[str]:
        yield "\n# A relative Location is right behind a proxy too. A block may have this line only once."
        yield "absolute_redirect off;"
        if self.plan.exceptions:
            yield "set $sitemon_uri $request_uri;"

    def rule(self, rule: RedirectRule) -> str:
        target = rule.target.replace("$", "%24")  # nginx has no escape for it
        rest = "$1$2" if rule.source.is_folder else "$1" * rule.passes_query_on
        uri = "$sitemon_uri" if rule.source.is_folder and self.plan.exceptions else "$request_uri"
        return f'if ({uri} ~ "^{_pattern(rule.source)}$") {{ return {_status(rule)} "{target}{rest}"; }}'

    def exception(self, source: Source) -> str:
        return f'if ($request_uri ~ "^{_pattern(source)}$") {{ set $sitemon_uri ""; }}'


class _Apache(_Syntax):
    def start(self) -> Iterator[str]:
        yield "RewriteEngine On"
        yield "\n# Behind a proxy that ends TLS, Apache would redirect to http."
        if hosts := sorted(set(map(without_www, self.plan.https_hosts)))[:_MAX_HOSTS]:
            yield rf'RewriteCond %{{HTTP_HOST}} "^(www\.)?({"|".join(map(_spellings, hosts))})$" [NC,OR]'
        yield "RewriteCond %{HTTP:X-Forwarded-Proto} ^https [NC]"
        yield "RewriteRule ^ - [E=SITEMON_ORIGIN:https://%{HTTP_HOST}]"

    def rule(self, rule: RedirectRule) -> str:
        origin = "%{ENV:SITEMON_ORIGIN}" if rule.target.startswith("/") else ""
        target = re.sub("[$%]", r"\\\g<0>", rule.target) + "%1" * rule.source.is_folder
        # Apache passes the query on by itself, unless the target has one.
        flags = "" if rule.passes_query_on or "?" in target else ",QSD"
        redirect = f'RewriteRule ^ "{origin}{target}" [R={_status(rule)},L,NE{flags}]'
        has_exceptions = rule.source.is_folder and bool(self.plan.exceptions)
        unless = "RewriteCond %{ENV:SITEMON_EXCEPTION} !=1\n" * has_exceptions
        return f"{unless}{self._condition(rule.source)}\n{redirect}"

    def exception(self, source: Source) -> str:
        return f"{self._condition(source)}\nRewriteRule ^ - [E=SITEMON_EXCEPTION:1]"

    def _condition(self, source: Source) -> str:
        return rf'RewriteCond %{{THE_REQUEST}} "^\S+ {_pattern(source)} "'


class _Netlify(_Syntax):
    def rule(self, rule: RedirectRule) -> str:
        target = re.sub(r":(?=[A-Za-z_])|\*", lambda found: f"%{ord(found[0]):02X}", rule.target)
        if rule.source.is_folder:
            return f"{rule.source.path}* {target}:splat 301"
        # A file beats a rule that is not forced, and the path of /?p=12 has one whatever its query.
        return f"{self._source(rule.source)} {target} {_status(rule)}{'!' if rule.source.pairs else ''}"

    def exception(self, source: Source) -> str:
        return f"{self._source(source)} /404.html 404"

    def _source(self, source: Source) -> str:
        """Netlify compares a query's decoded values."""
        return " ".join((source.path, *map(unquote_plus, source.pairs)))


_SYNTAXES: dict[Server, type[_Syntax]] = {
    Server.NGINX: _Nginx,
    Server.APACHE: _Apache,
    Server.NETLIFY: _Netlify,
}


def _status(rule: RedirectRule) -> int:
    return 302 if rule.is_temporary else 301


def _pattern(source: Source) -> str:
    """Its last group is the query. A folder's has the rest of the path before that."""
    if source.is_folder:
        return _spellings(source.path) + _BELOW_A_FOLDER + _ANY_QUERY
    wanted = (f"(?={_pair_pattern(pair)})" for pair in source.pairs)
    unwanted = (f"(?!{_pair_pattern(pair, any_value=True)})" for pair in source.without)
    return "".join((_spellings(source.path), *wanted, *unwanted, _ANY_QUERY))


def _pair_pattern(pair: str, any_value: bool = False) -> str:
    """With `any_value`, a name alone stands for all its pairs."""
    spelled = r"(?:\+|%20)".join(map(_spellings, _SPACE_IN_A_QUERY.split(pair)))
    end = r"(?![^=&\s])" if any_value and "=" not in pair else r"(?![^&\s])"
    return _UP_TO_A_PAIR + spelled + end


def _spellings(text: str) -> str:
    """A regular expression for the spellings of a part of a URL. No character of it can end a quoted word."""
    return _TOKEN.sub(_token_pattern, text)


def _token_pattern(token: re.Match[str]) -> str:
    if token[1]:
        return f"(?i:{token[1]})"
    character = token[3] or chr(int(token[2], 16))
    escaped = f"%{ord(character):02X}"
    raw = "\\" + character if character in ".?+*()" else f"\\x{ord(character):02X}"
    if token[3] and character in _MEANS_ANOTHER_PAGE_IF_ESCAPED + ".":
        return raw
    if character in _MEANS_ANOTHER_PAGE_IF_ESCAPED or character <= " ":
        return escaped if escaped[1:].isdigit() else f"(?i:{escaped})"
    return f"(?i:{raw}|{escaped})"


def _comment(proposal: Proposal, reason: NoRule) -> str:
    old = _in_comment(as_key(proposal.url))
    if proposal.to is None:
        return f"# {old} ({'as you chose' if proposal.chosen else 'nothing is near'})"
    return f"# {old} -> {_in_comment(as_key(proposal.to))} ({_REASONS.get(reason, proposal.confidence)})"


def _in_comment(text: str) -> str:
    """Apache expands ${NAME} in a comment too, and a backslash joins the next line to it."""
    return re.sub(r"[^!-~]|[\\{]", "?", shorten(text, _MAX_IN_A_COMMENT))
