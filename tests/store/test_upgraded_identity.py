"""What a database of format 0002 knows of its sites' roles and its links' clients after the upgrade."""

import json
import re
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from sitemon import Sitemon
from sitemon.config.secret import Secret
from sitemon.store import migrating, sites
from sitemon.store.database import open_database
from tests.store.upgrading import engine_of

AS_RIVAL = '{"is_competitor":true}'
# The clicks of each site, and the report of each of its checks.
SITES = {
    "shop": (0, [None]),
    "rival": (0, [AS_RIVAL]),
    "turned": (0, [None, AS_RIVAL]),
    "clicked": (9, [None, AS_RIVAL]),
    "unchecked": (0, []),
}


def write_format_0002(target):
    with engine_of(target).begin() as connection:

        def insert(table, **values):
            names = ", ".join(f":{name}" for name in values)
            connection.execute(sa.text(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({names})"), values)

        if not isinstance(target, Secret):
            connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(b'SMON')}")
        config = Config(attributes={"connection": connection, "version_table": migrating.VERSION_TABLE})
        config.set_main_option("script_location", str(migrating.MIGRATIONS))
        command.upgrade(config, "0002")
        at, flags = (
            "2026-03-01 08:00:00",
            dict.fromkeys(("baseline", "complete", "raised", "resolved"), False),
        )
        for site_id, (name, (clicks, reports)) in enumerate(SITES.items(), 1):
            blank = {"revision": 0, "memory": "{}", "watch": "{}"}
            insert("sites", id=site_id, name=name, url=f"https://{name}.example", clicks=clicks, **blank)
            for number, report in enumerate(reports, 1):
                insert(
                    "checks",
                    site_id=site_id,
                    number=number,
                    at=at,
                    pages=0,
                    unknown=0,
                    report=report,
                    **flags,
                )
        first = {"key": "https://other.example/", "written": "", "ordinary": True, "first_check": 1}
        insert("pages", id=2**32, site_id=1, **first)
        for tag in ("acme", "gone"):
            insert("client_links", id=tag, digest=tag, tag=tag, created_at=at)


def test_sites_get_their_last_role_and_links_their_present_client(database_target, tmp_path):
    write_format_0002(database_target)
    database = database_target.reveal() if isinstance(database_target, Secret) else str(database_target)
    path, text = tmp_path / "sitemon.toml", f"database = {json.dumps(database)}\n"
    for name in SITES:
        role = "own" if name == "shop" else "competitor"
        text += f'[sites.{name}]\nurl = "{name}.example"\nrole = "{role}"\ntags = ["acme"]\n'
    path.write_text(text)
    with Sitemon(path) as app:
        checks = {site.name: site.last_check for site in sites.all_sites(app.db)}
    assert checks == {"shop": 1, "rival": 1, "turned": 2, "clicked-old": 2, "unchecked": 0}
    path.write_text(text + '[sites.later]\nurl = "later.example"\ntags = ["gone"]')
    with Sitemon(path) as app:
        assert {link.tag: names for link, names in app.links()} == {"acme": [*SITES], "gone": []}


def test_the_changelogs_queries_find_mixed_histories(database_target):
    write_format_0002(database_target)
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text().partition("has mixed two sites")[2]
    oldest_pages, turned = re.findall(r"```sql\n(.*?)```", changelog, re.DOTALL)[:2]
    with closing(open_database(database_target)) as db, db.read() as connection:
        found = connection.execute(sa.text(oldest_pages)).all()
        assert ("shop", "https://shop.example", "https://other.example/") in found
        assert connection.scalars(sa.text(turned.replace(":", r"\:"))).all() == ["turned"]
