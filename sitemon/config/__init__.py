"""The TOML file as validated settings."""
