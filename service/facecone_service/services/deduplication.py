"""Keeps exactly the current content in the archive, and each content once."""

import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.source_paths import SourcePathRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.source_file import format_path


def supersede_incomplete_scans(uow: GalleryUnitOfWork, done_scan: Record) -> None:
    """Archive a finished scan in place of archived scans of its content that did not finish."""
    scans = ScanRepository(uow)
    archived_scans = scans.find_rows(source_hash=done_scan.source_hash, archived=True)
    other_scans = [scan for scan in archived_scans if scan.id != done_scan.id]
    if other_scans and all(scan.state != "done" for scan in other_scans):
        for scan in other_scans:
            scans.unarchive_scan(scan.id)
        scans.archive_scan(done_scan.id)


def update_archived_scans(uow: GalleryUnitOfWork, hash_by_path: Mapping[str, str]) -> list[Record]:
    """Follow what these paths hold now, and return the scans that leave the archive.

    A scan whose file was changed in place follows a remaining copy of its content, even an offline
    one. Without one, it leaves the archive, and keeps its tracks in case that content returns.
    """
    scans, paths = ScanRepository(uow), SourcePathRepository(uow)
    hash_by_path = {format_path(path): source_hash for path, source_hash in hash_by_path.items()}
    superseded = []
    for scan in scans.find_by_values("source", list(hash_by_path)):
        if scan.source_hash != hash_by_path[scan.source]:
            [copies] = paths.get_local_paths([scan.source_hash]).values()
            files = LibraryFileRepository(uow).find_rows(source_hash=scan.source_hash)
            offline_copies = [file.path for file in files if file.offline]
            if copy := next(chain(filter(_is_present, copies), offline_copies), None):
                scans.update_row(scan.id, source=format_path(copy))
            elif scan.archived:
                scans.unarchive_scan(scan.id)
                superseded.append(scan)
    for source_hash, content_paths in paths.get_local_paths(set(hash_by_path.values())).items():
        preferred = scans.find_preferred_row(source_hash)
        stale_paths = [path for path in content_paths if not (preferred and _is_present(path))]
        paths.delete_paths(list(map(format_path, stale_paths)))
        if preferred and not preferred.archived:
            scans.archive_scan(preferred.id)
    return superseded


def _is_present(path: Path) -> bool:
    return os.access(path, os.F_OK)  # unlike `Path.exists`, this never raises
