"""What stored pages say about a site: its topics, and the URLs that come in patterns."""
