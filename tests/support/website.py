"""A real HTTP server on loopback whose pages a test sets."""

import hashlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from xml.sax.saxutils import escape

XMLNS = " ".join(
    f'xmlns{prefix}="{name}"'
    for prefix, name in {
        "": "http://www.sitemaps.org/schemas/sitemap/0.9",
        ":xhtml": "http://www.w3.org/1999/xhtml",
        ":news": "http://www.google.com/schemas/sitemap-news/0.9",
        ":image": "http://www.google.com/schemas/sitemap-image/1.1",
        ":video": "http://www.google.com/schemas/sitemap-video/1.1",
    }.items()
)


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Hit(NamedTuple):
    path: str
    headers: object
    body: bytes


def page(head="<title>Page</title>", status=200):
    markup = f"<!DOCTYPE html><html><head>{head}</head><body>Text</body></html>"
    return Answer(markup, status, {"Content-Type": "text/html; charset=utf-8"})


def redirect(location, status=301):
    return Answer(status=status, headers={"Location": location})


def one_after_another(*answers):
    """A route that gives the answers in turn and stays with the last."""
    left = list(answers)
    return lambda handler: left.pop(0) if len(left) > 1 else left[0]


def paths(section, stop, start=0):
    return [f"/{section}/page-{number}" for number in range(start, stop)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.hits.append(Hit(self.path, self.headers, sent))
        answer = site.routes.get(self.path, site.fallback)
        if callable(answer):
            answer = answer(self)
        if answer is None:  # the route wrote to the socket itself
            self.close_connection = True
        else:
            self._send(answer if isinstance(answer, Answer) else Answer(answer))

    do_POST = do_GET

    def _send(self, answer):
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        status, headers = answer.status, dict(answer.headers)
        if self.server.sends_etags and status == 200:
            headers.setdefault("ETag", f'W/"{hashlib.md5(body).hexdigest()}"')
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def _page_or_missing_file(handler):
    is_file = "sitemap" in handler.path or handler.path.endswith((".xml", ".txt", ".gz"))
    return page(status=404 if is_file or "no-such-page" in handler.path else 200)


class Website(ThreadingHTTPServer):
    """`site[path] = route`. A route is text, bytes, an Answer, or a function of the request handler."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.routes, self.hits = {}, []
        self.fallback = _page_or_missing_file
        self.sends_etags = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose

    def __setitem__(self, path, route):
        self.routes[path] = route

    def __getitem__(self, path):
        return self.routes[path]

    def url(self, path):
        return path if "://" in path else self.origin + path

    def hits_on(self, path):
        return [hit for hit in self.hits if hit.path == path]

    def urlset(self, entries):
        """An entry is a path, or a dict of tags in which "raw" is markup."""
        listed = "".join(map(self._entry, entries))
        return f"<?xml version='1.0' encoding='UTF-8'?><urlset {XMLNS}>{listed}</urlset>"

    def _entry(self, entry):
        tags = {"loc": entry} if isinstance(entry, str) else dict(entry)
        raw = tags.pop("raw", "")
        tags["loc"] = self.url(tags["loc"])
        return f"<url>{''.join(f'<{tag}>{escape(text)}</{tag}>' for tag, text in tags.items())}{raw}</url>\n"

    def index(self, children):
        entries = "".join(f"<sitemap><loc>{escape(self.url(child))}</loc></sitemap>" for child in children)
        return f"<sitemapindex {XMLNS}>{entries}</sitemapindex>"

    def robots(self, *roots, rules=""):
        lines = ["User-agent: *", rules or "Allow: /", *(f"Sitemap: {self.url(root)}" for root in roots)]
        self["/robots.txt"] = "\n".join(lines)

    def deploy(self, **files):
        """Serve robots.txt, /index.xml and a /NAME.xml for each argument."""
        self.robots("/index.xml")
        self["/index.xml"] = self.index(f"/{name}.xml" for name in files)
        for name, entries in files.items():
            self[f"/{name}.xml"] = self.urlset(entries)
