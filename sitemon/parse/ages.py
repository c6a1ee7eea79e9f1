"""Ages such as "3 hours ago", which change while nobody edits the page."""

import re
from functools import lru_cache

_UNIT = (
    r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|wk|month|mo|year|yr|moment)s?|[smhdwy]"
    r"|sekunden?|minuten|stunden?|tag(?:en)?|wochen?|monat(?:en)?|jahr(?:en)?"
    r"|(?:seconde|heure|jour|semaine|an)s?|mois|(?:segundo|minuto|hora|d[ií]a|semana|a[ñn]o)s?|m[eê]s(?:es)?"
    r"|second[oi]|minuti|or[ae]|giorn[oi]|settiman[ae]|mes[ei]|ann[oi]"
    r"|seconden|minuut|uur|uren|dag(?:en)?|weken|maand(?:en)?|jaar)\b\.?"
)
_SPAN = rf"(?:\d{{1,3}} ?|(?:an?|one|a few|eine[mr]|un[ae]?|uma?|een) ){_UNIT}"
AGE = (
    rf"(?:\b(?:(?:about|over|almost|less than) )?(?:{_SPAN},? (?:and )?){{1,3}}(?:ago|fa|geleden)\b"
    rf"|\b(?:vor|il y a|hace|há) {_SPAN}"
    r"|\b(?:just now|moments ago|today|yesterday|last (?:week|month|year)|gerade eben|heute|gestern)\b"
    r"|\b\d{1,3} \w{3,7} (?:назад|temu)\b|\d{1,3} ?(?:秒|分钟?|時間|小时|日|天|週間|周|[かヶ个]月|年)前)"
)
_AGES = f"(?i){AGE}"  # slow to compile, so that waits for its first use
_MAX_CACHED = 2_000  # characters


def without_ages(text: str) -> str:
    """For comparing. It is never shown."""
    return _cached(text) if len(text) <= _MAX_CACHED else re.sub(_AGES, "#", text)


@lru_cache(maxsize=4096)  # comparing two versions of a page asks for each block several times
def _cached(text: str) -> str:
    return re.sub(_AGES, "#", text)
