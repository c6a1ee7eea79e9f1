"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import ctypes
import gc
import io
import os
import sys

INTERRUPTED = 130  # the exit status after Ctrl-C

_M_ARENA_MAX = -8


def main() -> None:
    # Reading a sitemap makes millions of small tuples and no cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 20, 20)
    # lxml waits for the GIL at each tag. Beside a busy check, the usual 5 ms can make a visit take seconds.
    sys.setswitchinterval(0.001)
    _share_memory_between_threads()
    # pydantic would search every installed package for plugins, which could see the config's secrets.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from sitemon.cli.app import app
    from sitemon.cli.output import complain
    from sitemon.core.slots import OUT_OF_MEMORY
    from sitemon.model.errors import SitemonError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack characters such as →
    try:
        app(prog_name="sitemon")
    except SitemonError as error:
        complain(error)
        sys.exit(error.exit_status)
    except Exception as error:
        if isinstance(error, MemoryError) or str(error) == "can't start new thread":
            complain(OUT_OF_MEMORY)
        else:
            sys.excepthook(*sys.exc_info())
        sys.exit(SitemonError.exit_status)  # Python's own status would be 1, which means an alert
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # threads that wait on a slow server must not keep the process alive
        raise
    finally:
        gc.freeze()  # or Python spends a tenth of a second on collecting what is about to vanish


def _share_memory_between_threads() -> None:
    """glibc keeps what a thread has freed for that thread, so each would hold on to its largest sitemap."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_ARENA_MAX, 1)
