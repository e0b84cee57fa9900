"""Adds, describes and removes libraries. Workers list and scan their files."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from facecone.errors import ConflictError, InvalidInputError, NotFoundError
from facecone.media.directories import list_entries
from facecone_service import limits
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.libraries import LibraryRepository
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.repositories.tombstones import TombstoneRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.errors import ForbiddenError
from facecone_service.schemas.libraries import (
    Library,
    LibraryCounts,
    LibraryDirectories,
    LibraryFile,
    LibraryFileQuery,
    LibraryRoots,
    LibrarySyncOptions,
)
from facecone_service.schemas.paging import Page, Paging
from facecone_service.services.library_roots import is_path_allowed, resolve_roots
from facecone_service.services.scans import ScanService
from facecone_service.settings import Settings
from facecone_service.source_file import decode_path, format_path


@dataclass(frozen=True)
class LibraryService:
    store: GalleryStore
    scans: ScanService
    settings: Settings

    def list_roots(self) -> LibraryRoots:
        return LibraryRoots(roots=list(map(format_path, resolve_roots(self.settings))))

    def check_root(self, directory: Path) -> None:
        """Raise `outside_roots` unless `directory` is under a root, whether or not it exists."""
        if not (
            directory.is_absolute() and is_path_allowed(directory, resolve_roots(self.settings))
        ):
            roots = ", ".join(self.list_roots().roots) or "which is not set"
            detail = f"{format_path(directory)} is not under FACECONE_LIBRARY_ROOTS ({roots})"
            raise ForbiddenError("outside_roots", detail)

    def list_directories(self, parent: str | None) -> LibraryDirectories:
        """List the subdirectories of `parent` that can be libraries or, without it, the roots."""
        paths = roots = resolve_roots(self.settings)
        if parent:
            self.check_root(Path(parent))
            paths = [
                path
                for path in list_entries(Path(parent))
                if path.is_dir()
                and is_path_allowed(path, roots)
                and not is_path_allowed(path, [self.settings.data_dir.resolve()])
            ]
        # JSON cannot hold a path that is not UTF-8, and `format_path` would name another file.
        names = [str(path) for path in paths if bytes(path).decode(errors="ignore") == str(path)]
        return LibraryDirectories(
            directories=names[: limits.MAX_PAGE_SIZE], truncated=len(names) > limits.MAX_PAGE_SIZE
        )

    def add_library(self, gallery: GalleryRecord, directory: Path, requires_root: bool) -> Library:
        """Add a library. Only the command line may pass `requires_root=False`."""
        gallery.require_model()
        if requires_root:
            self.check_root(directory)
        directory = Path(os.path.realpath(directory))
        list_entries(directory)  # raises unless it is a readable directory
        if is_path_allowed(directory, [self.settings.data_dir.resolve()]):
            detail = f"{format_path(directory)} is inside FACECONE_DATA_DIR"
            raise InvalidInputError("bad_directory", detail)
        with self.store.begin_write(gallery) as uow:
            libraries, now = LibraryRepository(uow), time.time()
            for other_library in libraries.find_rows():
                _check_overlap(directory, decode_path(other_library.directory))
            library_id = libraries.insert_row(
                directory=bytes(directory),
                requires_root=requires_root,
                created=now,
                sync_requested=now,
            )
            record_action(uow, "add_library", library_id)
            return _build_library(uow, libraries.get_row(library_id))

    def find_library_row(self, gallery: GalleryRecord, directory: Path) -> Record:
        """Return the library of `directory`, which need not exist."""
        with self.store.begin_read(gallery) as uow:
            for path in os.path.abspath(directory), os.path.realpath(directory):  # noqa: PTH100
                if rows := LibraryRepository(uow).find_rows(directory=os.fsencode(path)):
                    return rows[0]
        detail = f"{format_path(directory)} is not a library of the gallery {gallery.name}"
        raise NotFoundError("unknown_library", f"{detail}: see facecone library list")

    def get_library(self, gallery: GalleryRecord, library_id: int) -> Library:
        with self.store.begin_read(gallery) as uow:
            return _build_library(uow, LibraryRepository(uow).get_row(library_id))

    def list_library_rows(self, gallery: GalleryRecord) -> list[Record]:
        with self.store.begin_read(gallery) as uow:
            return LibraryRepository(uow).find_rows()

    def list_libraries(self, gallery: GalleryRecord, paging: Paging) -> Page[Library]:
        with self.store.begin_read(gallery) as uow:
            rows, cursor = LibraryRepository(uow).read_page(paging)
            return Page(items=[_build_library(uow, row) for row in rows], next=cursor)

    def list_files(
        self, gallery: GalleryRecord, library_id: int, query: LibraryFileQuery
    ) -> Page[LibraryFile]:
        with self.store.begin_read(gallery) as uow:
            LibraryRepository(uow).get_row(library_id)
            rows, cursor = LibraryFileRepository(uow).read_file_page(library_id, query)
        files = [LibraryFile(**row._asdict() | {"path": format_path(row.path)}) for row in rows]
        return Page(items=files, next=cursor)

    def request_sync(
        self, gallery: GalleryRecord, library_id: int, options: LibrarySyncOptions
    ) -> None:
        """Ask the server that watches the library to list its directory now."""
        with self.store.begin_write(gallery) as uow:
            LibraryRepository(uow).get_row(library_id)
            LibraryRepository(uow).update_row(library_id, sync_requested=time.time())
            if options.retry_failed:
                LibraryFileRepository(uow).queue_failed_rows(library_id)
            if options.restore_deleted:
                LibraryFileRepository(uow).queue_deleted_rows(library_id)
                record_action(uow, "restore_library_scans", library_id)

    def remove_library(self, gallery: GalleryRecord, library_id: int, erase_scans: bool) -> int:
        """Remove a library, and return how many scans were erased. No file is touched."""
        # The library is deleted last, so that an interrupted erasure can be repeated.
        erased_count = 0
        while True:
            with self.store.begin_write(gallery) as uow:
                library = LibraryRepository(uow).get_row(library_id)
                files, prefix = LibraryFileRepository(uow), f"{format_path(library.directory)}/"
                scan_ids = files.list_exclusive_scan_ids(library_id, prefix) if erase_scans else []
                if not scan_ids:
                    LibraryRepository(uow).delete_row(library_id)
                    TombstoneRepository(uow).record_ids("libraries", [library_id])
                    record_action(uow, "remove_library", library_id)
                    uow.purge_on_commit()
                    return erased_count
                files.cancel_pending_rows(library_id)
            erased_count += self.scans.delete_scans(gallery, scan_ids)


def _check_overlap(directory: Path, other_directory: Path) -> None:
    name, other_name = format_path(directory), format_path(other_directory)
    if directory == other_directory:
        raise ConflictError("library_exists", f"{name} is already a library")
    if directory.is_relative_to(other_directory):
        detail = f"{name} is inside the library {other_name}, which includes its files"
        raise ConflictError("nested_library", detail)
    if other_directory.is_relative_to(directory):
        detail = f"{name} contains the library {other_name}: remove that first; its tracks are kept"
        raise ConflictError("nested_library", detail)


def _build_library(uow: GalleryUnitOfWork, row: Record) -> Library:
    totals = LibraryFileRepository(uow).count_by_state(row.id)
    counts = LibraryCounts(**{total.state: total.file_count for total in totals})
    online_totals = [total for total in totals if total.state != "offline"]
    total_bytes = sum(float(total.total_bytes) for total in online_totals)
    scanned_bytes = sum(float(total.scanned_bytes) for total in online_totals)
    state = "offline" if row.error else "scanning" if counts.pending else "idle"
    values = {
        "directory": format_path(row.directory),
        "state": "syncing" if row.sync_requested else state,
        "progress": scanned_bytes / total_bytes if total_bytes else float(bool(row.synced)),
    }
    return Library(**row._asdict() | values, files=counts)
