"""What a model's exception means: its code, a line that is safe to show, and whether to try again."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core import exceptions as langchain

from deskhand.backoff import retry_after
from deskhand.state.errors import DeskhandError, ModelError, ModelErrorCode

_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_STATUS_OF_CODE = {"server_error": 500, "rate_limit_exceeded": 429, "invalid_api_key": 401}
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


def diagnose(error: Exception, model_name: str, secrets: Sequence[str] | None) -> Failure:
    """The server's own words are quoted only where `secrets`, to be kept out of them, are known."""
    if isinstance(error, DeskhandError):
        return Failure(error.code if isinstance(error, ModelError) else "model_unavailable", str(error))
    body = getattr(error, "body", None)
    body = body if isinstance(body, dict) else {"message": body}
    codes = {str(body.get("code")), str(body.get("type"))}
    status = _status(error, body)
    wait = retry_after(getattr(getattr(error, "response", None), "headers", None) or {})
    server = f"The server of the model {model_name!r}"

    if status == 402 or codes & _QUOTA_CODES:
        return Failure("model_quota", f"{server} says that the quota is used up: check the plan and billing.")
    if status == 401:
        setting = "the model's API key" if secrets is None else "OPENAI_API_KEY, or the key given to the model"
        return Failure("model_authentication", f"{server} refused the API key (401): check {setting}.")
    if status == 403:
        return Failure("model_authentication", f"{server} denied access (403): check the key's permissions.")
    if isinstance(error, langchain.ContextOverflowError) or "context_length_exceeded" in codes:
        message = f"The request is too long for the model {model_name!r}: choose one with a larger context."
        return Failure("model_bad_request", message)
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
