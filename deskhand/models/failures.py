"""What a model's exception means: its code, a line that is safe to show, and whether to try again."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core import exceptions as langchain

from deskhand.backoff import retry_after
from deskhand.state.errors import DeskhandError, ModelError, ModelErrorCode, ModelErrorReason

# Each is looked for in an error's codes and words, since many vendors give one code to every refused request.
_NO_CREDIT = re.compile(
    "insufficient_quota|billing_(hard_limit_reached|not_active|error)|credit balance is too low"
    "|specified (workspace )?api usage limits|credits are depleted"
)
_TOO_LONG = re.compile(
    "context_length_exceeded|exceed_context_size|request.too.large|(prompt|input) is too long|maximum context length"
    r"|exceeds? (the )?(\w+ )?context (window|size|limit|length)|exceeds the maximum number of tokens"
)
_FILTERED = re.compile(
    r"content_filter|policy_violation|(bio|cyber)_policy|data_inspection_failed|content exists risk|was flagged"
    r"|content (management|filtering) policy|prohibited_content"
)
_BAD_KEY = re.compile("api key (not valid|expired)|pass a valid api key")  # Gemini says so with a 400
_NO_MODEL = re.compile("model_not_found|model_decommissioned|model not exist|not_found_error model:|not_found models/")
_BAD_REASONING = re.compile("invalid .?signature.? in .?thinking|invalid_encrypted_content|corrupted thought signature")
# For an error inside a stream, whose HTTP status was 200.
_STATUS_OF_CODE = {
    "invalid_api_key": 401,
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "server_error": 500,
    "api_error": 500,
    "server_is_overloaded": 503,
    "timeout_error": 504,
    "overloaded_error": 529,
}
_STATUS_OF_CLASS = {
    langchain.ModelAuthenticationError: 401,
    langchain.ModelPermissionDeniedError: 403,
    langchain.ModelNotFoundError: 404,
    langchain.ModelInvalidRequestError: 400,
    langchain.ModelRateLimitError: 429,
    langchain.ModelAPIError: 500,
}
_FRAGMENT = 6  # characters in common that make a word part of a secret


class ReportedError(Exception):
    """An error that the server reported inside a successful HTTP response."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(body)
        self.body = body


@dataclass(frozen=True)
class Failure:
    code: ModelErrorCode
    message: str
    transient: bool = False
    retry_after: float | None = None
    reason: ModelErrorReason | None = None
    refused_reasoning: bool = False  # the request may pass without it


def diagnose(error: Exception, model_name: str, secrets: Sequence[str] | None) -> Failure:
    """The server's own words are quoted only where `secrets`, to be kept out of them, are known."""
    if isinstance(error, ModelError):
        return Failure(error.code, str(error), reason=error.reason)
    if isinstance(error, DeskhandError):
        return Failure("model_unavailable", str(error))
    body = _body(error)
    words = " ".join(str(body[key]) for key in ("code", "status", "type", "message") if body.get(key)).lower()
    status = _status(error, body)
    wait = retry_after(getattr(getattr(error, "response", None), "headers", None) or {})
    server = f"The server of the model {model_name!r}"

    if status == 402 or _NO_CREDIT.search(words):
        return Failure("model_quota", f"{server} says that the quota is used up: check the plan and billing.")
    if status == 401 or _BAD_KEY.search(words):
        setting = "the model's API key" if secrets is None else "OPENAI_API_KEY, or the key given to the model"
        return Failure("model_authentication", f"{server} refused the API key ({status}): check {setting}.")
    if isinstance(error, langchain.ModelRefusalError) or _FILTERED.search(words):
        message = f"The content filter of the model {model_name!r} refused the conversation: reword the last message."
        return Failure("model_bad_request", message, reason="filtered")
    if status == 403:
        return Failure("model_authentication", f"{server} denied access (403): check the key's permissions.")
    overflowed = isinstance(error, langchain.ContextOverflowError) and status != 429
    if overflowed or status == 413 or _TOO_LONG.search(words):
        message = f"The request is too long for the model {model_name!r}: choose one with a larger context."
        return Failure("model_bad_request", message, reason="too_long")
    if _NO_MODEL.search(words):
        cause = "it is shut down, misspelt or closed to this key"
        return Failure("model_bad_request", f"The server has no model {model_name!r}: {cause}. Change DESKHAND_MODEL.")
    if _BAD_REASONING.search(words):
        message = f"{server} refused the model's earlier reasoning: check that the key's account has not changed."
        return Failure("model_bad_request", message, True, 0, refused_reasoning=True)
    if status == 429:
        when = f"in {math.ceil(wait)} s" if wait else "shortly"
        return Failure("model_rate_limited", f"{server} limits the rate (429): try again {when}.", True, wait)
    if status is not None and (status >= 500 or status in (408, 409)):
        return Failure("model_unavailable", f"{server} failed ({status}): try again later.", True, wait)
    if status is not None:
        said = f" ({status}{_quote(body.get('message'), secrets)})"
        remedy = "the model's name (DESKHAND_MODEL) and OPENAI_BASE_URL" if status == 404 else "its settings"
        return Failure("model_bad_request", f"{server} refused the request{said}: check {remedy}.")

    # By name, since each provider's client brings its own HTTP library.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"ModelTimeoutError", "TimeoutException"}:
        return Failure("model_unavailable", f"{server} timed out: try again, or raise its timeout.", True)
    if kinds & {"ModelConnectionError", "IncompleteStreamError", "TransportError"}:
        message = f"{server} is out of reach or dropped the connection: check the network and the base URL."
        return Failure("model_unavailable", message, True)
    return Failure(
        "model_unavailable",
        f"The model {model_name!r} failed with {type(error).__name__}: check its settings and base URL; "
        "the 'deskhand' logger says where, at DEBUG level.",
    )


def _body(error: Exception) -> dict[str, Any]:
    """The server's account of an error, out of the wrappers that vendors and their clients put around it."""
    body = getattr(error, "body", None) or getattr(error, "details", None) or getattr(error.__cause__, "details", None)
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    return body if isinstance(body, dict) else {"message": body if isinstance(body, str) else None}


def _status(error: Exception, body: dict[str, Any]) -> int | None:
    for status in (getattr(error, "status_code", None), body.get("code")):
        if isinstance(status, int) and status >= 400:
            return status
    for code in (str(body.get("code")), str(body.get("type"))):
        if code in _STATUS_OF_CODE:
            return _STATUS_OF_CODE[code]
    for kind, status in _STATUS_OF_CLASS.items():
        if isinstance(error, kind):
            return status
    return 400 if body.get("message") else None


def _quote(said: object, secrets: Sequence[str] | None) -> str:
    if secrets is None or not isinstance(said, str):
        return ""
    fragments = {
        secret[start : start + _FRAGMENT]
        for secret in secrets
        for start in range(max(1, len(secret) - _FRAGMENT + 1))
        if secret
    }
    words = [
        "[hidden]" if re.search(r"\bsk-|\*\*\*", word) or any(part in word for part in fragments) else word
        for word in said.split()[:60]
    ]
    return ", " + "".join(filter(str.isprintable, " ".join(words)))[:300].rstrip(".")
