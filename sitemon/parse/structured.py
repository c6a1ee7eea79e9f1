"""A page's schema.org data, from JSON-LD and microdata: its types, prices and availability."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from sitemon.model.text import one_line

_MAX_TYPES = 50
_MAX_VALUES = 100  # prices, or kinds of availability
# These lead to the offers of the page's own subject. Lists and related products are not entered.
_TO_OFFERS = ("@graph", "mainEntity", "offers", "hasVariant", "priceSpecification")
_AMOUNTS = ("price", "lowPrice", "highPrice")
_OF_AN_OFFER = frozenset((*_AMOUNTS, "priceCurrency", "priceType", "availability"))
_SCHEMA_TERM = re.compile(r"(?:(?:https?://)?(?:www\.)?schema\.org/|schema:)?(\w{1,60})/?", re.I).fullmatch
_WRAPPER = re.compile(r"\A(?:\s|//|/\*|\*/|<!--|<!\[CDATA\[)*+").sub
_END_OF_WRAPPER = re.compile(r"(?:\s|;|//|/\*|\*/|-->|\]\]>)*+").fullmatch
_JSON = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)

_Node = Mapping[str, object]


class StructuredData(NamedTuple):
    types: tuple[str, ...]
    is_invalid: bool
    price: str | None
    availability: str | None


class _Item(NamedTuple):
    """An element with `itemscope`."""

    depth: int = 0
    number: int = 0
    top: int = 0  # the number of the top-level item that it is part of
    may_offer: bool = True


class Property(NamedTuple):
    item: _Item
    name: str
    value: str


class Microdata:
    """Follows the items that are open while a page is parsed."""

    def __init__(self) -> None:
        self.types: set[str] = set()
        self.item = _Item()
        self._outer: list[_Item] = []
        self._items = 0

    def start(self, attributes: Mapping[str, str], depth: int) -> str | None:
        """The name of the element's property, if that is one of an offer."""
        names = attributes.get("itemprop", "").split()
        if "itemscope" not in attributes:
            return next((name for name in names if name in _OF_AN_OFFER), None)
        self._items += 1
        parent = self.item
        if names and self._outer:
            may_offer = parent.may_offer and any(name in _TO_OFFERS for name in names)
            self.item = _Item(depth, self._items, parent.top, may_offer)
        else:
            self.item = _Item(depth, self._items, self._items)
            self.types.update(_terms(attributes.get("itemtype", "").split()))
        self._outer.append(parent)
        return None

    def end(self) -> None:
        """Of the element of `item`."""
        self.item = self._outer.pop()


def structured_data(
    json_ld: Iterable[str], microdata_types: Iterable[str], properties: Sequence[Property]
) -> StructuredData:
    types, offers, is_invalid = set(microdata_types), list[_Node](), False
    for script in filter(str.strip, json_ld):
        try:
            data = _parsed(script)
            types.update(_top_level_types(data))
            offers += _offers(data)
        except (ValueError, RecursionError):
            is_invalid = True
    marked = _microdata_offers(properties)
    return StructuredData(
        tuple(sorted(types)[:_MAX_TYPES]),
        is_invalid,
        _prices(offers) or _prices(marked),
        _availability(offers) or _availability(marked),
    )


def _parsed(script: str) -> object:
    """Templates wrap their JSON in CDATA or comment marks."""
    text = _WRAPPER("", script)
    data, end = _JSON.raw_decode(text)
    if not _END_OF_WRAPPER(text, end):
        raise ValueError("more follows the JSON")
    return data


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _terms(value: object) -> list[str]:
    """`https://schema.org/InStock` is `InStock`. Terms of other vocabularies are left out."""
    matches = (_SCHEMA_TERM(term.strip()) for term in _as_list(value) if isinstance(term, str))
    return [match[1] for match in matches if match]


def _top_level_types(data: object) -> Iterator[str]:
    for node in _as_list(data):
        if isinstance(node, list):
            yield from _top_level_types(node)
        elif isinstance(node, dict):
            yield from _terms(node.get("@type"))
            yield from _top_level_types(node.get("@graph"))


def _offers(data: object, currency: object = None) -> Iterator[_Node]:
    for node in _as_list(data):
        if isinstance(node, list):
            yield from _offers(node, currency)
        elif isinstance(node, dict) and _is_for_every_buyer(node):
            own_currency = node.get("priceCurrency") or currency
            yield node | {"priceCurrency": own_currency}
            for name in _TO_OFFERS:
                is_overruled = name == "priceSpecification" and node.get("price")
                if name in node and not is_overruled:
                    yield from _offers(node[name], own_currency)


def _is_for_every_buyer(node: _Node) -> bool:
    """Not a list price, a members' price or a charge for delivery."""
    is_charge = any(name.endswith("ChargeSpecification") for name in _terms(node.get("@type")))
    is_paid = _terms(node.get("priceType")) in ([], ["SalePrice"])
    return is_paid and not is_charge and "validForMemberTier" not in node


def _microdata_offers(properties: Sequence[Property]) -> list[_Node]:
    """Of the first item that has any, since themes also mark up each product that they recommend."""
    own = [one for one in properties if one.item.may_offer]
    nodes = defaultdict[int, dict[str, object]](dict)
    for item, name, value in own:
        if item.top == own[0].item.top:
            nodes[item.number].setdefault(name, value)
    currency = next((one.value for one in own if one.name == "priceCurrency"), None)
    return list(_offers(list(nodes.values()), currency))


def _prices(offers: Iterable[_Node]) -> str | None:
    """Each once, the lowest first."""
    amounts = ((_amount(offer.get(name)), offer["priceCurrency"]) for offer in offers for name in _AMOUNTS)
    prices = {
        (amount, one_line(unit, 10) if isinstance(unit, str) else "") for amount, unit in amounts if amount
    }
    in_order = sorted(prices, key=lambda price: (price[1], len(price[0].partition(".")[0]), price[0]))
    return ", ".join(" ".join(price).strip() for price in in_order[:_MAX_VALUES]) or None


def _amount(value: object) -> str:
    number = one_line(value, 30) if isinstance(value, str) else ""
    if re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]{1,2}0*)?", number):  # 49, "49.0" and "49.00" are one price
        return f"{Decimal(number):.2f}".removesuffix(".00")
    return number


def _availability(offers: Iterable[_Node]) -> str | None:
    terms = {term for offer in offers for term in _terms(offer.get("availability"))}
    return ", ".join(sorted(terms)[:_MAX_VALUES]) or None
