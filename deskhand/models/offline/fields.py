"""A tool's arguments, each with the kind of value that it holds."""

import re
from functools import cache
from typing import Any, NamedTuple

from pydantic_core import SchemaError, SchemaValidator, core_schema

from deskhand.models.offline.words import spaced, stems
from deskhand.state.specs import ToolSpec

_KINDS = {
    "email": r"e?mail$",
    "date": r"\bdate\b(?! time)",
    "id": r"\b(?:id|sku|code|number|ref|reference)$",
    "query": r"\b(?:query|keywords?|words|terms?|search|question|q)$",
    "prose": r"\b(?:reason|title|subject|description|summary|message|text|body|details|comment|note)$",
}


class Field(NamedTuple):
    name: str
    schema: dict[str, Any]
    kind: str
    required: bool
    many: bool

    @property
    def choices(self) -> dict[Any, list[str]]:
        """Each with its names. The description may give more: "clothing (vêtements)"."""
        glosses = dict(re.findall(r"(\w+) \((.+?)\)", self.schema.get("description", "")))
        return {c: [spaced(str(c)), *filter(None, glosses.get(c, "").split(", "))] for c in self.schema.get("enum", ())}


def fields(tool: ToolSpec) -> list[Field]:
    def resolve(schema: dict[str, Any]) -> dict[str, Any]:
        schema = schema | next((one for one in schema.get("anyOf", ()) if one.get("type") != "null"), {})
        return schema | dict(tool.parameters.get("$defs", {}).get(schema.get("$ref", "").split("/")[-1], {}))

    found = []
    for name, declared in tool.parameters.get("properties", {}).items():
        schema = resolve(declared)
        if many := schema.get("type") == "array":
            schema = resolve(schema.get("items", {}))
        kind = "enum" if "enum" in schema else str(schema.get("type", "string"))
        if kind == "string":
            hint = spaced(f"{name} {schema.get('format', '')}").strip()
            other = "id" if "pattern" in schema else "prose" if schema.get("maxLength", 0) > 200 else "name"
            kind = next((kind for kind, names in _KINDS.items() if re.search(names, hint)), other)
        found.append(Field(name, schema, kind, name in tool.parameters.get("required", ()), many))
    return sorted(found, key=lambda field: not field.required)


@cache
def _validator(pattern: str) -> SchemaValidator:
    whole = f"^(?:{pattern})$"
    try:
        return SchemaValidator(core_schema.str_schema(pattern=whole))
    except SchemaError:  # Pydantic has two dialects.
        return SchemaValidator(core_schema.str_schema(pattern=whole, regex_engine="python-re"))


def identifiers(field: Field, text: str, *, asked: bool = False) -> list[str]:
    glosses = re.findall(r"\((\w+)\)", field.schema.get("description", ""))  # "The order (commande) number"
    found, label, previous = [], set(stems(" ".join([spaced(field.name), *glosses]))), ""
    for signed in re.findall(r"#?\w(?:[\w@.+/-]{0,250}\w)?", text):
        token = signed.lstrip("#")
        named = asked or bool(label & set(stems(previous)))
        coded = bool(re.match(r"[^\W\d][^@]*\d[^@]*$", token))
        if pattern := field.schema.get("pattern"):
            # A loose pattern fits ordinary words and numbers too.
            if coded or re.fullmatch(r"#.*|\d{5,}", signed) or (named and (asked or not token.islower())):
                forms = (signed, token, token.upper(), token.lower())
                found += [form for form in forms if _validator(pattern).isinstance_python(form)][:1]
        elif (coded and (field.required or named)) or (named and token.isdigit()):
            found.append(token)
        if not (named and token.lower() in ("number", "no", "n", "numéro")):  # "order number 1001"
            previous = token
    return list(dict.fromkeys(found))
