"""Each page check of a regression, against the page's last healthy facts."""

from dataclasses import replace

import pytest

from sitemon.model.problem import Around
from sitemon.model.visit import Visit
from sitemon.page_checks import Page, findings_of
from sitemon.parse.page import parse_page

URL = "https://shop.example/tents/red"
HEALTHY = Visit(
    200,
    is_html=True,
    canonical=URL,
    title="Red tent",
    description="A red tent",
    h1="Red tent",
    text_length=1_000,
    schema=("BreadcrumbList", "Product"),
    analytics=("Matomo",),
    hreflang=(("de", "https://shop.example/de/zelte/rot"),),
    elements=(("button.buy", True),),
)
BARE = Visit(200, is_html=True, title="Red tent", text_length=30, schema=(), analytics=(), hreflang=())


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"text_length": 200}, {"empty": None}),
        ({"text_length": 201}, {}),
        ({"elements": (("button.buy", False),)}, {"missing-element": "button.buy"}),
        ({"robots": "index, nofollow"}, {"nofollow": None}),
        ({"schema": ("BreadcrumbList",)}, {"missing-schema": "Product"}),
        ({"schema": ("BreadcrumbList", "ProductGroup")}, {}),
        (
            {"schema": ("BreadcrumbList",), "has_invalid_schema": True},
            {"missing-schema": "Product, in JSON-LD that does not parse"},
        ),
        ({"analytics": ()}, {"missing-analytics": None}),
        ({"analytics": ("Plausible",)}, {}),
        ({"hreflang": ()}, {"missing-hreflang": None}),
        (
            {"hreflang": (("de", "https://staging.example/de"),)},
            {"missing-hreflang": "they lead to staging.example"},
        ),
        ({"hreflang": (("fr", "https://www.shop.example/fr"),)}, {}),
        ({"canonical": None}, {"missing-canonical": None}),
        (
            {"canonical": None, "outside_head": ("canonical",)},
            {"missing-canonical": "only one outside the head"},
        ),
        ({"hreflang": (), "outside_head": ("hreflang",)}, {"missing-hreflang": "they are outside the head"}),
        ({"description": None}, {"missing-description": None}),
        ({"h1": None}, {"missing-h1": None}),
        ({"h1": None, "noindex": "meta tag"}, {"noindex": "meta tag"}),
        ({"h1": None, "is_html": False}, {}),
    ],
)
def test_what_a_page_has_lost(change, found):
    findings = findings_of(Page(URL, had=HEALTHY, healthy=HEALTHY), replace(HEALTHY, **change))
    assert {kind: finding.detail for kind, finding in findings} == found


@pytest.mark.parametrize("before", [BARE, None])
def test_a_page_that_never_had_it_has_lost_nothing(before):
    assert findings_of(Page(URL, had=before, healthy=before), BARE) == []


@pytest.mark.parametrize(
    ("title", "pages", "is_found"), [("Shop", 5, True), ("Shop", 4, False), ("Red tent", 9, False)]
)
def test_a_title_is_a_duplicate_only_once_it_has_changed(title, pages, is_found):
    page = Page(URL, healthy=HEALTHY, around=Around(pages_with_title=pages))
    assert bool(findings_of(page, replace(HEALTHY, title=title))) == is_found


STORY = f"<p>{'This tent has stood in the wind for a week. ' * 12}</p>"
NOTICE = f"<p>{'We close early on Friday. ' * 9}</p>"
SIDEBAR = f'<div class="left-sidebar"><p>{"We are a small shop by the lake. " * 10}</p></div>'
WRAPPED = f'<div class="content-sidebar-wrap">{STORY}</div>'


def seen(body):
    return parse_page(body.encode(), URL).facts


@pytest.mark.parametrize("frame", ["<h1>Tent</h1>{}", "<main><h1>Tent</h1>{}</main>"])
@pytest.mark.parametrize(
    ("before", "after", "is_emptied"),
    [
        (STORY + SIDEBAR, SIDEBAR, True),
        (STORY + SIDEBAR, "<p>Sorry, this could not be found.</p>" + SIDEBAR, True),
        (WRAPPED, "", True),
        (STORY + SIDEBAR, STORY, False),
        (STORY + SIDEBAR, NOTICE + SIDEBAR, False),
        (STORY + SIDEBAR, WRAPPED + SIDEBAR, False),
        (STORY, WRAPPED, False),
        (NOTICE + WRAPPED, WRAPPED, False),
    ],
    ids=range(8),
)
def test_a_sidebar_does_not_stand_in_for_lost_content(frame, before, after, is_emptied):
    findings = findings_of(Page(URL, healthy=seen(frame.format(before))), seen(frame.format(after)))
    assert [kind for kind, _ in findings] == ["empty"] * is_emptied
