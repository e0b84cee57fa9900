"""Scans the pending files of libraries in place. Any number of processes can share the work."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from facecone.errors import NotFoundError
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories import library_files
from facecone_service.db.repositories.galleries import list_galleries
from facecone_service.db.repositories.libraries import list_all_libraries
from facecone_service.db.unit_of_work import Record
from facecone_service.services.library_scans import LibraryBatch
from facecone_service.services.library_sync import LibrarySyncService
from facecone_service.source_file import decode_path
from facecone_service.workers.batch_scan import CPU_COUNT, BatchScan
from facecone_service.workers.lease_holder import LeaseHolder, LeaseRenewer
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers
from facecone_service.workers.scan_runner import ScanRunner

log = logging.getLogger(__name__)
POLL_INTERVAL_SECONDS = 0.5
MAX_BATCH_FILES = 100
TARGET_BATCH_BYTES = 256_000_000


@dataclass(frozen=True)
class LibraryScanner:
    sync: LibrarySyncService
    runner: ScanRunner
    on_message: Callable[[str], None]
    """Receives the errors and warnings of files."""

    def scan_pending_files(
        self, gallery: GalleryRecord, library: Record, on_poll: Callable[[], None]
    ) -> None:
        """Scan the files that are pending, or wait for the process that does.

        A file that is still changing stays pending. `on_poll` is called at short intervals.
        """
        max_due, stop_event = (
            time.time() + self.sync.settings.library_stable_seconds,
            threading.Event(),
        )
        while True:
            if not self.scan_next_batch(gallery, library, stop_event, max_due, on_poll):
                with self.sync.store.begin_read(gallery) as uow:
                    if not library_files.has_due_files(uow, library.id, max_due):
                        return
                time.sleep(POLL_INTERVAL_SECONDS)
            on_poll()

    def scan_next_batch(
        self,
        gallery: GalleryRecord,
        library: Record,
        stop_event: threading.Event,
        max_due: float = math.inf,
        on_poll: Callable[[], None] = lambda: None,
    ) -> bool:
        """Claim and scan some files that are due, and return whether there were any."""
        holder = LeaseHolder(self.sync.store.database)
        if not (claimed_rows := _claim_files(holder, library.id, min(max_due, time.time()))):
            return False
        renewer = LeaseRenewer(holder)
        renewer.start()
        try:
            rows = {decode_path(row.path): row for row in claimed_rows}
            allowed_directories = self.sync.list_allowed_directories(gallery, library)
            batch = LibraryBatch(self.sync, gallery, library.id, allowed_directories, rows)
            scan = BatchScan(
                self.sync.scans, self.runner, gallery, False, open_file=batch.open_file
            )
            with scan.scan_files({path: row.size for path, row in rows.items()}, lambda *_: None):
                while not scan.wait_for_files(POLL_INTERVAL_SECONDS):
                    if stop_event.is_set():
                        return True
                    on_poll()
            for message in batch.record_results(scan.wait_for_scan):
                self.on_message(message)
        finally:
            stop_workers([renewer])
            holder.release_others()
        return True


class LibraryScanWorker(PeriodicWorker):
    """Scans one batch of each library in turn. Uploads have their own workers, and never wait."""

    def __init__(self, sync: LibrarySyncService, runner: ScanRunner) -> None:
        super().__init__("Library scan")
        self._database = sync.store.database
        self._scanner = LibraryScanner(sync, runner, lambda message: log.warning("%s", message))

    def run_iteration(self) -> float:
        with self._database.begin_read() as uow:
            libraries = list_all_libraries(uow)
            galleries = (
                {gallery.id: gallery for gallery in list_galleries(uow)} if libraries else {}
            )
        has_worked = False
        for library in libraries:
            with suppress(NotFoundError):  # the library was removed meanwhile
                if not self.stop_event.is_set():
                    gallery = galleries[library.gallery_id]
                    has_worked |= self._scanner.scan_next_batch(gallery, library, self.stop_event)
        return 0 if has_worked else POLL_INTERVAL_SECONDS


def _claim_files(holder: LeaseHolder, library_id: int, max_due: float) -> Sequence[Record]:
    """Lease a file for each core, and more if they are small."""
    with holder.database.begin_read() as uow:  # an idle worker takes no write lock
        if not library_files.list_unclaimed_files(uow, library_id, max_due, 1):
            return []
    holder.database.check_disk_space()
    with holder.database.begin_exclusive() as uow:
        rows, batch_bytes = list[Record](), 0
        for row in library_files.list_unclaimed_files(uow, library_id, max_due, MAX_BATCH_FILES):
            if len(rows) < CPU_COUNT or batch_bytes < TARGET_BATCH_BYTES:
                rows.append(row)
                batch_bytes += row.size
        holder.acquire_leases(uow, [f"{library_files.LEASE_PREFIX}{row.id}" for row in rows])
        return rows
