"""Real nginx and Apache with a file of rules, each on a free loopback port."""

import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support.ports import reserved_port

_PROGRAMS = {"nginx": "nginx", "apache": "apache2", "htaccess": "apache2"}
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port}; root {folder}/site; include rules.conf; }}
}}
"""
_APACHE = """
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile {folder}/apache.pid
ErrorLog {folder}/error.log
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule dir_module /usr/lib/apache2/modules/mod_dir.so
LoadModule rewrite_module /usr/lib/apache2/modules/mod_rewrite.so
User #65534
Group #65534
DocumentRoot {folder}/site
AllowEncodedSlashes NoDecode
<Directory {folder}/site>
    AllowOverride FileInfo
</Directory>
Include {folder}/rules.conf
"""


def program(name, packages=None):
    """Its path. Without it the test is skipped."""
    if not (path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        give_up = pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip
        give_up(f"needs {name} (Debian: apt-get install {packages or name})")
    return path


@contextmanager
def running(command, port):
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as server:
        try:
            _wait_for(server, port)
            yield
        finally:
            server.kill()


@contextmanager
def serving(kind, rules, files=()):
    """Yields a function from a path to its status and Location. `htaccess` is Apache with the rules there."""
    server = program(_PROGRAMS[kind], "nginx-light apache2")
    with tempfile.TemporaryDirectory(prefix="sitemon-server-") as name, reserved_port() as port:
        folder = Path(name)
        folder.chmod(0o755)  # Apache does not serve as root
        content = {"rules.conf": "", "site/.htaccess": ""} | {f"site{path}": "a page" for path in files}
        content["site/.htaccess" if kind == "htaccess" else "rules.conf"] = rules
        content["server.conf"] = (NGINX if kind == "nginx" else _APACHE).format(port=port, folder=folder)
        for path, text in content.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        options = ["-p", folder, "-e", "error.log", "-c"] if kind == "nginx" else ["-d", folder, "-X", "-f"]
        with running([server, *options, folder / "server.conf"], port):
            yield lambda path, **headers: _ask(port, path, headers)


def _wait_for(server, port):
    for _ in range(1000):
        assert server.poll() is None, server.stderr.read().decode()
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise AssertionError("the server did not start")


def _ask(port, path, headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        reply = connection.getresponse()
        return reply.status, reply.headers.get("Location", "").removeprefix(f"http://127.0.0.1:{port}")
