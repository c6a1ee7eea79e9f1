"""Small sitemaps, and ways to read them that state the expected outcome."""

from sitemon.model.file import Document, Failure
from sitemon.parse.sitemap import parse_sitemap

SITE = "https://tea.test"
FILE = SITE + "/maps/sitemap.xml"
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
EXTENSIONS = ' xmlns:xhtml="http://www.w3.org/1999/xhtml"' + "".join(
    f' xmlns:{name}="http://www.google.com/schemas/sitemap-{name}/1.1"' for name in ("image", "video", "news")
)


def entry(path, more=""):
    return f"<url><loc>{SITE}{path}</loc>{more}</url>"


def urlset(*entries):
    """The first entry is on line 3, and each has a line of its own."""
    return "\n".join([f'{DECLARATION}<urlset xmlns="{NAMESPACE}"{EXTENSIONS}>', *entries, "</urlset>"])


def index(*entries):
    return f'{DECLARATION}<sitemapindex xmlns="{NAMESPACE}">{"".join(entries)}</sitemapindex>'


def parse(body):
    return parse_sitemap(body.encode() if isinstance(body, str) else body, FILE)


def read(body):
    document = parse(body)
    assert isinstance(document, Document), document
    return document


def refuse(body):
    failure = parse(body)
    assert isinstance(failure, Failure), failure
    return failure


def paths(document):
    return [url.removeprefix(SITE) for _, url, _, _ in document.listings]


def codes(document):
    return {remark.code for remark in document.remarks}
