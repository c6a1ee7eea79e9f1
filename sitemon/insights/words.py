"""The words of URLs and titles, and which of them can be part of a topic."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from urllib.parse import unquote, urlsplit

from sitemon.model.address import is_language
from sitemon.model.topic import SitePages, TitledPage

# Not \w, which leaves out the vowel signs of Indic scripts.
_LETTER = r"[^\x00-/:-@\[-`{-\xbf×÷،؟।\u2000-\u2bff\u3000-\u303f\ufe0f\ufffd\U0001f000-\U0001faff]"
words_of = re.compile(f"{_LETTER}+").findall
_TITLE_PARTS = re.compile(r"\s[-–—/]\s|[|·•»›]|::|[:?!]\s").split
_FILE_ENDING = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|pdf|md)$")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ACCENTS = re.compile("(?<=[a-zα-ω])[\u0300-\u036f]+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "ı": "i", "đ": "d", "æ": "ae", "œ": "oe"})
_SPELLED_UMLAUT = re.compile("(?<=[aou])e")
_PLURAL = re.compile(r"(?<=..[xh]|.ss)es$|(?<=..[^s])s$")
# Leaves names such as ir35, b2b and 3d.
_NUMBER_OR_ID = re.compile(r"\d+(?:st|nd|rd|th|s)?$|[qvp]\d+$|(?:\D*\d){3}|(?=.{7}).*\d").match

# Published English lists hold words such as "computer", "fire" and "making", which can be topics.
_ENGLISH = """
about above after again against all also am an and any are aren as at be because been before being below
between both but by can cannot could did didn do does doesn doing don down during each every few for from get
gets got had has have he her here him his how if in into is isn it its just let ll many me might more most
much must my near need needs no nor not now of off on once only or other our out over own per re really same
she should so some such than that the their them then there these they this those through to too under until
up us use using ve versus very via vs was we were what when where which while who whom whose why will with
within without would you your yours one two three four five six seven eight nine ten
"""
# What any site has, and what a headline adds to its subject.
_GENERAL = """
archive archives article articles author authors best blog blogs categories category collection collections
complete contact cookie cookies default doc docs explained faq faqs guide guides home htm html imprint index
insights introducing introduction item items know latest login new news overview page pages part post posts
privacy product products resource resources service services sitemap tag tags terms things tips top ultimate
uncategorized ways welcome www first last next
actualites artikel categoria categorie contacto datenschutz impressum kategorie kontakt nieuws noticias
pagina producto productos produit produits produkt produkte ratgeber seite
"""
_MONTHS = {
    "en": "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec",
    "de": "januar februar märz mai juni juli oktober dezember",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "nl": "januari februari maart mei juni juli augustus oktober",
    "pt": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
}
# Greetings and notices about the firm, which nobody searches for.
_NOTICES = {  # by a word that each has
    "merry": "merry (?:christmas|xmas)",
    "happy": "happy (?:christmas|new year|holidays|easter|thanksgiving|birthday)",
    "greetings": "season ?s greetings",
    "opening": "opening (?:hours|times)",
    "team": "(?:meet|join|joins|from) (?:the|our) team",
    "hiring": "we (?:are|re) hiring",
}
_NOTICE = re.compile(rf"\b(?:{'|'.join(_NOTICES.values())})\b").search
_WORD_OF_A_NOTICE = re.compile("|".join(_NOTICES)).search
_SECOND_LEVEL = ("ac", "co", "com", "gov", "net", "org")


def folded(word: str) -> str:
    """Without accents, since URLs seldom have them."""
    if word.isascii():
        return word
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", word.casefold())).translate(_PLAIN_LETTERS)


def path_parts(url: str) -> list[str]:
    """The steps of a URL's path, in lower case and without a language prefix."""
    path = "".join(url.partition("?")[0].split("/", 3)[3:])
    path = _FILE_ENDING.sub("", unquote(path).lower())
    parts = [part for part in _UUID.sub("", path).split("/") if part]
    return parts[1:] if parts and len(parts[0]) <= 7 and is_language(parts[0]) else parts


def title_parts(title: str | None) -> list[str]:
    return [text for part in _TITLE_PARTS(title.lower()) if (text := part.strip())] if title else []


