"""Photos and PDFs in a customer's message."""

import base64
import binascii
import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from langchain_core.messages import BaseMessage

from deskhand.state.errors import InputError
from deskhand.state.limits import as_text
from deskhand.state.records import Attachment
from deskhand.state.visible import without_hidden

MAX_ATTACHMENTS = 4
MAX_ATTACHMENT_BYTES = 5_000_000

Given: TypeAlias = bytes | os.PathLike[str] | tuple[str, bytes]

_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
}


@dataclass(frozen=True)
class File:
    attachment: Attachment
    base64: str  # empty for an image that the sender gave by its address


def as_blocks(given: Sequence[Given]) -> list[dict[str, Any]]:
    """LangChain's content blocks, from paths, bytes, or pairs of a name and bytes."""
    if isinstance(given, str | bytes | os.PathLike):
        raise InputError("attachments must be a list: put this one in brackets.")
    _check_count(given)
    return [block_of(_file(*_read(each))) for each in given]


def files_in(message: BaseMessage) -> list[File]:
    """Raises `InputError` for what cannot be taken, so that nothing is dropped in silence."""
    blocks: list[Any] = [] if isinstance(message.content, str) else message.content_blocks
    blocks = [block for block in blocks if block["type"] != "text"]
    _check_count(blocks)
    return [*map(_from_block, blocks)]


def block_of(file: File) -> dict[str, Any]:
    about = file.attachment
    if about.url:
        return {"type": "image", "url": about.url}
    block = {"base64": file.base64, "mime_type": about.media_type, "extras": {"filename": about.name}}
    return {"type": "image" if about.media_type.startswith("image/") else "file", **block}


def _check_count(given: Sequence[object]) -> None:
    if len(given) > MAX_ATTACHMENTS:
        raise InputError(f"The message has {len(given)} attachments and the limit is {MAX_ATTACHMENTS}. Send fewer.")


def _read(given: Given) -> tuple[str, bytes]:
    if isinstance(given, bytes):
        return "", given
    if isinstance(given, tuple):
        return given
    if not isinstance(given, os.PathLike):
        raise InputError(f"An attachment must be a Path, bytes, or (name, bytes), not {type(given).__name__}.")
    try:
        with Path(given).open("rb") as file:
            return Path(given).name, file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the attachment {given} ({error.strerror}). Check its path.") from None


def _from_block(block: Mapping[str, Any]) -> File:
    extras = block.get("extras") or {}
    name = block.get("filename") or extras.get("filename") or (block.get("metadata") or {}).get("filename") or ""
    url, encoded = str(block.get("url") or ""), block.get("base64") or block.get("data")
    if url.startswith("data:"):
        encoded = url.partition(",")[2]
    elif block["type"] == "image" and url.startswith("https://") and len(url) <= 2000:
        digest = hashlib.sha256(as_text(url).encode()).hexdigest()[:24]
        return File(Attachment(id=digest, name="image", media_type="image/*", size=0, url=as_text(url)), "")
    try:
        data = base64.b64decode(encoded[: MAX_ATTACHMENT_BYTES * 2]) if isinstance(encoded, str) else b""
    except (binascii.Error, ValueError):
        raise InputError("An attachment is not valid base64. Encode it again.") from None
    return _file(str(name), data)


def _file(name: str, data: bytes) -> File:
    """Its kind is read from its bytes, since pages and models are both given it."""
    name = " ".join(without_hidden(as_text(name)).split())[-200:]
    shown = f"The attachment {name!r}" if name else "An attachment"
    if len(data) > MAX_ATTACHMENT_BYTES:
        raise InputError(f"{shown} is larger than {MAX_ATTACHMENT_BYTES // 10**6} MB. Send a smaller one.")
    kinds = [kind for start, kind in _SIGNATURES.items() if data.startswith(start)]
    kinds += ["image/webp"] if (data[:4], data[8:12]) == (b"RIFF", b"WEBP") else []
    if not kinds:
        raise InputError(f"{shown} is no PNG, JPEG, GIF or WebP image, and no PDF. Send it as one of these.")
    digest, name = hashlib.sha256(data).hexdigest()[:24], name or f"attachment.{kinds[0].partition('/')[2]}"
    return File(Attachment(id=digest, name=name, media_type=kinds[0], size=len(data)), base64.b64encode(data).decode())
