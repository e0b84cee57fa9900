"""Uploaded files, which are deleted when their scans end, unless the sender asked to keep them."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from facecone.atomic_write import sync_to_disk
from facecone.errors import OverloadedError
from facecone_service import limits
from facecone_service.db.database import Database
lazy from facecone_service.db.repositories.scans import (
    count_pending_uploads,
    list_referenced_uploads,
)

ORPHAN_AGE_SECONDS = 600.0
"""An upload that never had a scan, and has not grown for this long, was left by a crash."""


class UploadDirectory:
    def __init__(self, path: Path, database: Database) -> None:
        path.mkdir(mode=0o700, exist_ok=True)
        self.path, self._database = path, database
        self._previous_names: set[str] = set()

    def check_queue_space(self) -> None:
        with self._database.begin_read() as uow:
            if count_pending_uploads(uow) >= limits.MAX_QUEUED_SCANS:
                raise OverloadedError("queue_full", f"{limits.MAX_QUEUED_SCANS} scans are queued")

    @contextmanager
    def save_upload(self, content: BinaryIO) -> Iterator[Path]:
        """Write `content` to a new file and yield its path. An error in the block removes it."""
        path = self.path / secrets.token_hex(16)
        try:
            content.seek(0)
            with path.open("xb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
            sync_to_disk(path)
            yield path
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def remove_unreferenced(self, *names: str | None) -> None:
        """Remove those of these uploads that are not kept, and have no unfinished scan."""
        if candidate_names := set(filter(None, names)):
            for name in candidate_names - self._list_referenced_names():
                (self.path / name).unlink(missing_ok=True)

    def remove_orphans(self) -> None:
        """Remove the uploads that no scan refers to, except those still being received."""
        referenced_names = self._list_referenced_names()
        min_mtime = time.time() - ORPHAN_AGE_SECONDS
        for path in self.path.iterdir():
            if path.name not in referenced_names:
                with suppress(FileNotFoundError):
                    if path.name in self._previous_names or path.stat().st_mtime < min_mtime:
                        path.unlink()
        self._previous_names = referenced_names

    def _list_referenced_names(self) -> set[str]:
        with self._database.begin_read() as uow:
            return list_referenced_uploads(uow)
