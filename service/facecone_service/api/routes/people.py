"""People and their faces."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Json, JsonValue

from facecone_service.api.dependencies import (
    JPEG_RESPONSE,
    FaceBox,
    GalleryDep,
    PagingQuery,
    ServicesDep,
    Uploads,
    require_scope,
)
from facecone_service.api.history_header import declare_undoable
from facecone_service.schemas.imports import Import, ImportReport
from facecone_service.schemas.paging import Page
from facecone_service.schemas.people import (
    NAMESAKE_DESCRIPTION,
    Enrolment,
    ErasureScope,
    FaceInfo,
    PeopleQuery,
    Person,
    PersonChange,
    PersonComparison,
    PersonSplit,
)
from facecone_service.schemas.tracks import TrackPolicy
from facecone_service.services.enrollment import EnrollmentOptions
from facecone_service.text import parse_id

router = APIRouter(tags=["people"], dependencies=require_scope("enroll"))
FaceIndex = Annotated[
    int | None, Form(description="Selects a face of one photo; 0 is the largest.")
]


@router.post("/people", status_code=201, name="enroll")
def enroll_person(
    services: ServicesDep,
    gallery: GalleryDep,
    name: Annotated[str, Form()],
    files: Uploads,
    external_id: Annotated[str | None, Form()] = None,
    metadata: Annotated[Json[dict[str, JsonValue]] | None, Form(description="An object.")] = None,
    allow_duplicate: Annotated[bool, Form(description="For twins, whose faces match.")] = False,
    allow_namesake: Annotated[bool, Form(description=NAMESAKE_DESCRIPTION)] = False,
    face_index: FaceIndex = None,
    face_box: FaceBox = None,
) -> Enrolment:
    """Enroll a person from photos or clips, which may also show bystanders."""
    options = EnrollmentOptions(
        allow_duplicate,
        face_index=face_index,
        face_box=face_box.root if face_box else None,
        allow_namesake=allow_namesake,
    )
    return services.enrollment.enroll_person(gallery, name, files, external_id, metadata, options)


@router.post("/people/import")
def import_people(services: ServicesDep, gallery: GalleryDep, body: Import) -> ImportReport:
    """Import people in bulk from vectors. This is idempotent."""
    return services.imports.import_request(gallery, body)


@router.get("/people")
def list_people(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[PeopleQuery, Query()]
) -> Page[Person]:
    return services.people.list_people(gallery, query)


@router.get("/people/{person_id}")
def get_person(services: ServicesDep, gallery: GalleryDep, person_id: str) -> Person:
    return services.people.get_person(gallery, parse_id(person_id, "person"))


@router.patch("/people/{person_id}", **declare_undoable())
def change_person(
    services: ServicesDep, gallery: GalleryDep, person_id: str, body: PersonChange
) -> Person:
    return services.people.update_person(gallery, parse_id(person_id, "person"), body)


@router.get("/people/{person_id}/erasure", dependencies=require_scope("admin"))
def get_erasure_scope(services: ServicesDep, gallery: GalleryDep, person_id: str) -> ErasureScope:
    """Count the stored data that may show the person, before they are erased."""
    return services.erasure.get_scope(gallery, parse_id(person_id, "person"))


@router.delete(
    "/people/{person_id}",
    status_code=204,
    dependencies=require_scope("admin"),
    responses={200: {"model": ErasureScope, "description": "Erased, but this may still show them"}},
)
def erase_person(
    services: ServicesDep,
    gallery: GalleryDep,
    person_id: str,
    tracks: TrackPolicy | None = None,
    unclear: TrackPolicy = "keep",
) -> Response:
    """Erase a person. If stored tracks carry their name, `tracks` must say what to do with them.

    `unclear` says the same for the `unclear` tracks whose first candidate is this person.
    """
    remainder = services.erasure.erase_person(
        gallery, parse_id(person_id, "person"), tracks, unclear
    )
    return JSONResponse(remainder.model_dump()) if remainder else Response(status_code=204)


@router.post("/people/{person_id}/faces", status_code=201)
def add_faces(
    services: ServicesDep,
    gallery: GalleryDep,
    person_id: str,
    files: Uploads,
    face_index: FaceIndex = None,
    face_box: FaceBox = None,
) -> Enrolment:
    options = EnrollmentOptions(face_index=face_index, face_box=face_box.root if face_box else None)
    return services.enrollment.add_faces(gallery, parse_id(person_id, "person"), files, options)


@router.get("/people/{person_id}/faces")
def list_faces(
    services: ServicesDep, gallery: GalleryDep, person_id: str, paging: PagingQuery
) -> Page[FaceInfo]:
    return services.people.list_faces(gallery, parse_id(person_id, "person"), paging)


@router.delete("/people/{person_id}/faces/{face_id}", status_code=204)
def remove_face(services: ServicesDep, gallery: GalleryDep, person_id: str, face_id: str) -> None:
    services.people.remove_face(gallery, parse_id(person_id, "person"), parse_id(face_id, "face"))


@router.get("/people/{person_id}/comparison")
def compare_people(
    services: ServicesDep, gallery: GalleryDep, person_id: str, other_id: str
) -> PersonComparison:
    """Decide whether two enrolled people have the same face, for example before a merge."""
    ids = parse_id(person_id, "person"), parse_id(other_id, "person")
    return services.people.compare_people(gallery, *ids)


@router.post("/people/{person_id}/merge", **declare_undoable())
def merge_people(
    services: ServicesDep,
    gallery: GalleryDep,
    person_id: str,
    other_id: Annotated[str, Body(embed=True)],
) -> Person:
    """Move the other person's faces and tracks to this person, and delete the other."""
    ids = parse_id(person_id, "person"), parse_id(other_id, "person")
    return services.people.merge_people(gallery, *ids)


@router.post("/people/{person_id}/split", **declare_undoable(201))
def split_person(
    services: ServicesDep, gallery: GalleryDep, person_id: str, body: PersonSplit
) -> Person:
    """Move these faces and confirmed tracks to a new person, and return that person."""
    return services.person_split.split_person(gallery, parse_id(person_id, "person"), body)


@router.get("/faces/{face_id}", **JPEG_RESPONSE)
def get_crop(services: ServicesDep, gallery: GalleryDep, face_id: str) -> Response:
    """Get the image of a person's or a track's face."""
    jpeg = services.people.get_crop(gallery, parse_id(face_id, "face"))
    return Response(jpeg, media_type="image/jpeg")
