"""Assembles the FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import move_on_after, sleep
from anyio.to_thread import current_default_thread_limiter
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from facecone_service import limits
from facecone_service.api.middleware.auth import AuthMiddleware, is_public_path
from facecone_service.api.middleware.back_pressure import BackPressureMiddleware
from facecone_service.api.middleware.body_limits import BodyLimitMiddleware
from facecone_service.api.middleware.request_log import RequestLogMiddleware
from facecone_service.api.pages import install_pages
from facecone_service.api.problems import Problem, install_error_handlers
from facecone_service.api.query_validation import validate_query
from facecone_service.api.routes import (
    access,
    analysis,
    appearances,
    cameras,
    corrections,
    events,
    export,
    galleries,
    groups,
    history,
    identify,
    libraries,
    live,
    models,
    operations,
    people,
    playback,
    renders,
    scans,
    tracks,
    webhooks,
)
from facecone_service.services import model_download
from facecone_service.services.container import Services
from facecone_service.workers.camera_supervisor import CameraSupervisor
from facecone_service.workers.delivery.supervisor import DeliverySupervisor
from facecone_service.workers.gallery_preparer import PREPARE_POLL_INTERVAL, GalleryPreparer
from facecone_service.workers.library_scanner import LibraryScanWorker
from facecone_service.workers.library_watcher import LibrarySupervisor
from facecone_service.workers.maintenance import MaintenanceWorker
from facecone_service.workers.model_changer import ModelChanger
from facecone_service.workers.periodic_worker import stop_workers
from facecone_service.workers.render_worker import RenderCleaner, create_render_workers
from facecone_service.workers.scan_runner import ScanRunner
from facecone_service.workers.scan_workers import create_scan_workers
lazy from facecone_service.api.compreface.routes import install_compreface


class _DocumentedBearer(HTTPBearer):
    """Adds the API key to the OpenAPI document. `AuthMiddleware` does the checking."""

    async def __call__(self, request: HTTPConnection) -> None:
        return None


def create_app(services: Services) -> FastAPI:
    """Return the application. Its lifespan runs the background workers."""
    app = FastAPI(
        title="facecone",
        summary="Names the people in video.",
        version=version("facecone"),
        lifespan=_run_workers,
        form_limits={
            "max_files": limits.MAX_FILES,
            "max_fields": limits.MAX_FORM_FIELDS,
            "max_part_size": limits.MAX_FIELD_BYTES,
        },
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        dependencies=[
            Depends(_DocumentedBearer(scheme_name="API key")),
            Depends(validate_query),
            Depends(_wait_for_gallery),
        ],
        responses={"4XX": {"model": Problem, "description": "Problem details"}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services, app.state.preparer = services, GalleryPreparer(services.upgrade)
    for module in (
        identify,
        people,
        scans,
        tracks,
        appearances,
        corrections,
        groups,
        history,
        live,
        cameras,
        events,
        export,
        webhooks,
        playback,
        renders,
        libraries,
    ):
        app.include_router(module.router, prefix="/v1/galleries/{gallery}")
    for module in (analysis, galleries, models, access, operations):
        app.include_router(module.router)
    install_pages(app)
    install_error_handlers(app)
    settings = services.settings
    if settings.compreface:
        install_compreface(app)
    app.add_middleware(BodyLimitMiddleware, settings.max_upload_mb)
    app.add_middleware(BackPressureMiddleware, settings.max_requests)
    app.add_middleware(AuthMiddleware)
    app.add_middleware(RequestLogMiddleware)
    return app


async def _wait_for_gallery(request: HTTPConnection) -> None:
    """On the first start, hold API requests until the model download has created the gallery."""
    preparer: GalleryPreparer = request.app.state.preparer
    path = request.scope["path"]
    if preparer.is_prepared or is_public_path(path) or path == "/metrics":
        return
    with move_on_after(model_download.WAIT_TIMEOUT):
        while not (preparer.is_prepared or preparer.download_error):
            await sleep(PREPARE_POLL_INTERVAL)
    preparer.check_prepared()


@asynccontextmanager
async def _run_workers(app: FastAPI) -> AsyncIterator[None]:
    services: Services = app.state.services
    settings, store = services.settings, services.store
    # Requests that wait for a core must leave threads for those that need none.
    current_default_thread_limiter().total_tokens = 2 * settings.max_requests + 16
    runner = ScanRunner(store, services.models, services.uploads)
    app.state.scan_workers = create_scan_workers(runner, settings)
    app.state.render_workers = create_render_workers(services.renders)
    workers = [
        *app.state.render_workers,
        RenderCleaner(services.render_storage),
        *app.state.scan_workers,
        MaintenanceWorker(services.archive, services.uploads),
        CameraSupervisor(store, services.models, settings.retention_days),
        DeliverySupervisor(store, settings.mqtt_url),
        ModelChanger(services.model_changes),
        LibrarySupervisor(services.library_sync),
        app.state.preparer,
    ]
    if not settings.broker_url:
        workers.append(LibraryScanWorker(services.library_sync, runner))
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        await run_in_threadpool(stop_workers, workers)
