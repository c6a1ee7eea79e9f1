import pytest

from sitemon.parse.stream import PIECE_BYTES
from tests.parse.samples import DECLARATION, NAMESPACE, SITE, codes, entry, index, paths, read, refuse, urlset

PATHS = ["/thé?size=2&region=3", "/cups?x=1&y=2"]
GOOD = urlset(*(entry(path.replace("&", "&amp;")) for path in PATHS))
NOTICE = "<br />\n<b>Deprecated</b>:  strlen() in <b>/srv/map.php</b> on line <b>7</b><br />\n"

REPAIRED = {
    "blank line first": "\n" + GOOD,
    "comment before the declaration": "\ufeff<!-- <html> <urlset> -->" + GOOD,
    "PHP notice": NOTICE + GOOD,
    "PHP notice and no declaration": NOTICE + GOOD.removeprefix(DECLARATION),
    "plain warning": "Warning: cannot modify header information\n" + GOOD,
    "debugger table": "<font><table><tr><td>Notice</td></tr></table></font>" + GOOD,
    "escaped declaration": GOOD.replace("<", "&lt;", 1),
    "curly quotes in the declaration": GOOD.replace('"1.0"', "“1.0”"),
    "stray end tag": GOOD + "</xml>",
    "remains of an older file": GOOD + f"ps</loc></url>{entry('/old')}</urlset>",
    "bare ampersand before a correct one": GOOD.replace("&amp;", "&", 1),
    "HTML entity": GOOD.replace("é", "&eacute;"),
    "control character": GOOD.replace("</url>", "<note>a\x0bb\x00</note></url>"),
    "control character as a reference": GOOD.replace("</url>", "<note>&#11;&#x0;</note></url>"),
    "control character in CDATA": GOOD.replace("</url>", "<note><![CDATA[\x1b]]></note></url>"),
    "emoji as two halves": GOOD.replace("</url>", "<note>&#55357;&#56832;</note></url>"),
    "dashes in a comment": GOOD.replace("<url>", "<!-- ---- R&D --><url>"),
    "undeclared prefix": GOOD.replace("</url>", '<mobile:mobile a:b="c"/></url>'),
    "namespace declared twice": GOOD.replace("<urlset", f'<urlset xmlns="{NAMESPACE}"'),
    "notice between entries": GOOD.replace("<url>", NOTICE + "<url>"),
    "damage in UTF-16": GOOD.replace("&amp;", "&").encode("utf-16"),
    "damage in Latin-1": GOOD.replace("&amp;", "&").replace("UTF-8", "ISO-8859-1").encode("latin-1"),
}
SOUND = {
    "BOM": "\ufeff" + GOOD,
    "CRLF": GOOD.replace("\n", "\r\n"),
    "stylesheet": GOOD.replace("<urlset", '<?xml-stylesheet href="a.xsl"?><urlset'),
    "doctype": GOOD.replace("<urlset", '<!DOCTYPE urlset SYSTEM "urlset.dtd"><urlset'),
    "comment last": GOOD + "\n<!-- <urlset> cached -->\n",
    "end tag in a comment": GOOD.replace("<url>", "<!-- </urlset> --><url>"),
    "end tag in CDATA": GOOD.replace("</url>", "<note><![CDATA[</urlset><!ENTITY]]></note></url>"),
    "UTF-16": GOOD.replace("UTF-8", "UTF-16").encode("utf-16"),
    "big-endian UTF-16 that says UTF-8": ("\ufeff" + GOOD).encode("utf-16-be"),
    "Windows-1252": GOOD.replace("UTF-8", "windows-1252").encode("cp1252"),
}


@pytest.mark.parametrize("name", REPAIRED)
def test_damage_that_leaves_no_doubt_is_repaired_and_remarked(name):
    document = read(REPAIRED[name])
    assert (paths(document), codes(document)) == (PATHS, {"malformed-xml"})


@pytest.mark.parametrize("name", SOUND)
def test_correct_xml_gets_no_remark(name):
    assert read(SOUND[name]) == read(GOOD)


def test_a_repair_names_its_line_in_the_original_file():
    details = [remark.detail for remark in read("\n\n" + GOOD.replace("&amp;y", "&y")).remarks]
    assert "an & is not written as &amp; at line 6" in details


def test_a_repair_leaves_cdata_alone():
    assert paths(read(urlset(entry("/<![CDATA[?a&b&copy;]]>"), entry("/?c&d;e")))) == [
        "/?a&b&copy;",
        "/?c&d;e",
    ]


def test_a_reference_survives_the_edge_of_a_piece():
    for padding in range(PIECE_BYTES - 90, PIECE_BYTES):
        body = (
            f"<urlset>{' ' * padding}{entry('/?a&b&amp;&eacute;&#55357;&#56832;&#55357;&#56832;')}</urlset>"
        )
        assert paths(read(body)) == ["/?a&b&é😀😀"]


