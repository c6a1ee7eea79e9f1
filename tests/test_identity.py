"""A name or a tag that is used again joins nothing that belongs to different sites or clients."""

import json
from datetime import timedelta

import pytest

from sitemon import Sitemon, SitemonError
from sitemon.config.secret import Secret
from sitemon.notify.digests import queue_digest
from sitemon.store import audits, sites
from tests.support.website import page, paths

SECRET = paths("secret", 30)


class Agency:
    """Edits its config in a text editor, and starts each command anew."""

    def __init__(self, folder, target, clock, new_website):
        self.path, self.clock, self.reports = folder / "sitemon.toml", clock, folder / "reports"
        self.database = target.reveal() if isinstance(target, Secret) else str(target)
        self.acme, self.globex, self.rival, self.hooks = (new_website() for _ in range(4))
        self.globex.deploy(a=["/", "/theirs"])
        self.rival.deploy(a=["/"])
        self.app = None

    def write(self, channels="", **tables):
        """Each site is its website, then its role or tags."""
        text = f'database = {json.dumps(self.database)}\n[defaults]\nconfirm_after = "0s"\nretries = 0\n'
        for name, (website, *words) in tables.items():
            role = "competitor" if "competitor" in words else "own"
            tags = json.dumps([word for word in words if word != role])
            text += f'[sites.{name}]\nurl = "{website.origin}"\nrole = "{role}"\ntags = {tags}\n'
        self.path.write_text(text + channels)

    def configure(self, channels="", **tables):
        self.write(channels, **tables)
        if self.app:
            self.app.close()
        self.app, self.warnings = Sitemon(self.path, clock=self.clock), []
        self.app.warn = self.warnings.append
        return self.app.status()

    def check(self, name):
        self.clock.time += timedelta(hours=1)
        return self.app.check(name).data

    def give_acme_a_past(self, name="shop"):
        self.acme.deploy(a=["/", *SECRET])
        self.check(name)
        (clicks := self.path.with_name("clicks.csv")).write_text(f"Page,Clicks\n{SECRET[0]},4321\n")
        self.app.import_clicks(name, clicks)
        self.acme.deploy(a=["/", *SECRET[10:]])
        for path in SECRET[:10]:
            self.acme[path] = page(status=404)
        assert [alert.rule for alert in self.check(name).alerts if alert.is_open]

    def holdings(self):
        """The checks, problems and clicks of each site."""
        found = (status.data for status in self.app.status())
        return {s.site: (s.last_check.number if s.last_check else 0, s.problems, s.clicks) for s in found}

    def link(self, tag):
        return self.app.create_link(tag, "http://localhost").address.split("/")[-2]

    def shown(self, token):
        return self.app.shared_by(token).names


PAST, NOTHING = (2, 10, 4321), (0, 0, 0)


@pytest.fixture
def agency(tmp_path, database_target, clock, new_website):
    agency = Agency(tmp_path, database_target, clock, new_website)
    agency.configure(shop=(agency.acme, "acme"))
    agency.give_acme_a_past()
    yield agency
    agency.app.close()


@pytest.mark.both_databases
def test_a_name_that_returns_with_another_url_starts_anew(agency):
    reports = {file.name for file in (agency.reports / "shop").iterdir()}
    agency.configure()
    agency.configure(shop=(agency.globex,))
    assert agency.holdings() == {"shop": NOTHING, "shop-old": PAST}
    assert agency.warnings == [
        f"shop has another URL or role now. The earlier history of {agency.acme.origin} is kept apart, "
        "as shop-old."
    ]
    assert {file.name for file in (agency.reports / "shop-old").iterdir()} == reports
    result = agency.check("shop")
    assert (result.baseline, result.pages, result.alerts) == (True, 2, ())
    assert len(list((agency.reports / "shop").iterdir())) == 1


def test_a_name_that_returns_with_its_url_goes_on(agency):
    agency.configure()
    agency.configure(shop=(agency.acme, "other"))
    assert (agency.holdings(), agency.warnings) == ({"shop": PAST}, [])


