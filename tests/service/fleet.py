"""Many small sites and a webhook receiver on loopback, in one thread."""

import asyncio
import json
import threading
from contextlib import suppress

from tests.support.website import XMLNS

_MOST_PORTS = 200  # sitemon sends one port at most four requests at a time


class Fleet:
    """Site number N lists `pages[N]`, a range of page numbers."""

    def __init__(self, sites, delay=0.0):
        self.pages = [range(20)] * sites
        self.messages = []  # (id, body) of each POST
        self._delay = delay
        self._loop = asyncio.new_event_loop()
        self._servers = [
            self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
            for _ in range(min(sites, _MOST_PORTS))
        ]
        self._ports = [server.sockets[0].getsockname()[1] for server in self._servers]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def folder(self, site):
        return f"http://127.0.0.1:{self._ports[site % len(self._ports)]}/{site}"

    def config(self, database, schedule):
        sites = (f'site-{site}.url = "{self.folder(site)}/sitemap.xml"' for site in range(len(self.pages)))
        return "\n".join(
            (
                f'database = "{database}"\ntimezone = "UTC"',
                f'[defaults]\nschedule = "{schedule}"\nconfirm_after = "0s"\nprobe = 0',
                f'[channels.hook]\nwebhook = "{self.folder(0)}/hook"',
                "[sites]",
                *sites,
            )
        )

    def close(self):
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _shut_down(self):
        for server in self._servers:
            server.close()
        conversations = asyncio.all_tasks() - {asyncio.current_task()}
        for task in conversations:
            task.cancel()
        await asyncio.gather(*conversations, return_exceptions=True)

    async def _serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while True:
                request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines)
                if request.startswith("POST"):
                    sent = await reader.readexactly(int(headers["Content-Length"]))
                    self.messages.append((headers["Sitemon-Message-Id"], json.loads(sent)))
                    body = ""
                else:
                    await asyncio.sleep(self._delay)
                    body = self._file(request.split()[1])
                writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        writer.close()

    def _file(self, path):
        if path == "/robots.txt":
            return "User-agent: *\nAllow: /\n"
        site = int(path.split("/")[1])
        entries = (f"<url><loc>{self.folder(site)}/page-{page}</loc></url>" for page in self.pages[site])
        return f"<urlset {XMLNS}>{''.join(entries)}</urlset>"
