"""A page's one problem becomes a row for each kind that it has, and `due` becomes the queue."""

from sitemon.store.migrations.to_0004.site import Site
from sitemon.store.migrations.to_0004.unlisted import MINOR

_OPEN_ALERTS = "(SELECT number FROM alerts WHERE site_id = :site AND closed_at IS NULL)"
_MISSING = "(SELECT max({}) FROM alerts WHERE site_id = :site AND closed_at IS NULL AND rule = 'missing')"

_IS_IN_DOUBT = f"(presence = 'held' AND (kind IS NULL OR kind IN {MINOR}))"
_IS_UNVISITED = f"(kind IS NULL OR kind = 'unlisted' AND visited_at IS NULL OR {_IS_IN_DOUBT})"
# An untold problem also named the closed alert of the one before it, and was free to raise another.
_HAS_ALERT = f"(alert IS NOT NULL AND (told OR alert IN {_OPEN_ALERTS}))"
# `missing` marked no problems. It counted the pages that had been held back for a check.
_IS_MISSING = f"""(
    {_IS_IN_DOUBT} AND NOT told AND check_number < :last_check AND {_MISSING.format("number")} IS NOT NULL
    AND (closed_at IS NULL OR check_number >= {_MISSING.format("opened_in")} - 1)
)"""
# The rules looked only at what had just changed. An old loss must not raise an alert on the day of upgrade.
_IS_PAST = f"(is_new AND since < :week_ago AND NOT {_IS_UNVISITED} AND NOT {_HAS_ALERT})"

_INSERT = """
    INSERT INTO problems (
        site_id, page_id, kind, origin, section, since, check_number, subject, detail, hidden,
        acknowledged_at, alert, notified, protected_alert, ended_at, ending
    )
"""
# A problem lost its kind when a visit ended it. Without an alert, nothing is left to know of it.
_WORST = f"""
    {_INSERT}
    SELECT :site, page_id,
        CASE WHEN {_IS_UNVISITED} THEN 'unvisited' ELSE kind END,
        CASE WHEN NOT is_new THEN 'old' WHEN came_with_page THEN 'came' ELSE 'broke' END,
        page_sections.section, since, check_number, '', detail, false, acknowledged_at,
        CASE WHEN {_HAS_ALERT} THEN alert WHEN {_IS_MISSING} THEN {_MISSING.format("number")} END,
        told OR {_IS_MISSING} OR {_IS_PAST},
        CASE WHEN protected THEN protected_alert END,
        closed_at, ending
    FROM old_problems JOIN page_sections USING (page_id)
    WHERE page_id BETWEEN :first_page AND :last_page AND (
        closed_at IS NULL OR alert IN {_OPEN_ALERTS} OR protected_alert IN {_OPEN_ALERTS} OR {_IS_MISSING}
        OR closed_at >= :eight_days_ago AND (kind IS NOT NULL OR coalesce(alert, protected_alert) IS NOT NULL)
    )
"""

# Only the visit that a listed page's open problem rests on shows what else the page has now.
_DROP_OUTDATED_FINDINGS = """
    DELETE FROM findings WHERE page_id BETWEEN :first_page AND :last_page AND NOT EXISTS (
        SELECT 1 FROM old_problems JOIN old_visits USING (page_id)
        WHERE page_id = findings.page_id AND presence = 'listed' AND closed_at IS NULL AND visited_at = at
    )
"""
_IS_TEMPORARY = "(hops LIKE '%302%' OR hops LIKE '%303%' OR hops LIKE '%307%')"
_TARGET_IS_LISTED = "EXISTS (SELECT 1 FROM pages WHERE site_id = :site AND key = target AND file IS NOT NULL)"
# The kind, the detail and the condition of what a worse problem of an unlisted URL outranked.
_OF_REDIRECTS = (
    ("wrong-target", "NULL", "kind = 'wrong-target'"),
    ("temporary-redirect", "NULL", f"kind IN {MINOR} AND {_IS_TEMPORARY}"),
    ("redirect-chain", "NULL", f"kind IN {MINOR} AND hops LIKE '% %'"),
    (
        "redirects-to-broken",
        "CASE WHEN status >= 400 THEN 'HTTP ' || status ELSE 'a temporary redirect to an unlisted page' END",
        f"kind = 'redirects-to-start' AND (status >= 400 OR {_IS_TEMPORARY} AND NOT {_TARGET_IS_LISTED})",
    ),
)
_FINDINGS_OF_UNLISTED = """
    INSERT INTO findings (page_id, kind, detail)
    SELECT page_id, '{}', {} FROM old_problems
    WHERE page_id BETWEEN :first_page AND :last_page AND presence != 'listed' AND closed_at IS NULL AND {}
"""

