"""The real program, run against a shop, its rivals and a mail server that it starts on loopback."""
