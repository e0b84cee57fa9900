"""A server's workers for uploaded scans: they run the scans, or dispatch them to Celery."""

from facecone.cpus import count_cpus
from facecone_service.db.database import Database
from facecone_service.db.repositories.scans import list_unclaimed_ids
from facecone_service.settings import Settings
from facecone_service.workers import celery_app
from facecone_service.workers.periodic_worker import PeriodicWorker
from facecone_service.workers.scan_runner import ScanRunner

POLL_INTERVAL_SECONDS = 1.0


class ScanWorker(PeriodicWorker):
    """Runs queued scans, one at a time."""

    def __init__(self, runner: ScanRunner) -> None:
        super().__init__("Scan worker")
        self._runner = runner

    def run_iteration(self) -> float:
        return 0 if self._runner.run_next_scan(self.stop_event) else POLL_INTERVAL_SECONDS


class ScanDispatcher(PeriodicWorker):
    """Keeps one Celery task in the queue for each unclaimed scan."""

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__("Scan dispatch")
        self._database, self._app = database, celery_app.create_celery_app(settings)

    def run_iteration(self) -> float:
        with self._database.begin_read() as uow:
            scan_count = len(list_unclaimed_ids(uow))
        if scan_count:
            celery_app.enqueue_missing_tasks(self._app, scan_count)
        return POLL_INTERVAL_SECONDS


def create_scan_workers(runner: ScanRunner, settings: Settings) -> list[PeriodicWorker]:
    if settings.broker_url:
        return [ScanDispatcher(runner.store.database, settings)]
    return [ScanWorker(runner) for _ in range(count_cpus())]
