"""Scans' originals and proxies."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from starlette.responses import FileResponse

from facecone_service.api.dependencies import CallerDep, GalleryDep, ServicesDep
from facecone_service.api.file_responses import FILE_RESPONSE, build_file_response
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.renders import Playback

router = APIRouter(prefix="/scans/{scan_id}", tags=["playback"])


def _get_readable_scan(
    services: ServicesDep, gallery: GalleryDep, caller: CallerDep, scan_id: str
) -> Record:
    return services.scans.authorize_scan(gallery, scan_id, caller, "enroll")


ScanDep = Annotated[Record, Depends(_get_readable_scan)]


@router.get("/playback")
def get_playback(
    services: ServicesDep,
    gallery: GalleryDep,
    scan: ScanDep,
    request: Request,
    proxy: Annotated[bool, Query(description="Use a proxy even if the original plays.")] = False,
) -> Playback:
    """Return the URL that browsers play with the tracks' times. Poll until `state` is `done`."""
    playback = services.playback.prepare_playback(gallery, scan, force_proxy=proxy)
    if playback.state == "done":
        route_name = "get_proxy" if playback.is_proxy else "get_original"
        playback.url = request.url_for(route_name, gallery=gallery.name, scan_id=scan.id).path
    elif playback.state == "queued":
        for worker in request.app.state.render_workers:
            worker.wake_up()
    return playback


@router.get("/original", **FILE_RESPONSE)
def get_original(services: ServicesDep, gallery: GalleryDep, scan: ScanDep) -> FileResponse:
    """Return the scanned file: a kept upload, or an unchanged file of a library."""
    return build_file_response(services.playback.locate_original(gallery, scan))


@router.get("/proxy", **FILE_RESPONSE)
def get_proxy(services: ServicesDep, gallery: GalleryDep, scan: ScanDep) -> FileResponse:
    """Return the MP4 or the JPEG that a request for the scan's playback has prepared."""
    return build_file_response(services.playback.locate_proxy(gallery, scan))
