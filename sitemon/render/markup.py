"""What an HTML page and an email share. Every text passes through `tag` or `joined`, which escape it."""

from collections.abc import Iterable

from markupsafe import Markup, escape

from sitemon.render.blocks import Diff
from sitemon.render.cutting import Limits
from sitemon.render.escaping import code_pieces, plain


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """`name` may end in classes, as in `p.note.small`. An attribute that is None is left out."""
    name, *classes = name.split(".")
    named = {"class": " ".join(filter(None, classes)) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{escape(plain(str(value)))}"'
        for key, value in named.items()
        if value is not None
    )
    end = "" if name in ("img", "input") else f"</{name}>"
    return Markup(f"<{name}{written}>{joined(children)}{end}")


def joined(children: Iterable[str], between: str = "") -> Markup:
    return Markup(between).join(filter(None, children))


def prose(text: str) -> Markup:
    """A sentence with its `backticks` as code."""
    return joined(tag("code", piece) if is_code else piece for piece, is_code in code_pieces(text))


def marked(diff: Diff, limits: Limits, went: str, came: str) -> tuple[Markup, Markup]:
    """The old and the new value, with the pieces that differ in the tags `went` and `came`."""

    def side(pieces: tuple[str, ...], name: str) -> Markup:
        whole = "".join(pieces)
        if limits.width and len(whole) > 4 * limits.width:
            return escape(limits.fit_prose(whole))
        fitted = enumerate(map(limits.fit_prose, pieces))
        return joined(tag(name, piece) if place % 2 and piece else piece for place, piece in fitted)

    return side(diff.old, went), side(diff.new, came)
