"""Runs a scan. The result is the same in any process, however often the scan is interrupted.

A runner writes only while it holds the scan's lease. At each chunk boundary, one transaction stores
the ended tracks and the checkpoint, which includes the open tracks.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from facecone.errors import ConflictError, InvalidInputError, UnavailableError
from facecone.media import open_media
from facecone.tracking import Checkpoint, ParallelTracker, Track, TrackerConfig, TrackingStep
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories import scans
from facecone_service.db.repositories.galleries import list_galleries
from facecone_service.db.repositories.scan_events import lock_gallery, record_scan_event
from facecone_service.db.repositories.tombstones import TombstoneRepository, make_trajectory
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.unit_of_work import Record, UnitOfWork
from facecone_service.services.deduplication import supersede_incomplete_scans
from facecone_service.services.matching import match_tracks
from facecone_service.services.models import ModelLoader
from facecone_service.services.uploads import UploadDirectory
from facecone_service.workers.lease_holder import LeaseHolder, LeaseRenewer
from facecone_service.workers.periodic_worker import stop_workers

log = logging.getLogger(__name__)

TRACKER_CONFIG = TrackerConfig()
SCAN_LEASE_SECONDS = 5.0
PROGRESS_INTERVAL_SECONDS = 1.0
DEFAULT_THREAD_COUNT = 2
MAX_ATTEMPTS = 5
"""How often a scan may crash its process without reaching a new checkpoint."""


@dataclass(frozen=True)
class ScanRunner:
    store: GalleryStore
    models: ModelLoader
    uploads: UploadDirectory

    def run_next_scan(self, stop_event: threading.Event) -> bool:
        """Run the oldest unclaimed upload, and return whether there was one."""
        with self.store.database.begin_read() as uow:
            scan_ids = scans.list_unclaimed_ids(uow)
        if scan_ids:
            self.store.database.check_disk_space()
        return any(not stop_event.is_set() and self.run_scan(id_, stop_event) for id_ in scan_ids)

    def run_scan(
        self,
        scan_id: int,
        stop_event: threading.Event,
        path: Path | None = None,
        on_progress: Callable[[float], None] = lambda _: None,
        thread_count: int = DEFAULT_THREAD_COUNT,
    ) -> bool:
        """Run a scan until it ends or `stop_event` is set. Return False if it could not be claimed.

        With `path`, the scan of that local file is taken over even if another process holds it.
        """
        holder = LeaseHolder(self.store.database, SCAN_LEASE_SECONDS)
        with self.store.database.begin_exclusive() as uow:
            scan = scans.lock_unfinished_scan(uow, scan_id)
            lease_name = f"{scans.LEASE_PREFIX}{scan_id}"
            if not scan or not holder.acquire_leases(uow, [lease_name], preempt=path is not None):
                return False
            scans.update_scan(uow, scan_id, state="running", attempts=scan.attempts + 1)
            [gallery] = list_galleries(uow, id=scan.gallery_id)

        def create_tracker() -> ParallelTracker:
            open_file = partial(open_media, path or self.uploads.path / scan.upload, scan.source)
            model = self.models.load_gallery_model(gallery)
            return ParallelTracker(model, open_file, thread_count, TRACKER_CONFIG)

        attempt = _ScanAttempt(self.store, gallery, scan, holder)
        renewer = LeaseRenewer(holder)
        renewer.start()
        try:
            attempt.run_scan(create_tracker, stop_event, on_progress)
        finally:
            stop_workers([renewer])
        self.uploads.remove_unreferenced(scan.upload)
        return True


@dataclass(frozen=True)
class _ScanAttempt:
    """One claim of a scan. `scan` is its row as it was before the claim."""

    store: GalleryStore
    gallery: GalleryRecord
    scan: Record
    holder: LeaseHolder

    def run_scan(
        self,
        create_tracker: Callable[[], ParallelTracker],
        stop_event: threading.Event,
        on_progress: Callable[[float], None],
    ) -> None:
        source = self.scan.source
        if self.scan.attempts >= MAX_ATTEMPTS:
            self._fail_scan(f"{source} stopped its scan {MAX_ATTEMPTS} times at one checkpoint")
            return
        try:
            self._track_file(create_tracker(), stop_event, on_progress)
        except InvalidInputError as error:
            self._fail_scan(error.detail)
        except ConflictError:  # deleted, taken over, or the gallery has a new epoch
            self._end_attempt(state="queued", attempts=0)
        except UnavailableError:  # the file is not the cause, so retry when the lease expires
            with self.store.database.begin_write() as uow:
                if self._lock_own_scan(uow):
                    scans.update_scan(uow, self.scan.id, state="queued", attempts=0)
            raise
        except Exception:
            log.exception("The scan %d failed", self.scan.id)
            self._fail_scan(f"The scan of {source} failed with an internal error: see the log")

    def _track_file(
        self,
        tracker: ParallelTracker,
        stop_event: threading.Event,
        on_progress: Callable[[float], None],
    ) -> None:
        with self.store.begin_read(self.gallery) as uow:
            open_tracks = TrackRepository(uow).load_open_tracks(self.scan.id)
        next_update_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
        checkpoint = Checkpoint(self.scan.checkpoint or 0.0, open_tracks)
        with closing(tracker.track_file(checkpoint)) as steps:
            for step in steps:
                if step.checkpoint or time.monotonic() >= next_update_time:
                    self._store_step(step)
                    on_progress(step.progress)
                    next_update_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
                if stop_event.is_set() and not step.is_last:
                    self._end_attempt(state="queued", attempts=0)
                    return

    def _store_step(self, step: TrackingStep) -> None:
        with self.store.begin_write(self.gallery) as uow:
            if not (scan := self._lock_own_scan(uow)):
                raise ConflictError("scan_lost", f"Scan {self.scan.id} was deleted or taken over")
            warnings = list(dict.fromkeys([*scan.warnings, *step.warnings]))
            if step.checkpoint:
                ended_tracks, skip_warnings = _skip_erased_tracks(uow, scan, step.ended_tracks)
                _store_tracks(uow, scan, ended_tracks, step.checkpoint)
                warnings += skip_warnings
            scans.update_scan(uow, scan.id, progress=step.progress, warnings=warnings)
            if step.is_last:
                scans.update_scan(uow, scan.id, state="done", upload=None)
                supersede_incomplete_scans(uow, scan)
                record_scan_event(uow, scan, "scan_done")
                self.holder.release_leases(uow)

    def _fail_scan(self, error: str) -> None:
        self._end_attempt(state="failed", error=error, upload=None)

    def _end_attempt(self, **values: object) -> None:
        """Update the scan if this attempt still owns it, and release the lease."""
        with self.store.database.begin_write() as uow:
            lock_gallery(uow, self.gallery.id)
            if self._lock_own_scan(uow):
                scans.update_scan(uow, self.scan.id, **values)
                if values["state"] == "failed":
                    gallery_uow = GalleryUnitOfWork(uow, self.gallery, self.store)
                    TrackRepository(gallery_uow).delete_open_tracks(self.scan.id)
                    record_scan_event(uow, self.scan, "scan_failed")
            self.holder.release_leases(uow)

    def _lock_own_scan(self, uow: UnitOfWork) -> Record | None:
        """Return the scan if the lease is still held. Locks are taken in the order of a claim."""
        scan = scans.lock_unfinished_scan(uow, self.scan.id)
        return scan if scan and self.holder.renew_leases(uow) else None


def _skip_erased_tracks(
    uow: GalleryUnitOfWork, scan: Record, tracks: Sequence[Track]
) -> tuple[list[Track], list[str]]:
    """Return the tracks that no user erased from this content, and a warning about the others."""
    trajectories = [make_trajectory(scan.source_hash, track.boxes) for track in tracks]
    is_erased = dict(
        zip(tracks, TombstoneRepository(uow).find_matches("tracks", trajectories), strict=True)
    )
    start_times = ", ".join(f"{track.start:.1f} s" for track in tracks if is_erased[track])
    warning = f"{scan.source}: the erased tracks at {start_times} were skipped"
    return [track for track in tracks if not is_erased[track]], [warning] if start_times else []


def _store_tracks(
    uow: GalleryUnitOfWork, scan: Record, ended_tracks: Sequence[Track], checkpoint: Checkpoint
) -> None:
    tracks, new_tracks = TrackRepository(uow), [*ended_tracks, *checkpoint.open_tracks]
    source = {"scan_id": scan.id, "recorded": scan.created, "archived": scan.archived}
    tracks.delete_open_tracks(scan.id)
    track_ids = [tracks.insert_track(track, scan.source_hash, **source) for track in new_tracks]
    match_tracks(uow, track_ids[: len(ended_tracks)])
    scans.update_scan(uow, scan.id, checkpoint=checkpoint.time, attempts=0)
