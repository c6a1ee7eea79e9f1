"""What a search engine would object to in a site's sitemaps."""
