"""Rank the tools that a message may ask for."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from deskhand.models.offline.fields import fields, identifiers
from deskhand.models.offline.moods import HEDGE, MAY_I, NEGATION, clauses, having
from deskhand.models.offline.values import DATE, numbers
from deskhand.models.offline.words import fold, similarities, spaced, stems
from deskhand.state.replies import Source
from deskhand.state.specs import ToolSpec

_ENOUGH = 0.55  # when no passage competes
_UNDOING = set(stems("delete cancel withdraw retirer"))
_VALUES = set(stems("euro eur one two three four five deux trois quatre cinq x until jusqu number numero"))


def _plain(text: str) -> str:
    """Without values, which make unlike requests look alike."""
    return " ".join(word for word in text.split() if not re.search(r"[\d@]", word))


@lru_cache(maxsize=4096)
def _words(text: str) -> set[str]:
    return set(stems(_plain(DATE.sub(" ", fold(text))))) - _VALUES


def _phrases(tool: ToolSpec) -> list[str]:
    return [spaced(tool.name), *filter(None, map(_plain, (tool.description.partition(". ")[0], *tool.examples)))]


def _own(tool: ToolSpec) -> set[str]:
    """The words with which its name and its examples ask."""
    firsts = (c.text for e in tool.examples for c in [c for c in clauses(e) if c.mood != "remark"][:1])
    return _words(spaced(tool.name)).union(*map(_words, firsts))


def _labels(tool: ToolSpec) -> set[str]:
    return _words(" ".join(f"{spaced(f.name)} {[*f.choices.values()]}" for f in fields(tool)))


def left_over(tool: ToolSpec, text: str) -> set[str]:
    return _words(text) - _own(tool) - _labels(tool)


class Choice:
    def __init__(self, tools: dict[str, ToolSpec], text: str) -> None:
        self._tools, self._text, self._folded = [*tools.values()], text, fold(text)
        counts = {n: Counter(w for p in (spaced(n), *_phrases(t)) for w in _words(p)) for n, t in tools.items()}
        uses = {name: {word: min(count, 4) / 4 for word, count in own.items()} for name, own in counts.items()}
        self._weights: dict[str, dict[str, float]] = {  # how surely a word points to a tool
            name: {word: use**1.5 / sum(other.get(word, 0) for other in uses.values()) for word, use in own.items()}
            for name, own in uses.items()
        }

    def _score(self, tool: ToolSpec, text: str) -> float:
        known, words = self._weights[tool.name], _words(text)
        if not words:
            return 0
        weights = sorted((known.get(word, 0) for word in words), reverse=True)
        meaning = max(similarities(_plain(text), _phrases(tool)))
        return 0.8 * meaning + 0.3 * weights[0] + 0.15 * sum(weights[1:3]) + 0.2 * len(words & set(known)) / len(words)

    def _fit(self, tool: ToolSpec) -> float:
        """A typed value speaks for the tools that take it."""
        kinds = {field.kind for field in fields(tool) if field.required}
        typed, own = (
            {v for t in tools for f in fields(t) if f.kind == "id" for v in identifiers(f, self._text)}
            for tools in (self._tools, [tool])
        )
        if typed:
            return 0.25 if own == typed else 0.1 if "prose" in kinds or (own and "id" in kinds) else -0.4
        given = ("date" in kinds and DATE.search(self._folded)) or ("number" in kinds and numbers(self._folded))
        return -0.05 if "id" in kinds else 0.25 * bool(given)

    def names(self, tool: ToolSpec, text: str) -> set[str]:
        words = _words(text) & _own(tool) - (_labels(tool) - _words(spaced(tool.name)))
        return {word for word in words if self._weights[tool.name].get(word, 0) >= 0.2}

    def undoes(self, tool: ToolSpec, *, unnamed: bool = False) -> bool:
        """As in "cancel my leave", where the tool books leave."""
        parts = re.split(", | and | et ", having(self._text, "request", "question" if unnamed else "request"))
        after = [w[at + 1 :] for w in map(stems, map(_plain, parts)) for at in range(len(w[:2])) if w[at] in _UNDOING]
        is_named = any(self.names(tool, self._text) & set(rest) or (unnamed and not rest) for rest in after)
        return is_named and not (tool.read_only or _own(tool) & _UNDOING)

    def is_plain(self, tool: ToolSpec) -> bool:
        """One clause asks for it in its own words alone, and the rest can only be a reason."""
        said, kinds = clauses(self._text), {field.kind for field in fields(tool)}
        heads = (c.text for c in said if c.mood == "request" and not left_over(tool, c.text))
        head = next((text for text in heads if self.names(tool, text)), "")
        verbs = {word for phrase in _phrases(tool) for word in stems(phrase)[:1]}
        wanted = having(self._text, "request").replace(head, "")
        return bool(verbs & _words(head)) and not (
            HEDGE.search(self._folded)
            or having(self._text, "question", "refusal")
            or NEGATION.search(head)
            or self._fit(tool) < -0.1
            or ("date" not in kinds and DATE.search(head))
            or (not kinds & {"number", "integer", "date"} and numbers(head))
            or ("prose" not in kinds and left_over(tool, self._text))
            or not (any(f.required for f in fields(tool)) or len(_words(head)) > 1 or tool.name in head)  # "Delete it"
            or any(self.names(t, wanted) - _own(tool) for t in self._tools if not t.read_only)
        )

    def _ranked(self, text: str, *, reads: bool) -> list[tuple[float, ToolSpec]]:
        parts, ranked = [text, *(c.text for c in clauses(self._text) if c.mood == "request")][:5], []
        for tool in (tool for tool in self._tools if tool.read_only == reads and text):
            scores = [self._score(tool, part) for part in parts]
            ranked.append(((3 * max(scores) + scores[0]) / 4 + self._fit(tool) + 0.3 * self.is_plain(tool), tool))
        return sorted(ranked, key=lambda pair: -pair[0])

    def writes(self, *, spoken_of: bool = False) -> list[tuple[float, ToolSpec]]:
        """The likeliest first. "Can I...?" asks for one only beside a value."""
        may_i = MAY_I.search(self._folded) and (re.search(r"\d", self._text) or DATE.search(self._folded))
        text = having(self._text, "request", "remark", "question" if may_i or spoken_of else "request")
        return [(score, tool) for score, tool in self._ranked(text, reads=False) if score >= _ENOUGH - 0.15]

    def best(self, passages: Sequence[Source]) -> ToolSpec | None:
        wanted = having(self._text, "request", "question", "remark")
        words, personal = (
            _words(wanted),
            having(self._text, "request") or re.search(r"\b(?:my|mon|ma|mes|me)\b", wanted),
        )
        held = max((len(words & _words(f"{p.section} {p.content}")) for p in passages), default=0)
        needed = _ENOUGH + (0.2 if personal else 0.5) * held / max(len(words), 1)
        score, read = next(iter(self._ranked(wanted, reads=True)), (0, None))
        looks_up = bool(read and self._fit(read) > 0)
        for high, write in self.writes()[:1]:
            named = self.names(write, wanted)
            margin = 0.15 * (bool(named) - bool(read and self.names(read, wanted))) - 0.1 * (looks_up and not named)
            if high >= max(score - margin, _ENOUGH if named else needed - 0.15):
                return write
        spoken_of = max((high for high, _ in self.writes(spoken_of=True)), default=0)
        return read if looks_up or score >= max(needed, spoken_of - 0.1) else None