def is_notice(page: TitledPage) -> bool:
    """By its name alone: a site may have its opening hours in every title."""
    if not _WORD_OF_A_NOTICE(page.url.lower()):  # far quicker than finding its name
        return False
    return any(_NOTICE(" ".join(words_of(name))) for name in path_parts(page.url)[-1:])


def title_boilerplate(whole_titles: Iterable[str | None]) -> list[str]:
    """The parts that many of a site's titles share, the commonest first. That one is its brand."""
    titles = [title_parts(title) for title in whole_titles if title]
    counts = Counter(chain.from_iterable(map(dict.fromkeys, map(reversed, titles))))
    return [part for part, count in counts.most_common(10) if count >= max(2, len(titles) / 2)]


def without_brand(titles: dict[int, str]) -> dict[int, str]:
    """A site's titles without the ending that most of them share."""
    brand = "".join(title_boilerplate(titles.values())[:1])
    ending = re.compile(rf"\s[-–—|·•»]\s+{re.escape(brand)}$", re.IGNORECASE)
    return {page: ending.sub("", title) for page, title in titles.items()}


def brand_finder(sites: Sequence[SitePages], others: Iterable[str]) -> re.Pattern[str]:
    """Finds the sites' names and domains, written as one word or as several."""
    names = {"".join(words_of(name.lower())) for name in chain(others, *map(_names_of, sites))}
    spelled = (
        r"(?:[-_ .+&]{1,3}(?:and[-_ ])?)?".join(map(re.escape, name))
        for name in sorted(names, key=len, reverse=True)
        if 2 < len(name) <= 40
    )
    return re.compile(f"(?<!{_LETTER})(?:{'|'.join(spelled) or '(?!)'})(?!{_LETTER})")


def _names_of(site: SitePages) -> Iterator[str]:
    yield site.name
    labels = (urlsplit(site.url).hostname or "").split(".")[:-1]
    if len(labels) > 1 and labels[-1] in _SECOND_LEVEL:
        labels.pop()
    yield from labels[-1:]


class Vocabulary(dict[str, str]):
    """From a word to the form that its spellings and its plural share; empty if it cannot be a topic."""

    def __init__(self, counts: Counter[str]) -> None:
        """`counts` is a sample of the words, which tells their languages."""
        languages = _languages(counts)
        self._is_german = "de" in languages
        months = " ".join(_MONTHS.get(language, "") for language in languages)
        left_out = chain(_GENERAL.split(), months.split(), *(_function_words()[code] for code in languages))
        self._left_out = {*map(self._plain, left_out)}

    def _plain(self, word: str) -> str:
        return _SPELLED_UMLAUT.sub("", folded(word)) if self._is_german else folded(word)

    def __missing__(self, word: str) -> str:
        plain = self._plain(word)
        if len(word) < 2 or plain in self._left_out or is_number_or_id(word):
            plain = ""
        self[word] = plain[:-3] + "y" if len(plain) > 5 and plain.endswith("ies") else _PLURAL.sub("", plain)
        return self[word]


def is_number_or_id(word: str) -> bool:
    return bool(_NUMBER_OR_ID(word))


@cache
def _function_words() -> dict[str, frozenset[str]]:
    import stopwordsiso

    lists = {code: frozenset(map(folded, stopwordsiso.stopwords(code))) for code in stopwordsiso.langs()}
    return lists | {"en": frozenset(_ENGLISH.split()), "de": lists["de"] | {"fuer", "ueber"}}


def _languages(counts: Counter[str]) -> list[str]:
    """English, and each language that explains several common words which the earlier ones do not."""
    lists, rest = _function_words(), Counter[str]()
    for word in counts.keys() - _GENERAL.split():
        if len(word) > 1 and not is_number_or_id(word):
            rest[folded(word)] += counts[word]
    languages, explained = ["en"], 0
    while True:
        explained += sum(rest.pop(word, 0) for word in lists[languages[-1]])
        known = {code: sorted(rest[w] for w in rest.keys() & words) for code, words in sorted(lists.items())}
        best = max(known, key=lambda code: sum(known[code][:-1]))
        # A few words, such as "car" and "hat", are no sign of a language, however common they are.
        is_main, is_minor = 2 * sum(known[best][:-1]) > explained, 20 * sum(known[best][:-4]) > explained
        if not (is_main or is_minor):
            return languages
        languages.append(best)
