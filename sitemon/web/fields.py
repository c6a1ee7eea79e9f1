"""The keys of the config that the forms offer, in the user's words."""

from sitemon.config.settings import EDITED
from sitemon.config.typed import check_host
from sitemon.notify.chat import service_name
from sitemon.report.words import KINDS
from sitemon.web.forms import NOTHING, STORED, Field

_URL = Field(
    "url",
    "URL",
    "A homepage, or one sitemap. A folder or a page leaves out the rest of the site.",
    example="shop.example",
    required=True,
)
_ROLE = Field(
    "role",
    "Whose site",
    "A competitor’s losses raise no alert. A site that becomes one starts a new history.",
    "choice",
    [("own", "Ours or a client’s"), ("competitor", "A competitor’s")],
)
_TAGS = Field("tags", "Tags", "Such as a client’s name, with commas between them.", "words")

NEW_SITE = (_URL, Field("name", "Name", "Taken from the URL if left empty."), _ROLE, _TAGS)
SITE = (
    _URL,
    _ROLE,
    _TAGS,
    Field("schedule", "Check every", "Such as 30m, 6h or 1d, or a cron line."),
    Field(
        "max_removed",
        "Alert on losing more than",
        "A share such as 10%, or a number of pages. The same goes for broken pages.",
    ),
    Field(
        "protect",
        "Protected pages",
        "If one is removed or breaks, that is an alert. One a line, such as /pricing or /plans/*. "
        f"Empty: the homepage. {NOTHING}: no page.",
        "globs",
    ),
    Field("ignore", "Ignored pages", "One a line, such as /tag/* or *?page=*.", "globs"),
    Field(
        "expect",
        "Elements that pages must have",
        'One a line: the pages, a space and a CSS selector. :contains("Add to cart") finds text.',
        "selectors",
        example="/products/* button.buy",
    ),
    Field("sitemaps", "Further sitemaps", "One a line: URLs, or paths such as /news.xml.", "lines"),
    Field("html_sitemaps", "HTML sitemaps", "Pages whose links count as listed, one a line.", "lines"),
    Field("ignore_sitemaps", "Ignored sitemaps", "One a line, such as /sitemap-tags*.", "globs"),
    Field("probe", "Pages to visit in each check", "A number, 0 for no visits, or all."),
    Field("crawl", "Crawl every", "Such as 1d or 2w, or never. A competitor is not crawled."),
    Field("crawl_limit", "Most URLs in a crawl"),
    Field("user_agent", "User-Agent", example="sitemon’s own"),
    Field(
        "headers",
        "Request headers",
        f"One a line, as Name: value. A saved value shows as {STORED}, which keeps it.",
        "headers",
    ),
)

DESTINATIONS = {
    "email": Field(
        "email", "Send to", "One address a line.", "lines", example="seo@example.com", required=True
    ),
    "webhook": Field(
        "webhook", "Webhook URL", "Gets each result as JSON.", "secret", required=True, check=check_host
    ),
    "apprise": Field(
        "apprise",
        "Chat URL",
        "For Slack, Teams, Discord, ntfy and more, in Apprise’s form: slack://… or ntfys://…, say. "
        "sitemon must be installed with its extra “chat”.",
        "secret",
        required=True,
        check=service_name,
    ),
}
CHANNEL_NAME = Field("name", "Name", "What the channel is called here.")
SEND = Field(
    "send",
    "What to send",
    kind="choice",
    choices=[
        ("important", "What is important, and a digest"),
        ("changes", "Every change and alert"),
        ("alerts", "Alerts only"),
        ("digest", "A digest"),
    ],
)
CHANNEL = (
    SEND,
    Field(
        "sites",
        "Sites",
        f"One a line: a name, a glob such as shop-*, or tag:acme. Empty: all sites. {NOTHING}: no site.",
        "lines",
    ),
    Field(
        "kinds",
        "Changes that cause a message",
        "Only used if “What to send” is “Every change and alert”.",
        kind="choices",
        choices=[
            *((kind.value, words.title) for kind, words in KINDS.items()),
            (EDITED, "Edited on the page"),
        ],
    ),
    Field(
        "schedule", "When a digest goes out", "A cron line, or an interval such as 1d. Empty: Mondays at 8."
    ),
    Field(
        "attach_report",
        "The period’s report",
        "Only for email, and with a digest.",
        "choice",
        [("false", "Not attached"), ("true", "Attached to the digest")],
    ),
)

MAIL_SERVER = (
    Field("host", "Server", example="smtp.example.com", required=True),
    Field("sender", "From address", example="sitemon@example.com", required=True),
    Field(
        "security",
        "Encryption",
        kind="choice",
        choices=[("", "By the port"), ("starttls", "STARTTLS"), ("tls", "TLS"), ("none", "None")],
    ),
    Field("port", "Port", "Empty: 587, or 465 with TLS and 25 with none."),
    Field("username", "User name"),
    Field("password", "Password", kind="password"),
    Field("token_url", "Token URL", check=check_host),
    Field("client_id", "Client ID"),
    Field("client_secret", "Client secret", kind="password"),
    Field("scope", "Scope", "Empty: that of Microsoft 365."),
)
