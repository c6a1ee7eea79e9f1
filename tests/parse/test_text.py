import pytest

from sitemon.model.file import FileKind
from tests.parse.samples import SITE, codes, paths, read, refuse

A, B = SITE + "/thé", SITE + "/b?x=1&amp;y,z"


@pytest.mark.parametrize(
    "body",
    [
        f"{A}\n{B}",
        f"\ufeff\r\n  {A}\u00a0\r\n\r\n{B}\t\r\n",
        f"{A}\r{B}\r",
        f"{A}\r\n{B}".encode("utf-16"),
        f"\ufeff{A}\n\ufeff{B}",
        f"# our pages\n{A}\n{B}",
        f"{A}\n{B}\n<!-- cached -->",
        f'{A}\n"{B}"',
    ],
)
def test_a_list_is_read_however_it_was_saved(body):
    document = read(body)
    assert [listing[1] for listing in document.listings] == [A, B]
    assert (document.kind, document.entries, document.remarks) == (FileKind.TEXT, 2, [])


def test_a_heading_is_one_unusable_entry():
    document = read(f"Address\n{A}\n/b\n")
    assert (paths(document), codes(document)) == (["/thé", "/b"], {"invalid-url", "relative-url"})


def test_a_message_with_a_link_is_not_a_list():
    assert refuse(f"We are down. See\n{SITE}/status\n").not_a_sitemap


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"{B}\n{A}".encode("latin-1"), "line 2 is not UTF-8"),
        (f"{A}\n{B}\n<br />\n<b>Fatal error</b>: out of memory", "line 3 starts other text"),
        (f"{A} {B}", "line 1 has more than one URL"),
        (f"{A}\nNone\nNone", "2 of 3 entries"),
    ],
)
def test_a_doubtful_list_fails_with_its_cause(body, cause):
    failure = refuse(body)
    assert cause in failure.cause
    assert not failure.not_a_sitemap


def test_an_endless_line_is_refused_before_it_is_decoded():
    assert "line 2 is over the limit of 1 MB" in refuse(f"{A}\n{B}{'x' * 1_000_000}").cause
