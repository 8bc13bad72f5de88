"""Compare English and French texts, by their words and by their meaning."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from deskhand.knowledge.embeddings import small_embeddings

_ENGLISH = """a about after all also am an and any are as at be because been but by can could d did do does for from
get had has have he hello hey hi how i if in into is it its just kindly like ll m me much my need no not now of on or
our please s she should so some t than thank thanks that the their them then there these they this those to up us ve
want was we were what when where which who why will with would you your ahead give go let make tell pls u actually
sorry oh ok yes"""
_FRENCH = """ai aimerais au aux avec avez avoir besoin bonjour c ca car ce ces cet cette comme comment dans de des du
elle en est et ete etre faire fait il ils j je l la le les leur ma mais merci mes moi mon n ne nos notre nous ou par
parce pas peut peux plait pour pourquoi pourriez pouvez puis qu quand que quel quelle quelles quels qui quoi sa se ses
si son sont souhaite suis sur svp stp te tu un une veuillez veux vos votre voudrais vous y bien vouloir dois oui"""
STOP_WORDS = frozenset(f"{_ENGLISH} {_FRENCH}".split())
# What any desk's tools do, so that English names meet French requests.
_SYNONYMS = """delete deletion remove erase supprimer suppression effacer|cancel annuler annulation
|create open raise ouvrir ouvre creer creez|search find look chercher recherche trouver|add ajouter|buy purchase acheter
|show list see voir afficher montrer|send submit soumettre|check verifier|status statut etat|day jour|account compte
|human person someone somebody agent humain personne quelqu conseiller advisor manager supervisor responsable
|low basse faible|medium normal moyenne|high haute elevee|urgent urgence|priority severity gravite"""


@lru_cache(maxsize=1024)
def fold(text: str) -> str:
    """Lower case without accents, character for character, so that positions hold."""
    return "".join(unicodedata.normalize("NFD", char)[0].lower()[0] for char in text).replace("’", "'")


def _cut(word: str) -> str:
    return re.sub(r"(?<=...)(?:ing|ees?|ed|e[rsz]?|s)$", "", word)[:6] if word.isalpha() else word


_MEANINGS = {_cut(word): _cut(line.split()[0]) for line in _SYNONYMS.split("|") for word in line.split()}


def stems(text: str) -> list[str]:
    return [_MEANINGS.get(_cut(w), _cut(w)) for w in re.findall(r"[^\W_]+", fold(text)) if w not in STOP_WORDS]


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


def spaced(name: str) -> str:
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().removeprefix("workflow ")


@lru_cache(maxsize=1024)
def _vectors(*texts: str) -> NDArray[np.float64]:
    return np.array(small_embeddings().embed_documents(list(texts)))


def similarities(text: str, others: Sequence[str]) -> list[float]:
    """The embedding model finds any two French texts alike, so that direction is taken out."""
    axis = np.subtract(*_vectors(_FRENCH, _ENGLISH))
    rows = np.vstack([_vectors(text), _vectors(*others)])
    rows -= np.outer(rows @ axis / (axis @ axis), axis)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return list(rows[1:] @ rows[0])
