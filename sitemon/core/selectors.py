"""CSS selectors, as the key `expect` takes them."""

from functools import lru_cache

from cssselect import SelectorError
from lxml import etree
from lxml.cssselect import CSSSelector


@lru_cache(maxsize=1_000)
def compiled(selector: str) -> CSSSelector:
    """Raises ValueError, which names the selector."""
    try:
        finder = CSSSelector(selector, translator="html")
        finder(etree.Element("html"))  # a namespace such as svg|a is refused only when it is used
    except (SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        raise ValueError(f"{selector!r} is not a CSS selector that sitemon can use ({error})") from None
    return finder
