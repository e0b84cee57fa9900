"""The export of stored tracks and appearances."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from facecone_service.api.dependencies import GalleryDep, ServicesDep, require_scope
from facecone_service.schemas.export import MEDIA_TYPES, ExportQuery

router = APIRouter(tags=["archive"])


@router.get(
    "/export",
    dependencies=require_scope("admin"),
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def export_tracks(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[ExportQuery, Query()]
) -> StreamingResponse:
    """Export tracks (`json`, `csv`, `vtt`), or appearances (`edl`, `fcpxml`, `otio`, `srt`).

    `vtt` and `srt` need a `scan_id`. The header `Facecone-Warning` lists skipped sources.
    """
    chunks, warnings = services.export.export_text(gallery, query)
    name = f"scan-{int(query.scan_id)}" if query.scan_id else "tracks"
    headers = {"Content-Disposition": f'attachment; filename="{name}.{query.format}"'}
    if warnings:
        headers["Facecone-Warning"] = ". ".join(warnings)
    return StreamingResponse(chunks, 200, headers, MEDIA_TYPES[query.format])
