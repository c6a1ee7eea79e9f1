"""Redirect rules for nginx, Apache and Netlify.

nginx and Apache get patterns for the request as it was sent. A rule for the decoded path would also catch the
server's own step from /about/ to /about/index.html, and make a loop of it.
"""

import re
from collections.abc import Iterator
from typing import TextIO

from sitemon.model.address import as_key
from sitemon.model.redirect import Match, NoRule, Proposal, RedirectRule, RuleSet, Server
from sitemon.model.text import counted, shorten

_PLACES = {
    Server.NGINX: "Include this file in the site's server block.",
    Server.APACHE: "Put these lines before other rewrite rules, in the virtual host or the top .htaccess.",
    Server.NETLIFY: "Put these lines at the top of _redirects in the published folder.",
}
_REASONS = {
    NoRule.SAME_PATH: "to the server both have one path, so a rule would loop",
    NoRule.CATCHES_LISTED: "a rule would also catch a listed page",
    NoRule.CONFLICT: "the same path has another target too",
    NoRule.INEXPRESSIBLE: "a rule cannot match this URL safely",
}
_MAX_IN_A_COMMENT = 500
_TOKEN = re.compile(r"((?:%[89A-F][0-9A-F])+)|%([0-7][0-9A-F])|([^A-Za-z0-9/_=&-])")
_MEANS_ANOTHER_PAGE_IF_ESCAPED = "/?&=+;$#%"
_BELOW_A_FOLDER = r"([^/?\x5C\s][^?\s]*)"  # a second slash could make a host of the rest
_ANY_QUERY = r"(\?\S*)?"


def write_rules(plan: RuleSet, out: TextIO) -> None:
    out.writelines(line + "\n" for line in _lines(plan))


def _lines(plan: RuleSet) -> Iterator[str]:
    pages = sum(rule.pages for rule in plan.rules)
    yield f"# Redirects for {counted(pages, 'page')}, proposed by sitemon."
    yield f"# {_PLACES[plan.server]}"
    for host in plan.former_hosts[:5]:
        yield f"# No page is listed at {_in_comment(host)} now. If the site has left it, forward every path."
    if plan.server is Server.APACHE:
        yield "RewriteEngine On"
    write = {Server.NGINX: _nginx, Server.APACHE: _apache, Server.NETLIFY: _netlify}[plan.server]
    for rule in plan.rules:
        if rule.match is Match.FOLDER:
            yield f"# {counted(rule.pages, 'page')}, and any other file in their folder:"
        yield write(rule)
    if plan.left_out:
        yield f"\n# No rule for {counted(len(plan.left_out), 'page')}:"
        yield from (_comment(*left_out) for left_out in plan.left_out)


def _nginx(rule: RedirectRule) -> str:
    target = rule.target.replace("$", "%24")  # nginx has no escape for it
    pattern, rest = {
        Match.EXACT: ("", ""),
        Match.PATH: (_ANY_QUERY, "$1"),
        Match.FOLDER: (_BELOW_A_FOLDER + _ANY_QUERY, "$1$2"),
    }[rule.match]
    return f'if ($request_uri ~ "^{_pattern(rule.source)}{pattern}$") {{ return 301 "{target}{rest}"; }}'


def _apache(rule: RedirectRule) -> str:
    target = re.sub("[$%]", r"\\\g<0>", rule.target)
    # Apache passes the query on by itself, unless the target has one.
    pattern, rest, flags = {
        Match.EXACT: ("", "", "" if "?" in target else ",QSD"),
        Match.PATH: (_ANY_QUERY, "", ""),
        Match.FOLDER: (_BELOW_A_FOLDER + _ANY_QUERY, "%1", ""),
    }[rule.match]
    condition = rf'RewriteCond %{{THE_REQUEST}} "^\S+ {_pattern(rule.source)}{pattern} "'
    return f'{condition}\nRewriteRule ^ "{target}{rest}" [R=301,L,NE{flags}]'


def _netlify(rule: RedirectRule) -> str:
    target = re.sub(r":(?=[A-Za-z_])|\*", lambda found: f"%{ord(found[0]):02X}", rule.target)
    if rule.match is Match.FOLDER:
        return f"{rule.source}* {target}:splat 301"
    path, _, query = rule.source.partition("?")
    return " ".join(filter(None, [path, *query.split("&"), target, "301"]))


def _pattern(source: str) -> str:
    """A regular expression for the spellings of a URL. No character of it can end a quoted word."""
    return _TOKEN.sub(_token_pattern, source)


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
        return f"# {old} (nothing is near)"
    return f"# {old} -> {_in_comment(as_key(proposal.to))} ({_REASONS.get(reason, proposal.confidence)})"


def _in_comment(text: str) -> str:
    """Apache expands ${NAME} in a comment too, and a backslash joins the next line to it."""
    return re.sub(r"[^!-~]|[\\{]", "?", shorten(text, _MAX_IN_A_COMMENT))
