"""Format 0001 counted a date folder as a section."""

import gzip
from contextlib import closing
from pathlib import Path

from sitemon.store import browse, sites
from sitemon.store.database import open_database
from tests.store.format_0001 import story
from tests.store.upgrading import restore

DATED = """
UPDATE pages SET key = replace(key, '/posts/', '/2019/05/') WHERE site_id = 1;
UPDATE tallies SET name = '/2019' WHERE site_id = 1 AND name = '/posts';
"""


def test_pages_in_date_folders_are_counted_anew(database_target, tmp_path):
    dump = gzip.decompress(Path(story.__file__).with_name("database.sql.gz").read_bytes()).decode()
    restore(dump + DATED, database_target, tmp_path)
    with closing(open_database(database_target)) as db:
        sizes = browse.sections(db, sites.find_site(db, "shop"), 10).largest
    assert dict(sizes) == {"/": 30, "/products": 20, "/tags": 12, "/drafts": 4, "/news": 2}
