"""Identification and verification of one track."""

from typing import Annotated

from fastapi import APIRouter, Form, Query
from starlette.concurrency import run_in_threadpool

from facecone_service.api.dependencies import GalleryDep, GalleryNameDep, ServicesDep, Uploads
from facecone_service.api.fast_json import FastJsonRoute
from facecone_service.api.match_metrics import count_match
from facecone_service.schemas.matches import Match, SearchOptions, Vectors
from facecone_service.text import parse_id

router = APIRouter(tags=["identify"], route_class=FastJsonRoute)
Options = Annotated[SearchOptions, Query()]


@router.post("/identify", name="identify")
def identify_files(
    services: ServicesDep, gallery: GalleryDep, files: Uploads, options: Options
) -> Match:
    """Identify the person in one face track: frames, face crops or a short clip."""
    return count_match(services.identification.identify_files(gallery, files, options))


@router.post("/identify/vectors")
async def identify_vectors(
    services: ServicesDep, gallery_name: GalleryNameDep, body: Vectors, options: Options
) -> Match:
    """Identify the person in one track that is already embedded."""

    def identify_track() -> Match:
        gallery = services.galleries.get_gallery(gallery_name)
        return services.identification.identify_vectors(gallery, body, options)

    # FastAPI would switch threads three times: for `GalleryDep`, the route and the response.
    return count_match(await run_in_threadpool(identify_track))


@router.post("/verify", name="verify")
def verify_files(
    services: ServicesDep, gallery: GalleryDep, files: Uploads, person_id: Annotated[str, Form()]
) -> Match:
    """Match one track against one person alone."""
    match = services.identification.verify_files(gallery, files, parse_id(person_id, "person"))
    return count_match(match)
