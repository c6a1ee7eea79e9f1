"""The gate before a deploy."""

import csv
import gzip
import io

import pytest

from tests.support.website import paths

PREVIEW = "https://preview.test"


@pytest.fixture
def build(tmp_path):
    def write(**files):
        for name, text in files.items():
            path = tmp_path / "public" / name.replace("__", "/").replace("_", ".")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode() if isinstance(text, str) else text)

    return write


def found(result):
    return {kind: count for kind, count in result[0]["counts"].items() if count}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--max-removed", "2"], 0),
        (["--max-removed", "1"], 1),
        (["--max-removed", "1", "--kind", "added"], 1),
    ],
)
def test_the_gate_fails_past_its_number_and_nothing_is_stored(
    sitemon, website, build, tmp_path, options, status
):
    website.deploy(a=paths("a", 10))
    build(sitemap_xml_gz=gzip.compress(website.urlset(paths("a", 8)).encode()))
    assert sitemon("compare", website.origin, "public", *options).returncode == status
    assert [path.name for path in tmp_path.iterdir()] == ["public"]


@pytest.mark.parametrize(
    ("format", "limit", "outcome"),
    [("html", "1", "Gate failed"), ("html", "2", "Gate passed"), ("markdown", "1", "Gate failed")],
)
def test_a_report_that_is_read_apart_from_the_log_has_the_outcome(
    sitemon, website, build, format, limit, outcome
):
    build(old_xml=website.urlset(paths("a", 10)), sitemap_xml=website.urlset(paths("a", 8)))
    report = sitemon("compare", "public/old.xml", "public", "--max-removed", limit, "--format", format).stdout
    assert f"{outcome}: 2 pages removed" in report
    assert (f">{outcome}<" in report) == (format == "html")  # the badge


def test_an_index_finds_its_children_in_the_folder_and_the_host_can_be_ignored(sitemon, website, build):
    def entries(origin, count):
        return [
            {"loc": origin + p, "raw": f"<image:image><image:loc>{origin}/i.png</image:loc></image:image>"}
            for p in paths("a", count)
        ]

    website.deploy(a=entries(website.origin, 5))
    build(
        sitemap_xml=website.index([f"{PREVIEW}/base/en/sitemap.xml"]),
        en__sitemap_xml=website.urlset(entries(PREVIEW, 4)),
    )
    assert found(sitemon.json("compare", website.origin, "public")) == {"moved": 4, "removed": 1}
    assert found(sitemon.json("compare", website.origin, "public", "--ignore-host")) == {"removed": 1}


def test_relative_urls_in_a_build_belong_to_the_site_that_it_is_compared_with(sitemon, website, build):
    website.deploy(a=paths("a", 3))
    build(robots_txt="Sitemap: /maps/all.xml", maps__all_xml=website["/a.xml"].replace(website.origin, ""))
    assert found(sitemon.json("compare", website.origin, "public")) == {}


@pytest.mark.parametrize("child", ["/fr/sitemap.xml", "/cut.xml", "/..%2Fold.xml"])
def test_a_side_that_cannot_be_read_never_passes_and_removes_nothing(
    sitemon, website, build, tmp_path, child
):
    (tmp_path / "old.xml").write_text(website.urlset(paths("a", 5)))
    build(sitemap_xml=website.index([child]), cut_xml=website.urlset(paths("a", 5))[:-30])
    for sides in (["old.xml", "public"], ["public", "old.xml"]):
        assert sitemon("compare", *sides, "--max-removed", "99").returncode == 3
        assert found(sitemon.json("compare", *sides)) == {}
    assert website.hits == []


@pytest.mark.parametrize("missing", ["public", "public/", "sitemap.xml", "dist/sitemap.xml", "export.zip"])
def test_a_missing_build_is_not_taken_for_a_domain(sitemon, missing):
    done = sitemon("compare", missing, missing)
    assert (done.returncode, "no such file" in done.stderr) == (3, True)


def test_the_csv_of_moves_is_a_redirect_map(sitemon, website, build):
    build(old_xml=website.urlset(["/gone", *paths("blog", 3)]), new_xml=website.urlset(paths("news", 3)))
    table = sitemon(
        "compare", "public/old.xml", "public/new.xml", "--format", "csv", "--kind", "moved"
    ).stdout
    rows = [(row["url"], row["to"]) for row in csv.DictReader(io.StringIO(table))]
    assert rows == [(website.url(old), website.url(old.replace("blog", "news"))) for old in paths("blog", 3)]


