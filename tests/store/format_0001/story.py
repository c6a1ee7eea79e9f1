"""What five sites did while the first release watched them. Both releases run this file."""

import re

from sitemon.model.change import Kind
from sitemon.store import changes, checks, sites
from tests.support.website import Answer, page, paths

try:
    from sitemon.history import past
except ImportError:  # the first release
    from sitemon import history as past

CHECKS = 8
NOINDEX = page('<title>Tag</title><meta name="robots" content="noindex">')
PRODUCTS, POSTS, TAGS = paths("products", 40), paths("posts", 24), paths("tags", 12)
GUIDES, TOPICS = paths("guides", 40), paths("topics", 100)
_NEWS = (
    "<news:news><news:publication><news:name>Shop</news:name><news:language>en</news:language>"
    "</news:publication><news:publication_date>2026-01-01</news:publication_date>"
    "<news:title>News</news:title></news:news>"
)


def config(websites, mailserver, receiver, database):
    listed = "".join(f'[sites.{name}]\nurl = "{websites[name].origin}"\n' for name in STORIES)
    return f"""
        database = "{database}"
        timezone = "UTC"
        [defaults]
        confirm_after = 0
        retries = 0
        probe = 15
        max_removed = "10%"
        protect = ["/", "/pricing"]
        {listed}
        {mailserver.table}
        [channels.mail]
        email = ["team@example.test"]
        send = "alerts"
        [channels.hook]
        webhook = "{receiver.origin}/hook"
        send = "changes"
        [channels.weekly]
        email = ["boss@example.test"]
        send = "digest"
    """


def publish(website, main, *, gone=(), barred=False, leaked=False, failing=False, **files):
    """The pages under /tags have always had noindex."""
    staging = [_staging(website) + path for path in paths("drafts", 4)] if leaked else []
    website.routes = dict.fromkeys(TAGS, NOINDEX) | dict.fromkeys(gone, page(status=404))
    website.deploy(main=[*main, *staging], extra=["/contact"], **files)
    if barred:
        website.robots("/index.xml", rules="Disallow: /posts/")
    if failing:
        website["/extra.xml"] = Answer(status=500)


def shop(website, check):
    """Changes of every kind, and then an accident of every kind, of which 10 products come back."""
    stamp = "2026-01-01T10:00:00Z" if check < 3 else "2026-03-02T09:00:00Z"
    lost = [] if check < 5 else ["/pricing", *PRODUCTS[: 30 if check < 7 else 20]]
    about = {"loc": "/about" if check < 2 else "/about/", "priority": "0.5" if check < 4 else "0.9"}
    team = {"loc": "/k%C3%BCche", "lastmod": "2026-01-05" if check < 2 else "2026-02-06"}
    others = {1: ["/sale"], 2: ["/new"]}.get(check, ["/sale", "/new"])
    publish(
        website,
        [about, team, *others, *TAGS, *(path for path in ("/", "/pricing", *PRODUCTS) if path not in lost)],
        posts=[{"loc": path, "lastmod": stamp} for path in POSTS],
        news=[{"loc": f"/news/story-{number}", "raw": _NEWS} for number in range(check > 1, 3)],
        gone=lost,
        barred=check >= 6,
        leaked=check >= 6,
        failing=check >= 7,
    )


def _accident(website, is_on, is_failing):
    lost = ["/pricing", *PRODUCTS[:20]] if is_on else []
    listed = [path for path in ("/", "/pricing", *PRODUCTS, *POSTS[:5]) if path not in lost]
    publish(website, listed, gone=lost, barred=is_on, leaked=is_on, failing=is_failing)


def cafe(website, check):
    """Its accident is acknowledged after the last check."""
    _accident(website, check >= 6, check >= 7)


def blog(website, check):
    """Its accident is over."""
    _accident(website, 2 <= check < 6, 3 <= check < 6)


def docs(website, check):
    """More pages move without redirects than a check visits. Later, their section grows."""
    old = [f"{path}.html" for path in GUIDES]
    later = ["/guides/install", "/guides/uninstall"] if check >= 7 else []
    publish(website, ["/", *(old if check < 6 else GUIDES), *later], gone=old if check >= 6 else ())


def wiki(website, check):
    """From check 6 on, it loses three pages in each. The fourth such loss is too much."""
    lost = TOPICS[: 3 * max(check - 5, 0)]
    publish(website, ["/", *TOPICS[len(lost) :]], gone=lost)


STORIES = {story.__name__: story for story in (shop, cafe, blog, docs, wiki)}


def as_seen(db):
    """The history of each site, in values that JSON can hold."""
    return {name: _history(db, sites.find_site(db, name)) for name in STORIES}


def _history(db, site):
    numbers = range(1, CHECKS + 1)
    pages = ("/about/", "/sale", "/k%C3%BCche", PRODUCTS[25], POSTS[0]) if site.name == "shop" else ()
    return {
        "snapshots": [sorted(map(repr, changes.snapshot(db, site, number))) for number in numbers],
        "checks": [_result(checks.load_result(db, site, number)) for number in numbers],
        "diffs": [_changes(past.diff(db, site, *span)) for span in ((1, 4), (2, 7), (1, CHECKS))],
        "pages": [
            [f"{check.number} {_change(change)}" for check, change in past.page_history(db, site, path)[1]]
            for path in pages
        ],
    }


def _result(result):
    return {
        "sizes": [result.at.isoformat(), result.pages, result.unknown, result.summary.counts],
        "changes": _changes(result),
        "failed": [[file.url, file.error] for file in result.failed_files],
        "alerts": [[a.rule, a.state, a.headline, a.message, a.advice, a.opened_in] for a in result.alerts],
    }


def _changes(result):
    return sorted(_change(change) for kind in Kind for change in result.changes.of_kind(kind))


def _change(change):
    return " ".join(map(str, (change.kind, change.url, change.to, change.fields, change.verdict)))


def without_ports(text, websites):
    for real, stored in _hosts(websites):
        text = re.sub(rf"{re.escape(real)}(?!\d)", stored, text)
    return text


def with_ports(text, websites):
    for real, stored in _hosts(websites):
        text = text.replace(stored, real)
    return text


def _hosts(websites):
    for name, website in websites.items():
        yield f"127.0.0.1:{website.server_port}", f"{name}.example"
        yield f"localhost:{website.server_port}", f"{name}-staging.example"


def _staging(website):
    return f"http://localhost:{website.server_port}"
