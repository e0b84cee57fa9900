"""Writes a command's output file without endangering an original."""

from contextlib import AbstractContextManager
from pathlib import Path

from facecone.atomic_write import replace_atomically
from facecone.errors import ConflictError
from facecone_service.services.scans import ScanService
from facecone_service.source_file import SourceFile


def replace_output_file(scans: ScanService, target: Path) -> AbstractContextManager[Path]:
    """Like `replace_atomically`, after `check_output_file`."""
    check_output_file(scans, target)
    return replace_atomically(target)


def check_output_file(scans: ScanService, target: Path) -> None:
    """Raise `file_exists` if `target` is a scanned or a special file."""
    if target.exists() and not target.is_file():
        raise ConflictError("file_exists", f"{target} is not a regular file: choose another name")
    if target.exists() and scans.is_scanned(SourceFile(target)):
        raise ConflictError("file_exists", f"{target} is a scanned original: choose another name")
