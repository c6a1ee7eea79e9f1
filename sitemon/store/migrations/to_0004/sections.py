"""Sections now lie below a site's folder, and each of their languages counts by itself."""

from collections import Counter

from sitemon.model.address import section_names
from sitemon.store import bulk
from sitemon.store.migrations.to_0004.site import Site

_PAGES = "SELECT id, key, file FROM pages WHERE id BETWEEN :first_page AND :last_page"

# A section's size before each check of the last year in which it changed, counted back from today's.
_SIZES = """
    WITH steps AS (
        SELECT page_id, check_number,
            CASE WHEN kind IN ('removed', 'moved', 'expired', 'left') THEN -1 ELSE 1 END AS step
        FROM changes
        WHERE site_id = :site
            AND check_number >= (SELECT min(number) FROM checks WHERE site_id = :site AND at >= :year_ago)
            AND kind IN ('removed', 'moved', 'expired', 'left', 'added', 'restored', 'arrived', 'joined')
        UNION ALL
        SELECT page_id, check_number, 0 FROM old_problems
        WHERE page_id BETWEEN :first_page AND :last_page AND presence = 'held'
    ), growth AS (
        SELECT check_number, section, sum(step) AS step
        FROM steps JOIN page_sections USING (page_id) GROUP BY check_number, section
    )
    INSERT INTO section_sizes (site_id, check_number, section, pages)
    SELECT :site, check_number, section,
        coalesce(pages, 0) - sum(step) OVER (PARTITION BY section ORDER BY check_number DESC)
    FROM growth LEFT JOIN tallies ON site_id = :site AND facet = 'language-section' AND name = section
"""


def name_and_count(site: Site) -> None:
    """Fills `page_sections`, and replaces the tallies."""
    listed = Counter[tuple[str, str]]()
    for rows in site.batches(_PAGES):
        named = [(page, section_names(key, site.folder), file) for page, key, file in rows]
        listed.update(names for _, names, file in named if file is not None)
        with_language = [(page, names[1]) for page, names, _ in named]
        bulk.insert(site.connection, "page_sections", ("page_id", "section"), with_language)
    sizes = Counter[tuple[str, str]]()
    for (section, language_section), pages in listed.items():
        sizes["section", section] += pages
        sizes["language-section", language_section] += pages
    site.run("DELETE FROM tallies WHERE site_id = :site AND facet = 'section'")
    tallies = ((facet, name, pages) for (facet, name), pages in sizes.items())
    bulk.insert(site.connection, "tallies", ("facet", "name", "pages"), tallies, site_id=site.id)


def count_back(site: Site) -> None:
    """Fills `section_sizes`, which a loss is measured against."""
    site.run(_SIZES)
