"""Health checks and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from facecone.errors import UnavailableError
from facecone_service import metrics
from facecone_service.api.dependencies import ServicesDep, require_scope
from facecone_service.errors import DiskFullError
from facecone_service.schemas.galleries import DEFAULT_GALLERY

router = APIRouter(tags=["operations"])


@router.get("/healthz", name="health")
async def check_health() -> dict[str, str]:
    """Succeed if the process is running."""
    return {"status": "ok"}


@router.get("/readyz", name="readiness")
def check_readiness(request: Request, services: ServicesDep) -> dict[str, str | bool]:
    """Succeed if the store answers, its disk has space, and the default gallery is loaded."""
    request.app.state.preparer.check_prepared()
    gallery = services.galleries.get_gallery(DEFAULT_GALLERY)
    services.galleries.warm_up_gallery(gallery)
    try:
        services.database.check_disk_space()
    except DiskFullError as error:
        raise UnavailableError(error.code, error.detail) from error  # a probe expects 503
    needs_key = services.access.is_key_required()
    return {"status": "ready", "model": gallery.model, "needs_key": needs_key}


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    dependencies=require_scope("identify", all_galleries=True),
)
def read_metrics(services: ServicesDep) -> Response:
    """Get this process's metrics, for Prometheus."""
    for state, count in services.scans.count_by_state().items():
        metrics.SCANS.labels(state).set(count)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
