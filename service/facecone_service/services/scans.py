"""Creates, reads and deletes scans. Workers run them."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from facecone.errors import ConflictError, NotFoundError
from facecone_service import limits
from facecone_service.db.database import split_write_batches
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.renders import RenderRepository
from facecone_service.db.repositories.scans import (
    ScanRepository,
    count_by_state,
    is_content_scanned,
)
from facecone_service.db.repositories.source_paths import SourcePathRepository
from facecone_service.db.repositories.tombstones import TombstoneRepository
from facecone_service.db.repositories.track_search import TrackSearchRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.access import Caller, Scope
from facecone_service.schemas.paging import Page
from facecone_service.schemas.scans import UNFINISHED_STATES, Scan, ScanInfo, ScanQuery, ScanState
from facecone_service.services.clustering import update_groups
from facecone_service.services.deduplication import update_archived_scans
from facecone_service.services.file_properties import probe_file
from facecone_service.services.rematching import ArchiveStore
from facecone_service.services.results import build_tracks
from facecone_service.services.scan_info import build_owner_filter, build_scan_infos
from facecone_service.services.uploads import UploadDirectory
from facecone_service.source_file import SourceFile
from facecone_service.text import parse_id

PATH_BATCH_SIZE = 500
DELETE_BATCH_SIZE = 100


@dataclass(frozen=True)
class ScanService:
    store: GalleryStore
    archive: ArchiveStore
    uploads: UploadDirectory

    def find_or_create_scan(
        self, gallery: GalleryRecord, file: SourceFile, rescan: bool, restore_erased: bool = False
    ) -> int:
        """Return the file's finished scan (unless `rescan`), its unfinished one, or a new one.

        With `restore_erased`, a new scan also stores the tracks that a user erased from the file.
        """
        source_hash = file.sha256
        with self.store.begin_read(gallery) as uow:
            scans = ScanRepository(uow).find_rows(source_hash=source_hash)
        if not (scan := _select_reusable_scan(scans, rescan)):
            failed_ids = [row.id for row in scans if row.state == "failed"]
            self.delete_scans(gallery, failed_ids, is_replaced=True)
            properties = probe_file(file)
            with self.store.begin_write(gallery) as uow:
                # The gallery's row is locked, so only one of several concurrent processes inserts.
                scans = ScanRepository(uow).find_rows(source_hash=source_hash)
                if not (scan := _select_reusable_scan(scans, rescan)):
                    return insert_scan(uow, file, properties, restore_erased)
        self._update_moved_source(gallery, scan, file)
        self.fill_properties(gallery, scan, file)
        return int(scan.id)

    def fill_properties(self, gallery: GalleryRecord, scan: Record, file: SourceFile) -> None:
        """Read the properties of `file`, which holds the scan's content, if the scan lacks them."""
        if scan.timestamp_origin is None:
            properties = probe_file(file)
            with self.store.begin_write(gallery) as uow:
                ScanRepository(uow).fill_properties(scan.source_hash, properties)

    def get_scan_row(self, gallery: GalleryRecord, scan_id: int) -> Record:
        with self.store.begin_read(gallery) as uow:
            return ScanRepository(uow).get_row(scan_id)

    def authorize_scan(
        self, gallery: GalleryRecord, scan_id: str, caller: Caller, scope: Scope
    ) -> Record:
        """Return the scan's row. Raises `wrong_scope` unless the caller owns it or has `scope`."""
        row = self.get_scan_row(gallery, parse_id(scan_id, "scan"))
        if row.key_id != caller.key_id:
            caller.require_scope(scope)
        return row

    def get_scan(
        self,
        gallery: GalleryRecord,
        scan_id: int,
        caller: Caller | None = None,
        after_track_id: int = 0,
    ) -> Scan:
        """Return the scan, with its tracks whose id is greater than `after_track_id`."""
        with self.archive.begin_read(gallery) as uow:
            row = ScanRepository(uow).get_row(scan_id)
            track_rows = TrackSearchRepository(uow).list_scan_rows(scan_id, after_track_id)
            tracks = build_tracks(uow, track_rows)
            return Scan(**dict(build_scan_infos(uow, [row], caller)[0]), tracks=tracks)

    def list_scans(
        self, gallery: GalleryRecord, filters: ScanQuery, caller: Caller | None = None
    ) -> Page[ScanInfo]:
        """List the scans that the caller may read, newest first."""
        with self.store.begin_read(gallery) as uow:
            rows, cursor = ScanRepository(uow).list_rows(filters, **build_owner_filter(caller))
            return Page(items=build_scan_infos(uow, rows, caller), next=cursor)

    def iterate_scans(self, gallery: GalleryRecord, state: str | None) -> Iterator[ScanInfo]:
        filters = ScanQuery(state=state, limit=limits.MAX_PAGE_SIZE)
        while (page := self.list_scans(gallery, filters)).next:
            yield from page.items
            filters.after = page.next
        yield from page.items

    def find_file_scan(self, gallery: GalleryRecord, file: SourceFile, scan_id: str | None) -> str:
        """Return the id of a finished scan of the file's content. `scan_id` selects one."""
        source_hash = file.sha256
        if scan_id:
            check_content(self.get_scan_row(gallery, parse_id(scan_id, "scan")), file)
            return scan_id
        with self.store.begin_read(gallery) as uow:
            if scans := ScanRepository(uow).find_rows(source_hash=source_hash, state="done"):
                return str(max(scans, key=lambda scan: scan.archived).id)
        detail = f"{file.name} has no finished scan in gallery {gallery.name}: run facecone scan"
        raise NotFoundError("unknown_scan", detail)

    def is_scanned(self, file: SourceFile) -> bool:
        """Return whether any gallery has a scan of the file's content."""
        source_hash = file.sha256
        with self.store.database.begin_read() as uow:
            return is_content_scanned(uow, source_hash)

    def count_by_state(self) -> dict[str, int]:
        with self.store.database.begin_read() as uow:
            return dict.fromkeys(get_args(ScanState), 0) | count_by_state(uow)

    def replace_earlier_scans(self, gallery: GalleryRecord, scan_id: int) -> None:
        """If this scan is done, archive it and delete the earlier scans of its content."""
        with self.store.begin_write(gallery) as uow:
            scans = ScanRepository(uow)
            if (scan := scans.get_row(scan_id)).state != "done":
                return
            scans.archive_scan(scan_id)
            same_content_ids = scans.find_ids(source_hash=scan.source_hash)
        update_groups(self.store, gallery)  # the new tracks join the groups of the old ones
        earlier_ids = [other_id for other_id in same_content_ids if other_id < scan_id]
        self.delete_scans(gallery, earlier_ids, is_replaced=True)

    def record_paths(self, gallery: GalleryRecord, hash_by_path: Mapping[str, str]) -> list[Record]:
        """Record what local files hold. Return the scans whose files have changed in place."""
        superseded: list[Record] = []
        # Every path is recorded first, so that a file that was renamed is not taken for a lost one.
        for batch in split_write_batches(hash_by_path.items(), PATH_BATCH_SIZE):
            with self.store.begin_write(gallery) as uow:
                SourcePathRepository(uow).record_paths(dict(batch))
        for batch in split_write_batches(hash_by_path.items(), PATH_BATCH_SIZE):
            with self.store.begin_write(gallery) as uow:
                superseded += update_archived_scans(uow, dict(batch))
        return superseded

    def delete_scan(self, gallery: GalleryRecord, scan_id: int, is_replaced: bool = False) -> None:
        """Delete a scan with its tracks. A running scan stops at its next progress update."""
        if not self.delete_scans(gallery, [scan_id], is_replaced):
            raise UnknownIdError("scan", scan_id)

    def delete_scans(
        self, gallery: GalleryRecord, scan_ids: Iterable[int], is_replaced: bool = False
    ) -> int:
        """Delete those of the scans that exist, a batch per transaction, and return their count."""
        deleted_count = 0
        try:
            for batch in split_write_batches(scan_ids, DELETE_BATCH_SIZE):
                with self.store.begin_write(gallery) as uow:
                    rows = ScanRepository(uow).find_by_values("id", batch)
                    _delete_scan_rows(uow, rows, is_replaced)
                deleted_count += len(rows)
                self.uploads.remove_unreferenced(*(*(row.upload, row.kept_upload) for row in rows))
        finally:
            if deleted_count:  # once for all batches, as a purge can rewrite the whole store
                self.store.database.purge_deleted()
        return deleted_count

    def _update_moved_source(self, gallery: GalleryRecord, scan: Record, file: SourceFile) -> None:
        # Unlike `Path.exists`, `os.access` never raises.
        if Path(scan.source).is_absolute() and not os.access(scan.source, os.F_OK):
            with self.store.begin_write(gallery) as uow:
                ScanRepository(uow).update_row(scan.id, source=file.name)