# A page's other problems share the fate of its worst, unless the page usually has them.
_IS_USUAL = "coalesce(usual = findings.kind, false)"
_OUTRANKED = f"""
    {_INSERT}
    SELECT :site, page_id, findings.kind,
        CASE WHEN {_IS_USUAL} THEN 'old' ELSE origin END,
        worst.section, since,
        CASE WHEN {_IS_USUAL} THEN first_check ELSE worst.check_number END,
        '', findings.detail, false, acknowledged_at,
        CASE WHEN NOT {_IS_USUAL} THEN alert END,
        notified AND NOT {_IS_USUAL},
        CASE WHEN NOT {_IS_USUAL} THEN protected_alert END,
        NULL, NULL
    FROM findings JOIN problems AS worst USING (page_id) LEFT JOIN old_visits USING (page_id)
    JOIN pages ON pages.id = page_id
    WHERE page_id BETWEEN :first_page AND :last_page AND findings.kind != worst.kind
"""
# What a page usually has, and the last visit could not show, is no news when it returns.
_HIDDEN = f"""
    {_INSERT}
    SELECT :site, page_id, usual, 'old', page_sections.section, at, first_check, '', NULL, true,
        NULL, NULL, false, NULL, NULL, NULL
    FROM old_visits JOIN page_sections USING (page_id) LEFT JOIN unlisted USING (page_id)
    JOIN pages ON pages.id = page_id
    WHERE page_id BETWEEN :first_page AND :last_page AND usual != 'sound'
        AND (listed OR presence IS NOT NULL AND usual IN ('redirected', 'canonicalised', 'untitled'))
        AND NOT EXISTS (
            SELECT 1 FROM problems
            WHERE problems.page_id = old_visits.page_id AND kind = usual AND ended_at IS NULL
        )
"""

_FOR_AN_ALERT, _UNLISTED, _ROUTINE = 2, 4, 5
_QUEUE_DUE = f"""
    INSERT INTO visit_queue (page_id, site_id, reason)
    SELECT page_id, :site, CASE WHEN visited_at IS NULL THEN {_UNLISTED} ELSE {_FOR_AN_ALERT} END
    FROM old_problems WHERE page_id BETWEEN :first_page AND :last_page AND due AND closed_at IS NULL
"""
_QUEUE_WAITING = f"""
    INSERT INTO visit_queue (page_id, site_id, reason)
    SELECT id, :site, {_ROUTINE} FROM pages
    WHERE id IN ({{}}) AND file IS NOT NULL AND NOT EXISTS (SELECT 1 FROM visit_queue WHERE page_id = id)
"""


def convert(site: Site) -> None:
    site.run(_WORST)
    site.run(_DROP_OUTDATED_FINDINGS)
    for finding in _OF_REDIRECTS:
        site.run(_FINDINGS_OF_UNLISTED.format(*finding))
    site.run(_OUTRANKED)
    site.run(_HIDDEN)
    site.run(_QUEUE_DUE)
    if waiting := site.visiting.get("waiting"):
        site.run(_QUEUE_WAITING.format(", ".join(f"{page:d}" for page in waiting)))
