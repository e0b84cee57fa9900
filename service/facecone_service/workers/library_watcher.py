"""Syncs each library whose lease this process holds: on notifications, requests and a timer."""

import math
import time

from facecone.errors import NotFoundError
from facecone_service.db.repositories.galleries import list_galleries
from facecone_service.db.repositories.libraries import list_all_libraries
from facecone_service.db.unit_of_work import Record
from facecone_service.services.library_sync import LibrarySyncService
from facecone_service.source_file import format_path
from facecone_service.workers.directory_watch import DirectoryWatch
from facecone_service.workers.lease_holder import LeaseHolder
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers

POLL_INTERVAL_SECONDS = 0.5
RENEWAL_INTERVAL_SECONDS = 2.0
OFFLINE_INTERVAL_SECONDS = 10.0
"""Mounting a disk causes no notification, so an offline library is listed this often."""
IDLE_TIME_RATIO = 4
"""The pause after a sync, relative to its duration. A long copy causes constant notifications."""
_STOP_TIMEOUT_SECONDS = 3.0


class LibrarySupervisor(PeriodicWorker):
    """Libraries and their watchers are keyed by lease name."""

    max_backoff_seconds = RENEWAL_INTERVAL_SECONDS

    def __init__(self, sync: LibrarySyncService) -> None:
        super().__init__("Library supervision")
        self._sync, self._holder = sync, LeaseHolder(sync.store.database)
        self._watchers: dict[str, LibraryWatcher] = {}
        self._requested_names: set[str] = set()
        self._renewal_time = -math.inf

    def run_iteration(self) -> float:
        with self._holder.database.begin_read() as uow:
            libraries = {f"library:{row.id}": row for row in list_all_libraries(uow)}
        is_due = time.monotonic() - self._renewal_time > RENEWAL_INTERVAL_SECONDS
        if is_due or libraries.keys() != self._requested_names:
            held_names = self._holder.hold_leases(libraries.keys())
            self._requested_names, self._renewal_time = set(libraries), time.monotonic()
            for name in self._watchers.keys() - held_names:
                self._watchers.pop(name).request_stop()
            for name in held_names - self._watchers.keys():
                self._watchers[name] = LibraryWatcher(self._sync, libraries[name])
                self._watchers[name].start()
        for name, watcher in self._watchers.items():
            watcher.library = libraries[name]
        return POLL_INTERVAL_SECONDS

    def release_resources(self) -> None:
        stop_workers(self._watchers.values(), _STOP_TIMEOUT_SECONDS)
        self._holder.release_others()


class LibraryWatcher(PeriodicWorker):
    """Syncs one library. It is a daemon, as a call to a lost network share may never return."""

    def __init__(self, sync: LibrarySyncService, library: Record) -> None:
        super().__init__(f"Sync of the library {format_path(library.directory)}", daemon=True)
        self.library, self._sync = library, sync
        self._watch = DirectoryWatch(self.stop_event, POLL_INTERVAL_SECONDS)
        self._sync_time = -math.inf
        self._handled_request: float | None = None

    def run_iteration(self) -> float:
        request, interval = self.library.sync_requested, self._sync.settings.library_sync_seconds
        if self.library.error:
            interval = min(interval, OFFLINE_INTERVAL_SECONDS)
        is_requested = request not in (None, self._handled_request)
        if not is_requested and time.monotonic() < self._sync_time + interval:
            if self._watch.wait_for_change():
                self._sync_time = -math.inf
            return 0
        start_time = time.monotonic()
        with self._sync.store.database.begin_read() as uow:
            galleries = list_galleries(uow, id=self.library.gallery_id)
        if not galleries:
            return POLL_INTERVAL_SECONDS
        try:
            directories = self._sync.sync_library(galleries[0], self.library.id)
        except NotFoundError:  # the library was removed, so the supervisor stops this watcher
            return POLL_INTERVAL_SECONDS
        self._sync_time, self._handled_request = time.monotonic(), request
        self._watch.set_directories(directories)
        return min(IDLE_TIME_RATIO * (self._sync_time - start_time), interval)

    def release_resources(self) -> None:
        self._watch.close()
