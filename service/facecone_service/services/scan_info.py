"""Converts scans' rows to the wire type, with only what the caller may know of other scans."""

from collections.abc import Sequence
from pathlib import Path

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.source_paths import SourcePathRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.errors import DiskFullError
from facecone_service.schemas.access import Caller, Scope
from facecone_service.schemas.scans import UNFINISHED_STATES, ScanInfo
from facecone_service.services.file_properties import decode_capture_time


def build_owner_filter(caller: Caller | None, scope: Scope = "enroll") -> dict[str, object]:
    """Return the column values that limit a caller without `scope` to its own scans."""
    return {} if caller is None or caller.has_scope(scope) else {"key_id": caller.key_id}


def build_scan_infos(
    uow: GalleryUnitOfWork, rows: Sequence[Record], caller: Caller | None
) -> list[ScanInfo]:
    """A scan that no process holds is `queued`, and a full disk is its `error` until it ends."""
    source_hashes, owner_filter = {row.source_hash for row in rows}, build_owner_filter(caller)
    first_ids = ScanRepository(uow).find_first_ids(list(source_hashes), **owner_filter)
    kept_hashes = ScanRepository(uow).find_kept_hashes(list(source_hashes), **owner_filter)
    # Local files belong to other users' scans.
    visible_hashes = set() if owner_filter else source_hashes
    paths = SourcePathRepository(uow).get_paths(visible_hashes)
    offline_hashes = LibraryFileRepository(uow).find_offline_hashes(visible_hashes)

    def build_scan_info(row: Record) -> ScanInfo:
        first_id = first_ids.get(row.source_hash, row.id)
        fields = {
            "state": "queued" if row.state == "running" and not row.is_leased else row.state,
            "sha256": row.source_hash,
            "paths": paths.get(row.source_hash, []),
            "offline": row.source_hash in offline_hashes,
            "duplicate_of": first_id if first_id < row.id else None,
            "captured": decode_capture_time(row),
            "kept_upload": row.kept_upload is not None,
            "has_original": row.source_hash in kept_hashes
            or bool(paths.get(row.source_hash))
            or Path(row.source).is_absolute(),  # a scan of an earlier release has no recorded path
        }
        return ScanInfo(**row._asdict() | fields)

    scans = list(map(build_scan_info, rows))
    if unfinished_scans := [scan for scan in scans if scan.state in UNFINISHED_STATES]:
        try:
            uow.check_disk_space()
        except DiskFullError as error:
            for scan in unfinished_scans:
                scan.error = error.detail
    return scans
