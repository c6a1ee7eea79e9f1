"""What stored pages say about a site: its topics, and the addresses that come in patterns."""
