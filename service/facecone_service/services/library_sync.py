"""Brings the rows of a library's files up to date with its directory. It reads no content."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from facecone_service.db.database import split_write_batches
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.libraries import LibraryRepository
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.services.library_listing import DirectoryListing, list_directory
from facecone_service.services.library_roots import (
    is_path_allowed,
    list_allowed_directories,
    resolve_roots,
)
from facecone_service.services.scans import PATH_BATCH_SIZE, ScanService
from facecone_service.settings import Settings
from facecone_service.source_file import decode_path, format_path

MAX_WARNINGS = 100

type FileStatuses = Mapping[bytes, os.stat_result | None]
"""The status of each path, or None if it is missing."""


def is_unchanged(row: Record, status: os.stat_result | None) -> bool:
    return status is not None and (row.size, row.mtime) == (status.st_size, status.st_mtime)


@dataclass(frozen=True)
class LibrarySyncService:
    store: GalleryStore
    scans: ScanService
    settings: Settings

    def sync_library(self, gallery: GalleryRecord, library_id: int) -> set[str]:
        """Queue new and changed files, and mark missing ones. Return the listed directories."""
        with self.store.begin_read(gallery) as uow:
            library = LibraryRepository(uow).get_row(library_id)
            rows = {row.path: row for row in LibraryFileRepository(uow).list_versions(library_id)}
        listing, error = self._list_files(gallery, library)
        if rows and not listing.files and not error:
            error = f"{format_path(library.directory)} has no files: is its disk mounted?"
        # New files are queued before changed ones, so that a renamed file is not taken for lost.
        changes: dict[bytes, os.stat_result | None] = {
            path: status for path, status in listing.files.items() if path not in rows
        }
        for path, row in rows.items():
            status = listing.files.get(path)
            if status if row.offline else not is_unchanged(row, status):
                changes[path] = status
        self.record_statuses(gallery, library_id, changes)
        with self.store.begin_write(gallery) as uow:
            files, libraries = LibraryFileRepository(uow), LibraryRepository(uow)
            # A change of permissions changes neither the size nor the time.
            unread_rows = files.find_rows(library_id=library_id, state="failed", source_hash=None)
            for row in unread_rows:
                if row.path in listing.files and os.access(row.path, os.R_OK):
                    files.update_row(row.id, state="pending", error=None)
            warnings = listing.warnings[:MAX_WARNINGS]
            libraries.update_row(library_id, synced=time.time(), error=error, warnings=warnings)
            if libraries.get_row(library_id).sync_requested == library.sync_requested:
                libraries.update_row(library_id, sync_requested=None)
        return set() if error else listing.directories

    def record_statuses(
        self, gallery: GalleryRecord, library_id: int, statuses: FileStatuses
    ) -> None:
        """Update the rows of these paths. An unchanged file that is back online needs no scan."""
        hash_by_path: dict[str, str] = {}
        for paths in split_write_batches(statuses, PATH_BATCH_SIZE):
            with self.store.begin_write(gallery) as uow:
                LibraryRepository(uow).get_row(library_id)  # raises if it was removed meanwhile
                files = LibraryFileRepository(uow)
                rows = files.find_by_paths(library_id, paths)
                unchanged = {row.path: row for row in rows if is_unchanged(row, statuses[row.path])}
                offline_ids = {row.id for row in rows if row.source_hash and not statuses[row.path]}
                online_ids = {row.id for row in unchanged.values()}
                files.update_rows(online_ids, offline=False)
                files.update_rows(offline_ids, offline=True)
                files.delete_rows({row.id for row in rows} - online_ids - offline_ids)
                new_rows = [
                    self._build_row(path, status)
                    for path in paths
                    if (status := statuses[path]) and path not in unchanged
                ]
                files.insert_rows(library_id, new_rows)
            for path, row in unchanged.items():
                if row.state == "done":
                    hash_by_path[os.fsdecode(path)] = row.source_hash
        self.scans.record_paths(gallery, hash_by_path)

    def list_allowed_directories(self, gallery: GalleryRecord, library: Record) -> list[Path]:
        """Return the directories to which the library's files and symbolic links are confined."""
        if library.requires_root:
            return resolve_roots(self.settings)
        with self.store.begin_read(gallery) as uow:
            return list_allowed_directories(uow, self.settings)

    def _list_files(
        self, gallery: GalleryRecord, library: Record
    ) -> tuple[DirectoryListing, str | None]:
        """Return the listing, or an empty one and the reason why the library is offline."""
        directory, name = decode_path(library.directory), format_path(library.directory)
        allowed_directories = self.list_allowed_directories(gallery, library)
        if not is_path_allowed(directory, allowed_directories):
            return DirectoryListing(), f"{name} leads outside FACECONE_LIBRARY_ROOTS"
        try:
            return list_directory(directory, allowed_directories, self.settings.data_dir), None
        except OSError as error:
            return DirectoryListing(), f"{name} cannot be read: {error.strerror}"

    def _build_row(self, path: bytes, status: os.stat_result) -> dict[str, object]:
        # A copy may preserve the modification time, and a file server's clock may be ahead.
        change_time = min(max(status.st_mtime, status.st_ctime), time.time())
        due = change_time + self.settings.library_stable_seconds
        return {"path": path, "size": status.st_size, "mtime": status.st_mtime, "due": due}
