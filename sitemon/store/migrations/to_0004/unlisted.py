"""The URLs that are watched outside the sitemap: those with an open problem, and the old URLs."""

import json

from sitemon.store.migrations.to_0004.site import Site

MINOR = "('wrong-target', 'temporary-redirect', 'redirect-chain')"

_HAS_PROBLEM = "(problem.page_id IS NOT NULL AND problem.closed_at IS NULL)"
# A problem has the last visit to its page. Only a held-back page keeps one while nothing is wrong.
_HEALTHY_BY_PROBLEM = f"""(
    problem.kind IN {MINOR} AND coalesce(problem.ending, 'lapsed') = 'lapsed'
    OR problem.ending IN ('redirected', 'sound')
    OR problem.presence = 'held' AND problem.kind IS NULL AND problem.visited_at IS NOT NULL
)"""
# Format 0001 kept no status, and called any redirect good: also one to the homepage or to a login.
_LEADS_TO_A_PAGE = """(
    departure.status IS NOT NULL OR departure.target = departure.new_url OR EXISTS (
        SELECT 1 FROM pages AS target JOIN page_sections AS named ON named.page_id = target.id
        WHERE target.site_id = :site AND target.key = departure.target
            AND target.file IS NOT NULL AND named.section != '/'
    )
)"""
_HEALTHY_BY_VERDICT = f"""(
    (departure.problem IS NULL OR departure.problem IN {MINOR}) AND (
        departure.verdict = 'redirected' AND {_LEADS_TO_A_PAGE}
        OR departure.verdict IN ('live', 'canonicalised') AND departure.kind = 'moved'
    )
)"""
# An import of clicks gave each unlisted URL a problem, if the site's pages were visited at all. It could
# not lapse, and was forgotten eight days after it ended.
_HEALTHY_SINCE_IMPORT = """(
    clicks.page_id IS NOT NULL AND (NOT pages.dropped OR left_in.at < sites.clicks_at)
    AND sites.clicks_at < :eight_days_ago
    AND sites.clicks_at >= (SELECT min(at) FROM checks WHERE site_id = :site AND known > 0)
)"""
_IS_HEALTHY = f"""
    CASE WHEN problem.page_id IS NOT NULL THEN {_HEALTHY_BY_PROBLEM}
    ELSE {_HEALTHY_BY_VERDICT} OR {_HEALTHY_SINCE_IMPORT} END
"""
# What the page's problem says of its leaving, unless it only stands for an import of clicks.
_BY_PROBLEM = f"(problem.presence != 'clicked' OR {_HAS_PROBLEM} OR departure.page_id IS NULL)"

_UNLISTED = f"""
    INSERT INTO unlisted (
        site_id, page_id, presence, section, since, check_number,
        section_size, site_size, file, rewrite, moved_to, worked, is_imported
    )
    SELECT :site, pages.id,
        coalesce(CASE WHEN {_BY_PROBLEM} THEN problem.presence END, departure.kind, 'clicked'),
        page_sections.section,
        coalesce(CASE WHEN {_BY_PROBLEM} THEN problem.since END, left_in.at, sites.clicks_at),
        coalesce(CASE WHEN {_BY_PROBLEM} THEN problem.check_number END, left_in.number, :last_check),
        coalesce(sizes.pages, problem.section_size, 0),
        coalesce(problem.site_size, before.pages, 0),
        coalesce(problem.file, departure.file, 0),
        coalesce(problem.rewrite, departure.rewrite),
        coalesce(problem.moved_to, departure.new_url),
        coalesce({_IS_HEALTHY}, false),
        false
    FROM pages
    JOIN sites ON sites.id = :site
    JOIN page_sections ON page_sections.page_id = pages.id
    LEFT JOIN old_problems AS problem ON problem.page_id = pages.id AND problem.presence != 'listed'
    LEFT JOIN clicks ON clicks.page_id = pages.id
    LEFT JOIN changes AS departure ON departure.page_id = pages.id AND departure.kind IN ('removed', 'moved')
        AND NOT EXISTS (
            SELECT 1 FROM changes AS later
            WHERE later.page_id = departure.page_id AND later.check_number > departure.check_number
        )
    LEFT JOIN checks AS left_in ON left_in.site_id = :site AND left_in.number = departure.check_number
    LEFT JOIN checks AS before ON before.site_id = :site AND before.number = departure.check_number - 1
    LEFT JOIN section_sizes AS sizes ON sizes.site_id = :site AND sizes.section = page_sections.section
        AND sizes.check_number
            = CASE WHEN problem.presence = 'held' THEN problem.check_number ELSE departure.check_number END
    WHERE pages.id BETWEEN :first_page AND :last_page AND (
        {_HAS_PROBLEM}
        OR pages.file IS NULL AND {_IS_HEALTHY}
            AND (coalesce(left_in.at, problem.since) >= :year_ago OR clicks.page_id IS NOT NULL)
    )
"""
_LEAKS = "SELECT subjects FROM alerts WHERE site_id = :site AND rule = 'foreign_host' AND NOT acknowledged"
_FORGET_HOST = """
    DELETE FROM unlisted WHERE page_id IN (
        SELECT id FROM pages
        WHERE site_id = :site AND (key LIKE :http OR key LIKE :https)
            AND NOT EXISTS (SELECT 1 FROM old_problems WHERE page_id = id AND closed_at IS NULL)
    )
"""


def convert(site: Site) -> None:
    site.run(_UNLISTED)
    # A staging host that leaked into the sitemap may go away without anything being lost.
    leaks = map(json.loads, site.run(_LEAKS).scalars().all())
    for host in {host for leak in leaks for host in leak.get("names", [])}:
        site.run(_FORGET_HOST, http=f"http://{host}/%", https=f"https://{host}/%")
