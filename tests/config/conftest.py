import pytest

from sitemon.config.load import load_config
from sitemon.model.errors import UsageError


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "sitemon.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The error for a config, without the file's path."""

    def refusal(content):
        with pytest.raises(UsageError) as caught:
            load(content)
        return str(caught.value).replace(str(tmp_path), "")

    return refusal
