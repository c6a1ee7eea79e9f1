"""The real program, run against a shop and a mail server that it starts on loopback."""
