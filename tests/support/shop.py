"""A site whose pages have a template, a menu and some text."""

import json

from tests.support.website import Answer, page, paths

TAG = '<script async src="https://www.googletagmanager.com/gtag/js?id=G-ABC123XYZ0"></script>'
GONE = page(status=404)
PRODUCTS, BLOG = paths("products", 12), paths("blog", 12)
LISTED = ["/", "/products/", "/blog/", *PRODUCTS, *BLOG]
MENU = ("/", "/products/", "/blog/")


def schema(kind):
    data = json.dumps({"@context": "https://schema.org", "@type": kind})
    return f'<script type="application/ld+json">{data}</script>'


def article(path, links=(), head=""):
    menu = "".join(f'<a href="{link}">More</a>' for link in links)
    text = f"All that a buyer may want to know about {path}, told at some length. " * 6
    return (
        f"<!DOCTYPE html><html><head><title>Page {path}</title>{head}</head><body><nav>{menu}</nav>"
        f"<main><h1>About {path}</h1><p>{text}</p><button class=buy>Buy</button></main></body></html>"
    )


def html(markup, status=200):
    return Answer(markup, status, {"Content-Type": "text/html; charset=utf-8"})


def deploy(website, menu=MENU, head="", listed=LISTED):
    """Each folder's page links to its items. Any other URL is 404."""
    below = {"/products/": PRODUCTS, "/blog/": BLOG}
    website.routes.update({path: html(article(path, [*menu, *below.get(path, ())], head)) for path in listed})
    website.fallback = GONE
    website.deploy(a=listed)
