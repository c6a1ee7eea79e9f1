import json

import pytest

from sitemon.parse.page import parse_page


def read(page):
    return parse_page(page.encode(), "https://tea.test/").facts


def script(text):
    return f'<script type="application/ld+json">{text}</script>'


def json_ld(data):
    return script(json.dumps(data))


def item(kind, content="", name=None):
    prop = f'itemprop="{name}"' if name else ""
    return f'<div {prop} itemscope itemtype="https://schema.org/{kind}">{content}</div>'


def meta(name, value):
    return f'<meta itemprop="{name}" content="{value}">'


def specified(*specifications, **offer):
    return json_ld({"offers": {"priceCurrency": "EUR", "priceSpecification": specifications, **offer}})


FAQ = '{"@type": "FAQPage"}'
LIST_PRICE = {"price": 59, "priceType": "https://schema.org/StrikethroughPrice"}


@pytest.mark.parametrize(
    ("page", "types", "is_invalid"),
    [
        (json_ld({"@type": "Product", "brand": {"@type": "Brand"}}), ("Product",), False),
        (json_ld({"@graph": [{"@type": ["Book", "schema:Product"]}, 1]}), ("Book", "Product"), False),
        (json_ld([{"@type": "https://schema.org/Event"}, {"@type": {"a": 1}}]), ("Event",), False),
        (script(f"/*<![CDATA[*/ {FAQ}; /*]]>*/") + script(" "), ("FAQPage",), False),
        (script('{"@type": "Product", "name": "A "B""}') + script(FAQ), ("FAQPage",), True),
        (script(FAQ + FAQ), (), True),
        (script("[" * 99_999), (), True),
        (f"<!-- {script(FAQ)} --><template>{script(FAQ)}</template>", (), False),
        (item("Product", item("Offer", name="offers") + item("Review")), ("Product", "Review"), False),
        (item("Person", name="author"), ("Person",), False),
        ('<p itemscope itemtype="http://data-vocabulary.org/Breadcrumb">', (), False),
    ],
    ids=range(11),
)
def test_the_types_are_those_at_the_top(page, types, is_invalid):
    assert (read(page).schema, read(page).has_invalid_schema) == (types, is_invalid)


@pytest.mark.parametrize(
    ("page", "price"),
    [
        (json_ld({"offers": {"price": "49.00", "priceCurrency": "EUR"}}), "49 EUR"),
        (json_ld({"@graph": [{}, {"offers": [{"lowPrice": 9.5, "priceCurrency": "USD"}]}]}), "9.50 USD"),
        (json_ld({"offers": {"price": 0}}), "0"),
        (json_ld({"itemListElement": [{"offers": {"price": 5}}]}), None),
        (json_ld({"price": [1], "offers": {"price": "\ud800"}}), None),
        (specified(LIST_PRICE, {"price": 39}), "39 EUR"),
        (specified(LIST_PRICE, {"price": 39, "priceType": "SalePrice"}), "39 EUR"),
        (specified({"price": 3.9}, price=39), "39 EUR"),
        (specified({"price": 35, "validForMemberTier": {}}, {"price": 39}), "39 EUR"),
        (specified({"@type": "DeliveryChargeSpecification", "price": 5}, {"price": 39}), "39 EUR"),
        (json_ld({"offers": [{"price": 100}, {"price": 9.5}, {"price": "100.0"}]}), "9.50, 100"),
        (json_ld({"offers": {"lowPrice": 9, "highPrice": 19}}), "9, 19"),
        (json_ld({"hasVariant": [{"offers": {"price": 2}}, {"offers": {"price": 1}}]}), "1, 2"),
        ('<b itemprop="price" content="49">€49</b>' + meta("priceCurrency", "EUR"), "49 EUR"),
        ('<data itemprop="price" value="49">forty-nine</data>', "49"),
        ('<div class="related"><b itemprop="price">5</b></div><b itemprop="price">12,<i>50</i></b>', "12,50"),
        (item("Product", "".join(item("Offer", meta("price", n), "offers") for n in (7, 5))), "5, 7"),
        (item("Product", meta("price", 7)) + item("Product", meta("price", 5)), "7"),
        (item("Product", item("Product", meta("price", 5), "isSimilarTo") + meta("price", 7)), "7"),
        (
            item(
                "Offer",
                item(
                    "PriceSpecification",
                    meta("price", 9) + meta("priceType", "ListPrice"),
                    "priceSpecification",
                )
                + meta("price", 7),
            ),
            "7",
        ),
    ],
    ids=range(20),
)
def test_the_price_is_what_a_buyer_pays_for_each_offer_of_the_pages_own_product(page, price):
    assert read(page).price == price


@pytest.mark.parametrize(
    ("page", "availability"),
    [
        (json_ld({"offers": {"availability": "http://schema.org/InStock"}}), "InStock"),
        (json_ld({"offers": [{"availability": "SoldOut"}, {"availability": "InStock"}]}), "InStock, SoldOut"),
        (item("Offer", '<link itemprop="availability" href="https://schema.org/PreOrder">'), "PreOrder"),
        (json_ld({"offers": {"price": 1}}), None),
    ],
)
def test_availability_is_that_of_each_offer(page, availability):
    assert read(page).availability == availability
