"""A tool call's result: a JSON object with a `status`."""

import json
from typing import Any, Literal, TypeAlias

from pydantic_core import to_jsonable_python

from deskhand.state.errors import ToolError
from deskhand.state.language import Language
from deskhand.state.text import say

Result: TypeAlias = dict[str, Any]
ErrorCode = Literal[
    "SCHEMA_VALIDATION_FAILED",
    "FUNCTION_NOT_FOUND",
    "EXECUTION_TIMEOUT",
    "RATE_LIMIT_EXCEEDED",
    "INVALID_PARAMETERS",
    "POTENTIAL_INFINITE_LOOP",
    "AUTHENTICATION_FAILED",
]

MAX_RESULT_CHARACTERS = 20_000

_STATUS_OF: dict[ErrorCode, str] = {
    "SCHEMA_VALIDATION_FAILED": "validation_error",
    "INVALID_PARAMETERS": "validation_error",
    "RATE_LIMIT_EXCEEDED": "rate_limited",
    "AUTHENTICATION_FAILED": "unauthorized",
}
_CODE_OF: dict[str, ErrorCode] = {
    "validation_error": "INVALID_PARAMETERS",
    "rate_limited": "RATE_LIMIT_EXCEEDED",
    "unauthorized": "AUTHENTICATION_FAILED",
}
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class Refusal(Exception):
    """Ends a call early, with this result. Nothing was changed."""

    def __init__(self, result: Result) -> None:
        super().__init__(result["message"])
        self.result = result


def json_text(value: Any) -> str:
    """Compact JSON that any database takes: half a surrogate pair becomes `?`."""
    return _COMPACT.encode(value).encode(errors="replace").decode()


def success(value: Any) -> Result:
    """Never raises: a write that succeeded stays a success, whatever it returned."""
    try:
        data = to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64", inf_nan_mode="strings")
        text = json_text(data)
        data = json.loads(text, parse_constant=str)
    except Exception:
        return {"status": "success", "data": f"[a {type(value).__name__} that has no JSON form]"}
    return cut({"status": "success", "data": data}, MAX_RESULT_CHARACTERS, len(text))


def cut(result: Result, limit: int, size: int | None = None) -> Result:
    """`result`, with its data as marked text if that is longer than `limit` characters."""
    if "data" not in result or (size is not None and size <= limit):
        return result
    text = result["data"] if isinstance(result["data"], str) else json_text(result["data"])
    if len(text) <= limit:
        return result
    return {**result, "data": f"{text[:limit]}… [truncated from {len(text)} characters]", "truncated": True}


def failure(status: str, message: str, *, recoverable: bool = False, retry_after: float | None = None) -> Result:
    return {"status": status, "message": message, "recoverable": recoverable, "retry_after": retry_after}


def coded(code: ErrorCode, language: Language, detail: str = "", retry_after: float | None = None) -> Result:
    """A failure whose message is the code's sentence for customers, then what the model needs to know."""
    recoverable = code not in ("POTENTIAL_INFINITE_LOOP", "AUTHENTICATION_FAILED")
    message = f"{say(code, language)} {detail}".strip()
    status = _STATUS_OF.get(code, "error")
    return {**failure(status, message, recoverable=recoverable, retry_after=retry_after), "code": code}


def from_tool_error(error: ToolError) -> Result:
    message = str(error.message)[:MAX_RESULT_CHARACTERS]
    result = failure(error.status, message, recoverable=error.recoverable, retry_after=error.retry_after)
    return {**result, "code": _CODE_OF[error.status]} if error.status in _CODE_OF else result
