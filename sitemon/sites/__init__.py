"""Which stored history is which site of the config, and who may see it."""
