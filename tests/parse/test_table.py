import io
import zipfile
from html import escape

import pytest

from sitemon.parse import sheets
from sitemon.parse.clicks import read_clicks
from sitemon.parse.redirect_map import read_redirect_map
from sitemon.parse.sheets import TableError
from sitemon.parse.table import is_table, read_records, read_urls

SITE = "https://shop.test"
A, B = f"{SITE}/a", f"{SITE}/b"
CLICKS = {A: 9204, B: 12}
EXPORT = f"Top pages,Clicks,Impressions,CTR,Position\n{A},9204,20000,46%,3.2\n{B},12,1500,0.8%,7\n"
GERMAN = f"Die häufigsten Seiten;Klicks;Impressionen;CTR\r\n{A};9.204;20.000;46,0%\r\n{B};12;1.500;0,8%\r\n"
METADATA = f"Property,Value\nSitemap,{SITE}/sitemap.xml\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(shared=(), **tabs):
    """Each tab is a list of rows, or its XML."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    def xml(rows):
        cells = ([cell(f"{chr(65 + c)}{n}", v) for c, v in enumerate(row)] for n, row in enumerate(rows, 1))
        return "".join(f"<row>{''.join(row)}</row>" for row in cells)

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    names = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="{name}"/>' for n, name in enumerate(tabs, 1))
    links = "".join(
        f'<Relationship Id="{t}" Type="{kind}/worksheet" Target="worksheets/{t}.xml"/>' for t in tabs
    )
    main = f'<Relationship Id="w" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    files = {
        "_rels/.rels": f"<Relationships>{main}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
    }
    if shared:
        files["xl/sharedStrings.xml"] = f"<sst>{''.join(f'<si><t>{text}</t></si>' for text in shared)}</sst>"
    for name, rows in tabs.items():
        data = rows if isinstance(rows, str) else xml(rows)
        files[f"xl/worksheets/{name}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
    return zipped(files)


def as_bytes(body):
    return body.encode() if isinstance(body, str) else body


EXPORTS = {
    "as downloaded": EXPORT,
    "Excel in German": GERMAN.encode("cp1252"),
    "with a BOM and sep": f"sep=;\r\n{GERMAN}".encode("utf-8-sig"),
    "Unicode text": EXPORT.replace(",", "\t").encode("utf-16"),
    "old Mac": EXPORT.replace("\n", "\r"),
    "no headings": EXPORT.partition("\n")[2],
    "unknown language": f"Kurasa,Mibofyo,Maonyesho,CTR\n{A},9204,20000,46%\n{B},12,1500,1%",
    "title and total": f'Site:,{SITE}/\n,\nPage,Clicks\n{A},"9,204"\n,\n{B},12\nTotal,"9,216"\n',
    "total first": f"{SITE}/,,\nPage,Impressions,Clicks\nTotal,30,9216\n{A},10,9204\n{B},20,12",
    "comments": f'# "March, 2026\n# {SITE}/\n\n{EXPORT}',
    "other order": f"#,Impressions,Clics,Page\n1,20000,9\u202f204,{A}\n2,1500,12.0,{B}",
    "two periods": f"Page,May Clicks,April Clicks,Impressions\n{A},9204,1,20000\n{B},12,99,1500",
    "anchors": f"Page,Clicks\n{A},9200\n{B},12\n{A}#sizes,4",
    "campaigns": f"Page,Clicks\n{A}?utm_source=mail&utm_medium=x,4\n{B}?srsltid=Af1,12\n{A},9200",
    "zip": zipped(
        {
            "クエリ.csv": f"クエリ,クリック数\nテント,5\n{A},1\n靴,1\n傘,1\n山,1",
            "ページ.csv": EXPORT.replace("Top pages,Clicks", "上位のページ,クリック数"),
            "フィルタ.csv": f"フィルタ,値\nタイプ,ウェブ\nページ,{SITE}/",
            "__MACOSX/._ページ.csv": b"\0\5",
        }
    ),
    "workbook": workbook(
        Queries=[["Query", "Clicks"], ["tent", 5]],
        Pages=[["Kurasa", "Mibofyo", "Maonyesho", "CTR"], [A, 9204.0, 20000, 0.46], [B, 12, 1500, 0.008]],
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_however_it_was_saved(name):
    body = as_bytes(EXPORTS[name])
    assert (is_table(body), read_urls(body), read_clicks(body, SITE)) == (True, [A, B], CLICKS)


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"{A}\n{B}\n",
        f"# pages, all\n{A}\n{B},1\n",
        f"{A},red.html\n{B},blue.html",
        f'"{A},1"\n"{B},2"',
        f"{A};jsessionid=1\n{B};jsessionid=2",
        f"<urlset><url><loc>{A},1</loc></url></urlset>",
        f"Warning: a, b\n<?xml version='1.0'?>\n<urlset><url><loc>{A}</loc></url></urlset>",
    ],
)
def test_a_sitemap_is_no_table(text):
    assert not is_table(text.encode())


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        (f"URL\n{A},1\n{B},2", [f"{A},1", f"{B},2"]),
        (f"Canonical,Address,Type\n{A},{A},text/html; utf-8\n{A},{B},text/html; utf-8", [A, B]),
        (f'Titel;Ziel;Adresse\n"Two\nlines";;{A}\nb;{A};{B}', [A, B]),
        (f"Source,URL,Status\n{SITE}/1,{A},404\n{SITE}/2,{A},404\n{SITE}/3,{B},404", [A, B]),
        (f"Referring page,Address\n{SITE}/1,{A}\n{SITE}/2,{B}", [A, B]),
        (f"From,To,Status,Note\n{A},/1,301,May\n{B},/2,301.0,", [A, B]),
        (f"Old URL,New URL,Note\n{A},/1,x\n{B},/2,y", [A, B]),
        (f"Page,Views\n{A}?id=1&gclid=x,5", [f"{A}?id=1"]),
        (f"url,lastmod\n{A}?utm_source=feed,2026-01-02", [f"{A}?utm_source=feed"]),
        (f"{A},2026-01-02\n{B},2026-01-03", [A, B]),
        ("Page path,Views\n/a,5\n(not set),3\n/küche,1\n/a,1", ["/a", "/küche"]),
    ],
)
def test_urls(text, addresses):
    assert (is_table(text.encode()), read_urls(text.encode())) == (True, addresses)


@pytest.mark.parametrize(
    "text",
    [
        "From;To\r\n/a;/b\r\n",
        f"/a,{B}",
        f"New URL,Old URL\n/b,{A}\n",
        "from,to,status\n/a,/b,301\n/dropped,,\n/gone,410,\n/a,/b,301",
        f"site,kind,url,to,section\n{SITE},moved,{A},{B},/\n{SITE},removed,{SITE}/c,,/",
        f"url,to,confidence,alternatives\n{A},{B},sure,{SITE}/c {SITE}/d",
    ],
)
def test_a_redirect_map(text):
    assert read_redirect_map(text.encode(), SITE) == {A: B}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a.test\nhttps://b.test/de/\n", [{"url": "a.test"}, {"url": "https://b.test/de/"}]),
        ("Domain\na.test", [{"url": "a.test"}]),
        (
            'Name;URL;E-Mail;Notes\nb.test;a.test;x@a.test;"1;2"',
            [{"url": "a.test", "name": "b.test", "email": "x@a.test"}],
        ),
        ("name,Website\n,a.test\nb,müller.test", [{"url": "a.test"}, {"url": "müller.test", "name": "b"}]),
    ],
)
def test_rows_of_sites(text, values):
    assert [record.values for record in read_records(text.encode(), ["name", "email"])] == values


def test_each_bad_row_of_sites_is_named():
    records = read_records(b"url,name\nb,b\na.test,a\nc,c\nd.test,d", ["name"])
    assert [record.mistake for record in records] == [
        'row 2: "b" is neither a URL nor a domain',
        "",
        'row 4: "c" is neither a URL nor a domain',
        "",
    ]


def test_a_few_rows_without_a_usable_url_are_left_out_with_a_note():
    body, notes = f'{EXPORT}"{A}?q=red \ntent",3,9,1%,1\n{SITE}/c,0,9,1%,1\n{A} {B},1,9,1%,1'.encode(), []
    assert read_clicks(body, SITE, notes.append) == CLICKS | {f"{SITE}/c": 0}
    assert read_urls(body, notes.append) == [A, B, f"{SITE}/c"]
    note = f'Left out: 2 rows without a usable URL. See row 4: "{A}?q=red tent" has a line break.'
    assert notes == [note, note]


@pytest.mark.parametrize("issue", ["", "Issue,Not found (404)"])
def test_the_indexing_export_of_one_sitemap(issue):
    table = f"URL,Last crawled\n{A},2026-01-01"
    assert read_urls(zipped({"Metadata.csv": METADATA + issue, "Table.csv": table})) == [A]
    tabs = {"Tabelle": [["URL", "Datum"], [A, "x"]], "Metadaten": [["Name", "Wert"], ["Sitemap", B]]}
    assert read_urls(workbook(**tabs)) == [A]


def clicks(body):
    return read_clicks(body, SITE)


def redirects(body):
    return read_redirect_map(body, SITE)


@pytest.mark.parametrize(
    ("read", "body", "cause"),
    [
        (read_urls, f"{A},10\n{B},20", "may be columns or the end of the URL"),
        (read_urls, "Page,Clicks\nshop.test/a,1", "no column of URLs that start with https://"),
        (read_urls, f"Page,Clicks\n{A},1\nshop.test/b,1", 'row 3: "shop.test/b" is not a URL'),
        (read_urls, f"Page,Clicks\nshop.test/b,1\n{A},1", 'row 2: "shop.test/b" is not a URL'),
        (read_urls, f"Page,Clicks\n{A},b,1", "row 2 has more cells"),
        (read_urls, f'Page,Title\n{A},"Open\n{B},b', "row 2 has a quotation mark"),
        (read_urls, f"Page,Clicks\n{A}ü,1".encode("cp1252"), "row 2: .* is not UTF-8"),
        (
            read_urls,
            f"Source,Destination,Status\n/1,{A},404",
            'which of "Source", "Destination" has the pages',
        ),
        (read_urls, f"From,To\n/1,{A}\n/1,{B}", 'which of "From", "To" has the pages'),
        (read_urls, f"Page,Clicks\n{A} {B},1", "row 2: .* more than one URL"),
        (read_urls, zipped({"Table.csv": "URL,Last crawled", "Metadata.csv": METADATA}), "no column of URLs"),
        (redirects, f"Source,URL\n/1,{A}", 'head two of them "old" and "new"'),
        (redirects, f"Source,Destination,Anchor\n/1,{A},Tents", "lists links, not redirects"),
        (redirects, 'old,new\n/a,/b\n/c,/d\n"/e\nf",/g', "row 4: .* has a line break"),
        (read_urls, workbook(Old=[[A]], New=[[B]]), '"Old", "New"'),
        (read_urls, b"\xd0\xcf\x11\xe0 and so on", "save it as .xlsx"),
        (read_urls, zipped({"a.csv": EXPORT})[:-30], "damaged or cut off"),
        (read_urls, zipped({"xl/workbook.xml": "<"}), "workbook is damaged"),
        (read_urls, zipped({"a.pdf": "a"}), "without a CSV file"),
        (clicks, f"Page,Clicks,Impressions\n{A},1.2K,5000", 'row 2: "1.2K" is not a whole number'),
        (clicks, workbook(Pages=[["Page", "Clicks"], [A, 1.234]]), "not a whole number"),
        (clicks, f"Address,Status Code\n{A},200\n{B},404", "no column of clicks"),
        (clicks, f"Address,Status Code,Words,Size\n{A},200,350,9000", "no column of clicks"),
        (clicks, f"Page,Impressions,Position\n{A},350,3\n{B},2,14", "clicks"),
        (clicks, f"Kurasa,Maonyesho,Mibofyo\n{A},900,5", 'head it "Clicks"'),
        (redirects, EXPORT, "two columns"),
        (redirects, "a,b,c\n/a,/b,/c", 'head two of them "old" and "new"'),
        (redirects, f"/a,/b\n{A},/c", "row 2: .* another target"),
        (redirects, "/a,/b\n/c,boots\n/d,/e", 'row 2: "boots" is not a URL'),
        (read_records, "a.test,b.test", 'give it the heading "url"'),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_doubt_is_named(read, body, cause):
    with pytest.raises(TableError, match=cause):
        read(as_bytes(body))


def test_a_distant_cell_with_only_a_format_does_not_count():
    page = f'<row><c r="A1" t="inlineStr"><is><t>{A}</t></is></c></row>'
    assert read_urls(workbook(A=page + '<row><c r="XFC9000" s="0"/><c r="XFD9000" s="0"></c></row>')) == [A]


def test_a_shared_string_counts_for_each_cell_that_has_it():
    def rows(string):
        return f'<row><c t="s"><v>0</v></c><c t="s"><v>{string}</v></c></row>' * 4_000

    shared = [A, "text", "long" * 8_000]
    assert read_urls(workbook(shared, A=rows(1))) == [A]
    with pytest.raises(TableError, match="the limit of"):
        read_urls(workbook(shared, A=rows(2)))


def with_more_tabs(body, links):
    """Each further tab has a name of its own, and leads to the file that its link names."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    tabs = "".join(f'<sheet name="t{n}" sheetId="{n}" r:id="{key}"/>' for n, (key, _) in enumerate(links, 2))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"
    targets = "".join(f'<Relationship Id="{k}" Type="{kind}" Target="{t}"/>' for k, t in dict(links).items())
    for name, end, more in (
        ("xl/workbook.xml", "</sheets>", tabs),
        ("xl/_rels/workbook.xml.rels", "</Relationships>", targets),
    ):
        files[name] = files[name].replace(end, more + end)
    return zipped(files)


