"""Reads each page's stored visit, which SQL cannot, into `visit_summaries` and `findings`."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

from sitemon.model.address import as_key, host_of
from sitemon.store import bulk
from sitemon.store.migrations.to_0004.site import Site

Visit = dict[str, Any]  # without the fields that have their default

_VISITS = """
    SELECT page_id, key, problem, usual, title, seen
    FROM old_visits JOIN pages ON id = page_id
    WHERE page_id BETWEEN :first_page AND :last_page AND (seen IS NOT NULL OR problem IS NULL)
"""
_SUMMARY = ("page_id", "verdict", "target", "title", "status", "hops", "validators", "last_read")
_USUALLY_READABLE = ("sound", "noindex", "canonicalised", "untitled")


def read(site: Site) -> None:
    for rows in site.batches(_VISITS):
        summaries, findings = list[bulk.Row](), list[bulk.Row]()
        for page, key, problem, usual, title, seen in rows:
            # `db prune` took the visit itself, and left that it found the page healthy.
            visit = json.loads(zlib.decompress(seen)) if seen else {"status": 200, "title": title}
            validators = json.dumps(visit["validators"]) if "validators" in visit else None
            summaries.append((page, *_summary(key, visit), validators, _last_read(visit, usual, title)))
            if problem:
                findings += ((page, *found) for found in _outranked(key, visit, had_title=bool(title)))
        bulk.insert(site.connection, "visit_summaries", _SUMMARY, summaries)
        bulk.insert(site.connection, "findings", ("page_id", "kind", "detail"), findings)


def _summary(key: str, visit: Visit) -> bulk.Row:
    verdict = _verdict(key, visit)
    target = visit["canonical"] if verdict == "canonicalised" else visit.get("target")
    title = None if verdict in ("gone", "error") else visit.get("title")
    return verdict, target, title, visit.get("status"), " ".join(map(str, visit.get("hops", ()))) or None


def _verdict(key: str, visit: Visit) -> str:
    if visit.get("status") in (404, 410) or visit.get("soft_404"):
        return "gone"
    if visit.get("target") and not visit.get("loops"):
        return "redirected"
    if visit.get("loops") or _fails(visit):
        return "error"
    if visit.get("noindex"):
        return "noindex"
    return "canonicalised" if _names_another_canonical(key, visit) else "live"


def _last_read(visit: Visit, usual: str | None, title: str | None) -> bytes | None:
    """For a page that is down: all that is known of it from before. A fault that it returns with is new."""
    if _is_readable(visit) or usual not in _USUALLY_READABLE:
        return None
    own_title = title if title != visit.get("title") else None  # and not the error page's
    return zlib.compress(json.dumps({"status": 200, "is_html": True, "title": own_title}).encode())


def _outranked(key: str, visit: Visit, had_title: bool) -> Iterator[tuple[str, str | None]]:
    """The kind and detail of each problem that a worse one may have kept out of the page's single row."""
    if _is_readable(visit):
        if _names_another_canonical(key, visit):
            yield "canonicalised", _other_host(key, visit["canonical"])
        if had_title and visit.get("is_html") and not visit.get("title"):
            yield "untitled", None
    elif visit.get("target") and not visit.get("loops"):
        if dead_end := _dead_end(visit):
            yield "redirects-to-broken", dead_end
        yield "redirected", _other_host(key, visit["target"])


def _dead_end(visit: Visit) -> str | None:
    if visit.get("soft_404"):
        return "a not-found page sent with 200"
    if _fails(visit):
        return f"HTTP {visit['status']}"
    return "noindex" if visit.get("noindex") else None


def _is_readable(visit: Visit) -> bool:
    return visit.get("status") == 200 and not (visit.get("target") or visit.get("soft_404"))


def _fails(visit: Visit) -> bool:
    return bool(visit.get("status", 0) >= 400)


def _names_another_canonical(key: str, visit: Visit) -> bool:
    return "canonical" in visit and as_key(visit["canonical"]).partition("#")[0] != key.partition("#")[0]


def _other_host(key: str, url: str) -> str | None:
    host = host_of(as_key(url))
    return host if host != host_of(key) else None
