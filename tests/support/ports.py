"""A port for a server that cannot choose its own."""

import socket
import sys
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """Linux gives it to no other test meanwhile, but lets a server with SO_REUSEADDR listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port