def _delete_scan_rows(uow: GalleryUnitOfWork, rows: Sequence[Record], is_replaced: bool) -> None:
    ScanRepository(uow).delete_scans(rows)
    if is_replaced:
        for row in rows:
            ScanRepository(uow).transfer_kept_upload(row)
    else:
        TombstoneRepository(uow).record_scans(rows)
        RenderRepository(uow).delete_by_contents([row.source_hash for row in rows])
    for row in rows:
        record_action(uow, "delete_scan", row.id)


def _select_reusable_scan(scans: Sequence[Record], rescan: bool) -> Record | None:
    reusable_scans = [] if rescan else [scan for scan in scans if scan.state == "done"]
    reusable_scans += [
        scan for scan in scans if scan.state in UNFINISHED_STATES and not scan.upload
    ]
    return next(iter(reusable_scans), None)


def insert_scan(
    uow: GalleryUnitOfWork,
    file: SourceFile,
    properties: Mapping[str, object],
    restore_erased: bool,
    **values: object,
) -> int:
    """Insert a queued scan, with the `properties` from `probe_file` and these column values."""
    uow.gallery.require_model()
    uow.check_disk_space()
    if restore_erased:
        TombstoneRepository(uow).allow_tracks(file.sha256)
    scans = ScanRepository(uow)
    scans.fill_properties(file.sha256, properties)
    preferred = scans.find_preferred_row(file.sha256)
    is_duplicate = preferred is not None and preferred.archived
    values |= {"source": file.name, "source_hash": file.sha256, "created": time.time()}
    return scans.insert_row(**properties, **values, archived=not is_duplicate)


def check_content(scan: Record, file: SourceFile) -> None:
    if scan.source_hash != file.sha256:
        raise ConflictError("other_file", f"{file.name} is not the file of scan {scan.id}")
