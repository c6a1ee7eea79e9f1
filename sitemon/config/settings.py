"""The validated settings that the rest of the program reads: a model for each table of the file."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    ValidationInfo,
    field_validator,
)

from sitemon.config import addresses, values
from sitemon.config.addresses import Mailbox
from sitemon.config.secret import Secret, UnsetVariableError, expand, literal
from sitemon.config.timing import Schedule, parse_schedule
from sitemon.config.tokens import Tokens
from sitemon.config.values import Threshold
from sitemon.model.address import glob_matcher, is_loopback, page_key
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError

__all__ = [
    "Channel",
    "Dashboard",
    "General",
    "Schedule",
    "Secret",
    "Site",
    "SiteOptions",
    "Smtp",
    "Threshold",
]

EVERY_PAGE = 1_000_000_000  # `probe = "all"`
EDITED = "edited"  # in a channel's `kinds`: a visit found that a page's content changed

Role = Literal["own", "competitor"]
Send = Literal["alerts", "important", "changes", "digest"]
ROLES, SENDS = get_args(Role), get_args(Send)

_WITH_DIGESTS = ("important", "digest")
_USUAL_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, hide_input_in_errors=True
    )


def _probe(value: object) -> int:
    written = expand(str(value)).strip().lower()
    if written == "all":
        return EVERY_PAGE
    if not (written.isdecimal() and int(written) <= EVERY_PAGE):
        raise ValueError(f'{written!r} is not a whole number of pages, or "all"')
    return int(written)


def _rate(value: object) -> float:
    written = expand(str(value)).strip()
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+", written) and float(written) >= 0.01):
        raise ValueError(f"{written!r} is not a number of requests a second, such as 2 or 0.5, from 0.01 up")
    return float(written)


def _user_agent(value: object) -> object:
    """An empty one lets a site do without that of [defaults]."""
    return None if value == "" else value


class SiteOptions(Table):
    """The keys of a site that [defaults] may set too."""

    role: Annotated[Role, values.one_of(ROLES)] = "own"
    tags: values.Tags = ()
    paused: values.Flag = False
    schedule: values.When = parse_schedule("6h")
    html_sitemaps: tuple[str, ...] = ()
    ignore: values.Globs = ()
    ignore_sitemaps: values.Globs = ()
    protect: values.Globs | None = None  # None: the homepage
    expect: values.Expectations = {}  # by glob, the CSS selectors that its pages must match
    max_removed: values.Limit = Threshold(10, is_percentage=True)
    probe: Annotated[int, BeforeValidator(_probe)] = 100
    follow_up: Annotated[int, values.whole_number(0, EVERY_PAGE)] = 10_000
    crawl: values.IntervalOrNever = timedelta(days=7)  # None: never
    crawl_limit: Annotated[int, values.whole_number(1, EVERY_PAGE)] = 20_000
    confirm_after: values.Duration = timedelta(seconds=5)
    give_up_after: values.Duration = timedelta(days=7)
    timeout: values.Timeout = timedelta(seconds=120)
    retries: Annotated[int, values.whole_number(0, 10)] = 2
    rate: Annotated[float, BeforeValidator(_rate)] | None = None  # requests a second
    obey_robots: values.Flag = True
    user_agent: Annotated[values.HeaderText | None, BeforeValidator(_user_agent)] = (
        None  # None: sitemon's own
    )
    headers: values.Headers = {}  # for the origin of `url` only


class Site(SiteOptions):
    name: str
    url: str  # absolute, and without any password that the user typed into it
    sitemaps: tuple[str, ...] = ()  # likewise, as are the html_sitemaps
    logins: dict[str, Secret] = {}  # origin → Authorization value, from a password typed into a URL
    tokens: Tokens = Tokens()  # the values of the variables that the queries of its URLs name

    @property
    def urls(self) -> tuple[str, ...]:
        """All that the config names."""
        return self.url, *self.sitemaps, *self.html_sitemaps

    @property
    def is_competitor(self) -> bool:
        return self.role == "competitor"

    def selectors_for(self, url: str) -> tuple[str, ...]:
        """Those of `expect` that a page must match, sorted. A competitor's pages need match none."""
        if self.is_competitor or not self.expect or not (key := page_key(url)):
            return ()
        globs = [glob for glob in self.expect if glob_matcher((glob,))(key)]
        return tuple(sorted({selector for glob in globs for selector in self.expect[glob]}))

    def obeys_robots_of(self, origin: str) -> bool:
        return self.obey_robots

    def require_secrets(self) -> None:
        """Raise UsageError now, and not halfway through a check, if a variable is unset."""
        for secret in (*self.headers.values(), *self.logins.values()):
            secret.reveal()


def _mail_host(host: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:]*", host):
        raise ValueError('give only a host name such as "smtp.example.com"; the port is given separately')
    return host


def _sender(value: object) -> Mailbox:
    found = addresses.mailboxes(values.text(value))
    if len(found) > 1:
        raise ValueError("give one email address")
    return found[0]


def _token_url(value: object) -> str:
    url = addresses.secret_url(values.text(value))
    parts = urlsplit(url)
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise ValueError("this would send the client secret unencrypted to another machine; use https://")
    return url


