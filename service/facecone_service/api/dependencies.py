"""The dependencies that routes share."""

from typing import Annotated, Any

from fastapi import Depends, Form, Query, Response, UploadFile, params
from pydantic import Json, RootModel
from starlette.requests import HTTPConnection

from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.schemas.access import Caller, Scope
from facecone_service.schemas.paging import Paging
from facecone_service.services.container import Services
from facecone_service.source_file import SourceFile

JPEG_RESPONSE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": {}}}},
}
"""The route options of an endpoint that returns a JPEG."""


async def get_services(request: HTTPConnection) -> Services:
    services: Services = request.app.state.services
    return services


async def get_caller(request: HTTPConnection) -> Caller:
    caller: Caller = request.state.caller
    return caller


ServicesDep = Annotated[Services, Depends(get_services)]
CallerDep = Annotated[Caller, Depends(get_caller)]


def require_scope(scope: Scope, all_galleries: bool = False) -> list[params.Depends]:
    """Return a route's `dependencies`. A route without them accepts any valid key."""

    async def check_caller(caller: CallerDep) -> None:
        caller.require_scope(scope)
        if all_galleries:
            caller.require_gallery(None)

    return [Depends(check_caller)]


def wrap_upload(upload: UploadFile) -> SourceFile:
    return SourceFile(upload.file, upload.filename or "upload")


async def _authorize_gallery(caller: CallerDep, gallery: str) -> str:
    caller.require_gallery(gallery)
    return gallery


GalleryNameDep = Annotated[str, Depends(_authorize_gallery)]
"""The name of a gallery that the caller may use. The gallery need not exist."""


def _get_gallery(services: ServicesDep, gallery_name: GalleryNameDep) -> GalleryRecord:
    return services.galleries.get_gallery(gallery_name)


async def _wrap_uploads(files: list[UploadFile]) -> list[SourceFile]:
    return [wrap_upload(upload) for upload in files]


GalleryDep = Annotated[GalleryRecord, Depends(_get_gallery)]
Uploads = Annotated[list[SourceFile], Depends(_wrap_uploads)]
PagingQuery = Annotated[Paging, Query()]
FaceBox = Annotated[
    Json[RootModel[tuple[float, float, float, float]]] | None,
    Form(description="Selects a face by `[x0, y0, x1, y1]`."),
]
