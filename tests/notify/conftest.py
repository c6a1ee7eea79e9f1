import socket
from collections import Counter

import pytest
import responses

from sitemon.check.monitor import check_site
from sitemon.config.load import load_config
from sitemon.notify.routing import messages_for
from tests.support.mailserver import MailServer
from tests.support.website import paths


@pytest.fixture
def new_mailserver():
    started = []

    def start(*arguments, **options):
        started.append(MailServer(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def mailserver(new_mailserver):
    return new_mailserver()


@pytest.fixture
def closed_origin():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def http():
    """Answers in place of the network. A request without an answer fails, and so does an unused answer."""
    with responses.RequestsMock() as mock:
        yield mock


@pytest.fixture
def config_of(tmp_path):
    def config_of(text):
        path = tmp_path / "sitemon.toml"
        path.write_text(text, encoding="utf-8")
        return load_config(path)

    return config_of


@pytest.fixture
def watched(new_website):
    return {"shop": new_website(), "blog": new_website()}


@pytest.fixture
def configure(config_of, watched):
    """A config of the sites `shop` and `blog`, with these further tables and top-level keys."""

    def configure(tables, top=""):
        sites = "".join(f'[sites.{name}]\nurl = "{site.origin}"\n' for name, site in watched.items())
        return config_of(f"{top}\n[defaults]\nprobe = 0\nconfirm_after = 0\n{sites}{tables}")

    return configure


@pytest.fixture
def deploy(db, clock, watched):
    """Let a site list these pages, and check it."""

    def deploy(config, pages, site="shop"):
        watched[site].deploy(pages=pages)
        return check_site(db, config.site(site), clock, lambda result: messages_for(result, config))

    return deploy


@pytest.fixture
def change(deploy):
    """Add a page to a site and check it. The first call makes the baseline too."""
    added = Counter()

    def change(config, site="shop"):
        if not added[site]:
            deploy(config, ["/"], site)
        added[site] += 1
        deploy(config, ["/", *paths(site, added[site])], site)

    return change
