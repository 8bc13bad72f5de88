from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from pydantic import AnyUrl, BaseModel, Field, create_model

from deskhand.models.call import ModelCaller
from deskhand.models.strict import strict_tool
from deskhand.state.specs import ToolSpec
from tests.models.provider import ASK, on_both_apis
from tests.openai_rules import check_strict


class Size(Enum):
    SMALL = "s"
    LARGE = "l"


class Filters(BaseModel):
    category: str | None = None
    after: date = date(2026, 1, 1)


class Card(BaseModel):
    kind: Literal["card"]


class Cash(BaseModel):
    kind: Literal["cash"]


class Tree(BaseModel):
    children: list["Tree"]


class Order(BaseModel):
    order_id: Annotated[str, Field(pattern=r"^ORD-[0-9]{8}$")]
    title: Annotated[str, Field(min_length=5, max_length=200, description="A summary")]
    amount: Annotated[Decimal, Field(gt=0, decimal_places=2)] | None = None
    default: Annotated[int, Field(ge=1, le=20)] = 5
    size: Size = Field(Size.SMALL, description="The box.")
    filters: Filters | None = None
    tags: set[str] = set()
    link: AnyUrl | None = None
    payment: Annotated[Card | Cash, Field(discriminator="kind")]


def spec_of(model):
    return ToolSpec("order", "Order.", model.model_json_schema(), read_only=False)


def properties(model):
    return strict_tool(spec_of(model))["function"]["parameters"]["properties"]


@on_both_apis
def test_the_server_takes_every_kind_of_argument_as_strict(server, api):
    server.play("Fine.")
    spec = spec_of(Order)
    assert ModelCaller(server.model(api), [spec, ToolSpec("ping", "Ping.", {}, True)]).ask(ASK).content == "Fine."
    assert [tool.get("function", tool)["strict"] for tool in server.requests[0]["tools"]] == [True, True]
    assert spec == spec_of(Order)


def test_only_arguments_that_may_be_left_out_are_nullable():
    def nullable(fields):
        return {name for name, field in fields.items() if {"type": "null"} in field.get("anyOf", ())}

    fields = properties(Order)
    assert nullable(fields) == set(fields) - {"order_id", "title", "payment"}
    assert nullable(fields["filters"]["anyOf"][0]["properties"]) == {"category", "after"}


def test_the_model_still_learns_every_limit():
    fields = properties(Order)
    assert fields["order_id"] == {"type": "string", "pattern": "^ORD-[0-9]{8}$"}
    assert fields["title"]["description"] == "A summary. Minimum length: 5. Maximum length: 200."
    assert fields["default"]["anyOf"][0] == {"type": "integer", "minimum": 1, "maximum": 20}
    assert fields["size"] == {
        "anyOf": [{"type": "string", "enum": ["s", "l"]}, {"type": "null"}],
        "description": 'The box. Null means "s".',
    }


def test_a_pattern_with_look_around_is_told_in_words():
    schema = {"properties": {"pin": {"type": "string", "pattern": "^(?!0000)[0-9]{4}$"}}, "required": ["pin"]}
    parameters = strict_tool(ToolSpec("pin", "", schema, True))["function"]["parameters"]
    check_strict(parameters)
    assert "(?!0000)" in parameters["properties"]["pin"]["description"]


@pytest.mark.parametrize(
    "kind",
    [dict, dict[str, int], Any, list, tuple[int, str], Tree, Literal['5" disk'], Literal[tuple(range(1001))]],
)
def test_what_strict_mode_cannot_express_is_sent_as_it_is(kind):
    spec = spec_of(create_model("Arguments", value=(kind, ...)))
    function = strict_tool(spec)["function"]
    assert (function["strict"], function["parameters"]) == (False, spec.parameters)
