"""Keeps enough space on a SQLite store's disk that deletion and backup work when it fills up."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from facecone_service.errors import DiskFullError

RESERVE_BYTES = 16_000_000
"""The size of the reserve file, which is deleted when less than this is free."""
MIN_FREE_BYTES = 2 * RESERVE_BYTES
"""Below this, the disk counts as full. So the released reserve is left to deletions."""


class DiskReserve:
    def __init__(self, database_path: Path) -> None:
        self._path = database_path.with_name(f"{database_path.stem}.reserve")

    def check_space(self) -> None:
        """Raise `DiskFullError` if the store must not grow."""
        if (free_bytes := self._get_free_bytes()) < MIN_FREE_BYTES:
            raise DiskFullError(
                f"{free_bytes // 10**6} MB are free, of {MIN_FREE_BYTES // 10**6} needed"
            )

    def release_if_full(self) -> None:
        if self._get_free_bytes() < RESERVE_BYTES:
            self._path.unlink(missing_ok=True)

    def replenish_file(self) -> None:
        """Create the reserve file if it is missing and the disk has room for it."""
        if not self._path.exists() and self._get_free_bytes() > MIN_FREE_BYTES + RESERVE_BYTES:
            with suppress(OSError):
                self._path.write_bytes(os.urandom(RESERVE_BYTES // 16) * 16)  # incompressible

    def _get_free_bytes(self) -> int:
        return shutil.disk_usage(self._path.parent).free
