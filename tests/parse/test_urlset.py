import pytest

from sitemon.model.entry import Details, Video, unpack
from sitemon.model.file import FileKind, Remark
from tests.parse.samples import FILE, NAMESPACE, SITE, codes, entry, index, paths, read, refuse, urlset

NEWS = (
    "<news:news><news:publication><news:name>Leaf</news:name><news:language>de</news:language>"
    "</news:publication><news:title>Harvest</news:title>"
    "<news:publication_date>2025-04-02</news:publication_date></news:news>"
)


def child(address):
    return f"<sitemap><loc>{address}</loc></sitemap>"


def test_a_page_has_its_key_its_spelling_and_its_values():
    values = "<priority> 0.50 </priority><lastmod>2025-04</lastmod><changefreq>Daily</changefreq>"
    document = read(urlset(entry("/grün", values), entry("/bare", "<lastmod/>")))
    assert document.listings == [
        (SITE + "/gr%C3%BCn", SITE + "/grün", "2025-04", Details("Daily", "0.50").pack()),
        (SITE + "/bare", SITE + "/bare", None, None),
    ]
    assert (document.kind, document.entries, document.remarks) == (FileKind.URLSET, 2, [])


@pytest.mark.parametrize(
    ("body", "kind"),
    [(urlset(), FileKind.URLSET), ("<urlset/>", FileKind.URLSET), (index(), FileKind.INDEX)],
)
def test_a_whole_file_without_entries_is_empty(body, kind):
    document = read(body)
    assert (document.kind, document.listings, document.children, document.entries) == (kind, [], [], 0)


@pytest.mark.parametrize("date", ["-001-11-30", "2021-06-01T10:00:00-00:14400", "soon", "0001-01-01"])
def test_no_date_costs_a_page(date):
    assert read(urlset(entry("/a", f"<lastmod>{date}</lastmod>"))).listings[0][2] == date


def test_the_pieces_of_a_url_are_joined_and_stripped():
    loc = f"<url><loc>\n\t{SITE}/s<!-- x -->e<![CDATA[ek?a=1&b=2]]>\u00a0\n</loc></url>"
    document = read(urlset(loc))
    assert (paths(document), document.remarks) == (["/seek?a=1&b=2"], [])


def test_extensions_are_details_and_never_pages():
    extensions = (
        "<image:image><image:loc>https://cdn.test/1.png</image:loc></image:image>"
        "<image:loc>https://cdn.test/stray.png</image:loc>"
        "<video:video><video:thumbnail_loc>t</video:thumbnail_loc><video:title>Brew</video:title>"
        "<video:description>How</video:description><video:player_loc>p</video:player_loc></video:video>"
        f'<xhtml:link rel="alternate" hreflang="fr" href="{SITE}/fr"/>'
        '<xhtml:link rel="alternate" media="handheld" href="https://m.tea.test/"/>'
    )
    document = read(urlset(entry("/a", extensions)))
    assert (paths(document), document.remarks) == (["/a"], [])
    assert unpack(document.listings[0][3]) == Details(
        images=("https://cdn.test/1.png",),
        videos=(Video("", "p", "t", "Brew", "How"),),
        hreflang=(("fr", SITE + "/fr"),),
    )


def test_news_is_counted_by_entry_and_not_by_declaration():
    document = read(urlset(entry("/a", NEWS), entry("/b")))
    assert (document.news_entries, document.entries, document.remarks) == (1, 2, [])


@pytest.mark.parametrize(
    ("extension", "code", "missing"),
    [
        ("<image:image><image:loc/></image:image>", "incomplete-image", "loc"),
        (
            "<video:video/>",
            "incomplete-video",
            "thumbnail_loc, title, description, content_loc or player_loc",
        ),
        (NEWS.replace("Harvest", ""), "incomplete-news", "title"),
    ],
)
def test_an_incomplete_extension_names_what_it_lacks(extension, code, missing):
    assert read(urlset(entry("/a", extension))).remarks == [Remark(code, SITE + "/a", f"missing: {missing}")]


@pytest.mark.parametrize(
    "body",
    [
        f"<urlset>{entry('/a')}</urlset>",
        f'<urlset xmlns="http://www.google.com/schemas/sitemap/0.84">{entry("/a")}</urlset>',
        f'<urlset xmlns="http://www.google.com/schemas/sitemap-image/1.1">\n{entry("/a", "<x/>")}</urlset>',
    ],
)
def test_a_wrong_namespace_is_only_remarked(body):
    document = read(body)
    assert (paths(document), codes(document)) == (["/a"], {"wrong-namespace"})


def test_a_prefixed_namespace_is_correct():
    document = read(f'<s:urlset xmlns:s="{NAMESPACE}"><s:url><s:loc>{SITE}/a</s:loc></s:url></s:urlset>')
    assert (paths(document), document.remarks) == (["/a"], [])


