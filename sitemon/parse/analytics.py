"""The analytics services and tag managers that a page's scripts load."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

_MAX_TAGS = 20
_MAX_SNIPPET = 30_000  # a longer script is an application or its data


class Script(NamedTuple):
    attributes: Mapping[str, str]
    code: str = ""


class _Service(NamedTuple):
    name: str
    signs: tuple[str, ...]  # any one, in a script's attributes or code
    id: str | None = None  # a pattern with one group
    needs_id: bool = False  # its signs also occur in other scripts


_FATHOM_ID = r'data-site="([A-Z]{4,10})"'
_PLAUSIBLE_ID = r'data-domain="([\w.,-]{1,80})'
_UMAMI_ID = r'data-website-id="([0-9a-f-]{36})"'
_SERVICES = (
    _Service(
        "Google Analytics",
        ("gtag", "google-analytics.com/", "_gaq", "gaId"),
        r"(?<![\w-])((?:GT?-[A-Z0-9]{4,14}|UA-\d{3,12}-\d{1,4}))\b",
        needs_id=True,
    ),
    _Service("Google Tag Manager", ("gtm.js", "gtm.start", "gtmId"), r"\b(GTM-[A-Z0-9]{4,12})\b", True),
    _Service(
        "Adobe Analytics", ("assets.adobedtm.com/", "/AppMeasurement.js", "/s_code.js", "/alloy.min.js")
    ),
    _Service("Ahrefs Web Analytics", ("analytics.ahrefs.com/",)),
    _Service("Amplitude", ("cdn.amplitude.com/", "cdn.eu.amplitude.com/")),
    _Service("Baidu Tongji", ("hm.baidu.com/hm.js",), r"hm\.js\?(\w{1,40})"),
    _Service("Clicky", ("static.getclicky.com/",)),
    _Service("Cloudflare Web Analytics", ("cloudflareinsights.com/beacon",)),
    _Service("Cloudflare Zaraz", ("/cdn-cgi/zaraz/",)),
    _Service("Contentsquare", ("t.contentsquare.net/uxa/",)),
    _Service("etracker", ("code.etracker.com/",)),
    _Service("Fathom", ("cdn.usefathom.com/",), _FATHOM_ID),
    _Service("GoatCounter", ("data-goatcounter=", "gc.zgo.at/")),
    _Service("Heap", ("heapanalytics.com/js/", "heap-api.com/config/"), r"heap\.load\(\W(\d{1,20})"),
    _Service("Hotjar", ("static.hotjar.com/c/",), r"hjid\W{1,4}(\d{1,12})"),
    _Service("Jetpack Stats", ("stats.wp.com/e-",)),
    _Service("Matomo", ("matomo.js", "piwik.js", "setTrackerUrl"), r"setSiteId\W{1,6}(\d{1,9})"),
    _Service("Matomo Tag Manager", ("mtm.startTime",), r"container_(\w{1,20})\.js"),
    _Service("Microsoft Clarity", ("clarity.ms/tag/",), r'(?:/tag/|"script",\s?")([a-z0-9]{6,14})\b'),
    _Service("Mixpanel", ("cdn.mxpnl.com/", "mixpanel.init(")),
    _Service("Pirsch", ("api.pirsch.io/", 'id="pianjs"')),
    _Service("Piwik PRO", (".containers.piwik.pro/", "stg.start")),
    _Service("Plausible", ("plausible.io/js/", "/js/plausible.", "plausible.init("), _PLAUSIBLE_ID),
    _Service("PostHog", ("posthog.init(",)),
    _Service("Segment", ("cdn.segment.com/analytics.js",)),
    _Service("Shopify Analytics", ("trekkie.storefront",)),
    _Service("Simple Analytics", ("simpleanalyticscdn.com/",)),
    _Service("Statcounter", ("statcounter.com/counter/",)),
    _Service("Tealium", ("tags.tiqcdn.com/",)),
    _Service("Umami", ("umami.is/script.js", "/umami.js"), _UMAMI_ID),
    _Service("Vercel Analytics", ("/_vercel/insights/",)),
    _Service("Yandex Metrica", ("/metrika/tag.js", "/metrika/watch.js"), r"\bym\((\d{1,12})"),
    # On a site's own host these scripts have a common name, and only the attribute with the id tells.
    _Service("Fathom", ("/script.js",), _FATHOM_ID, needs_id=True),
    _Service("Plausible", ("/js/script.", "data-api="), _PLAUSIBLE_ID, needs_id=True),
    _Service("Umami", ("/script.js", '/umami"'), _UMAMI_ID, needs_id=True),
)
_SIGNS = [(sign, service) for service in _SERVICES for sign in service.signs]
# A string, which is kept, or a comment. An unclosed one runs to its end, so that nothing is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`]*+`?)|(?<![:\\])//[^\n]*+|/\*.*?(?:\*/|\Z)""",
    re.DOTALL,
)


def analytics_in(scripts: Iterable[Script]) -> tuple[str, ...]:
    """Each service with its id, if it shows one. Sorted."""
    found = {tag for script in scripts for tag in _tags(script)}
    with_id = {name for name, id in found if id}
    tags = (f"{name} {id}".strip() for name, id in found if id or name not in with_id)
    return tuple(sorted(tags)[:_MAX_TAGS])


def _tags(script: Script) -> Iterator[tuple[str, str]]:
    """Consent tools change a script's type and rename its `src`, so any type and attribute counts."""
    attributes = " ".join(f'{name}="{value}"' for name, value in script.attributes.items())[:_MAX_SNIPPET]
    code = script.code if len(script.code) <= _MAX_SNIPPET else ""
    code += _inlined(script.attributes.get("src", "")[:_MAX_SNIPPET])
    if not _services_in(f"{attributes}\n{code}"):
        return
    source = attributes + "\n" + _STRING_OR_COMMENT.sub(r"\1", code)
    for service in _services_in(source):
        ids = re.findall(service.id, source) if service.id else []
        if ids or not service.needs_id:
            yield from ((service.name, id) for id in ids or [""])


def _services_in(source: str) -> set[_Service]:
    return {service for sign, service in _SIGNS if sign in source}


def _inlined(src: str) -> str:
    """Caching plugins defer a snippet by making a data URL of it."""
    with suppress(ValueError):
        if src.startswith("data:"):
            return base64.b64decode(src.partition(";base64,")[2]).decode("ascii", "replace")
    return ""
