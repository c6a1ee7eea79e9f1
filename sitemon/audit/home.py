"""What the site's address and robots.txt mean for its sitemaps. A local target has no known address."""

from collections.abc import Callable

from sitemon.fetch.survey import STAND_IN_ORIGIN, Survey
from sitemon.model.address import as_key, host_of, origin_of, path_of, site_identity, without_www
from sitemon.parse.robots import Robots

_AGENT = "Googlebot"

ScopeTest = Callable[[str], str | None]  # from a key to why it is out of scope


class Home:
    def __init__(self, survey: Survey, origin: str | None) -> None:
        self._survey = survey
        self._rules: dict[str, Robots | None] = {}
        robots_url = f"{origin or STAND_IN_ORIGIN}/robots.txt"
        self._hosts = {_site_of(robots_url)}
        if survey.client and origin:
            robots_url = survey.client.robots(origin).url
            self._hosts.add(_site_of(robots_url))  # the whole site may redirect to another domain
        self._own_rules = None if survey.robots is None else Robots(survey.robots, robots_url)
        # None if there is no robots.txt to go by
        self.named = set(map(site_identity, self._own_rules.sitemaps)) if self._own_rules else None

    def adopt(self, origin: str) -> None:
        """Take a build folder for the site that most of its pages are on."""
        self._hosts.add(_site_of(origin + "/"))
        self._rules.clear()

    def bars(self, key: str) -> bool:
        origin = origin_of(key)
        if origin not in self._rules:
            if _site_of(key) not in self._hosts:
                return False
            self._rules[origin] = self._rules_of(origin)
        rules = self._rules[origin]
        return rules is not None and not rules.allows(key, _AGENT)

    def _rules_of(self, origin: str) -> Robots | None:
        if self._survey.client is None:
            return self._own_rules
        # The www twin and the other scheme each have a robots.txt of their own.
        file = self._survey.client.robots(origin)
        return Robots(file.text, file.url) if file.text else None

    def scope_test(self, url: str, root_url: str) -> ScopeTest | None:
        """For the pages of the file at `url`, which was reached through the sitemap at `root_url`."""
        if self._survey.client is None:
            return None
        places = [as_key(address) for address in (url, root_url)]
        hosts = self._hosts | set(map(_site_of, places))
        is_secure = places[0].startswith("https:")
        # A sitemap that robots.txt names, itself or through an index, speaks for the whole host.
        folders = tuple(map(_folder_of, places)) if self.named == set() else ("/",)
        start = origin_of(places[0]) + folders[0]

        def problem(key: str) -> str | None:
            if key.startswith(start):
                return None
            if _site_of(key) not in hosts:
                return f"it is on {host_of(key)}, and the sitemap on {host_of(places[0])}"
            if is_secure and key.startswith("http:"):
                return "it has http, and the sitemap https"
            if not (path_of(key) + "/").startswith(folders):
                return f"it is not under {min(folders, key=len)}, where the sitemap is"
            return None

        return problem


def _site_of(url: str) -> str:
    return without_www(host_of(url))


def _folder_of(key: str) -> str:
    return path_of(key).partition("?")[0].rpartition("/")[0] + "/"
