"""All output goes through here, so that nobody's text can drive the terminal."""

import json
import re
import sys
from typing import Any, NoReturn

import click

# Control characters but tab and newline, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def show(text: str = "", *, err: bool = False, end_line: bool = True) -> None:
    click.echo(_escaped(text.replace("\r\n", "\n")), err=err, nl=end_line)


def show_line(text: str, *, err: bool = False) -> None:
    """For a line with others' text in it, which must not pass for further lines."""
    show(re.sub(r"\s*\n\s*", " ", text), err=err)


def show_json(value: Any) -> None:
    show(json.dumps(value, ensure_ascii=False, indent=2))  # our escapes are JSON's too


def show_error(message: str) -> None:
    show_line(f"Error: {message}", err=True)


def fail(message: str) -> NoReturn:
    show_error(message)
    sys.exit(1)
