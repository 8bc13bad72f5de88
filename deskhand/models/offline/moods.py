"""Tell a request from a question, a refusal or a remark."""

import re
from functools import lru_cache
from typing import NamedTuple

from deskhand.models.offline.words import any_of, fold

NEGATION = any_of(r"\w+n't|not|no|never|dont|cannot|nobody|without|non|ne|n(?!°)|pas|jamais|aucune?")
RETRACTION = any_of(r"never ?mind|forget (?:it|that|about|the)|laiss\w+ tomber|(?<!ai )oublie[sz]?|scratch that")
# What may make a request conditional, someone else's, or a correction.
HEDGE = any_of(
    r"if|unless|maybe|might|wait|actually|instead|rather|but|or|except|later|meant?|sorry|o[ou]ps|said|says|told|kidding"
    r"|make it|si|sauf|peut.etre|attend\w*|en fait|finalement|plutot|mais|ou|plus tard|dit|dire|pardon|^non?"
)
MAY_I = any_of("(?:can|could|may) i|possible|any chance|moyen|puis.je|je peux|pourrais")
COURTESY = re.compile(
    r"(?:ok\W+)?(?P<thanks>thanks?(?: you| a lot)?|merci(?: beaucoup)?|bye|au revoir)\W*"
    r"|(?P<hello>hi|hello|hey|good \w+ing|bonjour|bonsoir|salut|)(?: there)?\W*"
)
_BREAK = re.compile(r"[,;:](?!\d)|\s[-–—]\s|\b(?:but|mais|because|parce que?|so|donc|(?:and|et)(?= (?:i|je?)\b))\b")
_OPENING = re.compile(r"^(?:\W|(?:hi|hello|hey|bonjour|ok|yes|oui|and|et|also|then|just|actually|oh|en fait)\b)+")
_POLITE = re.compile(
    r"(?:(?:can|could|would) (?:you|u)|(?:pou\w+|peux).(?:vous|tu)|(?:est.ce que )?(?:vous|tu) p[eo]u\w+)\b"
    r"(?=.*(?:\d|\b(?:th\w\w|it|an?|m\w?\w?|une?|ce\w*|l[ae]?)\b))|.*\b(?:please|svp|plait|speak|talk|parler)\b"
)
_QUESTION = re.compile(
    r"(?:wh(?:at|y|en|ere|ich|o)s?|is|are|am|was|does|did|has|should|if|do (?:i|we|you)|have|can|could|may|will|would"
    r"|any|pourquoi|quand|ou|qui|que?|quel\w*|si|y a|est.ce|\w+[- ](?:je|t.il|on)|faut.il)\b"
)
_CURIOUS = any_of(
    r"(?:to|me) know|wonder\w*|expl[ai]\w+|tell me|how|whether|policy|question|status|savoir|me demande|me dire"
    r"|indiquer|connaitre|politique|quoi|comment|combien|statut|conditions"
)
_WISH = any_of(
    r"please|want|need|like|ll take|veux|voudrais?|souhait\w+|aimerais|merci d\w?|svp|faut|je \w+(?:de|ds|se)"
)
_REFUSAL = re.compile(
    r"^(?:please |surtout |merci de )?(?:do not|don'?t|not?|non|never|ne|n|pas|aucune?|inutile|keep|gardez?)\b"
    r"|(?:n'?t|\bnot|\bnever|\bno) (?:\w+ )?(?:want|need|wish|ask|mean)|\b(?:not to|rather not|keep it|l[ae] garde)\b"
    r"|\b(?:veux|souhaite) (?:pas|plus)\b|\b(?:pas|plus|jamais) (?:besoin|demande|la peine)\b"
)
_SUBJECT = re.compile(
    r"(?:i|we|you|it|s?he|they|my|your|the|this|that|thanks?|je?|nous|vous|on|il|elle|mon|ma|mes|l[ae]?|ce?|ca|merci"
    r"|\w{4,}ed|(?:\S+ ){1,3}(?:is|are|was|has|arrived|est|sont))\b"
)


class Clause(NamedTuple):
    text: str
    mood: str


def _mood(bare: str) -> str:
    if _REFUSAL.search(bare) or RETRACTION.search(bare):
        return "refusal"
    if _CURIOUS.search(bare) or (("?" in bare or _QUESTION.match(bare)) and not _POLITE.match(bare)):
        return "question"
    return "remark" if _SUBJECT.match(bare) and not (_WISH.search(bare) or _POLITE.match(bare)) else "request"


@lru_cache(maxsize=1024)
def clauses(text: str) -> list[Clause]:
    parts = [part for sentence in re.split(r"(?<=[.!?])\s|\n", fold(text)) for part in _BREAK.split(sentence)]
    return [Clause(part, _mood(bare)) for part in parts if (bare := _OPENING.sub("", part))]


def having(text: str, *moods: str) -> str:
    return ", ".join(clause.text for clause in clauses(text) if clause.mood in moods)


def agrees(text: str) -> bool | None:
    """A yes with more to it is no answer."""
    said = re.fullmatch(
        r"(?:(yes|yeah|yep|sure|ok|okay|go ahead|oui|d'accord)|no|nope|non)\W*(?:please|thanks|merci|svp)?\W*",
        fold(text),
    )
    return bool(said[1]) if said else None
