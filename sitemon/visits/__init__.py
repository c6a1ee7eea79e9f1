"""Which pages to visit, the visits themselves, and what they mean."""
