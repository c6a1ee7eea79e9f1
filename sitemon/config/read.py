"""Reads one config file, and explains a line that is not TOML."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from sitemon.config.config import Config
from sitemon.config.validate import validate
from sitemon.model.errors import UsageError

DEFAULT_PATH = Path("sitemon.toml")

# What a faulty line looks like → what to do. The line itself is never shown: it may hold a password.
_SLIPS = {
    r"(^|[=\[,{])\s*[“”„‘’«»]|[“”’»]\s*[\],}]?\s*$": 'Replace the curly quotes by straight ones (").',
    r'=.*"[^"]*\\': "A backslash in double quotes starts an escape: use 'single quotes', or / in a path.",
    r"^[^\"'#]*[\u00a0\u200b\u202f\ufeff]": "Retype the line: it holds an invisible character.",
    r"^\s*```": "Remove the ``` lines that were copied with the text.",
    r"\r.": "The lines end in a lone carriage return: save the file with Unix or Windows line ends.",
    r"^\s*(;|//)": "A comment starts with #.",
    r"^\s*\[[^\]\"']*\w[^\w.\]\"'-]+\w": 'A name with spaces or marks needs quotes: [sites."my shop"].',
    r"^\s*[\w-]+\s*:": 'Write key = "value", with = in place of the colon.',
    r"=\s*(True|False|TRUE|FALSE|yes|no)\s*(#.*)?$": "Write true or false, in lower case.",
    r"=\s*(#.*)?$": "The key has no value: give one, or remove the line.",
    r"^[^=]*=\s*\[?\s*[^\s\"'\[{]": 'Text needs quotes: schedule = "6h".',
    r'^[^"]*("[^"]*"[^"]*)*"[^"]*$': "A closing quote is missing.",
    r"^[^=]*=\s*\"[^\"]*\"\s*,": 'Several values need brackets: ["a", "b"].',
}


def named_path(path: Path | None) -> Path | None:
    """The file that --config or $SITEMON_CONFIG names, if any."""
    named = path or os.environ.get("SITEMON_CONFIG")
    return Path(named).expanduser() if named else None


def read_config(path: Path) -> Config:
    path = path.absolute()
    return validate(_parse(path), path, path.parent)


def _parse(path: Path) -> dict[str, Any]:
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8")
    except FileNotFoundError:
        raise UsageError(
            f"The config {path} does not exist. Check --config and $SITEMON_CONFIG, or run `sitemon init`."
        ) from None
    except OSError as error:
        raise UsageError(f"The config {path} cannot be read: {error.strerror}.") from None
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        # In a comment the damage is harmless. In a glob or a password it would silently never match.
        if "\ufffd" in re.sub(r"#[^\"']*$|^\s*#.*", "", line):
            raise UsageError(f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(_explain(path, lines, str(error))) from None


def _explain(path: Path, lines: list[str], error: str) -> str:
    cause, _, place = error.rpartition(" (at ")
    found = re.match(r"line (\d+)", place)
    number = int(found[1]) if found else len(lines)
    if cause.startswith("Cannot"):
        hint = "A table or a key can be given only once."
    elif cause.startswith("Unclosed array"):
        hint = "A comma or the closing ] is missing, here or in the line before."
    else:
        hint = next((hint for slip, hint in _SLIPS.items() if re.search(slip, lines[number - 1])), "")
    return f"{path}, line {number}: this is not valid TOML ({cause}). {hint}".rstrip()
