import json
import re

import requests

from tests.support.command import eventually
from tests.support.website import paths
from tests.web.served import serving


def test_serve_refuses_a_public_url_without_a_password(sitemon, website):
    sitemon.watch(website)
    for command in (["serve"], ["run", "--serve"]):
        done = sitemon(*command, "--host", "0.0.0.0")
        assert done.returncode == 2 and "[dashboard]" in done.stderr
    assert not website.hits


def test_a_busy_port_is_named(sitemon, website):
    done = sitemon("serve", "--port", website.server_port)
    assert done.returncode == 2 and f"Port {website.server_port} on 127.0.0.1 is in use" in done.stderr


def test_run_serves_what_it_checks_and_stops_on_sigterm(sitemon, website):
    website.deploy(pages=paths("a", 3))
    sitemon.watch(website)
    with serving(sitemon, "run", "--serve") as process:
        eventually(lambda: 'sitemon_pages{site="shop"} 3.0' in requests.get(f"{process.url}/metrics").text)
        process.terminate()
        assert process.wait(30) == 0


def test_check_now_under_plain_serve_delivers_its_message(sitemon, website):
    website.deploy(pages=paths("a", 3))
    sitemon.watch(website, tables=f'[channels.hook]\nwebhook = "{website.origin}/hook"')
    sitemon("check")
    website.deploy(pages=paths("a", 5))
    with serving(sitemon, "serve") as process, requests.Session() as session:
        token = re.search(r'name="csrf" value="(.+?)"', session.get(f"{process.url}/sites/shop").text)[1]
        session.post(f"{process.url}/sites/shop/check", data={"csrf": token})
        (hit,) = eventually(lambda: website.hits_on("/hook"))
    assert json.loads(hit.body)["counts"]["added"] == 2


def test_serve_follows_the_config_and_its_prefix(sitemon, website):
    general = 'base_url = "http://localhost/watch"'
    sitemon.watch(website, general=general)
    with serving(sitemon, "serve") as process:
        assert process.url.endswith("/watch")
        sitemon.watch(
            website, general=general, tables=f'[sites."a.test/files"]\nurl = "{website.origin}/files"'
        )
        eventually(lambda: requests.get(f"{process.url}/sites/a.test%2Ffiles").ok)


def test_a_client_link_is_created_listed_and_revoked_beside_a_running_dashboard(sitemon, website):
    tagged = f'[sites.blog]\nurl = "{website.origin}/blog"\ntags = ["acme"]'
    sitemon.watch(website, tables=f'{tagged}\n[dashboard]\npassword = "hush"')
    with serving(sitemon, "serve") as process:
        start, _, path = sitemon("link", "create", "acme").stdout.strip().partition(":8080")
        assert start == "http://127.0.0.1"
        assert [site["site"] for site in requests.get(f"{process.url}{path}api/sites").json()] == ["blog"]
        link, tag, *_ = sitemon("link", "list").stdout.splitlines()[1].split()
        assert (tag, sitemon("link", "revoke", link).returncode) == ("acme", 0)
        assert requests.get(process.url + path).status_code == 404
    assert sitemon("link", "revoke", link).returncode == 2
