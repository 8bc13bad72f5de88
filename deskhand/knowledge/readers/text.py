"""Plain text."""

import re

from deskhand.knowledge.readers.content import Block, Content, UnreadableError, one_line, visible

_ENCODINGS = ["utf-8", "windows-1252"]


def decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    # It follows a byte order mark, then tries these in order. Statistical detectors misread short French files.
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup or ""
    is_supported = decoded.original_encoding in (*_ENCODINGS, "utf-16le", "utf-16be")
    if "\0" in text:
        raise UnreadableError("it is not text: it holds NUL bytes; save it as UTF-8")
    if not is_supported or (text and decoded.contains_replacement_characters):
        raise UnreadableError("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return visible(re.sub(r"\r{0,2}\n|\r", "\n", text))


def read_text(data: bytes) -> Content:
    paragraphs = "\n".join(map(one_line, decode(data).splitlines())).split("\n\n")
    return Content([Block(paragraph.strip()) for paragraph in paragraphs if paragraph.strip()])
