"""Read a tool's arguments. A field gets None if not spoken of, [] if in doubt, and [None] to be left out."""

import re
from datetime import date
from typing import Any

from deskhand.models.offline.choice import left_over
from deskhand.models.offline.fields import Field, fields, identifiers
from deskhand.models.offline.moods import NEGATION, agrees, clauses
from deskhand.models.offline.values import dates, numbers, wrong_currency
from deskhand.models.offline.words import any_of, fold, spaced, stems
from deskhand.state.specs import ToolSpec

Found = dict[str, list[Any]]
Values = list[Any] | None

_BOUNDS = {
    "max": r"\b(?:under|below|less than|up to|at most|max\w*|moins de|and|et) ",
    "min": r"\b(?:over|above|more than|at least|between|plus de|au moins|entre) ",
}
_VAGUE = any_of(
    r"each|per|twice|times|plus|minus|less|more|half|partial\w*|part of|split|tip|some|few|couple|pairs?|dozen|hundred"
    r"|a night|shipping|difference|chacune?|chaque|par|fois|moins|moitie|parti\w+|pourboire|paires?|cents?|port|la nuit"
)
_DENIED = re.compile(r"\b(?:not|pas|instead of|au lieu d[eu]) (?:(?:the|l[ae]|order|commande|very|tres) )*\S+")
_ALL = any_of(r"all|whole|full|everything|entire\w*|tou[st]e?s?|total\w*|integral\w*|complet")


