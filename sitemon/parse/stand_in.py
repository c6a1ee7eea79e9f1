"""Challenge and maintenance pages, which a server sends in place of the real one."""

import re
from collections.abc import Iterable, Sequence

from sitemon.parse.html import TITLE_PARTS

# A page that stands in for the real one has little to say. Words that a real page may have as its title
# count only if it also has hardly a link.
_MAX_STAND_IN_CHARACTERS = 1_500
_MAX_BARE_CHARACTERS = 600
_MAX_BARE_LINKS = 2
_CHALLENGE_TITLE = re.compile(
    r"(?:just a moment|one moment,? please)(?:\.\.\.|…)|attention required!|pardon our interruption\W*"
    r"|checking your browser.*|verify(?:ing)? (?:that )?you are (?:a )?human\W*|(?:human|bot) verification"
    r"|robot (?:check|challenge screen)|vercel security checkpoint|ddos-guard|making sure you.re not a bot!",
    re.IGNORECASE,
).fullmatch
_MAINTENANCE_TITLE = re.compile(
    r"(?:(?:this |our |the )?(?:web)?site (?:is )?|we(?:.re| are) )?(?:(?:currently|temporarily) )?"
    r"(?:(?:under|undergoing|(?:down|closed|offline) for) (?:scheduled )?maintenance"
    r"|maintenance in progress)\W*|(?:we(?:.ll| will) )be (?:right back|back (?:soon|shortly))\W*"
    r"|(?:503 )?service (?:temporarily )?unavailable|wartungsmodus|site en maintenance",
    re.IGNORECASE,
).fullmatch
_BARE_CHALLENGE_TITLE = re.compile(
    r"\W*(?:just a moment|please wait|security check|captcha|are you (?:a )?(?:human|robot)"
    r"|request rejected|too many requests)\W*",
    re.IGNORECASE,
).fullmatch
_BARE_MAINTENANCE_TITLE = re.compile(
    r"\W*(?:(?:site |scheduled )?maintenance(?: mode)?|temporarily unavailable|wartungsarbeiten)\W*",
    re.IGNORECASE,
).fullmatch
_BARE_REFUSAL_TITLE = re.compile(r"\W*(?:access denied|(?:403 )?forbidden)\W*", re.IGNORECASE).fullmatch
_CHALLENGE_TEXT = re.compile(
    r"enable javascript and cookies to continue|(?:verify|confirm)(?:ing)? (?:that )?you are (?:a )?human"
    r"|checking (?:your browser|if the site connection is secure)|incapsula incident"
    r"|enable js and disable any ad blocker|you have been blocked",
    re.IGNORECASE,
).search
_MAINTENANCE_TEXT = re.compile(
    r"(?:down|unavailable|closed|offline) (?:for|due to) (?:\w+ )?maintenance"
    r"|(?:under|undergoing|performing) (?:\w+ )?maintenance",
    re.IGNORECASE,
).search
# Only on the challenge itself: these services add other scripts to ordinary pages.
_CHALLENGE_SCRIPT = re.compile(rb"_cf_chl_opt|captcha-delivery\.com|/sgcaptcha/|px-captcha|gokuProps").search

CHALLENGE, MAINTENANCE = "a challenge page", "a maintenance page"


def stand_in(
    title_and_h1: Iterable[str | None], text: Sequence[str], body: bytes, links: int, status: int
) -> str | None:
    """CHALLENGE, MAINTENANCE, or None for a real page."""
    size = sum(map(len, text))
    if size > _MAX_STAND_IN_CHARACTERS:
        return None
    headings = [part.strip() for heading in title_and_h1 for part in TITLE_PARTS(heading or "")]
    if any(map(_CHALLENGE_TITLE, headings)):
        return CHALLENGE
    if any(map(_MAINTENANCE_TITLE, headings)):
        return MAINTENANCE
    if status == 200 and (size > _MAX_BARE_CHARACTERS or links > _MAX_BARE_LINKS):
        return None
    words = " ".join((*headings, *text))
    if any(map(_BARE_CHALLENGE_TITLE, headings)) or _CHALLENGE_TEXT(words) or _CHALLENGE_SCRIPT(body):
        return CHALLENGE
    if any(map(_BARE_MAINTENANCE_TITLE, headings)) or _MAINTENANCE_TEXT(words):
        return MAINTENANCE
    return CHALLENGE if status == 200 and any(map(_BARE_REFUSAL_TITLE, headings)) else None
