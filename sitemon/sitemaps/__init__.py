"""Finding a site's sitemaps, and downloading all that they lead to."""
