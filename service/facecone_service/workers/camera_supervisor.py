"""Runs a `CameraWorker` for each enabled camera whose lease this process holds."""

import math
import time

from facecone_service.db.gallery_store import GalleryStore
from facecone_service.db.repositories.cameras import list_all_cameras, report_health
from facecone_service.db.unit_of_work import Record
from facecone_service.services.models import ModelLoader
from facecone_service.workers.lease_holder import LeaseHolder
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers
lazy from facecone_service.workers.camera_worker import CameraWorker

ACTIVE_INTERVAL_SECONDS, IDLE_INTERVAL_SECONDS = 0.25, 1.0
RENEWAL_INTERVAL_SECONDS = 2.0
_STOP_TIMEOUT_SECONDS = 3.0
_PICTURE_RETENTION_SECONDS = 5.0


class CameraSupervisor(PeriodicWorker):
    """Cameras and their workers are keyed by lease name."""

    max_backoff_seconds = RENEWAL_INTERVAL_SECONDS

    def __init__(self, store: GalleryStore, models: ModelLoader, retention_days: float) -> None:
        super().__init__("Camera supervision")
        self._store, self._models, self._retention_seconds = store, models, retention_days * 86_400
        self._holder = LeaseHolder(store.database)
        self._workers: dict[str, CameraWorker] = {}
        self._requested_names: set[str] = set()
        self._held_names: set[str] = set()
        self._renewal_time = -math.inf
        self._reported_states: dict[str, str] = {}

    def run_iteration(self) -> float:
        with self._store.database.begin_read() as uow:
            rows = list_all_cameras(uow)
        cameras = {f"camera:{row.id}": row for row in rows if row.options["enabled"]}
        self._stop_outdated_workers(cameras)
        names = cameras.keys() | self._workers.keys()  # a stopping worker keeps its lease
        is_due = time.monotonic() - self._renewal_time > RENEWAL_INTERVAL_SECONDS
        if is_due or names != self._requested_names:
            renewal_time = time.monotonic()
            self._held_names = self._holder.hold_leases(names)
            self._requested_names, self._renewal_time = names, renewal_time
        self._update_workers(cameras)
        self._report_health(cameras, is_due)
        return ACTIVE_INTERVAL_SECONDS if self._workers else IDLE_INTERVAL_SECONDS

    def release_resources(self) -> None:
        stop_workers(self._workers.values(), _STOP_TIMEOUT_SECONDS)
        running_names = [name for name, worker in self._workers.items() if worker.is_alive()]
        self._holder.release_others(running_names)

    def _stop_outdated_workers(self, cameras: dict[str, Record]) -> None:
        for name, worker in list(self._workers.items()):
            old_row, new_row = worker.camera, cameras.get(name)
            if new_row is None or (new_row.url, new_row.options) != (old_row.url, old_row.options):
                worker.request_stop()
            if not worker.is_alive():
                del self._workers[name]

    def _update_workers(self, cameras: dict[str, Record]) -> None:
        for name in self._workers.keys() - self._held_names:
            self._workers[name].request_stop()
        for name in self._held_names & cameras.keys():
            worker = self._workers.get(name) or CameraWorker(
                self._store, self._models, cameras[name], self._retention_seconds
            )
            worker.lease_deadline = self._renewal_time + self._holder.duration
            worker.is_picture_requested = cameras[name].picture_wanted is not None
            if name not in self._workers:
                worker.start()
                self._workers[name] = worker

    def _report_health(self, cameras: dict[str, Record], is_due: bool) -> None:
        """Store the due or changed reports in one transaction, whatever the number of cameras."""
        workers = {
            name: worker for name, worker in self._workers.items() if not worker.stop_event.is_set()
        }
        states: dict[str, str] = {name: worker.health.state for name, worker in workers.items()}
        now = time.time()
        reports = {
            worker.camera.id: worker.collect_health().model_dump(mode="json") | {"reported": now}
            for name, worker in workers.items()
            if is_due
            or states[name] != self._reported_states.get(name)
            or "reported" not in (cameras[name].health or {})
        }
        if reports:
            with self._store.database.begin_write() as uow:
                report_health(uow, reports, min_picture_time=now - _PICTURE_RETENTION_SECONDS)
            self._reported_states = states
