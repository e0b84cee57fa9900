"""The command worker."""

import logging
import threading
from typing import Annotated

import typer
from typer import Option
lazy from celery import signals

lazy from facecone.cpus import count_cpus
lazy from facecone_service.cli.context import start_services, validate_options
lazy from facecone_service.logs import configure_logging
lazy from facecone_service.settings import Settings
lazy from facecone_service.workers.celery_app import TASK_NAME, create_celery_app
lazy from facecone_service.workers.library_scanner import LibraryScanWorker
lazy from facecone_service.workers.periodic_worker import stop_workers
lazy from facecone_service.workers.scan_runner import ScanRunner

log = logging.getLogger(__name__)


def run_worker(
    concurrency: Annotated[int | None, Option(min=1, help="By default, one per CPU.")] = None,
) -> None:
    """Run the scans that servers send to FACECONE_BROKER_URL, and those of libraries."""
    settings, stop_event = validate_options(Settings), threading.Event()
    app = create_celery_app(settings)
    configure_logging(settings)
    # Celery does not reconfigure logging if this signal has a receiver.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(lambda **_: log.info("The worker is ready"), weak=False)
    signals.worker_shutting_down.connect(lambda **_: stop_event.set(), weak=False)
    with start_services() as services:
        runner = ScanRunner(services.store, services.models, services.uploads)

        def run_next_scan() -> None:
            runner.run_next_scan(stop_event)

        app.task(run_next_scan, name=TASK_NAME)
        worker = app.Worker(
            pool_cls="threads",  # threads share one copy of each model and index
            concurrency=concurrency or count_cpus(),
            quiet=True,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        library_worker = LibraryScanWorker(services.library_sync, runner)
        library_worker.start()
        try:
            worker.start()
        finally:
            stop_workers([library_worker])
    raise typer.Exit(worker.exitcode or 0)
