import pytest

from sitemon.audit.pages import code_problem
from tests.support.website import Answer


@pytest.fixture
def linking(website):
    def entry(path, *more, **links):
        markup = (
            f'<xhtml:link rel="alternate" hreflang="{code}" href="{website.url(target)}"/>'
            for code, target in (*links.items(), *more)
        )
        return {"loc": path, "raw": "".join(markup)}

    return entry


@pytest.mark.parametrize("code", ["de", "en-GB", "EN-us", "x-default", "zh-Hans", "zh-hant-TW"])
def test_codes_that_google_accepts(code):
    assert code_problem(code) is None


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("en-UK", "is GB"),
        ("en-EU", "no known country"),
        ("es-419", "numbered region"),
        ("en_US", "hyphen"),
        ("jp", "a country, not a language"),
        ("eng", "two-letter"),
        ("zh-Abcd", "script"),
        ("", "no language code"),
    ],
)
def test_other_codes_come_with_a_reason(code, reason):
    assert reason in code_problem(code)


def test_links_may_return_from_another_file(audit, website, linking):
    website.deploy(
        en=[linking("/en", en="/en", de="/de")], plain=["/de"], de=[linking("/de", en="/en", de="/de")]
    )
    assert audit() == {}


def test_the_page_whose_link_is_not_returned_is_named(audit, website, linking):
    website.deploy(a=[linking("/en", en="/en", de="/de", fr="/fr"), "/de", linking("/fr", fr="/fr")])
    assert audit() == {"hreflang-no-return": {"/en": "/de does not link back; /fr does not link back"}}


def test_a_page_that_is_not_listed_need_not_link_back(audit, website, linking):
    website.deploy(a=[linking("/en", en="/en", de="/de", ja="/ja"), "/fr"])
    assert audit() == {}


def test_return_links_are_not_judged_while_a_file_is_unread(audit, website, linking):
    website.deploy(a=[linking("/en", en="/en", de="/de"), "/de"], b=[])
    website["/b.xml"] = Answer(status=500)
    assert list(audit()) == ["unreadable"]
    assert "Return links were not checked" in audit.last.caveats[0]


def test_a_page_should_name_its_own_language(audit, website, linking):
    website.deploy(a=[linking("/en", de="/de")])
    assert audit() == {"hreflang-no-self": {"/en": ""}}


def test_a_language_needs_one_full_url(audit, website, linking):
    relative = {"loc": "/b", "raw": '<xhtml:link rel="alternate" hreflang="de" href="/b"/>'}
    website.deploy(a=[linking("/a", ("EN", "/other"), en="/a"), relative])
    assert audit() == {
        "hreflang-invalid": {
            "/a": "“en” leads to more than one URL",
            "/b": "“de” has no full URL, only “/b”",
        }
    }
