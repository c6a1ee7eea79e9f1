"""The tables as they are today. A change here needs a migration; a test compares the two.

The field names of the values in JSON columns are part of the format too: renaming one needs a migration, and
a new one needs a default.
"""

from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Prose(TypeDecorator[str]):
    """Text that may quote a server, and so may hold NUL, which PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "")


# On SQLite only a column declared INTEGER becomes the row id, and it holds 64 bits anyway.
PageId = BigInteger().with_variant(Integer(), "sqlite")
Key = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

sites = Table(
    "sites",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("former_names", Text, nullable=False, server_default="[]"),  # JSON, oldest first
    Column("next_name", Text),  # set before a rename edits the config, so that it survives a kill
    Column("url", Text, nullable=False),
    # Grows with every write but a batch of visits, so that a check that began before cannot commit after.
    Column("revision", Integer, nullable=False),
    Column("memory", Text, nullable=False),  # JSON: what reading the site remembers
    Column("watch", Text, nullable=False),  # JSON: what the alert rules remember
    Column("visiting", Text, nullable=False, server_default="{}"),  # JSON: what visits remember
    Column("visits_left", Boolean, nullable=False, server_default=text("false")),
    Column("problems", Integer, nullable=False, server_default=text("0")),  # open and not acknowledged
    Column("clicks", BigInteger, nullable=False, server_default=text("0")),  # of the last import
    Column("clicks_at", UtcTime),
    Column("crawl", Text, nullable=False, server_default="{}"),  # JSON: the one under way, or else the last
    # What the config last said of the site. The role and the tags stay when it leaves.
    Column("config_url", Text),  # NULL while it is not in the config
    Column("role", Text),
    Column("tags", Text, nullable=False, server_default="[]"),  # JSON
    sqlite_autoincrement=True,
)

checks = Table(
    "checks",
    metadata,
    Column("site_id", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("at", UtcTime, nullable=False),
    Column("baseline", Boolean, nullable=False),
    Column("complete", Boolean, nullable=False),
    Column("raised", Boolean, nullable=False),
    Column("resolved", Boolean, nullable=False),
    Column("pages", Integer, nullable=False),
    Column("unknown", Integer, nullable=False),
    Column("counts", Text),  # JSON: changes by kind; NULL if there were none
    Column("report", Text),  # JSON: the summary, failed files and visits; NULL if there were none
    Column("edited", Boolean, nullable=False, server_default=text("false")),  # a page's content or robots.txt
    Column("known", Integer, nullable=False, server_default=text("0")),  # listed pages that were ever visited
    Column("unsound", Integer, nullable=False, server_default=text("0")),  # those of them with a problem
)

files = Table(
    "files",
    metadata,
    Column("site_id", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("url", Text, nullable=False),
    Column("record", Text, nullable=False),  # JSON: digest, validators, children, failure
)

# A page's id is its site's id × 2³² plus a number, so a site is a range of ids.
pages = Table(
    "pages",
    metadata,
    Column("id", PageId, primary_key=True, autoincrement=False),
    Column("site_id", Integer, nullable=False),
    Column("key", Key, nullable=False),
    Column("written", Text, nullable=False),  # the URL as written; empty if that is the key
    Column("lastmod", Text),
    Column("details", Text),
    Column("file", Integer),  # the file that lists it; 0 if several do; NULL once it has left
    Column("ordinary", Boolean, nullable=False),  # a file other than a feed or news sitemap has listed it
    Column("dropped", Boolean, nullable=False, server_default=text("false")),  # the site took it out
    Column("first_check", Integer, nullable=False),
    Index("pages_by_key", "site_id", "key", unique=True),
    Index("pages_by_file", "file", "site_id"),  # SQLite is quicker when the first column tells rows apart
)

# What each file says about a page that several files list.
shared_listings = Table(
    "shared_listings",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("file", Integer, primary_key=True),
    Column("site_id", Integer, nullable=False),
    Column("url", Text, nullable=False),
    Column("lastmod", Text),
    Column("details", Text),
    Index("shared_listings_by_file", "site_id", "file"),
)

changes = Table(
    "changes",
    metadata,
    Column("site_id", Integer, primary_key=True),
    Column("check_number", Integer, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("position", Integer, primary_key=True),  # the order in a report
    Column("page_id", PageId, nullable=False),
    Column("file", Integer, nullable=False),
    Column("old_url", Text),
    Column("old_lastmod", Text),
    Column("old_details", Text),
    Column("new_url", Text),
    Column("new_lastmod", Text),
    Column("new_details", Text),
    Column("rewrite", Text),
    Column("verdict", Text),
    Column("target", Text),
    Column("title", Text),
    Column("problem", Text),
    Column("status", Integer),
    Column("hops", Text),
    Column("clicks", BigInteger),  # as of that check
    Index("changes_by_page", "page_id", "check_number"),
)

# The long details that rows of `changes` refer to.
change_details = Table(
    "change_details",
    metadata,
    Column("block", PageId, primary_key=True),
    Column("check_number", Integer, primary_key=True),
    Column("site_id", Integer, nullable=False),
    Column("texts", LargeBinary, nullable=False),  # JSON texts, one a line, compressed with zlib
)

# A restamp's old and new dates, compressed, for one block of consecutive page ids.
restamps = Table(
    "restamps",
    metadata,
    Column("block", BigInteger, primary_key=True),
    Column("check_number", Integer, primary_key=True),
    Column("members", LargeBinary, nullable=False),  # one bit for each page of the block
    Column("dates", LargeBinary, nullable=False),
    Index("restamps_by_check", "check_number", "block"),
)

# How many listed pages each section and each host has.
tallies = Table(
    "tallies",
    metadata,
    Column("site_id", Integer, primary_key=True),
    Column("facet", Text, primary_key=True),
    Column("name", Key, primary_key=True),
    Column("pages", Integer, nullable=False),
)

# Each page that a visit was tried on.
visits = Table(
    "visits",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("site_id", Integer, nullable=False),
    Column("section", Key, nullable=False),
    Column("tried_in", Integer, nullable=False),  # the number of an Occasion
    Column("inconclusive", Prose),  # why the last try proved nothing
    Column("at", UtcTime),  # of the last conclusive visit
    Column("facts", Integer, nullable=False),  # the number of its latest facts; 0 if it has none
    Column("seen_listed", Boolean, nullable=False),  # a conclusive visit was made while it was listed
    Column("validators", Text),  # JSON
    Column("left_out", Text),  # JSON: marks of the blocks of text that change by themselves
    Index("visits_by_section", "site_id", "section", "at"),
)

# What a visit saw, if that differs from the page's row before or its lastmod is new. Never edited.
facts = Table(
    "facts",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True),
    Column("site_id", Integer, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("check_number", Integer, nullable=False),  # for a recheck, the check after it
    Column("by_recheck", Boolean, nullable=False),
    Column("verdict", Text),  # NULL for an edit of format 0002, which kept only the last visit
    Column("target", Text),
    Column("title", Text),
    Column("status", Integer),
    Column("hops", Text),
    Column(
        "seen", LargeBinary
    ),  # JSON of the whole visit, compressed with zlib; NULL if unlisted or the same
    Column("edits", Text),  # JSON: old and new values; {} for a new lastmod and no edit
    Index("facts_by_check", "site_id", "check_number"),
)

# The columns after `site_id` are those of model.problem.Problem.
problems = Table(
    "problems",
    metadata,
    Column("site_id", Integer, nullable=False),
    Column("page_id", PageId, nullable=False),
    Column("kind", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("section", Key, nullable=False),
    Column("since", UtcTime, nullable=False),
    Column("check_number", Integer, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text),
    Column("hidden", Boolean, nullable=False),
    Column("acknowledged_at", UtcTime),
    Column("alert", Integer),
    Column("notified", Boolean, nullable=False),
    Column("protected_alert", Integer),
    Column("ended_at", UtcTime),
    Column("ending", Text),
    Column("id", PageId, primary_key=True),
    Column("had", Integer),
    Index("problems_by_page", "page_id"),
    sqlite_autoincrement=True,
)

# The columns after `site_id` are those of model.problem.Unlisted.
unlisted = Table(
    "unlisted",
    metadata,
    Column("site_id", Integer, nullable=False),
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("presence", Text, nullable=False),
    Column("section", Key, nullable=False),
    Column("since", UtcTime, nullable=False),
    Column("check_number", Integer, nullable=False),
    Column("section_size", Integer, nullable=False),
    Column("site_size", Integer, nullable=False),
    Column("file", Integer, nullable=False),
    Column("rewrite", Text),
    Column("moved_to", Text),
    Column("worked", Boolean, nullable=False),
    Column("is_imported", Boolean, nullable=False),
)

# The URLs of the site that a page named when it was last read, and its place in the crawl.
links = Table(
    "links",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("site_id", Integer, nullable=False),
    # Page numbers, sorted: the steps between them in hexadecimal, deflated. NULL if it was never read.
    Column("targets", LargeBinary),
    Column("assets", LargeBinary),
    Column("is_whole", Boolean, nullable=False, server_default=text("true")),
    Column("is_html", Boolean, nullable=False, server_default=text("false")),
    Column("crawl", Integer, nullable=False, server_default=text("0")),  # the last one that took it on
    Column("is_crawled", Boolean, nullable=False, server_default=text("false")),  # that one has visited it
    Column("depth", Integer),  # clicks from the homepage; -1 if it is out of reach; NULL if not known
)

# The visits that are still to be made.
visit_queue = Table(
    "visit_queue",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("site_id", Integer, nullable=False),
    Column("reason", Integer, nullable=False),  # model.visit.Reason, which is also the priority
    Column("sweep", Key),  # the section that it is visited for
)

clicks = Table(
    "clicks",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("site_id", Integer, nullable=False),
    Column("clicks", BigInteger, nullable=False),
    Column("is_top", Boolean, nullable=False),  # one of the pages that together bring half of all clicks
    Index("clicks_by_site", "site_id", "is_top"),
)

# Where the user wants a lost page to lead.
redirect_choices = Table(
    "redirect_choices",
    metadata,
    Column("page_id", PageId, primary_key=True, autoincrement=False),
    Column("site_id", Integer, nullable=False),
    Column("target", Text),  # NULL: it is to have no redirect
    Column("at", UtcTime, nullable=False),
)

# The columns after `site_id` are those of model.alert.AlertRecord.
alerts = Table(
    "alerts",
    metadata,
    Column("site_id", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("rule", Text, nullable=False),
    Column("opened_in", Integer, nullable=False),
    Column("opened_at", UtcTime, nullable=False),
    Column("notified_at", UtcTime, nullable=False),
    Column("size", Integer, nullable=False),
    Column("reminders", Integer, nullable=False),
    Column("flapping", Boolean, nullable=False),
    Column("clear_checks", Integer, nullable=False),
    Column("closed_at", UtcTime),
    Column("acknowledged", Boolean, nullable=False),
    Column("subjects", Text, nullable=False),  # JSON: the hosts, files or robots.txt that it follows
    Column("facts", Text, nullable=False),  # JSON: what it concerns now
    Column("incident", Integer, nullable=False, server_default=text("0")),
)

alert_events = Table(
    "alert_events",
    metadata,
    Column("site_id", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("alert", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("at", UtcTime, nullable=False),  # that of the check, if it was the check itself
    Column("check_number", Integer, nullable=False),
    Column("facts", Text, nullable=False),  # JSON: what the alert concerned then
    Column("by_recheck", Boolean, nullable=False, server_default=text("false")),
    Index("alert_events_by_check", "site_id", "check_number"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("site_id", Integer),  # NULL for a digest
    Column("check_number", Integer),
    Column("message_id", Text, nullable=False),
    Column("payload", Text, nullable=False),  # JSON
    Column("created_at", UtcTime, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("next_try", UtcTime, nullable=False),
    Column("error", Prose),
    Column("held", Boolean, nullable=False, server_default=text("false")),  # an outage stands for it
    sqlite_autoincrement=True,
)

# Where each digest channel's last message ended.
digests = Table(
    "digests",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("at", UtcTime, nullable=False),
    Column("covered", Text, nullable=False),  # JSON: site id → the last check that it covered
)

client_links = Table(
    "client_links",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False),  # SHA-256 of the token
    Column("tag", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("client_sites", Text),  # JSON: the link works while one of these sites has the tag
)

# Each site's last audit from the dashboard.
audits = Table(
    "audits",
    metadata,
    Column("site_id", Integer, primary_key=True, autoincrement=False),
    Column("at", UtcTime, nullable=False),
    Column("with_visits", Boolean, nullable=False),
    Column("audit", Text, nullable=False),  # JSON, without the findings' cases
    Column("cases", LargeBinary, nullable=False),  # every case as CSV, compressed with gzip
)


T = TypeVar("T")


_adapters: dict[type, TypeAdapter[Any]] = {}


def _adapter(kind: type) -> TypeAdapter[Any]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def encode(value: object) -> str:
    return _adapter(type(value)).dump_json(value, exclude_defaults=True).decode()


def decode(kind: type[T], text: str) -> T:
    value: T = _adapter(kind).validate_json(text)
    return value
