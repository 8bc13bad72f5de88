"""Find the sentences which say that a write was done when nothing shows it. Best effort, from the catalogues' words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from deskhand.state.catalogue import Catalogue, catalogues, plain
from deskhand.state.text import translations

# An end counts only once the next sentence has begun, so more text never moves it.
_END = re.compile(
    r"""(?: (?<![.!?…])[.!?…]++ ["”’»)*_]*+ (?:[ ]?[\[【][^\]】\n]{1,20}[\]】]\.?)*+ [ \t]++ | [。！？]++ | \n\s*+ )
        (?=[^\s\[【»])""",
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?:(?<![\w'’])(?:[^\W\d]|mrs?|ms|dr|st|mme|sra?|nr|vs|ca|approx|bzw|ggf|inkl|incl|ref|réf|núm|art|apt)"
    r"|(?:^|\n|\b(?:am|vom|zum|den|bis) )\s*\d{1,2})$",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;:!.](?=[\s*]|$)|\s[-–]\s|[—¿\n]")
_ID = re.compile(r"(?:#|\b[a-z]+-?)\d{4,}\b", re.IGNORECASE)
_STRING = r'"((?:[^"\\]|\\.)*+)"'
_JSON_ITEM = re.compile(rf'{_STRING}(\s*:\s*(?=("?[^,}}\]"]{{0,20}})))?')
_EMPTY = re.compile(r'"?(?:null|false|no|none|[\[{]|[\W0]*)\s*', re.IGNORECASE)
_MOST_BARE_WORDS = 3


@dataclass(frozen=True)
class _Claim:
    kinds: frozenset[str]  # it is one of these; none for a mere "it is done"
    participle: str


def sentences(text: str) -> list[str]:
    """Pieces that join to `text`. As the text grows, only the last one changes."""
    cuts = [0, *(end.end() for end in _END.finditer(text) if _ends_a_sentence(text, end)), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts) if start < stop]


def _ends_a_sentence(text: str, end: re.Match[str]) -> bool:
    if end[0].rstrip() != ".":
        return True
    before, following = text[max(end.start() - 12, 0) : end.start()], text[end.end()]
    numbered = following.isdigit() and before.lower().endswith(" no")
    return not (following.islower() or numbered or _ABBREVIATION.search(before))


def is_unfounded(sentence: str, done: Sequence[str], read: Sequence[str]) -> bool:
    """Whether `sentence` says that a write was done, and neither the thread's writes nor what was read shows it.

    A text of `done` has the write's name and description, then its arguments and result as JSON.
    """
    claims = list(_claims(sentence))
    if receipt := _receipt(sentence):
        claims, read = [*claims, receipt], ()
    if not claims:
        return False
    if ids := [name.lstrip("#").lower() for name in _ID.findall(sentence)]:
        done, read = ([text for text in texts if any(name in text.lower() for name in ids)] for texts in (done, read))
    writes = [_named(plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.partition("{")[0]))) for text in done]
    # A write of no kind that we know may be of any.
    claims = [c for c in claims if not any(c.kinds & kinds or not (c.kinds and kinds) for kinds in writes)]
    for shown in (shown for text in (*done, *read) for shown in _shown(text)):
        if not claims:
            break
        claims = [c for c in claims if not (c.kinds & shown.kinds if c.kinds else c.participle == shown.participle)]
    return bool(claims)


def _receipt(sentence: str) -> _Claim | None:
    label, colon, what = sentence.partition(":")
    labels = {plain(receipt.partition("{")[0]) for receipt in translations("succeeded")}
    # What a receipt tells of is named by its first word.
    return _Claim(_named(plain(what).partition(" ")[0]), "") if colon and plain(label) in labels else None


def _claims(sentence: str) -> Iterator[_Claim]:
    clauses = [plain(clause) for clause in _CLAUSE_END.split(sentence)]
    if "?" in sentence:
        clauses = [clause for clause in clauses if clause][:-1]
    for words in catalogues().values():
        participles = words.pattern(*(key for key in words.words if key.partition(".")[0] == "done"))
        conditional = False
        for clause in clauses:
            for found in participles.finditer(clause):
                before, after = clause[: found.start()], clause[found.end() :]
                alone = clause == plain(sentence)
                if _is_asserted(words, before, after, conditional, alone) and not words.pattern("awaiting").search(
                    clause
                ):
                    kinds = (
                        _kinds(words, "done", found[0]) or _kinds(words, "name", before) or _kinds(words, "name", after)
                    )
                    yield _Claim(kinds, found[0])
            conditional = conditional or bool(words.pattern("condition").match(clause))


def _is_asserted(words: Catalogue, before: str, after: str, conditional: bool, alone: bool) -> bool:
    """Whether the participle between `before` and `after` is told as a fact."""
    if words.pattern("negation", "condition", "hedge").search(before):
        return False
    lead = " ".join(words.pattern("adverb").sub("", before).split())

    def follows(key: str) -> bool:
        pattern = words.pattern(key)
        starts = (word.start() for text in (lead, before) for word in re.finditer(r"\S+", text))
        return any(pattern.fullmatch(text, start) for start in set(starts) for text in (lead, before.strip()))

    if follows("i_did"):
        return True
    if conditional:
        return False
    ends = not words.pattern("adverb").sub("", after).strip()
    bare = alone and len(lead.split()) <= _MOST_BARE_WORDS and not words.pattern("present").search(lead)
    return follows("was_done") or (ends and (bare or follows("is_done")))


def _kinds(words: Catalogue, role: str, text: str) -> frozenset[str]:
    keys = (key for key in words.words if key.startswith(f"{role}."))
    return frozenset(key.partition(".")[2] for key in keys if words.pattern(key).search(text))


def _named(text: str) -> frozenset[str]:
    return frozenset(kind for words in catalogues().values() for kind in _kinds(words, "name", text))


def _shown(text: str) -> Iterator[_Claim]:
    """What a result or a person says was done. A refund policy shows no refund, nor does `"refunded": 0`."""
    items = _JSON_ITEM.findall(text) if text.lstrip().startswith(("{", "[", '"')) or '{"' in text else [(text, "", "")]
    for string in {string for string, is_key, value in items if not (is_key and _EMPTY.fullmatch(value))}:
        for sentence in sentences(string.replace("\\n", "\n")):
            yield from _claims(sentence)
    for string, is_key, value in set(items):
        name = plain(string)
        if is_key and not _EMPTY.fullmatch(value):  # "refunded_at": "2026-03-01"
            yield from _claims(name.partition(" ")[0])
        elif not is_key and name.isalpha():  # "type": "refund"
            yield _Claim(frozenset({name}), name)
