import io

import pytest
from lxml import etree

from sitemon.model.entry import Details, Entry, Video
from sitemon.model.errors import UsageError
from sitemon.report import sitemap_xml
from sitemon.report.sitemap_xml import save_sitemap, write_sitemap
from tests.support.results import url


def parsed(*entries):
    out = io.StringIO()
    write_sitemap(iter(entries), out)
    return etree.fromstring(out.getvalue().encode())


def locations(path):
    return [element.text for element in etree.parse(path).iterfind("{*}*/{*}loc")]


def pages(count):
    return (Entry(url(f"/{n}")) for n in range(count))


def test_a_page_keeps_its_extensions():
    video = Video(url("/v.mp4"), "", url("/v.png"), "Fish & <chips>\x01", "How to")
    details = Details("Daily", "0.50", ("/i.png",), (video, Video(title="no URL")), (("de", url("/de")),))
    (page,) = parsed(Entry(url("/größe?a=1&b=2"), None, details.pack()))
    assert page.findtext("{*}loc") == url("/gr%C3%B6%C3%9Fe?a=1&b=2")
    assert (page.findtext("{*}changefreq"), page.findtext("{*}priority")) == ("daily", "0.50")
    assert page.findtext("{*}image/{*}loc") == url("/i.png")
    assert [title.text for title in page.iterfind("{*}video/{*}title")] == ["Fish & <chips>"]
    assert page.find("{http://www.w3.org/1999/xhtml}link").get("href") == url("/de")


@pytest.mark.parametrize(
    ("given", "valid"),
    [
        ("2026-01-02", "2026-01-02"),
        ("2026-01-02T03:04:05+02:00", "2026-01-02T03:04:05+02:00"),
        ("2026/1/2", "2026-01-02"),
        ("2026-01-02 03:04", "2026-01-02T03:04:00+00:00"),
        ("2026-02-30", None),
        ("yesterday", None),
    ],
)
def test_a_lastmod_is_made_valid_or_left_out(given, valid):
    assert parsed(Entry(url("/"), given)).findtext(".//{*}lastmod") == valid


@pytest.mark.parametrize(("given", "valid"), [("0,8", "0.8"), ("1", "1"), ("1.5", None), ("high", None)])
def test_a_priority_is_made_valid_or_left_out(given, valid):
    assert parsed(Entry(url("/"), None, Details(priority=given).pack())).findtext(".//{*}priority") == valid


def test_too_many_pages_for_a_stream_write_nothing(monkeypatch):
    monkeypatch.setattr(sitemap_xml, "MAX_PAGES", 3)
    out = io.StringIO()
    with pytest.raises(UsageError, match="--output"):
        write_sitemap(pages(4), out)
    assert out.getvalue() == ""


def test_pages_that_fit_are_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sitemap_xml, "MAX_PAGES", 3)
    assert save_sitemap(pages(3), tmp_path / "map.xml", url("/")) == [tmp_path / "map.xml"]
    assert len(locations(tmp_path / "map.xml")) == 3


@pytest.mark.parametrize(("limit", "value"), [("MAX_PAGES", 3), ("MAX_BYTES", 430)])
def test_more_pages_become_an_index_with_siblings(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(sitemap_xml, limit, value)
    index, *children = save_sitemap(pages(7), tmp_path / "map.xml", url("/maps/"))
    assert len(children) > 2 and locations(index) == [url(f"/maps/{child.name}") for child in children]
    assert [found for child in children for found in locations(child)] == [page.url for page in pages(7)]
    assert all(child.stat().st_size <= sitemap_xml.MAX_BYTES for child in children)
