"""Parameters that another program declared in JSON Schema."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from pydantic_core import SchemaError as PatternError
from pydantic_core import SchemaValidator, core_schema
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from deskhand.state.errors import InputError
from deskhand.state.visible import without_hidden
from deskhand.tools.schema import Arguments, InvalidArguments, Parameters, Schema, as_json, types_of

_COMPOSED = {"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "unevaluatedProperties"}
_KINDS: dict[type, set[str]] = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"integer", "number"},
    list: {"array"},
    dict: {"object"},
}


class SchemaParameters(Parameters):
    """Arguments stay JSON. `check` raises `InvalidArguments` for what the schema cannot express."""

    def __init__(self, name: str, schema: Schema, check: Callable[[Arguments], None] | None = None) -> None:
        declared = {"type": "object", "properties": {}, **schema}
        if not declared.keys() & _COMPOSED:
            declared.setdefault("additionalProperties", False)
        dialect = validators.validator_for(declared, Draft202012Validator)
        resource = Resource.from_contents(declared, DRAFT202012)
        # An empty registry, since the default one fetches a remote $ref.
        self._resolver = Registry().resolver_with_root(resource)
        try:
            dialect.check_schema(declared, format_checker=None)  # type: ignore[call-arg]
            _check_parts(resource, self._resolver)
        except SchemaError as error:
            raise InputError(f"Tool {name}: its schema is not valid at {error.json_path}. Correct it.") from None
        except Unresolvable as error:
            raise InputError(
                f"Tool {name}: the $ref {error.ref!r} is not in its schema, and none is ever fetched. Put it in $defs."
            ) from None
        except re.error as error:
            raise InputError(f"Tool {name}: the pattern {error.pattern!r} cannot be read. Correct it.") from None
        declared.pop("$schema", None)  # or a $ref to the root would go back to the stock keywords
        extended = validators.extend(dialect, {"pattern": _pattern})  # type: ignore[no-untyped-call]
        self._validator = extended(declared, registry=Registry(), format_checker=FormatChecker())
        self._declared, self._check = declared, check
        self.schema = {k: v for k, v in _for_models(declared).items() if k not in ("title", "description")}

    def validate(self, raw: Mapping[str, Any], *, typed: bool = True) -> Arguments:
        defaults = {
            name: field["default"]
            for name, field in self._declared["properties"].items()
            if isinstance(field, dict) and field.get("default") is not None and self._fits(field["default"], field)
        }
        return self.load(
            defaults | self._as_meant(without_hidden(as_json(raw)) if typed else as_json(raw), self._declared)
        )

    def load(self, stored: Mapping[str, Any]) -> Arguments:
        try:
            arguments: Arguments = json.loads(json.dumps(stored, allow_nan=False))
        except ValueError:
            raise InvalidArguments("arguments: Numbers should be finite") from None
        if faults := [_fault(error) for error in islice(self._validator.iter_errors(arguments), 10)]:
            raise InvalidArguments("; ".join(faults))
        if self._check:
            self._check(arguments)
        return arguments

    def _as_meant(self, value: Any, schema: Any) -> Any:
        """Approval pages send each value as text."""
        if isinstance(value, str) and not self._fits(value, schema):
            with suppress(ValueError, RecursionError):
                parsed = json.loads(value)
                kinds = {kind for branch in self._branches(schema) for kind in types_of(branch)}
                value = parsed if not kinds or kinds & _KINDS.get(type(parsed), set()) else value
        return super()._as_meant(value, schema)

    def _referred_to(self, ref: str) -> Any:
        return self._resolver.lookup(ref).contents

    def _fits(self, value: Any, schema: Any) -> bool:
        return bool(self._validator.evolve(schema=schema).is_valid(value))


def _check_parts(resource: Resource[Any], resolver: Any) -> None:
    """Find now what would otherwise fail in the middle of a conversation."""
    if isinstance(schema := resource.contents, dict):
        for keyword in schema.keys() & {"$ref", "$dynamicRef"}:
            resolver.lookup(schema[keyword])
        if "pattern" in schema:
            _matcher(schema["pattern"])
        for pattern in schema.get("patternProperties", ()):
            re.compile(pattern)
    for part in resource.subresources():
        _check_parts(part, resolver)


@cache
def _matcher(pattern: str) -> Callable[[str], object]:
    """Pydantic's engine, as for our own tools: it knows `\\p{L}`, and its `$` takes no final newline."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except PatternError:  # it has no look-around
        return re.compile(pattern).search


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matcher(pattern)(value):
        yield ValidationError("does not match")


def _fault(error: ValidationError) -> str:
    """jsonschema's own messages quote the value, except those about names."""
    place = ".".join(map(str, error.absolute_path))[:100] or "arguments"
    if error.validator in ("required", "additionalProperties"):
        return f"{place}: {error.message[:200]}"
    return f"{place}: Input should meet {json.dumps({str(error.validator): error.validator_value})[:300]}"


def _for_models(schema: Any) -> Any:
    """The same schema in the forms that Pydantic writes, which are those that our models read."""
    if not isinstance(schema, dict):
        return {} if schema else {"not": {}}
    plain: Schema = {}
    for key, value in schema.items():
        if key in ("properties", "$defs", "definitions"):
            parts = {name: _for_models(part) for name, part in value.items()}
            plain.setdefault("$defs" if key == "definitions" else key, {}).update(parts)
        elif key in ("allOf", "anyOf", "oneOf", "prefixItems", "items") and isinstance(value, list):
            plain["prefixItems" if key == "items" else key] = [_for_models(part) for part in value]
        elif key == "items" or (key == "additionalProperties" and isinstance(value, dict)):
            plain[key] = _for_models(value)
        else:
            plain[key] = value.replace("#/definitions/", "#/$defs/") if key == "$ref" else value
    if isinstance(plain.get("type"), list) and not plain.keys() & {"anyOf", "oneOf"}:
        notes = {key: plain.pop(key) for key in ("description", "default") if key in plain}
        return {"anyOf": [{"type": k} if k == "null" else {**plain, "type": k} for k in plain["type"]], **notes}
    return plain
