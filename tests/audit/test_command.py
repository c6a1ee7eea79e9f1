import pytest

from tests.support.website import Answer


@pytest.fixture(autouse=True)
def _configured(sitemon, website):
    sitemon.watch(website)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ((), 0),
        (("--fail-on", "warning"), 1),
        (("--fail-on", "note"), 1),
        (("--fail-on", "note", "--skip", "duplicate-url", "--skip", "empty", "--probe", "0"), 0),
    ],
)
def test_warnings_fail_only_on_request(sitemon, website, options, status):
    website.deploy(a=["/", "/"], b=[])
    assert sitemon("audit", *options).returncode == status


@pytest.mark.parametrize(
    ("options", "status"), [((), 1), (("--fail-on", "never"), 3), (("--skip", "unreadable"), 0)]
)
def test_an_unread_file_fails_unless_it_is_excused(sitemon, website, options, status):
    website.deploy(a=["/"], b=[])
    website["/b.xml"] = Answer(status=500)
    assert sitemon("audit", "shop", *options).returncode == status


@pytest.mark.parametrize(("options", "status"), [((), 1), (("--skip", "unreadable"), 3)])
def test_a_site_that_cannot_be_read_never_passes(sitemon, options, status):
    done = sitemon("audit", "shop", *options)
    assert done.returncode == status
    assert "no sitemap was found" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("options", "advice"),
    [(("--skip", "duplicate-urls"), "Did you mean duplicate-url?"), (("--probe", "some"), "or `all`")],
)
def test_wrong_usage_is_refused_before_any_request(sitemon, website, options, advice):
    done = sitemon("audit", *options)
    assert (done.returncode, website.hits) == (2, [])
    assert advice in done.stderr


def test_all_sites_are_audited_by_default_and_nothing_is_stored(sitemon, website, new_website, tmp_path):
    blog = new_website()
    website.deploy(a=["/"])
    blog.deploy(a=["/", "/p"])
    sitemon.watch(website, tables=f'[sites.blog]\nurl = "{blog.origin}"')
    audits = sitemon.json("audit", "--probe", "all")
    assert [(audit["site"], audit["sampled"]) for audit in audits] == [("shop", 1), ("blog", 2)]
    assert not list(tmp_path.glob("*.db"))


def test_without_a_site_it_says_what_to_do(sitemon):
    sitemon.configure("")
    done = sitemon("audit")
    assert done.returncode == 2 and "sitemon audit example.com" in done.stderr


def test_the_name_of_the_output_chooses_the_format(sitemon, website, tmp_path):
    website.deploy(a=["/"])
    assert sitemon("audit", "-o", "audit.html").stdout == ""
    assert "<h1>No errors or warnings, 2 notes</h1>" in (tmp_path / "audit.html").read_text()


def test_an_audit_that_may_visit_nothing_is_incomplete(sitemon, website):
    website["/sitemap.xml"] = website.urlset(["/", "/p"])
    website.robots("/sitemap.xml", rules="Disallow: /\nUser-agent: Googlebot\nAllow: /")
    done = sitemon("audit", "--probe", "all")
    assert done.returncode == 3 and "`Disallow: /`" in done.stderr


@pytest.mark.parametrize("command", [("audit", "shop"), ("compare", "shop", "shop")], ids=lambda c: c[0])
def test_a_file_that_cannot_be_written_is_refused_before_any_request(sitemon, website, command):
    sitemon.watch(website)
    done = sitemon(*command, "--output", "result.pdf")
    assert done.returncode == 2 and "cannot write .pdf" in done.stderr and not website.hits
