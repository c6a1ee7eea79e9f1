"""A variable in the query of a sitemap's URL is a secret: only the request has its value.

Everywhere else the URL has `${NAME}` in its place, since clients see the URLs of files.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sitemon.config.secret import expand, variables
from sitemon.model.address import as_key, origin_of, page_key, resolve

_QUERY = re.compile(r"\?\S*")


@dataclass(frozen=True)
class Token:
    origin: str  # the only one that is sent the value
    variable: str  # as written: ${NAME}
    value: str = field(repr=False)


@dataclass(frozen=True)
class Tokens:
    known: tuple[Token, ...] = ()

    def with_those_of(self, written: str, url: str) -> "Tokens":
        """`url` is what the config's text `written` stands for."""
        return Tokens((*self.known, *_tokens_in(written, url)))

    def for_origin_of(self, url: str) -> "Tokens":
        key = page_key(url) if self.known else None
        return Tokens(tuple(token for token in self.known if key and token.origin == origin_of(key)))

    def hide(self, text: str) -> str:
        """In the query of each URL in the text."""
        if not self.known:
            return text
        variable_of = {token.value: token.variable for token in self.known}
        any_value = re.compile("|".join(map(re.escape, sorted(variable_of, key=len, reverse=True))))
        return _QUERY.sub(lambda query: any_value.sub(lambda value: variable_of[value[0]], query[0]), text)

    def reveal(self, url: str) -> str:
        """The URL to request."""
        start, mark, query = url.partition("?")
        for token in self.for_origin_of(url).known:
            query = query.replace(token.variable, token.value)
        return start + mark + query


def _tokens_in(written: str, url: str) -> Iterator[Token]:
    origin = origin_of(as_key(url))
    for variable in variables(written):
        is_in_query = "?" in expand(written[: variable.start()])
        value = expand(variable[0]).strip().partition("#")[0]
        # A variable before the query may hold the whole URL.
        if secret := value if is_in_query else value.partition("?")[2]:
            encoded = (resolve(url, f"?{secret}") or "").partition("?")[2]
            yield from (Token(origin, variable[0], spelling) for spelling in (encoded or secret, secret))
