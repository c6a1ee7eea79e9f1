from pathlib import Path

import pytest

from sitemon.config.edit import editing
from sitemon.config.load import LiveConfig, load_config
from sitemon.model.errors import UsageError

SHOP = '[sites.shop]\nurl = "https://shop.example"\n'


def test_the_option_wins_over_the_variable_which_wins_over_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sitemon", "variable", "option"):
        Path(f"{name}.toml").write_text(SHOP.replace("sites.shop", f"sites.{name}"))
    assert load_config(None).site_names == ("sitemon",)
    monkeypatch.setenv("SITEMON_CONFIG", "variable.toml")
    assert load_config(None).site_names == ("variable",)
    assert load_config(Path("option.toml")).site_names == ("option",)


def test_without_a_file_data_lives_in_the_user_s_data_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config(None)
    folder = tmp_path / "data-home" / "sitemon"
    assert (config.path, config.site_names, config.channels) == (None, (), {})
    assert (config.database, config.report_dir) == (folder / "sitemon.db", folder / "reports")


@pytest.mark.parametrize(("name", "cause"), [("absent.toml", "does not exist"), (".", "cannot be read")])
def test_a_named_file_must_be_readable(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        load_config(tmp_path / name)


def test_paths_start_at_the_config_s_folder_or_at_home(load, tmp_path):
    config = load('database = "data/history.db"\nreport_dir = "~/reports"')
    assert (config.database, config.report_dir) == (tmp_path / "data/history.db", Path.home() / "reports")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(load, encoding):
    text = (SHOP + 'ignore = ["/größe/*"]\n').replace("\n", "\r\n")
    assert load(text.encode(encoding)).site("shop").ignore == ("/größe/*",)


def test_a_legacy_encoding_is_refused_where_it_would_change_a_value(load, refusal):
    assert load(f"# Größe\n{SHOP}".encode("cp1252")).site_names == ("shop",)
    assert "line 3: this is not UTF-8" in refusal(f'{SHOP}ignore = ["/größe"]'.encode("cp1252"))


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        (r'database = "C:\Users\me\sitemon.db"', "single quotes"),
        ("report_dir = “reports”", "curly quotes"),
        ("report_dir = reports", "needs quotes"),
        ("schedule = 6h", "needs quotes"),
        ("ignore = [/tag/*]", "needs quotes"),
        ('report_dir: "reports"', "in place of the colon"),
        ('report_dir = "reports', "closing quote"),
        ("obey_robots = False", "lower case"),
        ("report_dir =", "no value"),
        ('ignore = "/a", "/b"', "need brackets"),
        ('ignore = ["/a" "/b"]', "comma"),
        ("[sites.my shop]", "needs quotes"),
        ("```toml", "``` lines"),
        ("a = 1\rb = 2", "line ends"),
        ("; note", "starts with #"),
        ('report_dir\u00a0= "reports"', "invisible"),
        ("parallel_checks = 2", "only once"),
    ],
)
def test_a_syntax_error_gets_its_line_and_a_hint(refusal, line, hint):
    error = refusal(f"parallel_checks = 1\n{line}\n")
    assert "line 2" in error
    assert hint in error


def test_a_file_written_after_a_start_without_one_is_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    live = LiveConfig(load_config(None))
    (tmp_path / "sitemon.toml").write_text('[sites.shop]\nurl = "shop.example"\n')
    assert not (live.refresh() or live.refresh())
    assert "only after a restart" in live.rejected


def test_no_edit_allows_private_urls(tmp_path):
    with pytest.raises(UsageError, match="no setting"), editing(tmp_path / "sitemon.toml") as editor:
        editor.set_general({"dashboard": {"allow_private": True}})
