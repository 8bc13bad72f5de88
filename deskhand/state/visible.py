"""Characters that a reader cannot see, or that reorder what they see."""

import re
import unicodedata
from typing import Any

_BLANKS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"  # no format characters, yet drawn as nothing
_SHAPING = re.compile("[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_FIRST_SHAPED = "\u0600"  # Arabic, the scripts of India, and emoji need joiners and selectors; Latin does not
_NOT_PLAIN = re.compile(r"[^\t\n\r -~]")


def _is_hidden(match: re.Match[str]) -> bool:
    character, start = match[0], match.start()
    if _SHAPING.match(character):
        before = match.string[start - 1] if start else ""
        return before < _FIRST_SHAPED or "\u1e00" <= before <= "\u206f"
    return character in _BLANKS or unicodedata.category(character) in ("Cc", "Cf")


def without_hidden(value: Any) -> Any:
    """A JSON value whose texts hold only what can be read."""
    if isinstance(value, str):
        return _NOT_PLAIN.sub(lambda match: "" if _is_hidden(match) else match[0], value)
    if isinstance(value, dict):
        return {without_hidden(key): without_hidden(item) for key, item in value.items()}
    return [without_hidden(item) for item in value] if isinstance(value, list) else value


def spelled_out(text: str) -> str:
    """One line for an approver, in which each hidden character is named."""
    return " ".join(_NOT_PLAIN.sub(lambda m: f"<U+{ord(m[0]):04X}>" if _is_hidden(m) else m[0], text).splitlines())
