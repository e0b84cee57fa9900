"""The archive: stored tracks and their corrections."""

from typing import Annotated

from fastapi import APIRouter, Query

from facecone_service import limits
from facecone_service.api.dependencies import (
    FaceBox,
    GalleryDep,
    ServicesDep,
    Uploads,
    require_scope,
)
from facecone_service.schemas.paging import Page
from facecone_service.schemas.tracks import (
    Likeness,
    ScreenTime,
    Track,
    TrackDetail,
    TrackFilter,
    TrackQuery,
)
from facecone_service.text import parse_id

router = APIRouter(tags=["archive"])
ENROLL_SCOPE, ADMIN_SCOPE = require_scope("enroll"), require_scope("admin")


@router.get("/tracks", dependencies=ENROLL_SCOPE)
def list_tracks(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[TrackQuery, Query()]
) -> Page[Track]:
    """List the tracks, newest first."""
    return services.tracks.list_tracks(gallery, query)


@router.get("/tracks/screen-time", dependencies=ENROLL_SCOPE)
def list_screen_time(
    services: ServicesDep, gallery: GalleryDep, filters: Annotated[TrackFilter, Query()]
) -> Page[ScreenTime]:
    """List how long each person is visible in these tracks."""
    return services.screen_time.compute_screen_time(gallery, filters)


@router.post("/tracks/search", dependencies=ENROLL_SCOPE)
def search_tracks(
    services: ServicesDep,
    gallery: GalleryDep,
    files: Uploads,
    limit: Annotated[int, Query(ge=1, le=limits.MAX_PAGE_SIZE)] = 50,
    face_box: FaceBox = None,
) -> Page[Likeness]:
    """Find a person by a photo, without enrolling them."""
    box = face_box.root if face_box else None
    return services.track_search.search_by_photo(gallery, files, limit, box)


@router.get("/tracks/{track_id}", dependencies=ENROLL_SCOPE)
def get_track(services: ServicesDep, gallery: GalleryDep, track_id: str) -> TrackDetail:
    return services.tracks.get_track(gallery, parse_id(track_id, "track"))


@router.delete("/tracks/{track_id}", status_code=204, dependencies=ADMIN_SCOPE)
def erase_track(services: ServicesDep, gallery: GalleryDep, track_id: str) -> None:
    services.erasure.erase_track(gallery, parse_id(track_id, "track"))
