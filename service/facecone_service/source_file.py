"""A user's input file, uploaded or given by path."""

import hashlib
import os
import unicodedata
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from facecone.errors import InvalidInputError
from facecone_service.text import make_printable


class SourceFile:
    """A file's content, with the `name` that messages and the store use: by default, its path."""

    def __init__(self, content: Path | BinaryIO, name: str | None = None) -> None:
        self.content = content
        self.name = unicodedata.normalize("NFC", make_printable(name or str(content)))

    @cached_property
    def sha256(self) -> str:
        """The hexadecimal digest of the content. Raises `unreadable` if a path cannot be read."""
        if not isinstance(self.content, Path):
            return _compute_sha256(self.content)
        try:
            with self.content.open("rb") as file:
                return _compute_sha256(file)
        except OSError as error:
            detail = f"{self.name} cannot be read: {error.strerror}"
            raise InvalidInputError("unreadable", detail) from error


def format_path(path: str | bytes | Path) -> str:
    """Return a local path as text. Bytes that are not UTF-8 are escaped, so paths stay distinct."""
    text = os.fsencode(path).decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", make_printable(text))


def open_local_file(path: Path) -> SourceFile:
    """Return the file, named by its absolute path."""
    return SourceFile(path, format_path(path.absolute()))


def decode_path(stored_path: bytes) -> Path:
    return Path(os.fsdecode(stored_path))


def _compute_sha256(file: BinaryIO) -> str:
    file.seek(0)
    digest = hashlib.file_digest(cast(BufferedReader, file), "sha256")
    file.seek(0)
    return digest.hexdigest()
