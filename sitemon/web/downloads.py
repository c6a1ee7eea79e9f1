"""Text that the browser saves as a file."""

from collections.abc import Iterable
from itertools import chain

from flask import Response

from sitemon.web.rendering import file_stem


def attachment(pieces: Iterable[str], site: str, ending: str, mimetype: str) -> Response:
    start = ["\ufeff"] * (mimetype == "text/csv")  # or Excel takes it for a legacy encoding
    headers = {"Content-Disposition": f'attachment; filename="{file_stem(site)}-{ending}"'}
    return Response(chain(start, pieces), mimetype=mimetype, headers=headers)
