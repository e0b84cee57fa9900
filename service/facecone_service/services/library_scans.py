"""Verifies library files before their scans, and records the results afterward."""

import logging
import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from facecone.errors import ConflictError, FaceconeError, InvalidInputError, NotFoundError
from facecone.media.directories import is_non_media_file
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.services.library_roots import is_path_allowed
from facecone_service.services.library_sync import LibrarySyncService, is_unchanged
from facecone_service.source_file import SourceFile, format_path, open_local_file

log = logging.getLogger(__name__)
RETRY_DELAY_SECONDS = 5.0


class ScanPostponedError(ConflictError):
    """The file has changed, or another process is scanning its content."""

    def __init__(self, name: str) -> None:
        super().__init__("scan_postponed", f"The scan of {name} was postponed")


@dataclass
class LibraryBatch:
    """Pending files of one library, whose leases the caller holds."""

    sync: LibrarySyncService
    gallery: GalleryRecord
    library_id: int
    allowed_directories: Sequence[Path]
    rows: Mapping[Path, Record]
    _hashes: dict[Path, str] = field(default_factory=dict)
    _scanned_paths: set[Path] = field(default_factory=set)
    """The files whose content had no finished scan."""

    def open_file(self, path: Path) -> SourceFile:
        """Hash the file, or raise the reason why it must not be scanned."""
        row, file = self.rows[path], open_local_file(path)
        self._check_unchanged(path)
        source_hash = file.sha256 = row.source_hash or file.sha256
        self._check_unchanged(path)
        self._hashes[path] = source_hash
        with self.sync.store.begin_write(self.gallery) as uow:
            files = LibraryFileRepository(uow)
            is_pending = files.find_ids(id=row.id, state="pending")
            files.update_row(row.id, source_hash=source_hash)
            scans = ScanRepository(uow).find_rows(source_hash=source_hash)
            is_deleted = not scans and files.has_scan_tombstone(source_hash)
        if is_deleted:
            raise NotFoundError("unknown_scan", f"The scan of {file.name} was deleted")
        if not any(scan.state == "done" for scan in scans):
            if not is_pending or any(scan.is_leased for scan in scans):
                raise ScanPostponedError(file.name)
            self._scanned_paths.add(path)
        return file

    def record_results(self, get_scan_id: Callable[[Path], int]) -> list[str]:
        """Store each file's state, and return the errors and warnings of the new scans.

        Args:
            get_scan_id: Returns a file's scan, or raises its error.
        """
        statuses = {path: self._read_status(path) for path in self.rows}
        changes = {
            path: status
            for path, status in statuses.items()
            if not is_unchanged(self.rows[path], status)
        }
        for path in changes.keys() & self._scanned_paths:
            with suppress(FaceconeError):
                self._discard_scan(path, get_scan_id(path))
        results = {
            path: self._get_result(path, get_scan_id) for path in self.rows if path not in changes
        }
        hash_by_path = {
            str(path): self._hashes[path]
            for path, (state, _) in results.items()
            if state != "pending" and path in self._hashes
        }
        self.sync.scans.record_paths(self.gallery, hash_by_path)
        with self.sync.store.begin_write(self.gallery) as uow:
            files, retry_time = LibraryFileRepository(uow), time.time() + RETRY_DELAY_SECONDS
            for path, (state, messages) in results.items():
                if state == "pending":
                    files.update_row(self.rows[path].id, due=retry_time)
                else:
                    error = messages[0] if state == "failed" else None
                    files.update_row(self.rows[path].id, state=state, error=error)
            files.delete_moved_rows(set(hash_by_path.values()))
        changed_statuses = {bytes(path): status for path, status in changes.items()}
        self.sync.record_statuses(self.gallery, self.library_id, changed_statuses)
        return [message for _, messages in results.values() for message in messages]

    def _get_result(self, path: Path, get_scan_id: Callable[[Path], int]) -> tuple[str, list[str]]:
        """Return the file's new state, and its error or warnings."""
        try:
            scan = self.sync.scans.get_scan_row(self.gallery, get_scan_id(path))
        except NotFoundError:  # a user deleted the scan, so the file is listed as deleted
            return "done", []
        except InvalidInputError as error:
            return ("skipped", []) if is_non_media_file(path, error) else ("failed", [error.detail])
        except ConflictError:
            return "pending", []
        except FaceconeError:  # the file is not the cause
            raise
        except Exception:  # one file must not block the queue
            log.exception("The scan of %s failed", name := format_path(path))
            return "failed", [f"The scan of {name} failed with an internal error: see the log"]
        if scan.state == "failed":
            return "failed", [scan.error]
        if scan.state == "done":
            return "done", scan.warnings if path in self._scanned_paths else []
        return "pending", []

    def _discard_scan(self, path: Path, scan_id: int) -> None:
        """Delete a scan that may not match its hash, as its file changed or vanished."""
        scan = self.sync.scans.get_scan_row(self.gallery, scan_id)
        is_suspect = os.path.lexists(path) or scan.warnings or scan.state == "failed"
        if is_suspect and scan.source == format_path(path):
            self.sync.scans.delete_scan(self.gallery, scan_id, is_replaced=True)

    def _check_unchanged(self, path: Path) -> None:
        if not is_unchanged(self.rows[path], self._read_status(path)):
            raise ScanPostponedError(format_path(path))

    def _read_status(self, path: Path) -> os.stat_result | None:
        """Return None unless `path` is a regular file that the library may read."""
        with suppress(OSError):
            if is_path_allowed(path, self.allowed_directories):
                return status if stat.S_ISREG((status := path.stat()).st_mode) else None
        return None
