"""Every rule of the audit: its code, its severity, why it matters and how to fix it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sitemon.config.values import nearest
from sitemon.model.errors import UsageError


class Severity(StrEnum):
    """Worst first."""

    ERROR = "error"  # a search engine drops the file or the page
    WARNING = "warning"
    NOTE = "note"


class Unit(StrEnum):
    """What a finding counts."""

    FILE = "file"
    PAGE = "page"
    URL = "address"  # stored audits have this value


class AuditRule(NamedTuple):
    code: str
    severity: Severity
    unit: Unit
    title: str
    why: str
    fix: str


RULES: dict[str, AuditRule] = {}  # in the order of the report, within a severity

_ERROR, _WARNING, _NOTE = Severity
_FILE, _PAGE, _URL = Unit


def _rule(code: str, severity: Severity, unit: Unit, title: str, *, why: str, fix: str) -> str:
    RULES[code] = AuditRule(code, severity, unit, title, why, fix)
    return code


# fmt: off
UNREADABLE = _rule(
    "unreadable", _ERROR, _FILE, "File cannot be read",
    why="A search engine learns nothing from a sitemap that it cannot read. If it is robots.txt that "
    "fails, it stops crawling the whole site.",
    fix="Remove the cause given for each file. If a sitemap is no longer needed, take it out of the index "
    "or of robots.txt.",
)
BAD_STATUS = _rule(
    "bad-status", _ERROR, _FILE, "Sitemap is sent with an error status",
    why="The file looks fine in a browser, but the server says that it does not exist, so search engines "
    "throw it away.",
    fix="Have the server answer with status 200. In WordPress, look for a theme or plugin that changes "
    "the main query.",
)
SITEMAP_BLOCKED = _rule(
    "sitemap-blocked", _ERROR, _FILE, "Sitemap is blocked by robots.txt",
    why="Google obeys robots.txt for sitemaps too, so it never reads this file.",
    fix="Remove the `Disallow` line that covers the file, or add an `Allow` line for it.",
)
MALFORMED_XML = _rule(
    "malformed-xml", _ERROR, _FILE, "Broken XML",
    why="A search engine stops reading at the first mistake, and may reject the whole file.",
    fix="Correct the mistake in the template or plugin that writes the file. Often it is an `&` that must "
    "be written `&amp;`, or a blank line before the XML starts.",
)
WRONG_NAMESPACE = _rule(
    "wrong-namespace", _WARNING, _FILE, "Wrong or missing XML namespace",
    why="The namespace says that the file is a sitemap. Search engines complain about any other, and "
    "strict ones skip the file.",
    fix='Put exactly `xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"` into the opening tag.',
)
TOO_MANY_URLS = _rule(
    "too-many-urls", _ERROR, _FILE, "More than 50,000 entries in a file",
    why="Search engines accept at most 50,000 entries in one file, and may reject a longer one.",
    fix="Split the file, and list the parts in a sitemap index.",
)
TOO_LARGE = _rule(
    "too-large", _ERROR, _FILE, "File is larger than 50 MB",
    why="Search engines reject a sitemap of more than 50 MB. The unpacked size counts, so gzip is no help.",
    fix="Split the file, and list the parts in a sitemap index.",
)
EMPTY = _rule(
    "empty", _WARNING, _FILE, "Sitemap lists nothing",
    why="An empty sitemap often means that whatever writes it has failed, and its pages go unannounced.",
    fix="Find out why it is empty. If there is nothing to list, take it out of the index or of robots.txt.",
)
STALE = _rule(
    "stale", _WARNING, _FILE, "Sitemap has stopped updating",
    why="Its newest date is far older than its usual pace would have it. If the site has changed since, "
    "search engines are not being told.",
    fix="Check that whatever writes the file still runs, and that no cache serves an old copy. If nothing "
    "has been published since, there is nothing to do.",
)
NESTED_INDEX = _rule(
    "nested-index", _ERROR, _FILE, "Index inside another index",
    why="Google does not follow an index that another index lists, so it misses the sitemaps under it.",
    fix="List those sitemaps in the top index, or give this index a `Sitemap:` line in robots.txt.",
)
NOT_IN_ROBOTS = _rule(
    "not-in-robots", _NOTE, _FILE, "Sitemap is not named in robots.txt",
    why="Only the search engines that you have submitted it to are sure to find it.",
    fix="Add a line to robots.txt: `Sitemap:` followed by the full URL of the file.",
)

INVALID_URL = _rule(
    "invalid-url", _ERROR, _URL, "Not a valid URL",
    why="Search engines skip these entries, so the pages that were meant are not announced.",
    fix="Give each entry a full URL that starts with `https://`, with any space written as `%20`. A "
    "word such as `None` means that the site's URL is missing from the generator's settings.",
)
RELATIVE_URL = _rule(
    "relative-url", _ERROR, _URL, "URL without a domain",
    why="Search engines do not complete a relative URL in a sitemap. They skip the entry.",
    fix="Start every URL with `https://` and the domain. Most generators have a base URL setting.",
)
URL_TOO_LONG = _rule(
    "url-too-long", _WARNING, _PAGE, "URL is too long",
    why="The sitemap standard wants fewer than 2,048 characters. A search engine may skip a longer URL.",
    fix="List the page under a shorter URL, without filters or tracking parameters.",
)
OUT_OF_SCOPE = _rule(
    "out-of-scope", _WARNING, _PAGE, "Page lies outside the sitemap's reach",
    why="A sitemap speaks only for its own site and folder. Search engines ignore other pages, unless you "
    "have shown them that those are yours too.",
    fix="Correct the URL if it is a leftover, such as a staging host or `http://`. Otherwise name the "
    "sitemap in the robots.txt of the page's site, or submit it in Search Console.",
)
SITEMAP_AS_PAGE = _rule(
    "sitemap-as-page", _WARNING, _URL, "Sitemap is listed as a page",
    why="Search engines take these files for ordinary pages, and do not read on to the pages they list.",
    fix="List sitemaps in a `<sitemapindex>`, each in a `<sitemap>` tag, and not in a `<urlset>`.",
)
DUPLICATE_URL = _rule(
    "duplicate-url", _WARNING, _URL, "Listed more than once",
    why="A repeat gains nothing, and its dates may disagree. In a sitemap of several parts, repeats often "
    "stand where other pages should be.",
    fix="List each URL once. If the sitemap has several parts, sort the pages by something that never "
    "changes, such as their ID.",
)
BLOCKED_BY_ROBOTS = _rule(
    "blocked-by-robots", _ERROR, _PAGE, "Page is blocked by robots.txt",
    why="The sitemap asks Google to index these pages, while robots.txt forbids it to read them.",
    fix="If the pages should be found, remove the `Disallow` line that covers them. If not, take them out "
    "of the sitemap.",
)
INVALID_LASTMOD = _rule(
    "invalid-lastmod", _WARNING, _URL, "Invalid lastmod date",
    why="Search engines ignore the date, so they may be slow to notice that the page has changed.",
    fix="Write `2025-12-31`, or with a time and its zone `2025-12-31T14:30:00+01:00`. Leave the date out if "
    "it is not known.",
)
FUTURE_LASTMOD = _rule(
    "future-lastmod", _WARNING, _PAGE, "Lastmod date is in the future",
    why="Search engines stop trusting a site's dates when some of them cannot be true.",
    fix="Give the time of the last edit, not of an event or a planned release. Check the server's clock "
    "and time zone.",
)
UNIFORM_LASTMOD = _rule(
    "uniform-lastmod", _NOTE, _FILE, "Nearly all pages have the same lastmod",
    why="This is usually the time when the sitemap was made. Search engines learn to ignore such dates, "
    "and then cannot tell which pages are worth a new visit.",
    fix="Give each page the date when its content last changed, or no date. If all the pages did change "
    "at once, there is nothing to do.",
)
INVALID_PRIORITY = _rule(
    "invalid-priority", _NOTE, _PAGE, "Invalid priority",
    why="Validators report it. Little else is lost, since Google ignores the priority anyway.",
    fix="Use a number from `0.0` to `1.0`, written with a point, or leave the tag out.",
)
INVALID_CHANGEFREQ = _rule(
    "invalid-changefreq", _NOTE, _PAGE, "Invalid changefreq",
    why="Validators report it. Little else is lost, since Google ignores the change frequency anyway.",
    fix="Use `always`, `hourly`, `daily`, `weekly`, `monthly`, `yearly` or `never`, or leave the tag out.",
)

HREFLANG_INVALID = _rule(
    "hreflang-invalid", _WARNING, _PAGE, "Invalid language link (hreflang)",
    why="Google ignores the link, so visitors may be shown the page in the wrong language.",
    fix="Use a two-letter language, then perhaps a script or a country (`de`, `zh-Hans`, `en-GB`), or "
    "`x-default`. Give each of them one full URL.",
)
HREFLANG_NO_RETURN = _rule(
    "hreflang-no-return", _WARNING, _PAGE, "Language link is not returned",
    why="Google uses a language link only if the other page links back.",
    fix="Give every language version of a page the same full set of links.",
)
HREFLANG_NO_SELF = _rule(
    "hreflang-no-self", _NOTE, _PAGE, "Language links leave out the page itself",
    why="Google asks that each page names its own language along with the other versions.",
    fix="Add a link with the page's own language and exactly the URL that it is listed under.",
)
INCOMPLETE_IMAGE = _rule(
    "incomplete-image", _WARNING, _PAGE, "Image without a URL",
    why="Search engines ignore the image entry. The page itself still counts.",
    fix="Put the image's URL into `<image:loc>`, or leave the image entry out.",
)
INCOMPLETE_VIDEO = _rule(
    "incomplete-video", _WARNING, _PAGE, "Video entry is incomplete",
    why="Google ignores the entry, so the video may be missing from video results.",
    fix="Give each video a `thumbnail_loc`, a `title`, a `description`, and a `content_loc` or `player_loc`.",
)
INCOMPLETE_NEWS = _rule(
    "incomplete-news", _WARNING, _PAGE, "News entry is incomplete",
    why="Google ignores the news details, so the article may reach Google News late or never.",
    fix="Give each article a `title`, a `publication_date`, and a `publication` with `name` and `language`.",
)
TOO_MANY_NEWS = _rule(
    "too-many-news", _ERROR, _FILE, "More than 1,000 articles in a news sitemap",
    why="Google accepts at most 1,000 news entries in one file.",
    fix="Keep only the articles of the last two days, and split the file if those are still too many.",
)

PAGE_GONE = _rule(
    "page-gone", _ERROR, _PAGE, "Page does not exist",
    why="The URL answers 404 or 410, or shows a not-found page, so search engines drop it and "
    "visitors reach an error.",
    fix="Bring the page back, or take it out of the sitemap and redirect it to its successor.",
)
PAGE_NOINDEX = _rule(
    "page-noindex", _ERROR, _PAGE, "Page is marked noindex",
    why="The page tells search engines to leave it out of their results, and that overrules the sitemap.",
    fix="If it should be found, remove `noindex` from its robots meta tag or `X-Robots-Tag` header. If "
    "not, take it out of the sitemap.",
)
PAGE_ERROR = _rule(
    "page-error", _WARNING, _PAGE, "Page could not be loaded",
    why="The server failed on two visits, or its redirects never end. If that happens to search engines "
    "too, they crawl less and in the end drop the page.",
    fix="Open the page and look at the server's log. If it works for you, check that no firewall or rate "
    "limit turns crawlers away.",
)
PAGE_REDIRECTED = _rule(
    "page-redirected", _WARNING, _PAGE, "Page redirects",
    why="Search engines index the URL that the redirect leads to, not the one that is listed.",
    fix="List the final URL in place of this one.",
)
PAGE_CANONICALISED = _rule(
    "page-canonicalised", _WARNING, _PAGE, "Page is canonicalised to another URL",
    why="The sitemap and the page's canonical link disagree, so search engines choose for themselves, and "
    "mostly take the other URL.",
    fix="List the canonical URL in place of this one, or correct the page's canonical link.",
)
MISSING_TITLE = _rule(
    "missing-title", _WARNING, _PAGE, "Page has no title",
    why="The title is the headline of a search result. Without one, search engines make one up.",
    fix="Have the template print a `<title>` that says what the page is about.",
)
BROKEN_ASSET = _rule(
    "broken-asset", _WARNING, _URL, "Broken stylesheet or script",
    why="Visitors and search engines get the pages that load it without their layout or their functions.",
    fix="Put the file back, or correct its URL in the template and clear the page cache.",
)
BROKEN_LINK = _rule(
    "broken-link", _WARNING, _URL, "Link to a broken URL",
    why="Visitors and search engines that follow the link end at an error page.",
    fix="Correct or remove the link, or redirect the URL to a page that works. If many pages have the link, "
    "look in the menu or the template.",
)
DUPLICATE_TITLE = _rule(
    "duplicate-title", _NOTE, _PAGE, "Pages share a title",
    why="People cannot tell these pages apart in search results, and search engines may rewrite the title.",
    fix="Give each page a title of its own. If the pages are the same, list only one and make it the "
    "canonical of the others.",
)
INVALID_SCHEMA = _rule(
    "invalid-schema", _NOTE, _PAGE, "Structured data does not parse",
    why="Search engines skip JSON-LD that has a syntax error, so results lack its prices, ratings and other "
    "details.",
    fix="Try the page in Google's Rich Results Test. Often a quotation mark in a text is not escaped, or a "
    "comma is left over.",
)
MISSING_DESCRIPTION = _rule(
    "missing-description", _NOTE, _PAGE, "Page has no meta description",
    why="Search engines then choose the text under the result themselves, which often gets fewer clicks.",
    fix='Have the template print a `<meta name="description">` that sums up the page.',
)
MISSING_H1 = _rule(
    "missing-h1", _NOTE, _PAGE, "Page has no main heading (h1)",
    why="Search engines use it to learn what a page is about, and for its title in results.",
    fix="Make the page's heading an `<h1>`.",
)
ORPHAN = _rule(
    "orphan", _NOTE, _PAGE, "Page is orphaned",
    why="No chain of links leads there from the homepage. Search engines visit such pages seldom and rank "
    "them poorly.",
    fix="Link to the page from a menu or an overview, or take it out of the sitemap.",
)
NOT_IN_SITEMAP = _rule(
    "not-in-sitemap", _NOTE, _PAGE, "Page is missing from the sitemap",
    why="The site links to the page and it can be indexed, but no sitemap lists it. Search engines find it "
    "and its changes later.",
    fix="List the pages that are meant to be found, and give the others noindex or a canonical link.",
)
# fmt: on


def known_codes(given: Iterable[str]) -> list[str]:
    """Each text may have several, with commas between them."""
    codes = [code.strip().lower() for text in given for code in text.split(",")]
    for code in codes:
        if code not in RULES:
            close = nearest(code, RULES)
            hint = f"Did you mean {close}?" if close else f"Codes: {', '.join(RULES)}"
            raise UsageError(f"The audit has no code {code!r}. {hint}")
    return codes
