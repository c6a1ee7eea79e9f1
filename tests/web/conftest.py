import json
from datetime import timedelta

import lxml.html
import pytest
from werkzeug.routing import Rule

from sitemon import Sitemon
from sitemon.web.access import Access
from sitemon.web.app import create_app
from sitemon.web.state import Dashboard
from tests.support.command import eventually
from tests.support.website import page, paths


class Board:
    """The dashboard of one loopback site, in this process and with a fake clock."""

    def __init__(self, db, website, clock, folder):
        self.db, self.website, self.clock, self.path = db, website, clock, folder / "sitemon.toml"

    def write_config(self, name="shop", general="", tables="", settings=""):
        site = f'[sites.{json.dumps(name)}]\nurl = "{self.website.origin}"\n{settings}' if name else ""
        defaults = '[defaults]\nconfirm_after = "0s"\nretries = 0\nprobe = 5'
        self.path.write_text(f'timezone = "UTC"\n{general}\n{defaults}\n{site}\n{tables}\n')

    def start(self, name="shop", host="127.0.0.1", **config):
        self.name = name
        self.write_config(name, **config)
        self.sitemon = Sitemon(self.path, clock=self.clock)
        self.sitemon.db, self.live = self.db, self.sitemon.live
        self.state = Dashboard(self.sitemon, Access.at_start(self.live.config, host))
        self.app = create_app(self.state)
        self.client = self.app.test_client()
        self.get = self.client.get
        return self

    def edit_config(self, **config):
        self.write_config(**config)
        eventually(self.live.refresh)

    def check(self, site=None, **files):
        if files:
            self.website.deploy(**files)
        self.clock.time += timedelta(hours=1)
        return self.sitemon.checking.run_check(
            self.live.config.find_site(site or self.name), write_report=False
        ).data

    def accident(self):
        """Check 2 adds a post, and check 3 loses 60 of 100 products."""
        self.check(products=paths("products", 100), blog=paths("blog", 20))
        self.check(products=paths("products", 100), blog=paths("blog", 21))
        for path in paths("products", 100, 40):
            self.website[path] = page(status=404)
        self.check(products=paths("products", 40), blog=paths("blog", 21))
        return self

    def answer(self, address):
        """The first that does not say that the work is still under way."""
        return eventually(lambda: (response := self.get(address)).status_code != 202 and response)

    def now(self, address):
        response = self.get(address)
        assert response.status_code in (200, 202), response.text
        return lxml.html.fromstring(response.text)

    def page(self, address):
        """Once its background work is done."""
        return eventually(lambda: [] if (tree := self.now(address)).xpath("//*[@data-progress]") else [tree])[
            0
        ]

    def text(self, address, xpath="//main"):
        return [" ".join(found.text_content().split()) for found in self.page(address).xpath(xpath)]

    def form(self, address, action):
        """The URL and the values that a browser would send."""
        (form,) = self.now(address).xpath(f"//form[contains(@action, '{action}')]")
        return form.action, dict(form.form_values())

    def submit(self, address, action, **values):
        target, fields = self.form(address, action)
        return self.client.post(target, data=fields | values)


@pytest.fixture(scope="session", autouse=True)
def _shared_url_builders():
    """Werkzeug compiles two functions for each route of each application, a quarter of these tests' time."""
    compile_builder, builders = Rule._compile_builder, {}

    def shared(rule, append_unknown=True):
        key = rule.rule, rule.endpoint, append_unknown
        if key not in builders:
            builders[key] = compile_builder(rule, append_unknown)
        return builders[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rule, "_compile_builder", shared)
        yield


@pytest.fixture
def new_board(db, website, clock, tmp_path):
    return Board(db, website, clock, tmp_path).start


@pytest.fixture
def board(new_board):
    return new_board()
