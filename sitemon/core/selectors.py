"""CSS selectors, as the key `expect` takes them."""

from functools import lru_cache

from cssselect import SelectorError
from lxml import etree
from lxml.cssselect import LxmlHTMLTranslator


@lru_cache(maxsize=1_000)
def as_xpath(selector: str) -> str:
    """Raises ValueError, which names the selector.

    It is text, since lxml can use a compiled XPath with the function of `:contains()` only once.
    """
    try:
        xpath = LxmlHTMLTranslator().css_to_xpath(selector)
        etree.Element("html").xpath(xpath)  # a namespace such as svg|a is refused only when it is used
    except (SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        raise ValueError(f"{selector!r} is not a CSS selector that sitemon can use ({error})") from None
    return xpath