def test_a_corrected_url_keeps_its_history_and_its_link(agency):
    token = agency.link("acme")
    agency.configure(shop=(agency.globex, "acme"))
    assert (agency.holdings(), agency.shown(token)) == ({"shop": PAST}, ["shop"])
    assert (agency.check("shop").check, agency.shown(token)) == (3, ["shop"])


def test_a_table_that_is_rewritten_for_another_client_is_no_correction(agency):
    agency.configure(shop=(agency.globex, "globex"))
    assert agency.holdings() == {"shop": NOTHING, "shop-old": PAST}


def test_a_history_follows_its_url_when_its_name_goes_to_another_site(agency):
    agency.configure(shop=(agency.globex, "acme"), store=(agency.acme, "acme"))
    assert agency.holdings() == {"shop": NOTHING, "store": PAST}
    assert agency.warnings[0].endswith("as store.")


def test_two_sites_that_swap_names_keep_their_histories(agency):
    agency.configure(shop=(agency.acme,), store=(agency.globex,))
    agency.check("store")
    agency.configure(shop=(agency.globex,), store=(agency.acme,))
    assert agency.holdings() == {"shop": (1, 0, 0), "store": PAST}


def test_each_history_that_is_set_aside_gets_a_name_of_its_own(agency):
    agency.configure(shop=(agency.globex, "globex"))
    agency.check("shop")
    agency.configure(shop=(agency.rival, "third"))
    assert agency.holdings() == {"shop": NOTHING, "shop-old": PAST, "shop-old-2": (1, 0, 0)}


@pytest.mark.both_databases
@pytest.mark.parametrize(("name", "kept_as"), [("shop", "shop-old"), ("rival", "shop")])
def test_a_competitor_has_nothing_from_its_time_as_an_own_site(agency, name, kept_as):
    agency.configure(**{name: (agency.acme, "competitor", "globex")})
    assert agency.holdings() == {name: NOTHING, kept_as: PAST}
    assert agency.check(name).baseline
    assert list(agency.app.problems(name)) == []


def test_a_role_that_was_changed_by_mistake_is_changed_back(agency):
    agency.configure(shop=(agency.acme, "competitor"))
    agency.configure(shop=(agency.acme,))
    assert agency.holdings() == {"shop": PAST}


def test_a_competitor_that_becomes_a_client_keeps_its_history_but_not_the_other_way(agency):
    agency.configure(rival=(agency.rival, "competitor"))
    agency.check("rival")
    agency.configure(rival=(agency.rival,))
    assert agency.check("rival").check == 2
    agency.configure(rival=(agency.rival, "competitor"))
    assert agency.check("rival").check == 1


def test_a_rename_that_was_never_saved_hands_nothing_to_a_later_site(agency):
    sites.announce_rename(agency.app.db, "shop", "store")
    agency.configure(store=(agency.globex,))
    assert agency.holdings() == {"store": NOTHING, "shop": PAST}


def test_a_site_that_is_checked_by_its_url_inherits_nothing_by_that_name(agency):
    name = agency.globex.origin.removeprefix("http://")
    agency.app.rename_site("shop", name)
    agency.configure()
    assert agency.check(agency.globex.origin).baseline
    assert agency.holdings() == {name: (1, 0, 0), f"{name}-old": PAST}


def test_a_check_that_is_under_way_stores_nothing_into_the_next_site_of_its_name(agency):
    old_site, has_changed = agency.app.config.site("shop"), []

    def change_meanwhile(*_):
        if not has_changed:
            agency.write(shop=(agency.globex, "globex"))
            with Sitemon(agency.path, clock=agency.clock) as other:
                has_changed.append(other.check("shop"))

    for progress in (change_meanwhile, lambda *_: None):  # then one that was waiting for its turn
        with pytest.raises(SitemonError, match="this check was dropped"):
            agency.app.checking.run_check(old_site, progress)
    assert {page.url for page in agency.app.urls("shop")} == {agency.globex.url(p) for p in ("/", "/theirs")}


