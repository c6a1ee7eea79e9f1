"""The dashboard's buttons beside `run` and workers, as real processes, for a site on HTTPS."""

import json
import re
import ssl
from contextlib import ExitStack
from urllib.parse import urljoin

import lxml.html
import pytest
import requests
import trustme

from tests.support.command import eventually
from tests.support.website import page, paths, redirect

KEPT, LOST = paths("kept", 10), paths("old", 30)


@pytest.fixture
def website(new_website, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    return new_website(tls=context)


def press(browser, address, button):
    """Send the form that ends in this path, as the page has it once no work is under way."""
    text = eventually(lambda: "data-progress" not in (text := browser.get(address).text) and text)
    forms = lxml.html.fromstring(text).forms
    form = next(form for form in forms if form.action.partition("?")[0].endswith(button))
    browser.post(urljoin(address, form.action), form.form_values()).raise_for_status()


@pytest.mark.parametrize(("database_kind", "workers"), [("sqlite", 0), ("postgres", 2)])
def test_check_now_recheck_and_acknowledge(sitemon, website, new_website, database_kind, workers, request):
    def told():
        bodies = (json.loads(hit.body) for hit in receiver.hits)
        return [(alert["state"], alert["pages"]) for body in bodies for alert in body["alerts"]]

    def lose(pages, kept):
        website.deploy(a=kept)
        website.routes |= dict.fromkeys(pages, page(status=404))
        press(browser, site, "/check")

    receiver, browser, more = new_website(), requests.Session(), paths("more", 20)
    general = f'database = "{request.getfixturevalue("postgres_address")}"' if workers else ""
    hook = f'[channels.hook]\nwebhook = "{receiver.origin}/hook"\nsend = "alerts"'
    sitemon.watch(website, "probe = 5", general, hook)
    website.deploy(a=KEPT + LOST + more)
    assert sitemon("check").returncode == 0
    with ExitStack() as stack, browser:
        commands = [("run", "--serve", "--port", "0"), *[("worker",)] * workers]
        run, *others = (stack.enter_context(sitemon.running(*command)) for command in commands)
        site = eventually(lambda: re.search(r"dashboard is at (\S+)", run.log()))[1] + "sites/shop"
        eventually(lambda: all("Taking jobs" in worker.log() for worker in others))

        lose(LOST, KEPT + more)
        assert eventually(told) == [("raised", 30)]

        website.routes |= dict.fromkeys(LOST, redirect(KEPT[0]))
        press(browser, f"{site}/problems", "/recheck")
        eventually(lambda: told()[1:] == [("resolved", 0)])
        assert sitemon.json("problems", "shop") == []

        lose(more, KEPT)
        eventually(lambda: told()[2:] == [("raised", 20)])
        press(browser, site, "/acknowledge")
        assert [found["acknowledged"] for found in sitemon.json("problems", "shop", "--all")] == [True] * 20

        press(browser, site, "/check")
        eventually(lambda: "shop #4" in run.log())
        assert (sitemon.json("status")[0]["alerts"], len(told())) == ([], 3)
    assert not any(word in process.log() for process in (run, *others) for word in ("Traceback", "ERROR"))
