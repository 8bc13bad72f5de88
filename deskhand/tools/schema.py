"""A tool's parameters: their JSON Schema, and the validation of arguments against it."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from inspect import Parameter
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_jsonable_python
from typing_extensions import TypedDict

from deskhand.state.limits import MAX_DEPTH, is_too_deep
from deskhand.state.results import json_text
from deskhand.state.visible import without_hidden

Arguments = dict[str, Any]
Schema = dict[str, Any]


class InvalidArguments(ValueError):
    """The message names each field at fault, and none of the values."""

    @classmethod
    def of(cls, faults: Sequence[Mapping[str, Any]]) -> Self:
        """From the `errors()` of a Pydantic `ValidationError`."""
        return cls("; ".join(f"{'.'.join(map(str, f['loc']))[:100] or 'arguments'}: {f['msg']}" for f in faults[:10]))


class _ModelFacingSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        # Pydantic's own form adds a string branch whose look-ahead pattern model servers refuse.
        bounds: dict[str, Any] = {k: float(v) for k, v in schema.items() if k in ("gt", "ge", "lt", "le")}  # type: ignore[arg-type]
        return self.float_schema(core_schema.float_schema(**bounds))


class Parameters:
    def __init__(self, shape: type[Any]) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)
        self.schema = self._adapter.json_schema(schema_generator=_ModelFacingSchema)
        self.schema.pop("title", None)

    @classmethod
    def of_signature(cls, name: str, parameters: list[Parameter]) -> "Parameters":
        fields = {parameter.name: _field_type(parameter) for parameter in parameters}
        typed_dict: Callable[..., type[Any]] = TypedDict  # type: ignore[assignment]
        return cls(typed_dict(name, fields))

    @property
    def names(self) -> list[str]:
        return list(self.schema.get("properties", ()))

    @property
    def texts(self) -> list[str]:
        """The names of those whose schema has no decimal number at any depth."""
        fields = self.schema.get("properties", {})
        in_definitions = '"number"' in json.dumps(self.schema.get("$defs", {}))
        written = {name: json.dumps(field) for name, field in fields.items()}
        return [
            name for name, text in written.items() if '"number"' not in text and not (in_definitions and "$ref" in text)
        ]

    def validate(self, raw: Mapping[str, Any], *, typed: bool = True) -> Arguments:
        """What a model or a person `typed` loses the characters that an approver could not see."""
        return self.load(self._as_meant(without_hidden(as_json(raw)) if typed else as_json(raw), self.schema))

    def load(self, stored: Mapping[str, Any]) -> Arguments:
        """Arguments from their JSON form, exactly as they stand."""
        try:
            arguments = dict(self._adapter.validate_json(json_text(stored), extra="forbid"))
        except ValidationError as error:
            raise InvalidArguments.of(error.errors()) from None
        for name, value in arguments.items():
            if not all(math.isfinite(number) for number in _numbers(value)):
                raise InvalidArguments(f"{name}: Input should be a finite number")
        return arguments

    def _as_meant(self, value: Any, schema: Any) -> Any:
        """A null for a defaulted argument means the default: strict mode sends one for each that is left out."""
        branches = list(self._branches(schema))
        if isinstance(value, str):
            value = _from_json_text(value, {kind for branch in branches for kind in types_of(branch)})
        if isinstance(value, list):
            items = [branch["items"] for branch in branches if isinstance(branch.get("items"), dict)]
            return [self._as_meant(item, {"anyOf": items} if items else {}) for item in value]
        if not isinstance(value, dict):
            return value
        required = {name for branch in branches if _could_be(value, branch) for name in _required(branch)}
        meant = {}
        for name, item in value.items():
            fields = [branch["properties"][name] for branch in branches if name in branch.get("properties", ())]
            if not fields:
                meant[name] = item
            elif item is not None or name in required:
                meant[name] = self._as_meant(item, {"anyOf": fields})
        return meant

    def _branches(self, schema: Any, followed: tuple[str, ...] = ()) -> Iterator[Schema]:
        if not isinstance(schema, dict):
            return
        yield schema
        if "$ref" in schema and schema["$ref"] not in followed:
            yield from self._branches(self._referred_to(schema["$ref"]), (*followed, schema["$ref"]))
        for keyword in ("allOf", "anyOf", "oneOf"):
            for branch in schema.get(keyword, ()):
                yield from self._branches(branch, followed)

    def _referred_to(self, ref: str) -> Any:
        return self.schema.get("$defs", {}).get(ref.rsplit("/", 1)[-1])


def as_json(arguments: Mapping[str, Any]) -> Arguments:
    if is_too_deep(arguments):
        raise InvalidArguments(f"arguments: they are nested more than {MAX_DEPTH} levels deep")
    try:
        plain: Arguments = to_jsonable_python(dict(arguments))
    except ValueError as error:
        raise InvalidArguments(f"arguments: they have no JSON form ({type(error).__name__})") from None
    return plain


def types_of(schema: Schema) -> list[str]:
    kind = schema.get("type", [])
    return [kind] if isinstance(kind, str) else list(kind)


def _from_json_text(text: str, kinds: set[str]) -> Any:
    """Some models send a list or an object as its JSON text. Where text is allowed too, it stays text."""
    if "string" not in kinds and {"[": "array", "{": "object"}.get(text.lstrip()[:1]) in kinds:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(text)
            json.dumps(parsed, ensure_ascii=False).encode()  # half a surrogate pair parses, but cannot be stored
            return without_hidden(as_json({"value": parsed}))["value"]  # escapes hid them from the first pass
    return text


def fingerprint(function: str, arguments: Arguments) -> str:
    """The same for two calls that ask for the same thing, however their amounts are written."""
    plain = as_json({k: v.normalize() if isinstance(v, Decimal) else v for k, v in arguments.items()})
    return hashlib.sha256(json.dumps([function, plain], sort_keys=True).encode()).hexdigest()[:32]


def _field_type(parameter: Parameter) -> Any:
    annotation = Any if parameter.annotation is Parameter.empty else parameter.annotation
    if parameter.default is Parameter.empty:
        return annotation
    field = parameter.default if isinstance(parameter.default, FieldInfo) else Field(default=parameter.default)
    return Annotated[annotation, field]


def _required(schema: Schema) -> list[str]:
    return [name for name in schema.get("required", ()) if name in schema.get("properties", ())]


def _could_be(value: Arguments, branch: Schema) -> bool:
    """Tells a union's members apart, by what they require and by their tags."""
    fields = branch.get("properties", {})
    tags = {name: field["const"] for name, field in fields.items() if isinstance(field, dict) and "const" in field}
    has_tags = all(value.get(name) in (tag, None) for name, tag in tags.items())
    return has_tags and all(name in value for name in _required(branch))


def _numbers(value: Any) -> Iterator[float | Decimal]:
    if isinstance(value, float | Decimal):
        yield value
    elif isinstance(value, Mapping | BaseModel):
        yield from _numbers(list(dict(value).values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _numbers(item)
    elif dataclasses.is_dataclass(value):
        yield from _numbers([getattr(value, field.name) for field in dataclasses.fields(value)])
