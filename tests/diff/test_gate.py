"""Two local builds side by side."""

from sitemon.migration.gate import run_gate

PATHS = ["/", "/about", "/pricing"]


def urlset(addresses):
    return f"<urlset>{''.join(f'<url><loc>{address}</loc></url>' for address in addresses)}</urlset>"


def test_relative_urls_belong_to_the_site_that_the_other_file_names(tmp_path, clock):
    whole, relative = tmp_path / "whole.xml", tmp_path / "relative.xml"
    whole.write_text(urlset(f"https://shop.test{path}" for path in PATHS))
    relative.write_text(urlset(PATHS))
    for sides in ((whole, relative), (relative, whole)):
        result = run_gate(*sides, clock)[0]
        assert (result.summary.counts, result.pages) == ({}, 3)


def test_an_index_in_a_sitemap_folder_is_found_without_robots_txt(tmp_path, clock):
    (tmp_path / "sitemap").mkdir()
    child = "<sitemap><loc>https://shop.test/sitemap/sitemap-0.xml</loc></sitemap>"
    (tmp_path / "sitemap/sitemap-index.xml").write_text(f"<sitemapindex>{child}</sitemapindex>")
    (tmp_path / "sitemap/sitemap-0.xml").write_text(urlset(f"https://shop.test{path}" for path in PATHS))
    result = run_gate(tmp_path, tmp_path, clock)[0]
    assert (result.complete, result.pages) == (True, 3)


def test_a_build_without_a_sitemap_names_no_made_up_host(tmp_path, clock):
    result = run_gate(tmp_path, tmp_path, clock)[0]
    assert {file.url for file in result.failed_files} == {"/sitemap.xml"}


def test_a_build_s_date_is_a_restamp_on_pages_that_two_files_list(tmp_path, clock):
    for day in ("01", "02"):
        (tmp_path / day).mkdir()
        entries = [
            f"<url><loc>https://shop.test/{n}</loc><lastmod>2026-03-{day}</lastmod></url>" for n in range(9)
        ]
        (tmp_path / day / "a.xml").write_text(f"<urlset>{''.join(entries[:3])}</urlset>")
        (tmp_path / day / "b.xml").write_text(f"<urlset>{''.join(entries)}</urlset>")
        children = "".join(f"<sitemap><loc>https://shop.test/{name}.xml</loc></sitemap>" for name in "ab")
        (tmp_path / day / "sitemap.xml").write_text(f"<sitemapindex>{children}</sitemapindex>")
    assert run_gate(tmp_path / "01", tmp_path / "02", clock)[0].summary.counts == {"restamped": 9}
