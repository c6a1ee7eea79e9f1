"""The commented file that `init` writes."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import quote, urlsplit

from sitemon.config.addresses import TypedUrl, literal_url
from sitemon.config.secret import literal
from sitemon.config.validate import toml_key
from sitemon.model.address import site_identity, without_www

_HEAD = """\
# sitemon's settings. Relative paths start at this file's folder.
# Any text may name an environment variable: "${NAME}".

database = "sitemon.db"
report_dir = "reports"
# timezone = "Europe/Berlin"        # for cron lines and shown times; default: this machine's

[defaults]                          # for every site that does not say otherwise
schedule = "6h"                     # for `sitemon run`: an interval, or a cron line such as "0 7 * * *"
max_removed = "10%"                 # losing more pages is an alert; or a number of pages
"""
_SITE_OPTIONS = """\
# protect = ["/", "/pricing"]       # losing any of these is an alert; default: the homepage
# ignore = ["/tag/*", "*?page=*"]   # pages to leave out
"""
_EXAMPLE_SITE = """\
# Add a table like this for each site.
# [sites.shop]
# url = "https://shop.example"      # a site, a folder of one, or one sitemap
"""
_CHANNELS = """\
# To get messages, fill in a channel, then try it with `sitemon notify --test`.

# [smtp]
# host = "smtp.example.com"
# port = 587
# security = "starttls"             # or "tls", "none"
# username = "sitemon"
# password = "${SMTP_PASSWORD}"
# sender = "sitemon@example.com"

# [channels.team]
# email = ["seo@example.com"]       # or webhook = "https://…", or apprise = "slack://…"
# send = "important"                # alerts and unusual events at once, all else in a weekly digest
"""


def starter_config(urls: Sequence[str], stored_urls: Mapping[str, str] | None = None) -> str:
    """A valid config with a site for each distinct URL. Raises UsageError for a bad one."""
    tables: dict[str, str] = {}
    for typed in {site_identity(typed.url): typed for typed in map(literal_url, urls)}.values():
        name = free_name(typed.url, {*tables, *names_of_others(typed.url, stored_urls or {})})
        tables[name] = _site_table(name, typed)
    first, *others = tables.values() or [_EXAMPLE_SITE]
    return "\n".join([_HEAD, first + _SITE_OPTIONS, *others, _CHANNELS])


def empty_config() -> str:
    """For a first edit to add to."""
    return "\n".join([_HEAD, _CHANNELS])


def names_of_others(url: str, stored_urls: Mapping[str, str]) -> set[str]:
    """The names under which the database has the history of another URL."""
    identity = site_identity(url)
    return {name for name, stored in stored_urls.items() if site_identity(stored) != identity}


def free_name(url: str, taken: Collection[str]) -> str:
    parts = urlsplit(url)
    host = without_www(parts.hostname or "")
    if re.fullmatch(r"[0-9.]+|.*:.*", host):
        short = whole = "site"
    else:
        short, whole = host.partition(".")[0], host.replace(".", "-")
    folder = "".join(f"-{segment}" for segment in parts.path.split("/") if re.fullmatch(r"[\w-]+", segment))
    # A name such as "de" or "m" would say nothing.
    candidates = [short + folder] * (len(short) > 2) + [whole + folder]
    candidates += [f"{whole}{folder}-{number}" for number in range(2, len(taken) + 2)]
    return next(name for name in candidates if name not in taken)


def _site_table(name: str, typed: TypedUrl) -> str:
    url, note = literal(typed.url), ""
    if typed.login:
        variable = "SITE_" + re.sub(r"[^A-Z0-9]", "_", name.upper()) + "_PASSWORD"
        user, _, password = typed.login.partition(":")
        # A login without a password is a token, and so is itself the secret.
        login = f"{quote(user, safe='')}:${{{variable}}}" if password else f"${{{variable}}}"
        url = url.replace("://", f"://{login}@", 1)
        note = f"# The password is not kept in this file: set {variable} where sitemon runs.\n"
    return f"[sites.{toml_key(name)}]\n{note}url = {json.dumps(url, ensure_ascii=False)}\n"
