"""Characters that a reader cannot see, or that reorder what they see."""

import re
import unicodedata
from typing import Any

# Unicode's default-ignorable characters that are no format characters, and the blank Braille cell.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2065\u2800\u3164\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]")
_SHAPERS = "\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef"
_SHAPING = re.compile(f"[{_SHAPERS}]")
# Arabic, the scripts of India, Chinese and emoji need a joiner or selector or two after a character. Latin does not.
_SHAPED = re.compile(f"(?![{_SHAPERS}])[\u0600-\u1dff\u2070-\U0010ffff][{_SHAPERS}]?$")
_NOT_PLAIN = re.compile(r"[^\t\n\r -~]")


def _is_hidden(match: re.Match[str]) -> bool:
    character, start = match[0], match.start()
    if _SHAPING.match(character):
        return not _SHAPED.search(match.string[max(0, start - 2) : start])
    return bool(_BLANK.match(character)) or unicodedata.category(character) in ("Cc", "Cf")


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
