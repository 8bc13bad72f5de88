"""What OpenAI refuses with a 400, as its documentation and its users' reports describe it."""

import re

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
NUMBER = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
# Only the documented keywords. OpenAI lets a few others through, such as `maxLength`.
ANYWHERE = {"type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs"}
BY_TYPE = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"pattern", "format"},
    "number": NUMBER,
    "integer": NUMBER,
}


class RefusedError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RefusedError(message)


def check_strict(schema, depth=1):
    require(schema.keys() & {"type", "anyOf", "$ref"}, "Strict schema: a schema must have a type.")
    require("$ref" not in schema or len(schema) == 1, "Strict schema: $ref cannot have keywords.")
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    unknown = schema.keys() - ANYWHERE.union(*(BY_TYPE.get(kind, ()) for kind in kinds))
    require(not unknown, f"Strict schema: {sorted(unknown)} is not permitted.")
    require(schema.get("format", "date") in FORMATS, "Strict schema: unknown format.")
    require(not re.search(r"\(\?<?[=!]", schema.get("pattern", "")), "Strict schema: regex lookaround.")
    if "object" in kinds:
        require(depth <= 10, "Strict schema: too many levels of nesting.")
        require("properties" in schema, "Strict schema: an object needs properties.")
        require(schema.get("additionalProperties") is False, "Strict schema: additionalProperties must be false.")
        require(
            set(schema.get("required", ())) == set(schema["properties"]),
            "Strict schema: all must be required.",
        )
        for field in schema["properties"].values():
            check_strict(field, depth + 1)
    if "array" in kinds:
        check_strict(schema.get("items", {}), depth + 1)
    for other in [*schema.get("anyOf", ()), *schema.get("$defs", {}).values()]:
        check_strict(other, depth)


def check_function(function):
    require(NAME.fullmatch(function.get("name", "")), "A tool's name does not match the pattern.")
    require(function["parameters"].get("type") == "object", "A tool's parameters must be an object.")
    if function.get("strict"):
        check_strict(function["parameters"])


def check_chat(body):
    require(body.get("messages"), "'messages' is empty.")
    reasons = str(body.get("model")).startswith(("gpt-5.6", "gpt-6")) and body.get("reasoning_effort") != "none"
    require(not (reasons and body.get("tools")), "Function tools are not supported here. Use /v1/responses.")
    require(body.get("tools") != [], "'tools' is empty.")
    require("tools" in body or "parallel_tool_calls" not in body, "'parallel_tool_calls' needs 'tools'.")
    require(body.get("stream") or "stream_options" not in body, "'stream_options' needs 'stream'.")
    for tool in body.get("tools", ()):
        check_function(tool["function"])
    seen, waiting = set(), set()
    for message in body["messages"]:
        content = message.get("content")
        require(content is not None or message.get("tool_calls"), "A message's content is null.")
        for part in content if isinstance(content, list) else ():
            require(part["type"] in ("text", "refusal", "image_url", "file"), "Unknown type of content.")
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "A tool message answers no call before it.")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, f"These calls have no tool message: {sorted(waiting)}.")
        for call in message.get("tool_calls", ()):
            _check_call(call["id"], call["function"], seen, longest_id=40)
            waiting.add(call["id"])
    require(not waiting, f"These calls have no tool message: {sorted(waiting)}.")


def check_responses(body, follower_of):
    """`follower_of` gives, for each reasoning item that the server made, the id of the item after it."""
    require(body.get("input"), "'input' is empty.")
    for tool in body.get("tools", ()):
        check_function(tool)
    items = body["input"] if isinstance(body["input"], list) else []
    ids = [item.get("id") for item in items]
    require(len(set(filter(None, ids))) == len(list(filter(None, ids))), "Duplicate item id.")
    for reasoning, follower in follower_of.items():
        require(not follower or follower not in ids or reasoning in ids, f"{follower} lacks its reasoning item.")
    seen, waiting = set(), set()
    for item, following in zip(items, [*items[1:], {}], strict=False):
        require("index" not in item, "Unknown parameter: 'index'.")
        if item.get("type") == "reasoning":
            require("summary" in item, "A reasoning item needs 'summary'.")
            # Where nothing is stored, a message goes back without its id.
            bare = body.get("store") is False and following.get("role") == "assistant"
            follows = following.get("id", "") == follower_of.get(item["id"])
            require(bare or follows, "Reasoning lacks its following item.")
            require(body.get("store") is not False or item.get("encrypted_content"), "Reasoning was not stored.")
        elif item.get("type") == "function_call":
            _check_call(item["call_id"], item, seen, longest_id=64)
            waiting.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            require(item["call_id"] in waiting, "An output answers no call before it.")
            waiting.remove(item["call_id"])
    require(not waiting, f"These calls have no output: {sorted(waiting)}.")


def _check_call(call_id, function, seen, longest_id):
    require(call_id and len(call_id) <= longest_id, "A call's id is empty or too long.")
    require(call_id not in seen, f"Duplicate call id {call_id}.")
    require(NAME.fullmatch(function["name"]), "A call's name does not match the pattern.")
    require(isinstance(function["arguments"], str), "A call's arguments must be a string.")
    seen.add(call_id)
