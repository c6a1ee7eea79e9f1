"""The container's first start, and its compose file. No image is built."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent.parent / "docs/container"


@pytest.fixture
def start(tmp_path):
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "SITEMON_CONFIG": str(tmp_path / "sitemon.toml"),
        "SITEMON_DATABASE": "sitemon.db",
    }

    def start(*arguments):
        command = ["sh", FOLDER / "entrypoint.sh", *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)

    return start


def test_an_empty_volume_gets_a_config_that_demands_a_password(start):
    done = start("serve", "--port", "0")
    assert (done.returncode, "DASHBOARD_PASSWORD is not set" in done.stderr) == (2, True)


def test_an_existing_config_is_left_as_it_is(start, tmp_path):
    (tmp_path / "sitemon.toml").write_text("# mine\n")
    assert start("--version").returncode == 0
    assert (tmp_path / "sitemon.toml").read_text() == "# mine\n"


def test_the_compose_file_fits_its_schema():
    pytest.importorskip("check_jsonschema", reason="needs check-jsonschema, from the extra `dev`")
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    done = subprocess.run([*command, FOLDER / "compose.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
