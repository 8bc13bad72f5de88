"""PDFs: refuse what cannot be read, then gather each page's lines."""

import io
import math
from collections.abc import Iterator
from typing import Any

from deskhand.knowledge.readers.content import Content, Metadata, UnreadableError
from deskhand.knowledge.readers.pdf_layout import Bookmark, Line, arrange

MAX_PAGES = 2000
MAX_STREAM_MEGABYTES = 10
MAX_UNPACKED_MEGABYTES = 50


def read_pdf(data: bytes) -> Content:
    import pypdf

    filters = ("zlib", "lzw", "run_length", "brotli", "array_based_stream")
    limits: dict[str, Any] = {f"{name}_maximum_output_length": MAX_STREAM_MEGABYTES * 2**20 for name in filters}
    try:
        with pypdf.apply_configuration(**limits):
            reader = pypdf.PdfReader(io.BytesIO(data))
            # Many PDFs only restrict printing or editing, and open with an empty password.
            if reader.is_encrypted and not reader.decrypt(""):
                raise UnreadableError("it is encrypted; save a copy without a password")
            _check_size(reader.pages)
            pages = [_lines(page, number) for number, page in enumerate(reader.pages, 1)]
            bookmarks = list(_bookmarks(reader, reader.outline, 1))
    except UnreadableError:
        raise
    except pypdf.errors.LimitReachedError as error:
        raise UnreadableError(
            f"a page of it is too complex, or larger than {MAX_STREAM_MEGABYTES} MB once unpacked; export it again"
        ) from error
    except Exception as error:  # pypdf raises nearly any type on a damaged file.
        raise UnreadableError("it is corrupt or is not a PDF file; export it again") from error
    if not any(pages):
        raise UnreadableError("it has no text and may be a scan; run it through OCR")
    blank = [str(number) for number, lines in enumerate(pages, 1) if not lines]
    metadata: Metadata = {"pages_without_text": blank} if blank else {}
    return Content(arrange(pages, bookmarks), metadata)


def _check_size(pages: Any) -> None:
    """Unpacking is quick and extracting text is slow, so measure everything first."""
    if len(pages) > MAX_PAGES:
        raise UnreadableError(f"it has more than {MAX_PAGES:,} pages; split it")
    size = 0
    for page in pages:
        for stream in _streams(page):
            size += len(stream.get_data())
            if size > MAX_UNPACKED_MEGABYTES * 2**20:
                raise UnreadableError(f"it is larger than {MAX_UNPACKED_MEGABYTES} MB once unpacked; split it")


def _streams(page: Any) -> Iterator[Any]:
    """A page's drawing instructions, and those of the forms that it embeds. Images are never unpacked."""
    if (contents := page.get_contents()) is not None:
        yield contents
    owners, seen = [page], set()
    while owners:
        for reference in _entry(_entry(owners.pop(), "/Resources"), "/XObject").values():
            form = reference.get_object()
            if _entry(form, "/Subtype") == "/Form" and id(form) not in seen:
                seen.add(id(form))
                owners.append(form)
                yield form


def _entry(dictionary: Any, key: str) -> Any:
    value = dictionary[key] if isinstance(dictionary, dict) and key in dictionary else None
    return value if isinstance(value, dict | str) else {}


def _lines(page: Any, number: int) -> list[Line]:
    lines: list[Line] = []
    broken = True

    def visit(text: str, page_matrix: list[float], text_matrix: list[float], _font: Any, font_size: float) -> None:
        nonlocal broken
        a, b, c, d, _, f = page_matrix[:6]
        upward, (x, y) = text_matrix[2:4], text_matrix[4:6]
        size = abs(font_size) * math.hypot(upward[0] * a + upward[1] * c, upward[0] * b + upward[1] * d)
        height = x * b + y * d + f
        is_level = bool(lines) and abs(lines[-1].y - height) < 1 and abs(upward[0] * b + upward[1] * d) > 0
        for position, part in enumerate(text.split("\n")):
            broken = broken or position > 0
            if not part.strip():
                if lines:
                    lines[-1].text += part
                continue
            # pypdf may end a line after each cell of a table's row.
            if broken and not is_level:
                lines.append(Line(part, round(size * 2) / 2, height, number))
            else:
                lines[-1].extend(f" {part}" if broken else part, round(size * 2) / 2)
            broken = is_level = False

    page.extract_text(visitor_text=visit)
    return lines


def _bookmarks(reader: Any, outline: list[Any], level: int) -> Iterator[Bookmark]:
    for item in outline:
        if isinstance(item, list):
            yield from _bookmarks(reader, item, level + 1)
        elif (index := reader.get_destination_page_number(item)) is not None:
            yield Bookmark(level, str(item.title or ""), index + 1)
