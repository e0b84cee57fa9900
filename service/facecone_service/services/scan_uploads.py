"""Turns uploads into scans, and keeps or removes their originals."""

from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, cast

from facecone.errors import InvalidInputError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.idempotency_keys import IdempotencyKeyRepository
from facecone_service.db.repositories.renders import RenderRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.access import Caller
from facecone_service.schemas.scans import ScanUploadOptions
from facecone_service.services.file_properties import probe_file
from facecone_service.services.scan_info import build_owner_filter
from facecone_service.services.scans import ScanService, check_content, insert_scan
from facecone_service.services.uploads import UploadDirectory
from facecone_service.source_file import SourceFile


class UploadResult(NamedTuple):
    scan_id: int
    is_created: bool
    """Whether this request queued the scan."""
    is_reused: bool
    """Whether the scan is an earlier one, which the option `reuse` selected."""


@dataclass(frozen=True)
class ScanUploadService:
    """The `content` of each `file` is a seekable binary file."""

    store: GalleryStore
    scans: ScanService
    uploads: UploadDirectory

    def queue_upload(
        self,
        gallery: GalleryRecord,
        file: SourceFile,
        caller: Caller,
        options: ScanUploadOptions,
        idempotency_key: str | None = None,
    ) -> UploadResult:
        """Queue a scan for any process, unless `idempotency_key` or `options.reuse` selects one.

        Raises:
            InvalidInputError: `idempotency_key_reused`, if the key was sent with other content.
        """
        request = _UploadRequest(file.sha256, caller, options, idempotency_key)
        result = None
        if idempotency_key or options.reuse:  # a repeated request must not need space in the queue
            with self.store.begin_write(gallery) as uow:
                result = request.resolve_scan(uow)
        result = result or self._create_scan(gallery, file, request)
        if result.is_reused and options.keep:
            self.keep_original(gallery, result.scan_id, file)
        elif result.is_reused:
            self.scans.fill_properties(
                gallery, self.scans.get_scan_row(gallery, result.scan_id), file
            )
        return result

    def keep_original(self, gallery: GalleryRecord, scan_id: int, file: SourceFile) -> None:
        """Keep `file` for playback. Raises `other_file` unless it holds the scan's content."""
        check_content(scan := self.scans.get_scan_row(gallery, scan_id), file)
        self.scans.fill_properties(gallery, scan, file)
        if scan.kept_upload and (self.uploads.path / scan.kept_upload).is_file():
            return
        self.store.database.check_disk_space()
        with (
            self.uploads.save_upload(cast(BinaryIO, file.content)) as path,
            self.store.begin_write(gallery) as uow,
        ):
            replaced_name = ScanRepository(uow).get_row(scan_id).kept_upload
            ScanRepository(uow).update_row(scan_id, kept_upload=path.name)
            record_action(uow, "keep_original", scan_id)
        self.uploads.remove_unreferenced(replaced_name)

    def remove_original(self, gallery: GalleryRecord, scan_id: int, caller: Caller | None) -> None:
        """Remove every kept copy of the scan's content; without the scope admin, the caller's."""
        with self.store.begin_write(gallery) as uow:
            scans = ScanRepository(uow)
            source_hash = scans.get_row(scan_id).source_hash
            rows = scans.find_rows(source_hash=source_hash, **build_owner_filter(caller, "admin"))
            for row in rows:
                scans.update_row(row.id, kept_upload=None)
            RenderRepository(uow).delete_proxy(source_hash)
            record_action(uow, "delete_original", scan_id)
            uow.purge_on_commit()
        self.uploads.remove_unreferenced(*(row.kept_upload for row in rows))

    def _create_scan(
        self, gallery: GalleryRecord, file: SourceFile, request: _UploadRequest
    ) -> UploadResult:
        self.uploads.check_queue_space()
        values, options = probe_file(file), request.options
        with (
            self.uploads.save_upload(cast(BinaryIO, file.content)) as path,
            self.store.begin_write(gallery) as uow,
        ):
            # The gallery's row is locked, so only one of several concurrent requests inserts.
            if result := request.resolve_scan(uow):
                path.unlink()
                return result
            scan_id = insert_scan(
                uow,
                file,
                values,
                restore_erased=options.erased == "restore",
                upload=path.name,
                kept_upload=path.name if options.keep else None,
                key_id=request.caller.key_id,
            )
            return request.record_result(uow, UploadResult(scan_id, True, is_reused=False))


@dataclass(frozen=True)
class _UploadRequest:
    source_hash: str
    caller: Caller
    options: ScanUploadOptions
    idempotency_key: str | None

    def resolve_scan(self, uow: GalleryUnitOfWork) -> UploadResult | None:
        """Return the existing scan that answers this request, if there is one."""
        keys = IdempotencyKeyRepository(uow)
        if self.idempotency_key and (
            row := keys.find_row(self.caller.key_id, self.idempotency_key)
        ):
            if row.source_hash != self.source_hash:
                detail = f"The Idempotency-Key was used for scan {row.scan_id}, of other content"
                raise InvalidInputError("idempotency_key_reused", detail)
            return UploadResult(row.scan_id, False, row.is_reused)
        # Only a new scan can bring erased tracks back.
        may_reuse = self.options.reuse and self.options.erased == "skip"
        if may_reuse and (scan := self._find_reusable_scan(uow)):
            ScanRepository(uow).archive_content(self.source_hash)
            return self.record_result(uow, UploadResult(scan.id, False, is_reused=True))
        return None

    def record_result(self, uow: GalleryUnitOfWork, result: UploadResult) -> UploadResult:
        if self.idempotency_key:
            IdempotencyKeyRepository(uow).insert_row(
                self.caller.key_id, self.idempotency_key, result.scan_id, result.is_reused
            )
        return result

    def _find_reusable_scan(self, uow: GalleryUnitOfWork) -> Record | None:
        """An unfinished scan of a local file is not reusable, as its command may have stopped."""
        owner_filter = build_owner_filter(self.caller)
        scans = ScanRepository(uow).find_rows(source_hash=self.source_hash, **owner_filter)
        scans = [scan for scan in scans if scan.state == "done" or scan.upload]
        return min(scans, key=lambda scan: (scan.state != "done", not scan.archived), default=None)