class Reading:
    def __init__(self, tool: ToolSpec, typed: str, before: Found | None, asked: str | None) -> None:
        self.tool, self.typed, self.before, self.asked = tool, typed, before, asked
        self.text = _DENIED.sub(lambda denied: " " * len(denied[0]), fold(typed))  # "3, not 2"
        self.kept = "".join(" " if a == " " else b for a, b in zip(self.text, typed, strict=True))
        self.left, self.fields = left_over(tool, typed), {field.name: field for field in fields(tool)}
        self.declines = NEGATION.search(fold(typed))

    def found(self, today: date, language: str) -> Found:
        found: Found = {}
        for name, field in self.fields.items():
            asked, values = name == self.asked, None
            match field.kind:
                case "id":
                    values = self._id(field, asked)
                case "email":
                    values = re.findall(r"[\w.+-]{1,64}@[\w.-]+\.\w+", self.kept) or None
                case "date":
                    values = self._date(name, today, language)
                case "number" | "integer":
                    values = self._number(field, asked)
                case "enum":
                    values = self._choice(field, asked)
                case "prose" if field.required:
                    values = self._prose(field)
                case "boolean" if asked or set(stems(spaced(name))) <= set(stems(self.typed)):
                    values = [] if agrees(self.typed) is None else [agrees(self.typed)]
                case _ if asked:
                    values = [self.typed]
                case "query":
                    values = self._query()
                case "name" if self.tool.read_only and field.required:
                    values = re.findall(r"(?<=[\w,:] )[A-ZÀ-Ý][\w-]+(?: [A-Z][\w-]+)*", self.typed)
            if values is not None and not (values and field.kind == "id" and values in found.values()):
                found[name] = values
        return found

    def _id(self, field: Field, asked: bool) -> Values:
        prefix = "".join(identifiers(field, " ".join(self.tool.examples))[:1]).rstrip("0123456789")  # for bare digits
        found = identifiers(field, self.kept, asked=asked and " " not in self.kept and not self.declines)
        found = found or identifiers(field, re.sub(r"(?<![\w-])#?(?=\d{5})", prefix, self.kept))
        if not (found or field.required):
            spoken_of = set(stems(spaced(field.name))) & set(stems(self.typed))
            return [None] if asked and self.declines else [] if spoken_of else None
        other = re.search(r"\b(?:other|autre)\b", self.text) and not (asked or self.tool.read_only)
        return [] if other else found or ([] if identifiers(field, self.typed) else None)

    def _date(self, name: str, today: date, language: str) -> Values:
        names = [each for each, field in self.fields.items() if field.kind == "date"]
        place, first = names.index(name), (self.before or {}).get(names[0])
        start = date.fromisoformat(first[0]) if name == self.asked and place and first else None
        one_day = re.search(r"\b(?:same|meme|(?:a|one|that) day|un (?:seul )?jour|journee)\b", self.text)
        days = dates(self.text, today, language, start)
        if days and len(days) == len(names):
            return [str(days[place])]
        if self.asked in names:
            return [*map(str, days or ([start] if start and one_day else []))] if name == self.asked else None
        if days and names[1:] and self.before is None and not re.search(r"until|till|jusqu", self.text):
            return [str(days[0])] if not place or one_day else []
        return None if days == [] and not (self.before and names[1:] and numbers(self.text)) else []

    def _number(self, field: Field, asked: bool) -> Values:
        ids = [v for f in self.fields.values() if f.kind == "id" for v in identifiers(f, self.kept)]
        found, is_count = [n for n in numbers(self.text) if str(n[0]) not in ids], field.kind == "integer"
        if bound := re.match(r"(min|max)(?:imum)?\b", spaced(field.name)):
            return [n for n, _, before, _ in found if re.search(_BOUNDS[bound[1]] + "$", before)] or None
        if self.tool.read_only:
            return [n for n, *_ in found if field.required] or None
        vague = "%" in self.text or _VAGUE.search(self.text) or wrong_currency(field, self.typed)
        if (
            not found
            and is_count
            and re.search(r"\bune?\b" if asked else r"\b(?:an?|une?) (?:\w+ )?[a-z]+-?\d", self.text)
        ):
            return [] if vague else [1]
        if asked and (found[1:] or vague or not found):
            return [None] if not (field.required or found or vague) and _ALL.search(self.text) else []
        # What may be left out is a part of a whole, and any other word may name that part.
        said = [c for c in clauses(self.text) if numbers(c.text) or c.mood == "request"]
        unread = not field.required and any(left_over(self.tool, c.text) or c.mood != "request" for c in said)
        if not found:
            spelled = re.search(r"\beuros?\b", self.text) or len(numbers(fold(self.typed))) > len(numbers(self.text))
            return [] if spelled or (unread and self.before is None) or (vague and not self.asked) else None
        value, money, before, after = found[0]
        fits = (
            not (money or re.search(r"\b(?:to|a) $", before))
            if is_count
            else money or not stems(re.split(r"\b\W|,", after.strip())[0])
        )
        return [value] if asked or (fits and not (found[1:] or vague or unread)) else []

    def _choice(self, field: Field, asked: bool) -> Values:
        def named(text: str) -> list[Any]:
            return [
                c for c, names in field.choices.items() if any(set() < set(stems(n)) <= set(stems(text)) for n in names)
            ]

        found, words = named(self.text), stems(self.text)
        if self.tool.read_only:
            return found or None
        if asked:
            return found or ([None] if self.declines and not field.required else [])
        if any(NEGATION.search(c.text) and named(c.text) for c in clauses(self.typed)):
            return []
        # A scale's words are ordinary ones too, as in "low disk space".
        near = [word for at, word in enumerate(words) if stems(field.name)[0] in words[max(at - 1, 0) : at + 2]]
        if found:
            return [] if {"low", "medium", "high"} & set(found) - set(named(" ".join(near))) else found
        # An unknown word may be one more name of a choice.
        return [] if self.left and self.before is None and any(n[1:] for n in field.choices.values()) else None

    def _prose(self, field: Field) -> Values:
        """The whole message, unless it only asks."""
        earlier, asked = (self.before or {}).get(field.name, []), self.fields.get(self.asked or "")
        chooses = any(self._choice(f, False) for f in self.fields.values() if f.choices and "low" not in f.choices)
        tells = (
            len(self.left) > (field.name != "reason")
            or chooses
            or (asked and asked.kind == "prose")
            or "summary" in field.name
        )
        text = " ".join([*earlier, self.typed])[: field.schema.get("maxLength")]
        return [text] if (tells or earlier) and len(text) >= field.schema.get("minLength", 1) else None

    def _query(self) -> Values:
        asking = stems(
            f"{self.tool.name} show buy sell vendez euro dollar {[[*f.choices] for f in self.fields.values()]}"
        )
        text = re.sub(rf"(?i)(?:{'|'.join(_BOUNDS.values())})[€$£]?\d[\d.,]*", " ", self.typed)
        kept = [word for word in re.findall(r"\w+", text) if set(stems(word)) - set(asking)]
        return [" ".join(kept)] if kept else None