class Smtp(Table):
    host: Annotated[values.Text, AfterValidator(_mail_host)]
    port: Annotated[int, values.whole_number(1, 65_535)] | None = None
    security: Annotated[Literal["starttls", "tls", "none"], values.one_of(_USUAL_PORTS)] | None = None
    username: values.Text | None = None
    password: Annotated[Secret, values.secret()] | None = None
    token_url: Annotated[str, PlainValidator(_token_url)] | None = None
    client_id: values.Text | None = None
    client_secret: Annotated[Secret, values.secret()] | None = None
    scope: values.Text = "https://outlook.office365.com/.default"
    sender: Annotated[Mailbox, PlainValidator(_sender)]

    @property
    def chosen_security(self) -> str:
        return self.security or ("tls" if self.port == _USUAL_PORTS["tls"] else "starttls")

    @property
    def chosen_port(self) -> int:
        return self.port or _USUAL_PORTS[self.chosen_security]

    @field_validator("username")
    @classmethod
    def _login_is_encrypted(cls, username: str | None, info: ValidationInfo) -> str | None:
        host = info.data.get("host")
        if username and host and info.data.get("security") == "none" and not is_loopback(host):
            raise ValueError("the login would go unencrypted to another machine; use STARTTLS or TLS")
        return username


def _recipient(value: object) -> str:
    written = values.as_written(value)
    with suppress(UnsetVariableError):
        addresses.mailboxes(expand(written))
    return written


class Channel(Table):
    name: str
    # As written: a check that sends no mail must not need the variables in here.
    email: Annotated[
        tuple[Annotated[str, BeforeValidator(_recipient)], ...], BeforeValidator(values.as_list)
    ] = ()
    webhook: Annotated[Secret, values.secret(addresses.secret_url)] | None = None
    apprise: Annotated[Secret, values.secret(addresses.apprise_url)] | None = None
    # None: all. Empty: none. `Config.channels` has replaced globs and tags by the names that they match.
    sites: values.Texts | None = None
    send: Annotated[Send, values.one_of(SENDS)] = "changes"
    schedule: values.When = parse_schedule("0 8 * * mon")  # of a digest
    attach_report: values.Flag = False  # the period's report, to a digest
    kinds: Annotated[
        tuple[Annotated[str, values.one_of([*(kind.value for kind in Kind), EDITED])], ...],
        BeforeValidator(values.as_list),
    ] = tuple(kind.value for kind in Kind if kind not in (Kind.RESTAMPED, Kind.EXPIRED))
    timeout: values.Timeout = timedelta(seconds=30)

    @property
    def gets_digests(self) -> bool:
        return self.send in _WITH_DIGESTS

    def covers(self, site: str) -> bool:
        return self.sites is None or site in self.sites

    def recipients(self) -> list[Mailbox]:
        try:
            found = [mailbox for written in self.email for mailbox in addresses.mailboxes(expand(written))]
        except ValueError as error:
            raise UsageError(f"channels.{self.name}.email: {error}") from None
        return list({mailbox.address: mailbox for mailbox in found}.values())

    @field_validator("attach_report")
    @classmethod
    def _can_attach(cls, attach: bool, info: ValidationInfo) -> bool:
        # A key is missing from `data` if it has a mistake of its own.
        is_email, send = info.data.get("email", True), info.data.get("send", "digest")
        if attach and not (is_email and send in _WITH_DIGESTS):
            raise ValueError("the report can be attached only by an email channel that sends a digest")
        return attach


def _host_name(value: object) -> str:
    host = values.text(value).lower()
    if not re.fullmatch(r"(?:[\w.-]+|\[[0-9a-f:]+\])(?::[0-9]+)?", host):
        raise ValueError('give only a host name such as "sitemon.example.com"')
    return host


class Dashboard(Table):
    password: Annotated[Secret, values.secret()] | None = None
    hosts: Annotated[
        tuple[Annotated[str, BeforeValidator(_host_name)], ...], BeforeValidator(values.as_list)
    ] = ()
    allow_private: values.Flag = False  # whether forms may add private addresses despite a password


def _database(value: object, info: ValidationInfo) -> str | Secret:
    target = values.text(value)
    if target.startswith(("postgresql://", "postgres://")):
        return Secret(literal(target), values.key_of(info))
    if "://" in target or "password=" in target:
        raise ValueError('give a file such as "sitemon.db", or a URL that starts with postgresql://')
    return _path(target)


def _path(path: str) -> str:
    if re.search(r"[\x00-\x1f]", path):
        raise ValueError("a backslash in double quotes became a control character; use 'single quotes'")
    return path


def _zone(value: object) -> ZoneInfo:
    name = values.text(value)
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        zones = sorted(available_timezones())
    for zone in zones:
        if zone.lower() == name.lower().replace(" ", "_"):
            return ZoneInfo(zone)
    city = name.lower().replace(" ", "_")
    nearest = next((zone for zone in zones if zone.lower().endswith(f"/{city}")), None)
    nearest = nearest or values.nearest(name, zones)
    hint = f"did you mean {nearest}?" if nearest else 'give a name such as "Europe/Berlin" or "UTC"'
    raise ValueError(f"{name!r} is not a time zone; {hint}")


def _base_url(value: Any) -> str:
    typed = addresses.typed_url(values.as_written(value))
    if typed.login:
        raise ValueError("this goes into every message, so it cannot hold a password")
    return typed.url.rstrip("/")


class General(Table):
    """The keys before the first table."""

    database: Annotated[str | Secret, PlainValidator(_database)] = "sitemon.db"
    report_dir: Annotated[values.Text, AfterValidator(_path)] = "reports"
    timezone: Annotated[ZoneInfo, PlainValidator(_zone)] | None = None
    base_url: Annotated[str, PlainValidator(_base_url)] | None = None
    heartbeat: Annotated[Secret, values.secret(addresses.secret_url)] | None = None
    parallel_checks: Annotated[int, values.whole_number(1, 256)] = 32
