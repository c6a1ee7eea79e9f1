from itertools import product

import pytest

from sitemon.insights.topics import find_gaps, group_by_topic
from sitemon.model.topic import SitePages, TitledPage

TOWNS = ["".join(letters) + "ton" for letters in product("bdklm", "aeiou", "rs")]


def site(name, *pages):
    origin = f"https://www.{name}.co.uk"
    parts = (page.partition(" ") for page in pages)
    return SitePages(name, origin, [TitledPage(origin + path, title or None) for path, _, title in parts])


def topics(own, *rivals):
    others = [
        site(name, *pages) for name, pages in zip(("ledgerly", "brightbooks", "sumup"), rivals, strict=False)
    ]
    return {topic.name: list(topic.pages.values()) for topic in find_gaps(site("acme", *own), others)}


def test_a_topic_is_the_longest_shared_run_and_the_most_rivals_lead():
    found = topics(
        ["/tax-return", "/payroll"],
        ["/making-tax-digital-explained", "/payroll", *(f"/pension-{town}-{town}" for town in TOWNS[:9])],
        ["/blog/2026/what-is-making-tax-digital", "/making-tax-digital-software", "/payroll"],
        ["/landlords-and-making-tax-digital", "/making-friends"],
    )
    assert list(found.items()) == [("making tax digital", [0, 1, 2, 1]), ("pension", [0, 9, 0, 0])]


def test_the_site_covers_a_topic_in_any_order_number_or_title():
    rival = ["/landlord-tax", "/crypto-policies", "/share-schemes"]
    own = ["/tax-for-landlords", "/p/12 Our crypto policy", "/share", "/schemes"]
    assert topics(own, rival, rival) == {"share schemes": [0, 1, 1]}


def test_dates_ids_brands_and_function_words_are_no_topics():
    noise = ["/blog", "/blog/2026/march/how-to", "/a1b2c3d4", "/page/2", "/ledgerly", "/bright-books-vs-acme"]
    titled = ["/1 IR35 | Smith & Sons", "/2 What you need to know | Smith & Sons", "/3 Smith & Sons"]
    assert topics([], noise + titled, [*noise, "/ir35", "/smith-and-sons"]) == {"ir35": [0, 1, 1]}


def test_a_flood_of_towns_is_one_topic_at_most():
    flood = [f"/accountants-in-{town} Accountants in {town}" for town in TOWNS]
    assert topics([], flood, flood) == {"accountants": [0, 50, 50]}
    assert topics(["/accountants"], flood, flood) == {}


@pytest.mark.parametrize(
    ("one", "other", "topic"),
    [
        (
            ["/ratgeber/kueche-planen-fuer-die-familie", "/was-ist-ein-herd"],
            ["/x1 Die Küche planen für ein Haus", "/ratgeber/was-ist-ein-ofen"],
            "küche planen",
        ),
        (
            ["/fr/credit-d-impot-pour-les-familles", "/fr/une-aide-avec-nous"],
            ["/fr/le-cr%C3%A9dit-d'imp%C3%B4t-avec-une-banque", "/fr/pour-les-artisans"],
            "crédit d impôt",
        ),
        (["/1 Налог для граждан", "/2 Как это было"], ["/3 Что такое налог", "/4 Как это для вас"], "налог"),
        (["/1 किताब के लिए", "/2 यह क्या है"], ["/3 यह किताब है", "/4 घर के लिए"], "किताब"),
    ],
)
def test_other_languages(one, other, topic):
    assert list(topics([], one, other)) == [topic]


def test_a_word_of_another_language_s_grammar_can_be_an_english_topic():
    rival = ["/how-to-wash-a-car", "/what-is-the-best-hat", "/pain", "/men-and-the-war"]
    assert set(topics([], rival, ["/car", "/hat", "/pain", "/war"])) == {"car", "hat", "pain", "war"}


def test_new_pages_are_counted_and_lead_the_examples():
    rival = site("ledgerly", "/vat-rates", "/vat-rates-for-shops")
    rival.pages[1] = rival.pages[1]._replace(is_new=True)
    (topic,) = find_gaps(site("acme"), [rival])
    assert topic.new == {"acme": 0, "ledgerly": 1}
    assert [page for _, page in topic.examples] == rival.pages[::-1]


def test_grouping_leaves_out_patterns_and_lone_pages():
    pages = ["/solar-panels-cost", "/p/7 Cleaning solar panels", "/party", *(f"/roofers-{t}" for t in TOWNS)]
    groups = group_by_topic(site("sumup", *pages))
    assert [(group.topic, len(group.pages)) for group in groups] == [("solar panels", 2)]
    assert group_by_topic(site("sumup")) == []