def test_what_the_config_ignores_is_left_out_of_both_sides(sitemon, website, build):
    sitemon.watch(website, 'ignore = ["/tag/*"]')
    website.deploy(a=["/", "/tag/a"])
    build(sitemap_xml=website.urlset(["/", "/tag/b"]))
    assert found(sitemon.json("compare", "shop", "public")) == {}


def test_a_typo_never_passes_the_gate(sitemon, website, build):
    website.deploy(a=paths("products", 10))
    build(sitemap_xml=website.urlset(paths("products", 8)))
    done = sitemon("compare", website.origin, "public", "--max-removed", "0", "--section", "product")
    assert (done.returncode, "Did you mean /products?" in done.stderr) == (2, True)
    assert sitemon("compare", website.url("/sitemap.xm"), "public", "--max-removed", "0").returncode == 3


def test_a_build_on_another_host_fails_even_if_moves_are_allowed(sitemon, website, build):
    website.deploy(a=paths("a", 3))
    build(sitemap_xml=website.urlset([{"loc": PREVIEW + path} for path in paths("a", 3)]))
    done = sitemon("compare", website.origin, "public", "--max-removed", "0", "--allow-moves")
    assert (done.returncode, "to preview.test" in done.stderr) == (1, True)


def test_a_move_fails_the_gate_until_it_is_allowed(sitemon, website, build):
    build(old_xml=website.urlset(paths("blog", 3)), sitemap_xml=website.urlset(paths("news", 3)))
    gate = ["compare", "public/old.xml", "public", "--max-removed", "0"]
    assert (sitemon(*gate).returncode, sitemon(*gate, "--allow-moves").returncode) == (1, 0)


def test_a_table_is_read_as_a_sitemap_and_a_bad_one_names_its_fault(sitemon, website, build):
    build(
        pages_csv=f"Top pages,Clicks,CTR\n{website.url('/a')},10,3%\n/b,2,1%\n",
        bad_csv="Queries,Clicks\ntents,10\n",
        sitemap_xml=website.urlset(["/a"]),
    )
    (result,) = sitemon.json("compare", "public/pages.csv", "public")
    assert [change["url"] for change in result["changes"]] == [website.url("/b")]
    done = sitemon("compare", "public/bad.csv", "public")
    assert (done.returncode, "no column of URLs" in done.stderr) == (3, True)


@pytest.mark.parametrize("missing", ["/sitemap.xml?page=2", "/a.xml?page=2", "https://blog.test/sitemap.xml"])
def test_one_file_never_stands_in_for_a_second_url(sitemon, website, build, missing):
    build(
        old_xml=website.urlset(paths("a", 5)),
        sitemap_xml=website.index(["/a.xml", missing]),
        a_xml=website.urlset(paths("a", 3)),
    )
    assert sitemon("compare", "public/old.xml", "public", "--max-removed", "0").returncode == 3


@pytest.mark.parametrize("missing", ["/fr/sitemap.xml", "https://blog.test/en/sitemap.xml"])
def test_a_missing_root_is_not_taken_from_elsewhere_in_the_folder(sitemon, website, build, missing):
    build(
        old_xml=website.urlset(paths("a", 5)),
        robots_txt=f"Sitemap: {missing}\nSitemap: /en/sitemap.xml",
        sitemap_xml=website.index(["/en/sitemap.xml"]),
        en__sitemap_xml=website.urlset(paths("a", 3)),
    )
    assert sitemon("compare", "public/old.xml", "public", "--max-removed", "0").returncode == 3


def test_a_file_that_is_reached_twice_is_one_file(sitemon, website, build, tmp_path):
    build(sitemap_xml=website.urlset(paths("a", 3)))
    (tmp_path / "public/sitemap_index.xml").write_text(website.index(["/sitemap.xml", "/sitemap_index.xml"]))
    assert sitemon("compare", "public", "public", "--max-removed", "0").returncode == 0
    assert sitemon.json("audit", "public")[0]["findings"] == []


def test_urls_without_a_scheme_are_those_of_an_https_site(sitemon, website, build):
    live = website.urlset([{"loc": PREVIEW + path} for path in paths("a", 3)])
    build(old_xml=live, sitemap_xml=live.replace("https://preview", "//preview"))
    assert found(sitemon.json("compare", "public/old.xml", "public")) == {}
