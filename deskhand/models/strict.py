"""Rewrite a tool's JSON Schema into the subset that OpenAI's strict mode takes."""

import json
import re
from typing import Any

from deskhand.state.specs import ToolSpec

Schema = dict[str, Any]

_MAX_DEPTH = 10
_MAX_PROPERTIES = 5000
_MAX_ENUM_VALUES = 1000
_MAX_LONG_ENUM_TEXT = 15_000  # for an enum of more than 250 values
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems")
# What strict mode may refuse is told in words. The tool's validation enforces it all the same.
_IN_WORDS = {
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "pattern": "Must match {}.",
    "format": "Format: {}.",
    "uniqueItems": "No item twice.",
}
_BEYOND_PLAIN_REGEX = re.compile(r"\(\?(?!:)|\\[1-9pPAZzbB]")  # look-around, flags, back-references...
_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_VALUES = {"const", "default", "enum", "examples", "example"}
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class _NotStrictError(Exception):
    """Strict mode cannot express this schema."""


def function_tool(spec: ToolSpec) -> dict[str, Any]:
    """The tool in OpenAI's format, with its schema as it is, but for the patterns that a server may refuse."""
    function = {"name": spec.name, "description": spec.description, "parameters": _with_plain_patterns(spec.parameters)}
    return {"type": "function", "function": function}


def _with_plain_patterns(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_plain_patterns(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    plain = dict(schema)
    for key, value in schema.items():
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            plain[key] = {name: _with_plain_patterns(part) for name, part in value.items()}
        elif key not in _VALUES:
            plain[key] = _with_plain_patterns(value)
    notes = []
    if _BEYOND_PLAIN_REGEX.search(str(plain.get("pattern"))):
        notes.append(_IN_WORDS["pattern"].format(plain.pop("pattern")))
    if any(map(_BEYOND_PLAIN_REGEX.search, plain.get("patternProperties", ()))):
        by_pattern = plain.pop("patternProperties")
        plain["additionalProperties"] = {"anyOf": list(by_pattern.values())}
        notes.append(f"Keys must match {' or '.join(by_pattern)}.")
    return plain | {"description": _described(schema, notes)} if notes else plain


def _described(schema: Schema, notes: list[str]) -> str:
    own = schema.get("description", "").strip()
    return " ".join([f"{own}." if notes and own[-1:].isalnum() else own, *notes]).strip()


def strict_tool(spec: ToolSpec) -> dict[str, Any]:
    """The tool in OpenAI's format: strict, unless that would stop the model from giving a valid value."""
    tool = function_tool(spec)
    rewriter = _Rewriter(spec.parameters.get("$defs", {}))
    try:
        parameters = rewriter.rewrite({"type": "object", "properties": {}, **spec.parameters}, depth=1)
    except _NotStrictError:
        tool["function"]["strict"] = False
    else:
        tool["function"] |= {"parameters": parameters, "strict": True}
    return tool


class _Rewriter:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._properties = 0
        self._enum_values = 0

    def rewrite(self, schema: Schema | bool, depth: int) -> Schema:
        if isinstance(schema, bool) or schema.keys() & {"allOf", "not", "prefixItems", "patternProperties"}:
            raise _NotStrictError
        if "$ref" in schema:  # inlined, as a reference may have no description; a cycle runs out of depth
            target = self._definitions.get(schema["$ref"].removeprefix("#/$defs/"), {})
            return self.rewrite(target | {key: schema[key] for key in schema.keys() - {"$ref"}}, depth)

        strict = self._shape(schema, depth)
        if "type" in strict:
            strict |= {key: schema[key] for key in _BOUNDS if key in schema}
        if strict.get("type") == "string":
            if schema.get("format") in _FORMATS:
                strict["format"] = schema["format"]
            if "pattern" in schema and not _BEYOND_PLAIN_REGEX.search(schema["pattern"]):
                strict["pattern"] = schema["pattern"]
        notes = [words.format(schema[key]) for key, words in _IN_WORDS.items() if key in schema.keys() - strict]
        if schema.get("default") is not None:
            notes.append(f"Null means {json.dumps(schema['default'], ensure_ascii=False)}.")
        if description := _described(schema, notes):
            strict["description"] = description
        return strict

    def _shape(self, schema: Schema, depth: int) -> Schema:
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return {"anyOf": [self.rewrite(choice, depth) for choice in choices]}
        if "enum" in schema or "const" in schema:
            return self._enum(schema["enum"] if "enum" in schema else [schema["const"]])
        kind = schema.get("type")
        if kind in _JSON_TYPES.values():
            return {"type": kind}
        if depth > _MAX_DEPTH:
            raise _NotStrictError
        if kind == "array":
            return {"type": "array", "items": self.rewrite(schema.get("items", {}), depth + 1)}
        if kind == "object" and "properties" in schema and not schema.get("additionalProperties"):
            return self._object(schema, depth)
        raise _NotStrictError  # any value, or an object with free keys

    def _object(self, schema: Schema, depth: int) -> Schema:
        self._properties += len(schema["properties"])
        if self._properties > _MAX_PROPERTIES:
            raise _NotStrictError
        properties = {}
        for name, field in schema["properties"].items():
            strict = self.rewrite(field, depth + 1)
            properties[name] = strict if name in schema.get("required", ()) else _nullable(strict)
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def _enum(self, values: list[Any]) -> Schema:
        self._enum_values += len(values)
        too_long = len(values) > 250 and sum(len(str(value)) for value in values) > _MAX_LONG_ENUM_TEXT
        if too_long or self._enum_values > _MAX_ENUM_VALUES:
            raise _NotStrictError
        by_type: dict[str, list[Any]] = {}
        for value in values:
            if type(value) not in _JSON_TYPES or (isinstance(value, str) and re.search(r'["\n]', value)):
                raise _NotStrictError
            by_type.setdefault(_JSON_TYPES[type(value)], []).append(value)
        choices = [{"type": kind, "enum": members} for kind, members in by_type.items()]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}


def _nullable(schema: Schema) -> Schema:
    """Strict mode requires every property, so null stands for leaving one out."""
    bare = {key: value for key, value in schema.items() if key != "description"}
    choices = bare.get("anyOf", [bare])
    if any(choice.get("type") == "null" for choice in choices):
        return schema
    described = {"description": schema["description"]} if "description" in schema else {}
    return {"anyOf": [*choices, {"type": "null"}], **described}
