"""Scans of uploaded files."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response, UploadFile
from starlette.concurrency import run_in_threadpool

from facecone.errors import InvalidInputError
from facecone_service import limits
from facecone_service.api.dependencies import CallerDep, GalleryDep, ServicesDep, wrap_upload
from facecone_service.schemas.paging import Page
from facecone_service.schemas.patterns import describe_pattern
from facecone_service.schemas.scans import (
    UNFINISHED_STATES,
    Scan,
    ScanInfo,
    ScanQuery,
    ScanUploadQuery,
)
from facecone_service.source_file import SourceFile

router = APIRouter(prefix="/scans", tags=["scans"])

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=limits.MAX_IDEMPOTENCY_KEY_LENGTH,
        pattern="^[ -~]+$",
        description="A request that repeats this key with the same content returns the same scan.",
    ),
    describe_pattern("printable ASCII"),
]
AfterTrack = Annotated[
    int,
    Query(ge=0, le=10**15, description="Return only the tracks with a greater id, for polling."),
]


async def _wrap_single_upload(request: Request, file: UploadFile) -> SourceFile:
    if (file_count := len((await request.form()).getlist("file"))) > 1:
        detail = f"A scan takes one file, not {file_count}: send each in its own request"
        raise InvalidInputError("bad_request", detail)
    return wrap_upload(file)


SingleUpload = Annotated[SourceFile, Depends(_wrap_single_upload)]


@router.post("", status_code=202, responses={200: {"model": Scan, "description": "Finished"}})
async def start_scan(
    services: ServicesDep,
    gallery: GalleryDep,
    caller: CallerDep,
    file: SingleUpload,
    request: Request,
    response: Response,
    query: Annotated[ScanUploadQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Scan:
    """Find and name everybody in a video or a photo. With `wait`, respond when that is done."""
    scans, upload = services.scans, (gallery, file, caller, query, idempotency_key)
    result = await run_in_threadpool(services.scan_uploads.queue_upload, *upload)
    await (await request.form()).close()
    for worker in request.app.state.scan_workers:
        worker.wake_up()
    elapsed_seconds = 0.0
    while query.wait and not await request.is_disconnected():
        await asyncio.sleep(poll_interval := min(0.004 + elapsed_seconds / 50, 0.5))
        elapsed_seconds += poll_interval
        row = await run_in_threadpool(scans.get_scan_row, gallery, result.scan_id)
        if row.state not in UNFINISHED_STATES:
            break
    scan = await run_in_threadpool(scans.get_scan, gallery, result.scan_id, caller)
    if scan.state not in UNFINISHED_STATES and (query.wait or not result.is_created):
        response.status_code = 200
    if result.is_reused:
        scan.duplicate_of = scan.id
    return scan


@router.get("")
def list_scans(
    services: ServicesDep,
    gallery: GalleryDep,
    caller: CallerDep,
    query: Annotated[ScanQuery, Query()],
) -> Page[ScanInfo]:
    """List the scans, newest first, without their tracks."""
    return services.scans.list_scans(gallery, query, caller)


@router.get("/{scan_id}")
def get_scan(
    services: ServicesDep,
    gallery: GalleryDep,
    caller: CallerDep,
    scan_id: str,
    after_track: AfterTrack = 0,
) -> Scan:
    row = services.scans.authorize_scan(gallery, scan_id, caller, "enroll")
    return services.scans.get_scan(gallery, row.id, caller, after_track)


@router.delete("/{scan_id}", status_code=204)
def delete_scan(
    services: ServicesDep, gallery: GalleryDep, caller: CallerDep, scan_id: str
) -> None:
    """Cancel the scan if it is unfinished, and erase its tracks and its kept upload."""
    row = services.scans.authorize_scan(gallery, scan_id, caller, "admin")
    services.scans.delete_scan(gallery, row.id)


@router.put("/{scan_id}/original", status_code=204)
def keep_original(
    services: ServicesDep, gallery: GalleryDep, caller: CallerDep, scan_id: str, file: SingleUpload
) -> None:
    """Keep the file that was scanned, for playback. A file with other content is rejected."""
    row = services.scans.authorize_scan(gallery, scan_id, caller, "enroll")
    services.scan_uploads.keep_original(gallery, row.id, file)


@router.delete("/{scan_id}/original", status_code=204)
def delete_original(
    services: ServicesDep, gallery: GalleryDep, caller: CallerDep, scan_id: str
) -> None:
    """Delete the kept uploads of the scan's content. Its tracks and local files remain."""
    row = services.scans.authorize_scan(gallery, scan_id, caller, "admin")
    services.scan_uploads.remove_original(gallery, row.id, caller)
