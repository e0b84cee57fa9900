"""Cameras."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from facecone_service.api.dependencies import (
    JPEG_RESPONSE,
    GalleryDep,
    PagingQuery,
    ServicesDep,
    require_scope,
)
from facecone_service.schemas.cameras import Camera, CameraChange, NewCamera
from facecone_service.schemas.paging import Page
from facecone_service.text import parse_id

router = APIRouter(prefix="/cameras", tags=["cameras"], dependencies=require_scope("admin"))


@router.post("", status_code=201)
def add_camera(services: ServicesDep, gallery: GalleryDep, body: NewCamera) -> Camera:
    """Add a stream, which is analyzed from now on and after every restart."""
    return services.cameras.add_camera(gallery, body)


@router.get("")
def list_cameras(services: ServicesDep, gallery: GalleryDep, paging: PagingQuery) -> Page[Camera]:
    return services.cameras.list_cameras(gallery, paging)


@router.get("/{camera_id}")
def get_camera(services: ServicesDep, gallery: GalleryDep, camera_id: str) -> Camera:
    return services.cameras.get_camera(gallery, parse_id(camera_id, "camera"))


@router.patch("/{camera_id}")
def change_camera(
    services: ServicesDep, gallery: GalleryDep, camera_id: str, body: CameraChange
) -> Camera:
    return services.cameras.update_camera(gallery, parse_id(camera_id, "camera"), body)


@router.delete("/{camera_id}", status_code=204)
def erase_camera(services: ServicesDep, gallery: GalleryDep, camera_id: str) -> None:
    """Erase a camera, with its tracks and events."""
    services.cameras.delete_camera(gallery, parse_id(camera_id, "camera"))


@router.get("/{camera_id}/picture", **JPEG_RESPONSE)
def get_camera_picture(
    services: ServicesDep,
    gallery: GalleryDep,
    camera_id: str,
    at: Annotated[str, Query(description="Ignored: a new value makes a browser reload.")] = "",
) -> Response:
    """Get the camera's current frame, upright."""
    jpeg = services.cameras.request_picture(gallery, parse_id(camera_id, "camera"))
    return Response(jpeg, media_type="image/jpeg")
