"""Tell English from French, and read a bare yes or no."""

import re
from collections.abc import Mapping
from typing import Any, Literal

Language = Literal["en", "fr"]

# Frequent words that belong to one of the two languages alone.
_ENGLISH = """the is are was were my your i you it what how when where which who why can could do does did
    to of for with and not please want would have has this that hello hi thanks thank yes no in be from"""
_FRENCH = """le la les un une des du de est sont mon ma mes votre vos je j vous il elle nous que qu quel
    quelle quels quelles quoi qui comment combien quand pourquoi pour avec et pas ne veux ai ce cette c l au
    aux en dans sur par puis peut bonjour salut merci oui non moi svp ou"""
_WORDS = {"en": frozenset(_ENGLISH.split()), "fr": frozenset(_FRENCH.split())}
_ACCENTED = re.compile("[àâçéèêëîïôùûœ]")
_ASKS = re.compile(
    r"\?|^\W*(?:who|what|where|when|why|how|which|is|are|do you|does|can|tell me"
    r"|qui|que|qu|quel(?:le)?s?|o[uù]|quand|pourquoi|comment|combien|est.ce|\w+-(?:vous|je|on|il))\b",
    re.IGNORECASE,
)
_ANSWERS = {"yes": True, "oui": True, "no": False, "non": False}


def stated_language(context: Mapping[str, Any]) -> Language | None:
    """`context["language"]`, if it is one of ours."""
    stated = str(context.get("language") or "").lower()[:2]
    return "fr" if stated == "fr" else "en" if stated == "en" else None


def detect_language(text: str, default: Language = "en") -> Language:
    """The language of `text`, or `default` where it gives no sign."""
    words = re.findall(r"\b[^\W\d_]+\b", text[:2000].lower())  # not the letters inside an id
    english = sum(word in _WORDS["en"] for word in words)
    french = sum(1 if word in _WORDS["fr"] else 0.6 * bool(_ACCENTED.search(word)) for word in words)
    if english == french:
        return default
    return "fr" if french > english else "en"


def is_question(text: str) -> bool:
    return len(text.split(maxsplit=2)) > 2 and bool(_ASKS.search(text))


def yes_or_no(text: str) -> bool | None:
    """True or False for a bare yes or no; None for anything else."""
    return _ANSWERS.get(re.sub(r"[.!]$", "", text.strip()).strip().lower())


def asks_something(text: str) -> bool:
    return "?" in text
