"""Locates the file that a scan was made from."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from facecone.errors import InvalidInputError, NotFoundError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.source_paths import SourcePathRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.services.library_roots import is_path_allowed, list_allowed_directories
from facecone_service.services.library_sync import is_unchanged
from facecone_service.settings import Settings
from facecone_service.source_file import SourceFile
lazy from facecone.media.browser_support import BrowserSupport, probe_browser_support


@dataclass(frozen=True)
class OriginalService:
    store: GalleryStore
    settings: Settings

    def locate_file(self, gallery: GalleryRecord, scan_id: int, any_path: bool = False) -> Path:
        """Return a kept upload of the scan's content, or a local file that still holds it.

        Args:
            any_path: Also accept a file outside the roots and libraries. Only the command line,
                whose user can read the file anyway, may set it.

        Raises:
            NotFoundError: `original_unavailable`, if there is no such file; `unknown_scan`.
        """
        with self.store.begin_read(gallery) as uow:
            scan = ScanRepository(uow).get_row(scan_id)
            same_content_scans = ScanRepository(uow).find_rows(source_hash=scan.source_hash)
            [paths] = SourcePathRepository(uow).get_local_paths([scan.source_hash]).values()
            library_files = LibraryFileRepository(uow).find_rows(source_hash=scan.source_hash)
            directories = list_allowed_directories(uow, self.settings)
        for name in filter(None, (row.kept_upload for row in same_content_scans)):
            if (upload_path := self.settings.uploads_dir / name).is_file():
                return Path(upload_path)
        # An upload's `source` is only a name. A scan of an earlier release has no recorded path.
        for path in filter(Path.is_absolute, [*paths, Path(scan.source)]):
            resolved_path = Path(os.path.realpath(path))
            is_allowed = any_path or is_path_allowed(resolved_path, directories)
            if is_allowed and self._has_content(resolved_path, scan.source_hash, library_files):
                return resolved_path
        detail = (
            f"The original of scan {scan_id} ({scan.source}) is unavailable: it is offline, has "
            "changed, is outside the libraries, or is an upload that was not kept"
        )
        raise NotFoundError("original_unavailable", detail)

    def probe_file(self, gallery: GalleryRecord, scan: Record) -> tuple[Path, BrowserSupport]:
        """Return what `locate_file` does, with how browsers handle that file."""
        path = self.locate_file(gallery, scan.id)
        return path, _probe_content(path, scan.source, scan.source_hash)

    def _has_content(self, path: Path, source_hash: str, library_files: Iterable[Record]) -> bool:
        """Hash the file, unless a library has and its inode has not changed since."""
        with suppress(OSError, InvalidInputError):
            status = path.stat()
            # Unlike the modification time, no program can set the change time back.
            stable_time = status.st_ctime + self.settings.library_stable_seconds
            return stat.S_ISREG(status.st_mode) and (
                any(
                    row.path == bytes(path) and is_unchanged(row, status) and stable_time <= row.due
                    for row in library_files
                )
                or _compute_hash(path, (status.st_ino, status.st_size, status.st_ctime_ns))
                == source_hash
            )
        return False


@lru_cache(10_000)
def _probe_content(path: Path, name: str, source_hash: str) -> BrowserSupport:
    """`source_hash` is only a cache key. A player sends a request for every seek."""
    return probe_browser_support(path, name)


@lru_cache(10_000)
def _compute_hash(path: Path, version: tuple[int, ...]) -> str:
    """`version` is only a cache key, so a file is read again whenever it changes."""
    return SourceFile(path).sha256
