"""The JSON columns of a site's row."""

import json
from collections.abc import Iterator
from typing import Any

from sitemon.store.migrations.to_0004.site import Site

Json = dict[str, Any]

_SAVE = "UPDATE sites SET memory = :memory, watch = :watch, visiting = :visiting WHERE id = :site"
_CAME_BACK = """
    SELECT number, count(*) FROM old_problems JOIN checks ON checks.site_id = :site AND at = closed_at
    WHERE page_id BETWEEN :first_page AND :last_page
        AND ending = 'relisted' AND presence IN ('removed', 'moved') AND kind IS NOT NULL
    GROUP BY number
"""
_FOUND_BY_SWEEP = """
    SELECT page_sections.section, count(*), sum(CASE WHEN came_with_page THEN 1 ELSE 0 END)
    FROM old_problems JOIN page_sections USING (page_id)
    WHERE page_id BETWEEN :first_page AND :last_page AND presence = 'listed' AND closed_at IS NULL AND is_new
        AND old_problems.section = :section AND kind = :kind AND check_number >= :check
    GROUP BY page_sections.section
"""
_VISITED_SINCE = """
    SELECT count(*) FROM visits WHERE site_id = :site AND section = :section AND tried_in >= 2 * :check
"""


def convert(site: Site) -> None:
    memory = site.memory | {"sections_folder": site.folder}
    columns = {"memory": memory, "watch": _watch(site), "visiting": _visiting(site)}
    site.run(_SAVE, **{name: json.dumps(value) for name, value in columns.items()})


def _watch(site: Site) -> Json:
    watch = dict(site.watch)
    steps = watch.pop("since_peak", [])
    # A lost page that came back counted as a gain. Now it just ceases to count as a loss.
    came_back: dict[int, int] = dict(site.run(_CAME_BACK).all()) if steps else {}
    watch["steps"] = [
        step | {"came": max(step.get("came", 0) - came_back.get(step["check"], 0), 0)} for step in steps
    ]
    watch["added_since_alert"] = watch.pop("came_since_told", 0)
    # With no settings, the next check sees no edit, and stops watching the old URLs that are ignored by now.
    return watch | {"protect": site.protect, "settings": ""}


def _visiting(site: Site) -> Json:
    kept = {name: site.visiting[name] for name in ("turn", "follow_ups", "given_up") if name in site.visiting}
    return kept | {"sweeps": [new for old in site.visiting.get("sweeps", []) for new in _sweeps(site, old)]}


def _sweeps(site: Site, old: Json) -> Iterator[Json]:
    """One for each language in which it has found pages. The next visits fill its queue."""
    kind, check = old["kind"], old["check"]

    def sweep(section: str, visits: int, hits: int, among: str = "listed") -> Json:
        counts = {"visits": max(visits, hits), "hits": hits, "broke": hits}
        return {"section": section, "kind": kind, "among": among, "began": [check, False], **counts}

    if old["section"] == "*":  # all small sections together
        yield sweep("*", old.get("seen", 0), max(old.get("sampled_hits", 0), old.get("revisited_hits", 0)))
    for section, hits, came in site.run(
        _FOUND_BY_SWEEP, section=old["section"], kind=kind, check=check
    ).all():
        visits = site.run(_VISITED_SINCE, section=section, check=check).scalar_one()
        yield sweep(section, visits, hits, "new-pages" if came == hits else "listed")