SPARSE = '<row r="1"><c r="A1"><v>1</v></c></row><row r="30"><c r="Z30"><v>1</v></c></row>'


@pytest.mark.parametrize("links", [[("A", "worksheets/A.xml")] * 299, [("B", "/xl/worksheets/a.XML")]])
def test_a_sheet_that_several_tabs_lead_to_is_not_read(links):
    with pytest.raises(TableError, match="damaged"):
        sheets.read_sheets(with_more_tabs(workbook(A=SPARSE), links))


def test_the_cell_limit_holds_for_all_tabs_together(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_CELLS", 1_000)
    unplaced = f"<row>{'<c><v>1</v></c>' * 600}</row>"
    assert len(sheets.read_sheets(workbook(A=unplaced))[0].rows[0].cells) == 600
    with pytest.raises(TableError, match="1,000 cells"):
        sheets.read_sheets(workbook(A=unplaced, B=unplaced))


def test_cells_that_name_no_place_are_counted_before_they_are_read():
    wide, distant = f"<row>{'<c><v>1</v></c>' * 16_000}</row>", '<row r="1000000"><c><v>1</v></c></row>'
    with pytest.raises(TableError, match="the limit of"):
        sheets.read_sheets(workbook(A=wide + distant))


def test_limits(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_TABLE_BYTES", 10_000)
    monkeypatch.setattr(sheets, "MAX_ROWS", 100)
    bomb = zipped({"a.csv": "0" * 20_000})
    far_apart = workbook(A='<row><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row>')
    for body in (b"0" * 10_001, bomb, b"/a\n" * 101, far_apart):
        with pytest.raises(TableError, match="the limit of"):
            read_urls(body)
    understated = bomb.replace((20_000).to_bytes(4, "little"), (20).to_bytes(4, "little"))
    with pytest.raises(TableError, match="damaged"):
        read_urls(understated)
    with pytest.raises(TableError, match="unusual compression"):
        read_urls(zipped({"a.csv": EXPORT}, zipfile.ZIP_BZIP2))
