"""Page changes and visits become facts, and `visits` points at each page's latest."""

from sitemon.store.migrations.to_0004.site import Site

# The numbers of a page's facts need only grow. Those of its edits are their checks', and these follow.
_LAST_READ, _LAST_LISTED, _LAST_UNLISTED = ":last_check + 1", ":last_check + 2", ":last_check + 3"

_INSERT = "INSERT INTO facts (site_id, by_recheck, page_id, number, at, check_number,"

_EDITS = f"""
    {_INSERT} edits)
    SELECT :site, false, page_id, check_number, at, check_number, fields
    FROM page_changes WHERE site_id = :site
"""
_BEFORE_GOING_DOWN = f"""
    {_INSERT} verdict, status, seen)
    SELECT :site, false, page_id, {_LAST_READ}, at, check_number, 'live', 200, last_read
    FROM old_visits JOIN visit_summaries USING (page_id)
    WHERE page_id BETWEEN :first_page AND :last_page AND last_read IS NOT NULL
"""
_OF_VISITS = f"""
    {_INSERT} verdict, target, title, status, hops, seen)
    SELECT :site, false, page_id, {_LAST_LISTED}, at, check_number,
        verdict, target, summary.title, status, hops, seen
    FROM old_visits JOIN visit_summaries AS summary USING (page_id)
    WHERE page_id BETWEEN :first_page AND :last_page
"""
# A visit to an unlisted URL was kept only in its problem. So is one that `db prune` has taken.
_OF_PROBLEMS = f"""
    {_INSERT} verdict, target, status, hops)
    SELECT :site, false, page_id, {_LAST_UNLISTED}, visited_at,
        CASE WHEN tried_in > problem.check_number THEN tried_in ELSE problem.check_number END,
        CASE
            WHEN kind = 'gone' OR status IN (404, 410) THEN 'gone'
            WHEN kind IN ('error', 'redirect-loop') THEN 'error'
            WHEN kind = 'noindex' THEN 'noindex'
            WHEN target IS NULL THEN 'live'
            WHEN hops IS NULL THEN 'canonicalised'
            ELSE 'redirected'
        END,
        target, status, hops
    FROM old_problems AS problem LEFT JOIN old_visits USING (page_id) LEFT JOIN unlisted USING (page_id)
    WHERE page_id BETWEEN :first_page AND :last_page AND visited_at IS NOT NULL
        AND (closed_at IS NULL OR worked) AND (seen IS NULL OR visited_at > at)
"""
_OF_VERDICTS = f"""
    {_INSERT} verdict, target, status, hops)
    SELECT :site, false, page_id, {_LAST_UNLISTED}, since, check_number, verdict, target, status, hops
    FROM unlisted JOIN changes USING (page_id, check_number)
    WHERE page_id BETWEEN :first_page AND :last_page AND kind = presence
        AND NOT EXISTS (SELECT 1 FROM old_problems WHERE old_problems.page_id = unlisted.page_id)
"""

_LAST_SEEN_IN = "coalesce(later.check_number, visit.check_number, 0)"
# A check's occasion is twice its number.
_VISITS = f"""
    INSERT INTO visits (
        page_id, site_id, section, tried_in, inconclusive, at, facts, seen_listed, validators, left_out
    )
    SELECT page.page_id, :site, page.section,
        2 * CASE WHEN problem.tried_in > {_LAST_SEEN_IN} THEN problem.tried_in ELSE {_LAST_SEEN_IN} END,
        problem.inconclusive,
        coalesce(later.at, visit.at),
        coalesce(later.number, CASE WHEN summary.page_id IS NULL THEN 0 ELSE {_LAST_LISTED} END),
        visit.page_id IS NOT NULL,
        CASE WHEN later.page_id IS NULL THEN summary.validators END,
        visit.left_out
    FROM page_sections AS page
    LEFT JOIN old_visits AS visit ON visit.page_id = page.page_id
    LEFT JOIN visit_summaries AS summary ON summary.page_id = page.page_id
    LEFT JOIN old_problems AS problem ON problem.page_id = page.page_id AND problem.closed_at IS NULL
    LEFT JOIN facts AS later ON later.page_id = page.page_id AND later.number = {_LAST_UNLISTED}
    WHERE page.page_id BETWEEN :first_page AND :last_page
        AND (visit.page_id IS NOT NULL OR later.page_id IS NOT NULL OR problem.inconclusive IS NOT NULL)
"""


def convert(site: Site) -> None:
    for statement in (_EDITS, _BEFORE_GOING_DOWN, _OF_VISITS, _OF_PROBLEMS, _OF_VERDICTS, _VISITS):
        site.run(statement)
