import re
from contextlib import contextmanager

from tests.support.command import eventually


@contextmanager
def serving(sitemon, *args):
    """The real command on a free port. The process gets a `url`, without its trailing slash."""
    with sitemon.running(*args, "--port", "0") as process:

        def announced():
            assert process.poll() is None, process.log()
            return re.search(r"The dashboard(?: is at|:) +(http\S+)/", process.log())

        process.url = eventually(announced)[1]
        yield process
