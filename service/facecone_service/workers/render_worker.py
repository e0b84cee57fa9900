"""Runs renders and proxies. A worker writes only while it holds the render's lease."""

import logging
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from facecone.atomic_write import replace_atomically
from facecone.errors import FaceconeError, InputTooLargeError, UnavailableError
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories import renders
from facecone_service.db.repositories.audit import current_actor
from facecone_service.db.repositories.galleries import list_galleries
from facecone_service.db.unit_of_work import Record, UnitOfWork
from facecone_service.schemas.renders import PROXY_KINDS, RENDER_KINDS, NewRender
from facecone_service.services.render_storage import RenderStorage
from facecone_service.services.renders import RenderService
from facecone_service.workers.lease_holder import LeaseHolder, LeaseRenewer
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers

log = logging.getLogger(__name__)
POLL_INTERVAL_SECONDS = 1.0
PROGRESS_INTERVAL_SECONDS = 0.5
CLEANUP_INTERVAL_SECONDS = 60.0
MAX_ATTEMPTS = 3
"""How often a render may crash its process."""
_TRANSIENT_CODES = {"store_unavailable", "overloaded", "model_downloading", "gallery_changed"}


class RenderWorker(PeriodicWorker):
    """Runs the queued renders of `kinds`, one at a time."""

    def __init__(self, service: RenderService, kinds: Collection[str]) -> None:
        super().__init__("Render worker")
        self._service, self._kinds, self._database = service, kinds, service.store.database

    def run_iteration(self) -> float:
        with self._database.begin_read() as uow:
            if not renders.find_unclaimed_row(uow, self._kinds):
                return POLL_INTERVAL_SECONDS
        holder = LeaseHolder(self._database)
        with self._database.begin_exclusive() as uow:
            render = renders.find_unclaimed_row(uow, self._kinds)
            if not (
                render
                and holder.acquire_leases(uow, [f"{renders.LEASE_PREFIX}{render.id}"])
                and renders.update_render(
                    uow, render.id, state="running", progress=0, attempts=render.attempts + 1
                )
            ):
                return 0
            [gallery] = list_galleries(uow, id=render.gallery_id)
        renewer = LeaseRenewer(holder)
        renewer.start()
        try:
            _RenderAttempt(self._service, gallery, render, holder, self.stop_event).run_render()
        finally:
            stop_workers([renewer])
        self._service.storage.enforce_limits()
        return 0


class RenderCleaner(PeriodicWorker):
    def __init__(self, storage: RenderStorage) -> None:
        super().__init__("Render cleanup")
        self._storage = storage

    def run_iteration(self) -> float:
        self._storage.enforce_limits()
        return CLEANUP_INTERVAL_SECONDS


def create_render_workers(service: RenderService) -> list[PeriodicWorker]:
    """Each kind of proxy has its own worker, so that no long render delays a viewer."""
    queues = RENDER_KINDS, *([kind] for kind in PROXY_KINDS)
    return [RenderWorker(service, kinds) for kinds in queues]


class _RenderInterruptedError(Exception):
    """The render was deleted, its lease was lost, or the server is stopping."""


@dataclass
class _RenderAttempt:
    """One claim of a render. `render` is its row as it was before the claim."""

    service: RenderService
    gallery: GalleryRecord
    render: Record
    holder: LeaseHolder
    stop_event: Event
    next_report_time: float = 0.0

    def run_render(self) -> None:
        current_actor.set(self.render.actor)
        try:
            if self.render.attempts >= MAX_ATTEMPTS:
                detail = f"The render stopped its server {MAX_ATTEMPTS} times"
                raise UnavailableError("render_failed", detail)
            self._write_output()
        except _RenderInterruptedError:
            self._end_attempt(state="queued", progress=0, attempts=self.render.attempts)
        except FaceconeError as error:
            if error.code in _TRANSIENT_CODES:
                self._end_attempt(state="queued", progress=0, attempts=self.render.attempts)
                raise
            self._fail_render(error.code, error.detail)
        except Exception:
            if self._fail_render("render_failed", "Internal error: see the server's log"):
                log.exception("The render %d failed", self.render.id)

    def _write_output(self) -> None:
        render, renderer = self.render, self.service.renderer
        output_path = self.service.storage.prepare_output_path(render)
        with replace_atomically(output_path) as path:

            def report_progress(done: float, total: float) -> None:
                if self.stop_event.is_set():
                    raise _RenderInterruptedError
                if time.monotonic() >= self.next_report_time:
                    self._store_progress(path, min(done / total, 0.99) if total else 0)

            if render.kind in PROXY_KINDS:
                warnings = renderer.write_proxy(self.gallery, render.options, path, report_progress)
            else:
                request = NewRender.model_validate(render.options)
                self._record_sources(request)
                warnings = renderer.write_render(self.gallery, request, path, report_progress)
            size = self._store_progress(path, 0.99)
        self._end_attempt(state="done", progress=1, warnings=warnings, size=size, used=time.time())

    def _record_sources(self, request: NewRender) -> None:
        """A reel may have gained scans while it was queued."""
        plan = self.service.renderer.plan_render(self.gallery, request)
        with self.service.store.begin_write(self.gallery) as uow:
            if not self._update_render(uow, progress=0):
                raise _RenderInterruptedError
            renders.RenderRepository(uow).add_sources(self.render.id, plan.source_hashes)

    def _store_progress(self, path: Path, progress: float) -> int:
        """Check that the render may continue, and return the size of the files beside `path`."""
        with self.holder.database.begin_write() as uow:
            if not self._update_render(uow, progress=progress):
                raise _RenderInterruptedError
        self.next_report_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
        self.holder.database.check_disk_space()
        # A writer may have a temporary directory of its own.
        size = sum(file.stat().st_size for file in path.parent.rglob("*") if file.is_file())
        if size > (max_bytes := self.service.storage.get_max_bytes(self.render.kind)):
            name = "PROXY_CACHE" if self.render.kind in PROXY_KINDS else "RENDER_STORAGE"
            detail = f"The output exceeds FACECONE_{name}_MB, which is {max_bytes // 10**6}"
            raise InputTooLargeError("output_too_large", detail)
        return size

    def _fail_render(self, code: str, detail: str) -> bool:
        error = {"code": code, "detail": detail}
        return self._end_attempt(state="failed", error=error, used=time.time())

    def _end_attempt(self, **values: object) -> bool:
        with self.holder.database.begin_write() as uow:
            is_updated = self._update_render(uow, **values)
            self.holder.release_leases(uow)
            return is_updated

    def _update_render(self, uow: UnitOfWork, **values: object) -> bool:
        """Return whether the render still exists, and this attempt holds its lease."""
        return self.holder.renew_leases(uow) and renders.update_render(
            uow, self.render.id, **values
        )
