"""The manual's CI examples are valid for their services."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parent.parent / "docs/gate.md"


@pytest.mark.parametrize(
    ("heading", "schema"), [("GitHub Actions", "github-workflows"), ("GitLab CI", "gitlab-ci")]
)
def test_an_example_fits_its_schema(heading, schema, tmp_path):
    pytest.importorskip("check_jsonschema", reason="needs check-jsonschema, from the extra `dev`")
    example = tmp_path / "example.yml"
    example.write_text(re.search(rf"## {heading}\n.*?```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", example]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