def test_a_file_written_by_hand_is_read():
    body = f'<!-- pages -->\n<urlset xsi:schemaLocation="a b">\n<url>\n<loc>\n{SITE}/a\n</loc></url></urlset>'
    document = read(body)
    assert (paths(document), codes(document)) == (["/a"], {"malformed-xml", "wrong-namespace"})


def test_a_multibyte_encoding_is_obeyed():
    assert paths(read(urlset(entry("/緑茶")).replace("UTF-8", "Shift_JIS").encode("shift_jis"))) == ["/緑茶"]


def test_a_second_document_is_read_too():
    document = read(GOOD + "\n" + urlset(entry("/more")))
    assert (paths(document), codes(document)) == ([*PATHS, "/more"], {"malformed-xml"})


DOUBTFUL = {
    "cut between entries": (GOOD.removesuffix("\n</urlset>"), "cut off at line 4"),
    "cut in the declaration": (GOOD[:20], "cut off at line 1"),
    "cut second document": (GOOD + GOOD[:-3], "cut off"),
    "cut, then begun again": (GOOD[:-30] + GOOD, "broken at line 4"),
    "closed too early": (
        GOOD + f"\n{entry('/late')}</urlset>",
        "entries follow the closing </urlset> at line 6",
    ),
    "unclosed tag": ("\n\n" + GOOD.replace("2</loc>", "2"), "line 6: </url> comes while <loc> of line 6"),
    "unclosed tag after a repair": (urlset("<!-- --\n -->", entry("/&"), "<url>"), "<url> of line 6"),
    "hole of zero bytes": (GOOD.replace("\n<url>", "\n\0\0\0\0<url>"), "line 3"),
    "Latin-1 that says UTF-8": (GOOD.encode("latin-1"), "line 3 is not in the file's encoding, UTF-8"),
    "UTF-8 that says UTF-16": (GOOD.replace("UTF-8", "utf-16"), "encoding, utf-16"),
    "unknown encoding": (GOOD.replace("UTF-8", "leaf-9"), "unknown encoding, leaf-9"),
    "cut UTF-16": (GOOD.encode("utf-16")[:-1], "cut off"),
    "entities": (GOOD.replace("<urlset", '<!DOCTYPE x [<!ENTITY a "b">]><urlset'), "entities at line 2"),
    "entities in UTF-16": ('<!DOCTYPE x [<!ENTITY a "b">]><urlset/>'.encode("utf-16"), "entities"),
    "rich text": ("{\\rtf1\\ansi " + GOOD + "}", "rich text"),
    "no root": (entry("/a"), "no <urlset> around it"),
    "all escaped": (GOOD.replace("<", "&lt;"), "&lt;"),
    "a urlset and an index": (GOOD + index(entry("/a.xml")), "both pages and sitemaps"),
    "endless documents": ("<urlset/>" * 2_000, "more than 1,000"),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_damage_that_leaves_doubt_fails_with_its_cause(name):
    body, cause = DOUBTFUL[name]
    failure = refuse(body)
    assert cause in failure.cause
    assert not failure.not_a_sitemap


OTHER_DOCUMENTS = {
    "zero bytes": ("", "empty"),
    "white space": ("\ufeff \r\n", "empty"),
    "web page": (f"<!DOCTYPE html><p>\n{SITE}/a\n{SITE}/b\n", "HTML"),
    "web page that shows a sitemap": (f"<html><body>{GOOD}</body></html>", "HTML"),
    "preformatted sitemap": (f"<pre>{GOOD}</pre>", "HTML"),
    "fragment that shows a sitemap": (f"<div>{GOOD.removeprefix(DECLARATION)}</div>", "HTML"),
    "XHTML": (DECLARATION + "<html/>", "HTML"),
    "notice alone": (NOTICE, "error message"),
    "error document": (DECLARATION + "<Error><Code>NoSuchKey</Code></Error>", "<Error>"),
    "sitemap inside another document": (DECLARATION + "<reply><urlset/></reply>", "<reply>"),
    "JSON": ('{"body": "<urlset></urlset>"}', "JSON"),
    "UTF-16 without a BOM": (GOOD.encode("utf-16-le"), "not UTF-8"),
    "prose": ("No such page.", "neither XML nor a list"),
    "image": (b"\x89PNG\r\n\x1a\n\0\0", "neither XML nor a list"),
}


@pytest.mark.parametrize("name", OTHER_DOCUMENTS)
def test_another_document_is_not_a_sitemap(name):
    body, cause = OTHER_DOCUMENTS[name]
    failure = refuse(body)
    assert cause in failure.cause
    assert failure.not_a_sitemap
