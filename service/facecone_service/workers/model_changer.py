"""Runs the model changes that were requested over REST, in one server at a time."""

from facecone_service.db.repositories.model_changes import list_pending_changes
from facecone_service.services.model_changes import ModelChangeService
from facecone_service.workers.lease_holder import LeaseHolder, LeaseRenewer
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers

POLL_INTERVAL = 1.0
LEASE_NAME = "model changes"


class ModelChanger(PeriodicWorker):
    def __init__(self, changes: ModelChangeService) -> None:
        super().__init__("Model change")
        self._changes, self._holder = changes, LeaseHolder(changes.store.database)

    def run_iteration(self) -> float:
        with self._holder.database.begin_read() as uow:
            pending_changes = list_pending_changes(uow)
        if self._holder.hold_leases([LEASE_NAME] if pending_changes else []):
            renewer = LeaseRenewer(self._holder)
            renewer.start()
            try:
                for gallery_name, target_model in pending_changes:
                    if not self.stop_event.is_set():
                        self._changes.run_change(gallery_name, target_model, self.stop_event)
            finally:
                stop_workers([renewer])
        return POLL_INTERVAL

    def release_resources(self) -> None:
        self._holder.release_others()
