"""A sitemap change monitor."""

from typing import TYPE_CHECKING

from sitemon.model.errors import SitemonError

__version__ = "0.3.1"
__all__ = ["Sitemon", "SitemonError"]

if TYPE_CHECKING:
    from sitemon.app import Sitemon
else:

    def __getattr__(name: str) -> object:
        """`Sitemon` is loaded on first use, so that `sitemon --help` is quick."""
        if name != "Sitemon":
            raise AttributeError(f"module 'sitemon' has no attribute {name!r}")
        from sitemon.app import Sitemon

        return Sitemon
