"""Writes docs/command-reference.md from the command line's own definitions. Run by `make docs`."""

import re
from collections.abc import Iterator
from pathlib import Path

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption
from typer.main import get_command

from sitemon.cli.app import app

PAGE = Path(__file__).with_name("command-reference.md")
INTRODUCTION = """\
<!-- Written by `make docs` from sitemon/cli/. Edit the help texts there. -->
# Command reference

Every command and option, as `--help` gives them. [Commands](commands.md) has what they share: exit statuses,
formats, and the forms of a WHEN.

Every command takes `--help`, and `--config FILE` before or after its name. `--version` stands alone.
"""


def commands(group: TyperGroup | None = None, prefix: str = "") -> Iterator[tuple[str, TyperCommand]]:
    for name, command in (group or get_command(app)).commands.items():
        if isinstance(command, TyperGroup):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def reference() -> str:
    root = get_command(app)
    contents = [
        f"| [`{name}`](#{name.replace(' ', '-')}) | {command.help.splitlines()[0]} |"
        for name, command in commands()
    ]
    parts = [
        INTRODUCTION,
        *_table(root.params, typer.Context(root)),
        "\n".join(["| Command | Does |", "|---|---|", *contents, ""]),
    ]
    for name, command in commands():
        context = typer.Context(command)
        usage = " ".join(["sitemon", name, *command.collect_usage_pieces(context)])
        own = [parameter for parameter in command.params if parameter.name != "config"]
        parts += [
            f"## {name}\n",
            f"```text\n{re.sub('[{}]', '', usage)}\n```\n",
            f"{command.help}\n",
            *_table(own, context),
        ]
    return "\n".join(parts)


def _table(parameters: list[TyperArgument | TyperOption], context: typer.Context) -> list[str]:
    """One table, or none if there is no parameter."""
    rows = []
    for parameter in parameters:
        name, meaning = parameter.get_help_record(context)
        if isinstance(parameter, TyperArgument):
            name = name.split()[0]  # without its Python type
        cells = (f"`{name}`", re.sub(r"  \[(.*)\]$", r" (`\1`)", meaning))
        rows.append("| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells)))
    return ["\n".join(["| Argument | Means |", "|---|---|", *rows, ""])] if rows else []


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
