"""What Word and Excel files share: a zip archive, checked before a parser opens it."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from deskhand.knowledge.readers.content import UnreadableError

MAX_UNPACKED_MEGABYTES = 50
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


@contextmanager
def office_file(data: bytes, kind: str) -> Iterator[io.BytesIO]:
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableError("it is encrypted; save a copy without a password")
        raise UnreadableError(f"it is in an old Office format; save it as {kind}")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(archive)
        yield io.BytesIO(data)
    except (UnreadableError, ImportError):
        raise
    except Exception as error:  # The parsers raise nearly any type on a damaged file.
        raise UnreadableError(f"it is corrupt or is not in {kind} format; open it and save it again") from error


def _check_size(archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise UnreadableError("it is encrypted; save a copy without a password")
    if sum(part.file_size for part in parts) > MAX_UNPACKED_MEGABYTES * 2**20:
        raise UnreadableError(f"it is larger than {MAX_UNPACKED_MEGABYTES} MB once unpacked; split it")
    # A part that understates its size fails its checksum here, where it is read in small pieces.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts) or archive.testzip():
        raise zipfile.BadZipFile
