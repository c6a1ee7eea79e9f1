from tests.support.website import page
from tests.visiting.visits import visit


def test_a_page_is_read_whole_when_its_selectors_have_changed(website):
    website.sends_etags = True
    known = visit(website, page())
    for expect, elements, is_conditional in [
        ({"/b": "title"}, (), True),
        ({"/a": "title"}, (("title", True),), False),
        ({"/a": "title"}, (("title", True),), True),
        ({"/a": ["title", "h1"]}, (("h1", False), ("title", True)), False),
        ({}, (), False),
    ]:
        known = visit(website, page(), known, expect=expect)
        assert known.elements == elements
        assert ("If-None-Match" in website.hits_on("/a")[-1].headers) == is_conditional
