import pytest

from sitemon.config.edit import editing
from sitemon.config.load import load_config
from sitemon.config.site_import import import_sites
from sitemon.model.errors import UsageError

START = """\
[sites.shop]
url = "https://shop.example"
tags = "old"
[smtp]
host = "mail.example"
sender = "sitemon@example.com"
"""
ROWS = [
    {"url": "www.shop.example/", "tags": "Acme; eu", "email": "ann@acme.example"},
    {"url": "rival.example", "role": "Competitor", "email": "Ann <ANN@acme.example>; bo@b.example"},
    {"url": "other.example", "name": "rival\u00a0"},
    {"url": "rival.example", "tag": "acme"},
]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "sitemon.toml").write_text(START)
    return tmp_path / "sitemon.toml"


def run(path, rows):
    with editing(path) as editor:
        return import_sites(editor, enumerate(rows, 2))


def test_rows_add_sites_tags_and_a_channel_for_each_recipient(path):
    done, config = run(path, ROWS), load_config(path)
    assert (done.added, done.changed) == (["rival", "rival-example"], ["shop"])
    assert config.tags == {"acme": ["shop", "rival-example"], "eu": ["shop"], "old": ["shop"]}
    assert [config.role_of(name) for name in config.site_names] == ["own", "own", "competitor"]
    assert {channel.email: channel.sites for channel in config.channels.values()} == {
        ("ann@acme.example",): ("shop", "rival-example"),
        ("bo@b.example",): ("rival-example",),
    }


def test_repeating_it_changes_nothing_even_after_a_rename(path):
    run(path, ROWS)
    with editing(path) as editor:
        editor.rename_site("rival", "third")
    before = path.read_text()
    assert len(run(path, ROWS).unchanged) == 3
    assert path.read_text() == before


def test_a_channel_that_others_read_gets_no_further_site(path):
    path.write_text(START + '[channels.both]\nemail = ["a@a.example", "b@b.example"]\nsites = ["shop"]\n')
    run(path, [{"url": "new.example", "email": "a@a.example"}])
    assert [channel.sites for channel in load_config(path).channels.values()] == [("shop",), ("new",)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"url": "a.example", "role": "rivl"}, "rivl"),
        ({"url": "a.example", "name": "shop"}, "named shop already"),
        ({"url": "a.example", "email": "nobody"}, "not a mail address"),
        ({"url": "rival.example", "role": "own"}, "in another row"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(path, row, cause):
    with pytest.raises(UsageError, match=f"row 6: .*{cause}"):
        run(path, [*ROWS, row])
    assert path.read_text() == START
