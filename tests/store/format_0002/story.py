"""What eight sites did while the second release watched them. Both releases run this file."""

import re
import zlib
from datetime import UTC, datetime, timedelta

from sitemon.model.change import Kind
from tests.support.website import Answer, page, paths, redirect

END = datetime(2026, 3, 2, 8, tzinfo=UTC)
AGES = [timedelta(hours=hours) for hours in (400 * 24, 399 * 24, 30 * 24, 29 * 24, 9, 6, 3)]  # of the checks
CHECKS = len(AGES)

PRODUCTS, GERMAN = paths("products", 30), paths("de/products", 20)
POSTS, TAGS, HELP = paths("posts", 20), paths("tags", 12), paths("help", 12)
ANCIENT, GUIDES, RECIPES = paths("ancient", 12), paths("guides", 20), paths("recipes", 12)
CLICKED = paths("campaigns", 12)
TOPICS, TENTS, ITEMS = paths("topics", 40), paths("store/tents", 100), paths("items", 200)
NOINDEX = '<meta name="robots" content="noindex">'
CANONICAL = '<link rel="canonical" href="/">'
GONE = page(status=404)

_OWN_SETTINGS = {
    "shop": 'protect = ["/", "/pricing"]',
    "docs": "protect = []",
    "mall": "probe = 20\nfollow_up = 30",
}


def config(websites, mailserver, receiver, database):
    urls = {name: websites[name].url("/store/" if name == "store" else "") for name in STORIES}
    listed = (f'[sites.{name}]\nurl = "{url}"\n{_OWN_SETTINGS.get(name, "")}\n' for name, url in urls.items())
    return f"""
        database = "{database}"
        timezone = "UTC"
        [defaults]
        confirm_after = 0
        retries = 0
        tags = ["acme"]
        {"".join(listed)}
        {mailserver.table}
        [channels.mail]
        email = ["team@example.test"]
        send = "alerts"
    """


def titled(title="Page", *tags):
    return page(f"<title>{title}</title>{''.join(tags)}")


def each(pages, answer):
    return dict.fromkeys(pages, answer)


def shop(website, check):
    """Most German products are lost, and four come back. A protected page follows a check later."""
    lost = [*GERMAN[: {5: 16, 6: 16, 7: 12}.get(check, 0)], *(["/pricing"] if check >= 6 else [])]
    website.routes = each(lost, GONE)
    website.deploy(main=[path for path in ("/", "/pricing", *PRODUCTS, *GERMAN) if path not in lost])


def blog(website, check):
    """Pages are edited, and then break. Those under /tags and /help always named another canonical."""
    website.sends_etags = True
    website.routes = each([*TAGS, *HELP], titled("Page", CANONICAL))
    website["/about"] = titled(f"About {min(max(check - 3, 1), 3)}")
    if check >= 6:
        website.routes |= each([*POSTS[:10], *TAGS], titled("Page", CANONICAL, NOINDEX))
        website.routes |= each([*HELP, POSTS[10]], page("<title>Oops</title>", status=500))
    website.deploy(main=["/", {"loc": "/about", "lastmod": f"2025-01-0{check}"}, *POSTS, *TAGS, *HELP])


def cafe(website, check):
    """All that goes wrong here is acknowledged."""
    website.routes = {}
    if check >= 5:
        website.routes |= each(POSTS[:10], titled("Page", CANONICAL, NOINDEX)) | each(RECIPES[:8], GONE)
        website.routes |= each(POSTS[10:13], redirect("/")) | each(RECIPES[8:10], redirect("/hop", 302))
        website["/hop"] = redirect(POSTS[19])
    website.deploy(main=["/", *POSTS, *RECIPES[10 if check >= 5 else 0 :]])


def docs(website, check):
    """Pages move with redirects, a year and a month ago. Others are lost, and get theirs too late."""
    moved = [*(ANCIENT if check >= 2 else ()), *(GUIDES if check >= 3 else ())]
    listed = [path if path in moved else f"{path}.html" for path in (*ANCIENT, *GUIDES)]
    website.routes = {f"{path}.html": redirect(path) for path in moved}
    website.routes |= each(CLICKED, redirect("/start")) | {"/never-worked": GONE}
    if check >= 5:
        website.routes |= each(RECIPES, GONE if check == 5 else redirect("/start"))
    website.deploy(main=["/", "/start", *listed, *(RECIPES if check < 5 else ())])


def wiki(website, check):
    """Live pages are missing while a file fails."""
    website.routes = {}
    website.deploy(main=["/", *TOPICS[20 if check >= 5 else 0 :]], extra=["/contact"])
    if check >= 5:
        website["/extra.xml"] = Answer(status=500)


def store(website, check):
    """Its URL is a folder. From check 5 on it loses three pages in each, and the fourth loss is too much."""
    lost = TENTS[: 3 * max(check - 4, 0)]
    website.routes = each(lost, GONE)
    website.deploy(main=["/store/", *TENTS[len(lost) :], *paths("store/de/tents", 5)])


def mall(website, check):
    """More pages break than the last check may visit, and more leave."""
    website.routes = each(ITEMS, titled("Page", NOINDEX)) | each(TOPICS, GONE) if check >= 7 else {}
    website.deploy(main=["/", *ITEMS, *(TOPICS if check < 7 else ())])


def leak(website, check):
    """A staging host took the place of its own for one check."""
    host = f"http://localhost:{website.server_port}" if check == 3 else ""
    website.deploy(main=["/", *(host + path for path in POSTS)])


STORIES = {story.__name__: story for story in (shop, blog, cafe, docs, wiki, store, mall, leak)}
# The site, and the check after which its clicks are imported
CLICKS = {("docs", 3): [*CLICKED, "/never-worked"]}


def as_seen(app):
    """What is reported of each site, in values that JSON can hold."""
    return {name: _reported(app, name) for name in STORIES}


def _reported(app, site):
    (status,) = app.status(site)
    spans = [*((check - 1, check) for check in range(2, CHECKS + 1)), (1, CHECKS), (4, 6)]
    return {
        "alerts": [[a.rule, a.opened_in, a.pages] for a in status.data.alerts],
        "problems": sorted(map(_problem, app.problems(site, all=True))),
        "diffs": [_diff(app.diff(site, first, last).data) for first, last in spans],
    }


def _problem(p):
    times = (time and time.isoformat() for time in (p.since, p.visited_at, p.acknowledged_at))
    return [p.url, p.presence, p.kind, p.detail, p.is_new, p.status, p.hops, p.target, p.clicks, *times]


def _diff(result):
    changes = (change for kind in Kind for change in result.changes.of_kind(kind))
    return {
        "changes": sorted(f"{c.kind} {c.url} {c.to} {c.verdict} {c.problem}" for c in changes),
        "edits": {edit.url: edit.fields for edit in result.page_changes},
    }


def in_visits(dump, rewrite):
    """Rewrites the text of a dump's compressed visits, whose URLs have ports too."""

    def rewritten(found):
        visit = rewrite(zlib.decompress(bytes.fromhex(found[2])).decode())
        return f"{found[1]}X'{zlib.compress(visit.encode()).hex()}'"

    return re.sub(r"""(INSERT INTO "visits" .*)X'(\w+)'""", rewritten, dump)
