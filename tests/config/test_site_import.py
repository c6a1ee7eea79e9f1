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
        return import_sites(editor, [(number, row, "") for number, row in enumerate(rows, 2)])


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
        ({"url": "other.example", "role": "competitor"}, "in another row"),
        ({"url": "a.example", "send": "digets"}, "digest"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(path, row, cause):
    with pytest.raises(UsageError, match=f"row 6: .*{cause}"):
        run(path, [*ROWS, row])
    assert path.read_text() == START


def test_all_mistakes_are_named_at_once(path):
    rows = [
        {"url": "a.example", "role": "rivl", "email": "nobody"},
        {"url": "b.example", "email": "b@b.example", "send": "digest"},
        {"url": "c.example", "name": "shop"},
        {"url": "d.example", "email": "b@b.example", "send": "alerts"},
    ]
    with pytest.raises(UsageError, match="4 mistakes") as raised:
        run(path, rows)
    causes = [("2", "nobody"), ("2", "rivl"), ("4", "named shop"), ("5", "gets digest in another row")]
    for problem, (row, cause) in zip(raised.value.mistakes, causes, strict=True):
        assert problem.startswith(f"row {row}: ") and cause in problem


def test_a_list_of_rivals_changes_nothing_of_an_own_site(path):
    row = {"url": "shop.example", "role": "competitor", "tags": "globex", "email": "gil@globex.example"}
    with editing(path) as editor:
        done = import_sites(editor, [(2, row, "")])
    assert (path.read_text(), done.besides_added()) == (START, "0 changed, 0 already there, 1 row skipped")
    assert editor.notes[0].startswith("Row 2 changed nothing, since shop is watched already")


def test_a_row_finds_the_site_of_its_role_among_two_at_one_url(path):
    path.write_text(START + '[sites.rival]\nurl = "https://shop.example"\nrole = "competitor"\n')
    run(path, [{"url": "shop.example", "role": "competitor", "tags": "globex"}])
    assert load_config(path).tags == {"globex": ["rival"], "old": ["shop"]}


def test_a_new_channel_gets_what_its_row_says_or_else_what_is_important(path):
    rows = [{"url": "a.example", "email": "a@a.example", "send": "Digest"}]
    run(path, [*rows, {"url": "b.example", "email": "b@b.example"}])
    with editing(path) as editor:
        import_sites(editor, [(2, rows[0] | {"send": "alerts"}, "")])
    assert [channel.send for channel in load_config(path).channels.values()] == ["digest", "important"]
    assert editor.notes == ["The channel a@a.example still gets digest, and not alerts."]
