"""Atomic replacement of a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from facecone.errors import InvalidInputError


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once it is written and synced to disk."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise InvalidInputError("no_such_file", f"There is no directory {path.parent}")
    with TemporaryDirectory(prefix=".facecone.", dir=target.parent) as directory:
        temporary_path = Path(directory, path.name)
        yield temporary_path
        sync_to_disk(temporary_path)
        temporary_path.replace(target)
    sync_to_disk(target.parent)


def sync_to_disk(path: Path) -> None:
    """Call fsync on a file or a directory."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