def test_an_audit_that_is_under_way_stays_with_its_site(agency):
    site_id, found = agency.app.stored("shop").id, agency.app.audit("shop", probe=0).data
    agency.configure(shop=(agency.globex, "globex"))
    agency.check("shop")
    audits.save(agency.app.db, site_id, found.at, "{}", False, b"cases")
    assert [audits.cases(agency.app.db, name) for name in ("shop", "shop-old")] == [None, b"cases"]


def test_a_channel_that_names_the_site_hears_nothing_of_the_earlier_one(agency):
    channel = f'[channels.client]\nwebhook = "{agency.hooks.origin}/in"\nsend = "important"\nsites = ["shop"]'
    agency.configure(channel, shop=(agency.acme, "acme"))
    agency.acme.deploy(a=["/"])
    for path in SECRET:
        agency.acme[path] = page(status=404)
    assert agency.app.checking.run_check(agency.app.config.site("shop")).data.channels == {"client"}
    queue_digest(agency.app.db, agency.app.config, "client", agency.clock)

    agency.configure(channel, shop=(agency.globex, "globex"))
    agency.check("shop")
    queue_digest(agency.app.db, agency.app.config, "client", agency.clock)
    agency.app.deliver()
    bodies = [json.loads(hit.body) for hit in agency.hooks.hits]
    assert [site["url"] for body in bodies for site in body["sites"]] == [agency.globex.origin]
    assert "secret" not in json.dumps(bodies)


def test_the_reports_of_a_forgotten_site_are_not_listed_under_the_next(agency):
    kept = agency.app.forget("shop")
    agency.configure(shop=(agency.globex,))
    agency.check("shop")
    assert [len(list(folder.iterdir())) for folder in (kept, agency.reports / "shop")] == [2, 1]
    assert "-alert.html" not in (agency.reports / "index.html").read_text()


@pytest.mark.both_databases
def test_a_link_shows_nothing_of_a_later_client_with_its_tag(agency):
    rival = (agency.rival, "competitor", "acme")
    agency.configure(shop=(agency.acme, "acme"), rival=rival)
    old = agency.link("acme")
    agency.configure(store=(agency.globex, "acme"), rival=rival, was=(agency.acme, "competitor", "acme"))
    new = agency.link("acme")
    assert (agency.shown(old), agency.shown(new)) == ([], ["store", "rival", "was"])


def test_a_link_follows_a_client_whose_sites_come_and_go(agency):
    token = agency.link("acme")
    agency.configure(shop=(agency.acme, "acme"), store=(agency.globex, "acme"))
    agency.configure(store=(agency.globex, "acme"))
    assert agency.shown(token) == ["store"]
    agency.configure(store=(agency.globex, "mistyped"))
    assert agency.shown(token) == []
    agency.configure(store=(agency.globex, "acme"))
    assert agency.shown(token) == ["store"]


def test_a_link_shows_no_history_that_has_yet_to_follow_the_config(agency):
    agency.configure(shop=(agency.acme, "acme"), store=(agency.globex, "globex"))
    token = agency.link("globex")
    agency.write(shop=(agency.rival, "globex"), store=(agency.globex, "globex"))
    for _ in range(2):
        agency.app.live.refresh()
    assert agency.shown(token) == ["shop", "store"]
    assert agency.holdings() == {"shop": NOTHING, "store": NOTHING, "shop-old": PAST}


def test_a_dashboard_that_lags_behind_the_database_shows_a_client_no_other_site(agency):
    token = agency.link("acme")
    agency.write(shop=(agency.globex, "globex"))
    with Sitemon(agency.path, clock=agency.clock) as other:
        other.check("shop")
    assert (agency.app.config.tags, agency.shown(token)) == ({"acme": ["shop"]}, [])
