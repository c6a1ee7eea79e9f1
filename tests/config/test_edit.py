import codecs
import stat
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitemon.config.edit import SECRET, Editor, config_file, editing
from sitemon.config.file import EditedElsewhereError
from sitemon.config.load import LiveConfig, load_config
from sitemon.model.errors import UsageError

TABLES = """\
# top
[sites.shop]  # ours
  url = "https://shop.example"  # live
  # inside
  ignore = [
    "/a/*",  # first
    "/b/*",  # second ]
  ]

# about the channel
[channels.team]
webhook = "https://hooks.example/x"
sites = ["shop", "blog"]  # both

# about the blog
[sites.blog]
url = 'blog.example'

[sites.shop.headers]
Key = "k"
"""
REST = 'channels.team = { webhook = "https://hooks.example/x", sites = ["shop", "blog"] }\n'
SHOP = '{ url = "https://shop.example", ignore = ["/a/*", "/b/*"], headers = { Key = "k" } }'
LAYOUTS = {
    "tables": TABLES,
    "inline": f'{REST}[sites]\n"shop" = {SHOP}  # ours\nblog = {{ url = "blog.example" }}',
    "nested": f'sites = {{ shop = {SHOP}, blog = {{ url = "blog.example" }} }}  # ours\n{REST}',
    "dotted": 'sites . shop.url = "https://shop.example"  # ours\nsites.blog.url = "blog.example"\n'
    f'sites.shop.ignore = ["/a/*", "/b/*"]\nsites.shop.headers.Key = "k"\n{REST}',
}
EDITS = {
    "add": lambda editor: editor.add_site("new.example", settings={"tags": ["a"]}),
    "pause": lambda editor: editor.pause("shop"),
    "edit": lambda editor: editor.edit_site("shop", {"ignore": ["/b/*"], "probe": 5}),
    "unset": lambda editor: editor.edit_site("shop", {"ignore": None, "headers": None}),
    "header": lambda editor: editor.edit_site("shop", {"headers": {"Key": SECRET, "B": "b"}}),
    "rename": lambda editor: editor.rename_site("shop", 'my "shop".de'),
    "remove": lambda editor: editor.remove_site("shop"),
    "channel": lambda editor: editor.add_channel("chat", {"apprise": "ntfy://x"}),
    "destination": lambda editor: editor.edit_channel("team", {"apprise": "ntfy://x", "sites": None}),
    "no channel": lambda editor: editor.remove_channel("team"),
    "smtp": lambda editor: editor.set_smtp({"host": "mail.example", "sender": "a@b.example"}),
    "general": lambda editor: editor.set_general({"timezone": "UTC"}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sitemon.toml"


@pytest.fixture
def edited(path):
    def edited(text, edit):
        path.write_text(text)
        with editing(path) as editor:
            edit(editor)
        return path.read_text()

    return edited


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("layout", ["inline", "nested", "dotted"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_means_the_same_in_every_layout(edited, layout, edit):
    text = edited(LAYOUTS[layout], EDITS[edit])
    expected = tomllib.loads(edited(TABLES, EDITS[edit]))
    assert expected != tomllib.loads(TABLES)
    assert {key: value for key, value in tomllib.loads(text).items() if value} == expected
    assert "# ours" in text or edit == "remove"


@pytest.mark.parametrize(
    ("edit", "replacements"),
    [
        ("pause", {"\n  ]\n": "\n  ]\n  paused = true\n"}),
        ("edit", {'    "/a/*",  # first\n': "", "\n  ]\n": "\n  ]\n  probe = 5\n"}),
        ("rename", {"sites.shop": r'sites."my \"shop\".de"', '["shop"': r'["my \"shop\".de"'}),
        ("add", {'"k"\n': '"k"\n\n[sites.new]\nurl = "new.example"\ntags = ["a"]\n'}),
    ],
)
def test_the_other_lines_stay_as_they_are(edited, edit, replacements):
    expected = TABLES
    for old, new in replacements.items():
        expected = expected.replace(old, new)
    assert edited(TABLES, EDITS[edit]) == expected


def test_a_removed_site_leaves_its_neighbours_comments(edited):
    assert edited(TABLES, EDITS["remove"]) == (
        '# top\n\n# about the channel\n[channels.team]\nwebhook = "https://hooks.example/x"\n'
        "sites = [\"blog\"]  # both\n\n# about the blog\n[sites.blog]\nurl = 'blog.example'\n"
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("# Müller\n" + text).encode("latin-1"),
    ],
)
def test_encoding_line_ends_permissions_and_a_link_are_kept(edited, path, saved):
    expected, real = saved(edited(TABLES, EDITS["add"])), path.with_name("real.toml")
    real.write_bytes(saved(TABLES))
    real.chmod(0o640)
    path.unlink()
    path.symlink_to(real)
    with editing(path) as editor:
        EDITS["add"](editor)
    assert (real.read_bytes(), mode(real), path.is_symlink()) == (expected, 0o640, True)


def test_a_first_edit_creates_the_file(path):
    with editing(path, config_file(path).version) as editor:
        editor.add_site("shop.example")
    assert load_config(path).site("shop").url == "https://shop.example"


def test_a_bad_value_saves_nothing(edited, path):
    with pytest.raises(UsageError, match=r"sites\.shop\.probe"):
        edited(TABLES, lambda editor: editor.edit_site("shop", {"probe": "many", "paused": True}))
    assert path.read_text() == TABLES


def test_an_edit_made_elsewhere_is_never_overwritten(path):
    path.write_text(TABLES)
    version = config_file(path).version
    with pytest.raises(EditedElsewhereError), editing(path, version) as editor:
        editor.pause("shop")
        path.write_text(TABLES + "# theirs\n")
    with pytest.raises(EditedElsewhereError), editing(path, version) as editor:
        editor.pause("shop")
    assert path.read_text() == TABLES + "# theirs\n"
    assert not list(path.parent.glob("*.partial"))


def test_edits_at_the_same_time_all_arrive(path):
    def add(number):
        with editing(path) as editor:
            editor.add_site(f"site{number}.example")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(8)))
    assert len(load_config(path).site_names) == 8


@pytest.mark.parametrize("what", ["file", "folder"])
def test_a_read_only_config_says_so_before_any_attempt(path, what):
    path.write_text(TABLES)
    assert config_file(path).read_only is None
    locked = path if what == "file" else path.parent
    locked.chmod(0o500)
    try:
        assert f"{locked} is read-only" in config_file(path).read_only
        with pytest.raises(UsageError, match="read-only"), editing(path):
            pytest.fail("the edit began")
    finally:
        locked.chmod(0o700)


@pytest.mark.parametrize("typed", ["${KEY}", "$${KEY}", "%24%7BKEY%7D", "$%7BKEY}", "%24${KEY}"])
def test_typed_text_names_no_variable(edited, path, monkeypatch, typed):
    monkeypatch.setenv("KEY", "hidden")

    def edit(editor):
        editor.add_site(f"https://me:{typed}@a.example/{typed}", typed, {"tags": [typed]})
        editor.edit_site(typed, {"headers": {"A": typed}})
        editor.add_channel("c", {"webhook": f"https://b.example/{typed}", "sites": [typed]})

    edited("", edit)
    config = load_config(path)
    site, channel = config.site(typed), config.channel("c")
    assert (site.url, site.headers["A"].reveal()) == (f"https://a.example/{typed}", typed)
    assert (site.tags, channel.sites) == ((typed.lower(),), (typed,))
    assert channel.webhook.reveal() == f"https://b.example/{typed}"
    login = site.logins["https://a.example"].reveal().removeprefix("Basic ")
    assert b"KEY" in codecs.decode(login.encode(), "base64")


SECRETS = """\
heartbeat = "https://beat.example/s3cret"
database = "postgresql://me:s3cret@db.example/x"
[defaults]
headers = { Key = "s3cret" }
[sites.shop]
url = "https://me:s3cret@shop.example"
sitemaps = ["https://me:s3cret@cdn.example/a.xml", "/${FILE}"]
[sites.blog]
url = "blog.example"
headers = { Key = "s3cret" }
[smtp]
host = "mail.example"
port = 587
username = "${MAIL_USER}"
password = "s3cret"
sender = "a@b.example"
[channels.hook]
webhook = "https://hooks.example/s3cret"
[dashboard]
password = "s3cret"
"""


def test_forms_show_no_secret_and_sending_them_back_changes_nothing(edited):
    def send_back(editor):
        tables = [(), ("smtp",), ("dashboard",), ("channels", "hook"), ("sites", "shop"), ("sites", "blog")]
        forms = general, smtp, _, hook, shop, blog = [editor.shown(*table) for table in tables]
        assert "s3cret" not in repr([*forms, editor.shown("defaults")])
        editor.set_general(general)
        editor.set_smtp(smtp | {"port": "587"})
        editor.edit_channel("hook", hook)
        editor.edit_site("shop", shop)
        editor.edit_site("blog", blog)

    assert edited(SECRETS, send_back) == SECRETS


@pytest.mark.parametrize(
    "edit",
    [
        lambda editor: editor.add_site("new.example", "new"),
        lambda editor: editor.edit_site("shop", {"url": "new.example", "sitemaps": ["new.example/a.xml"]}),
        lambda editor: editor.edit_site("blog", {"url": "new.example", "headers": None}),
    ],
)
def test_a_new_host_gets_no_stored_header_or_login(edited, path, edit):
    edited(SECRETS, edit)
    site = load_config(path).find_site("new.example")
    assert (site.headers, site.logins) == ({}, {})


@pytest.mark.parametrize(
    "edit",
    [
        lambda editor: editor.edit_site("blog", {"url": "new.example"}),
        lambda editor: editor.edit_site("blog", {"url": "http://blog.example", "headers": {"Key": SECRET}}),
        lambda editor: editor.set_smtp({"host": "new.example"}),
        lambda editor: editor.set_smtp({"port": 2525, "password": SECRET}),
    ],
)
def test_a_secret_must_be_typed_again_for_a_new_host(edited, edit):
    with pytest.raises(UsageError, match="again"):
        edited(SECRETS, edit)


def test_a_login_stays_with_its_origin_until_it_is_removed(edited):
    moved = edited(SECRETS, lambda editor: editor.edit_site("shop", {"url": "shop.example/de"}))
    assert moved == SECRETS.replace("@shop.example", "@shop.example/de")
    without = edited(SECRETS, lambda editor: editor.edit_site("shop", {"login": None}))
    assert without == SECRETS.replace("https://me:s3cret@", "https://")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (EDITS["pause"], 0o644),
        (EDITS["header"], 0o600),
        (EDITS["channel"], 0o600),
        (
            lambda editor: editor.set_smtp(
                {"host": "m.example", "sender": "a@b.example", "username": "a", "password": "x"}
            ),
            0o600,
        ),
        (lambda editor: editor.add_site("https://me:pw@a.example"), 0o600),
    ],
)
def test_a_file_that_gets_a_secret_is_for_its_owner_alone(edited, path, edit, expected):
    path.touch()
    path.chmod(0o644)
    edited(TABLES, edit)
    assert mode(path) == expected


def test_a_channel_whose_last_site_is_removed_hears_of_none(edited, path):
    edited(TABLES.replace('["shop", "blog"]', '"shop"'), EDITS["remove"])
    assert not load_config(path).channel("team").covers("blog")


def test_a_channel_keeps_a_site_that_is_renamed_out_of_its_glob(edited, path):
    edited(TABLES.replace('["shop", "blog"]', '"sh*"'), lambda editor: editor.rename_site("shop", "store"))
    assert load_config(path).channel("team").sites == ("store",)


@pytest.mark.parametrize("name", ["blog", "tag:x", "a*", " ", "a\nb", "me:pw@a.example"])
def test_a_name_that_is_taken_or_could_be_misread_is_refused(path, name):
    path.write_text(TABLES)
    with pytest.raises(UsageError, match="name"):
        Editor(config_file(path)).rename_site("shop", name)


def test_a_service_without_a_config_gets_one_and_keeps_its_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    live = LiveConfig(load_config(None))
    database = live.config.database
    with live.editing() as editor:
        editor.add_site("shop.example")
    assert (live.config.site_names, live.config.database) == (("shop",), database)
    assert [live.refresh(), live.refresh()] == [True, False]
    assert load_config(None).database == database
