"""The XML and HTML parsers take turns. A check that parses no sitemap need not import the former."""

import threading

# lxml takes and gives up the GIL for each tag. Threads that do so side by side need four times as long.
one_parser = threading.Lock()
