"""Removes expired and deleted data, and keeps indexes, matches and groups up to date."""

import logging
from itertools import count

from facecone.errors import FaceconeError
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories.corrections import CorrectionRepository
from facecone_service.db.repositories.galleries import list_galleries
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.services.rematching import ArchiveStore
from facecone_service.services.uploads import UploadDirectory
from facecone_service.workers.periodic_worker import PeriodicWorker
lazy from facecone_service.services.clustering import update_groups

log = logging.getLogger(__name__)
INTERVAL_SECONDS = 1.0
ITERATIONS_PER_CLUSTERING = 60
"""Readers cluster pending tracks themselves; this only limits how many they find."""


class MaintenanceWorker(PeriodicWorker):
    def __init__(self, archive: ArchiveStore, uploads: UploadDirectory) -> None:
        super().__init__("Maintenance")
        self._archive, self._store, self._uploads = archive, archive.store, uploads
        self._iteration_numbers = count(1)

    def run_iteration(self) -> float:
        is_clustering_due = next(self._iteration_numbers) % ITERATIONS_PER_CLUSTERING == 0
        store, loaded_ids = self._store, set(self._store.indexes)
        with store.database.begin_read() as uow:
            galleries = list_galleries(uow)
        for deleted_id in loaded_ids - {gallery.id for gallery in galleries}:
            store.indexes.pop(deleted_id, None)
        for gallery in galleries:
            try:
                self._delete_expired(gallery)
                if gallery.id in loaded_ids:
                    store.sync_index(gallery)
                    self._archive.rematch_tracks(gallery)
                if is_clustering_due:
                    update_groups(store, gallery)
            except FaceconeError as error:
                log.debug("Maintenance of the gallery %s was skipped: %s", gallery.name, error)
        self._uploads.remove_orphans()
        if disk_reserve := store.database.disk_reserve:
            disk_reserve.replenish_file()
        if secure_deleter := store.database.secure_deleter:
            secure_deleter.run_deferred_work()
        return INTERVAL_SECONDS

    def _delete_expired(self, gallery: GalleryRecord) -> None:
        with self._store.begin_read(gallery) as uow:
            track_ids = TrackRepository(uow).find_expired_ids()
        if track_ids:
            with self._store.begin_write(gallery) as uow:
                TrackRepository(uow).delete_tracks(track_ids)
                CorrectionRepository(uow).delete_expired()
            if secure_deleter := self._store.database.secure_deleter:
                secure_deleter.truncate_wal()
