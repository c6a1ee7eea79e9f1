"""Debian's Firefox, over its Marionette protocol. Playwright can drive only a build of its own."""

import base64
import json
import os
import socket
import subprocess
from contextlib import contextmanager

from tests.support.command import eventually
from tests.support.webservers import program


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.ask("NewSession")

    def ask(self, command, **values):
        message = json.dumps([0, 1, f"WebDriver:{command}", values]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def printed(self):
        """The text of the page on paper."""
        pdf = base64.b64decode(self.ask("Print")["value"])
        command = [program("pdftotext", "poppler-utils"), "-", "-"]
        return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(folder):
    command = [program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", folder]
    folder.mkdir()
    with socket.socket() as closed:
        # Firefox's own requests to other hosts end at a proxy that does not listen.
        closed.bind(("127.0.0.1", 0))
        settings = {"marionette.port": 0, "network.proxy.type": 1, "network.dns.disabled": True}
        settings |= {"network.proxy.socks": "127.0.0.1", "network.proxy.socks_port": closed.getsockname()[1]}
        settings |= {"network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
        (folder / "user.js").write_text("".join(lines))
        with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as process:
            try:
                announced = folder / "MarionetteActivePort"
                port = int(eventually(lambda: announced.exists() and announced.read_text()))
                with (
                    socket.create_connection(("127.0.0.1", port), 120) as link,
                    link.makefile("rwb") as stream,
                ):
                    yield Firefox(stream)
            finally:
                process.kill()