@pytest.mark.parametrize("loc", ["", "<loc/>", "<loc>None</loc>", "<loc>ftp://tea.test/</loc>"])
def test_an_unusable_entry_is_counted_and_leaks_nothing(loc):
    document = read(urlset(f"<url>{loc}<lastmod>2020-02-02</lastmod></url>", entry("/a")))
    assert document.listings == [(SITE + "/a", SITE + "/a", None, None)]
    assert (document.entries, codes(document)) == (2, {"invalid-url"})


def test_an_enormous_url_is_one_unusable_entry():
    document = read(urlset(entry("/" + "x" * 1_000_000), entry("/a")))
    (remark,) = document.remarks
    assert (paths(document), remark.code) == (["/a"], "invalid-url")
    assert len(remark.address) < 600


def test_mostly_unusable_entries_fail_the_file():
    failure = refuse(urlset(entry("/a"), *["<url><loc>undefined</loc></url>"] * 2))
    assert '2 of 3 entries have no usable URL, such as "undefined"' in failure.cause
    assert not failure.not_a_sitemap


@pytest.mark.parametrize("content", ["Out of memory", "<error>no</error>", "<br/><b>Warning</b>: no rows"])
def test_other_content_in_place_of_entries_is_not_an_empty_list(content):
    assert not refuse(urlset(content)).not_a_sitemap


@pytest.mark.parametrize("nested", [f"<group>{entry('/b')}</group>", entry("/c", entry("/b"))])
def test_nested_entries_are_not_silently_lost(nested):
    assert "line 4 is inside another element" in refuse(urlset(entry("/a"), nested)).cause


def test_each_loc_of_one_entry_is_a_page():
    document = read(urlset(entry("/a", f"<lastmod>2024</lastmod><loc>{SITE}/b</loc>")))
    assert [listing[1:3] for listing in document.listings] == [(SITE + "/a", "2024"), (SITE + "/b", None)]
    assert codes(document) == {"malformed-xml"}


def test_a_path_is_resolved_against_the_file():
    document = read(urlset("<url><loc>/docs/</loc></url>", "<url><loc>//cdn.test/a</loc></url>"))
    assert paths(document) == ["/docs/", "https://cdn.test/a"]
    assert document.remarks[0] == Remark("relative-url", "/docs/")


def test_duplicates_merge_whatever_their_order_and_spelling():
    twins = [entry("/%7ea", "<lastmod>2025-01-01</lastmod>"), entry("/~a", "<priority>1</priority>")]
    document = read(urlset(*twins))
    assert document.listings == [(SITE + "/~a", SITE + "/%7ea", "2025-01-01", Details(priority="1").pack())]
    assert (document.entries, codes(document)) == (2, {"duplicate-url"})
    assert read(urlset(*reversed(twins))) == document


def test_pages_of_other_hosts_are_kept():
    assert paths(read(urlset("<url><loc>https://else.test/a</loc></url>"))) == ["https://else.test/a"]


@pytest.mark.parametrize("more", ["", "<note/>"])
def test_a_file_past_the_protocol_limit_is_read_whole(more):
    listed = [f"/{number}" for number in range(50_001)]
    assert paths(read(urlset(*(entry(path, more) for path in listed)))) == listed


def test_one_endless_entry_fails_with_the_limit():
    assert (
        "line 3 is over the limit of 9 MB"
        in refuse(urlset(entry("/a", f"<a>{'x' * 999}</a>" * 10_000))).cause
    )


def test_an_index_lists_distinct_absolute_files():
    written = [
        SITE + "/a.xml?from=1&amp;to=2",
        "HTTPS://TEA.test/a.xml?from=1&amp;to=2",
        "b.xml",
        "None",
        FILE,
    ]
    document = read(index(*map(child, written)))
    assert document.children == [SITE + "/a.xml?from=1&to=2", SITE + "/maps/b.xml", FILE]
    assert (document.kind, document.listings, document.entries) == (FileKind.INDEX, [], 5)
    assert codes(document) == {"duplicate-url", "relative-url", "invalid-url"}


@pytest.mark.parametrize(
    "body",
    [
        index(entry("/a.xml"), entry("/b.xml")),
        index(f"<sitemap><loc>{SITE}/a.xml</loc><loc>{SITE}/b.xml</loc></sitemap>"),
        index(f"<sitemap>\n{SITE}/a.xml\n</sitemap>", child(SITE + "/b.xml")),
        urlset(child(SITE + "/a.xml"), child(SITE + "/b.xml")),
    ],
)
def test_files_listed_with_the_wrong_tags_are_still_files(body):
    document = read(body)
    assert (document.kind, document.children) == (FileKind.INDEX, [SITE + "/a.xml", SITE + "/b.xml"])
    assert codes(document) == {"malformed-xml"}


def test_a_urlset_of_both_pages_and_files_fails():
    assert "both pages and sitemaps" in refuse(urlset(entry("/a"), child(SITE + "/b.xml"))).cause


def test_an_index_is_not_read_past_the_limit_of_files(monkeypatch):
    monkeypatch.setattr("sitemon.parse.collector.MAX_FILES", 3)
    children = [child(f"{SITE}/{number}.xml") for number in range(4)]
    assert len(read(index(*children[:3])).children) == 3
    assert "limit of 3 files" in refuse(index(*children)).cause
