"""CompreFace's routes."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Query, Response

from facecone.search import Decision
from facecone_service import limits
from facecone_service.api.compreface import PATH_PREFIX, VERIFICATION_PATH_PREFIX, analysis_routes
from facecone_service.api.compreface.errors import handle_unexpected_error
from facecone_service.api.compreface.parameters import (
    EmbeddingComparisonBody,
    EmbeddingsBody,
    ExampleQuery,
    KeyGalleryDep,
    OptionsQuery,
    PhotoDep,
    SubjectQuery,
)
from facecone_service.api.compreface.recognition import (
    compute_similarity,
    convert_match,
    list_matched_subjects,
    recognize_photo,
)
from facecone_service.api.dependencies import ServicesDep, require_scope
from facecone_service.api.match_metrics import count_match
from facecone_service.db.unit_of_work import Record
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.matches import SearchOptions, Vectors

identify_router = APIRouter(dependencies=require_scope("identify"))
enroll_router = APIRouter(dependencies=require_scope("enroll"))
admin_router = APIRouter(dependencies=require_scope("admin"))
verification_router = APIRouter(dependencies=require_scope("identify"))

NameField = Annotated[str, Body(embed=True)]
ImageIds = Annotated[list[str | int], Body(max_length=limits.MAX_PAGE_SIZE)]
JsonObject = dict[str, Any]


def install_compreface(app: FastAPI) -> None:
    """Add the routes. Call this after `install_error_handlers`, as it replaces one of them."""
    for router in (identify_router, enroll_router, admin_router):
        app.include_router(router, prefix=PATH_PREFIX, include_in_schema=False)
    app.include_router(
        verification_router, prefix=VERIFICATION_PATH_PREFIX, include_in_schema=False
    )
    app.include_router(analysis_routes.router, include_in_schema=False)
    app.add_exception_handler(Exception, handle_unexpected_error)


@identify_router.post("/recognize")
def compreface_recognize(
    services: ServicesDep, gallery: KeyGalleryDep, photo: PhotoDep, options: OptionsQuery
) -> JsonObject:
    results = recognize_photo(services.identification, gallery, photo, options)
    return {
        "result": [face | {"subjects": list_matched_subjects(match)} for face, match in results]
    }


@identify_router.post("/faces/{image_id}/verify")
def compreface_verify(
    services: ServicesDep,
    gallery: KeyGalleryDep,
    image_id: str,
    photo: PhotoDep,
    options: OptionsQuery,
) -> JsonObject:
    person_id = services.subjects.get_example(gallery, image_id).person_id
    results = recognize_photo(services.identification, gallery, photo, options, person_id)
    return {"result": [face | convert_match(match) for face, match in results]}


@identify_router.post("/embeddings/recognize")
def compreface_recognize_embeddings(
    services: ServicesDep, gallery: KeyGalleryDep, body: EmbeddingsBody
) -> JsonObject:
    """Each embedding is a separate probe."""
    results = []
    for embedding in body.embeddings:
        probe = Vectors(vectors=[embedding])
        match = services.identification.identify_vectors(gallery, probe, SearchOptions())
        count_match(match)
        results.append({"embedding": embedding, "similarities": list_matched_subjects(match)})
    return {"result": results}


@identify_router.post("/embeddings/faces/{image_id}/verify")
def compreface_verify_embeddings(
    services: ServicesDep, gallery: KeyGalleryDep, image_id: str, body: EmbeddingsBody
) -> JsonObject:
    decisions = services.subjects.verify_embeddings(gallery, image_id, body.embeddings)
    return _convert_verifications(body.embeddings, decisions)


@verification_router.post("/embeddings/verify")
def compreface_compare_embeddings(
    services: ServicesDep, gallery: KeyGalleryDep, body: EmbeddingComparisonBody
) -> JsonObject:
    decisions = services.subjects.compare_embeddings(gallery, body.source, body.targets)
    return _convert_verifications(body.targets, decisions)


@enroll_router.post("/faces", status_code=201)
def compreface_add_face(
    services: ServicesDep,
    gallery: KeyGalleryDep,
    photo: PhotoDep,
    query: Annotated[SubjectQuery, Query()],
) -> JsonObject:
    return _convert_example(services.subjects.add_example(gallery, query.subject, photo))


@enroll_router.get("/faces")
def compreface_list_faces(
    services: ServicesDep, gallery: KeyGalleryDep, query: Annotated[ExampleQuery, Query()]
) -> JsonObject:
    rows, total = services.subjects.list_examples(gallery, query.subject, query.page, query.size)
    return {
        "faces": list(map(_convert_example, rows)),
        "page_number": query.page,
        "page_size": query.size,
        "total_pages": math.ceil(total / query.size),
        "total_elements": total,
    }


@enroll_router.get("/faces/{image_id}/img")
def compreface_get_image(services: ServicesDep, gallery: KeyGalleryDep, image_id: str) -> Response:
    """Return the face's crop, as the uploaded photo is not stored."""
    face_id = services.subjects.get_example(gallery, image_id).id
    return Response(services.people.get_crop(gallery, face_id), media_type="image/jpeg")


@enroll_router.get("/subjects")
@enroll_router.get("/subjects/")
def compreface_list_subjects(services: ServicesDep, gallery: KeyGalleryDep) -> JsonObject:
    return {"subjects": services.subjects.list_names(gallery)}


@enroll_router.post("/subjects", status_code=201)
@enroll_router.post("/subjects/", status_code=201)
def compreface_add_subject(
    services: ServicesDep, gallery: KeyGalleryDep, subject: NameField
) -> JsonObject:
    """Only validate the name: a person is created with their first face."""
    return {"subject": services.subjects.validate_new_name(gallery, subject)}


@enroll_router.put("/subjects/{name:path}")
def compreface_rename_subject(
    services: ServicesDep, gallery: KeyGalleryDep, name: str, subject: NameField
) -> JsonObject:
    return {"updated": services.subjects.rename_subject(gallery, name, subject)}


@admin_router.delete("/faces")
def compreface_delete_faces(
    services: ServicesDep, gallery: KeyGalleryDep, query: Annotated[SubjectQuery, Query()]
) -> JsonObject:
    return {"deleted": services.subjects.erase_subject(gallery, query.subject)}


@admin_router.delete("/faces/{image_id}")
def compreface_delete_face(
    services: ServicesDep, gallery: KeyGalleryDep, image_id: str
) -> JsonObject:
    return _convert_example(services.subjects.remove_example(gallery, image_id))


@admin_router.post("/faces/delete")
def compreface_delete_listed_faces(
    services: ServicesDep, gallery: KeyGalleryDep, image_ids: ImageIds
) -> list[JsonObject]:
    rows = services.subjects.remove_examples(gallery, map(str, image_ids))
    return list(map(_convert_example, rows))


@admin_router.delete("/subjects")
@admin_router.delete("/subjects/{name:path}")
def compreface_delete_subject(
    services: ServicesDep, gallery: KeyGalleryDep, name: str = ""
) -> JsonObject:
    if not services.subjects.erase_subject(gallery, name):
        raise UnknownIdError("subject", name)
    return {"subject": name}


def _convert_example(row: Record) -> JsonObject:
    return {"image_id": str(row.id), "subject": row.name}


def _convert_verifications(embeddings: list[list[float]], decisions: list[Decision]) -> JsonObject:
    results = [
        {"embedding": embedding, "similarity": compute_similarity(decision)}
        for embedding, decision in zip(embeddings, decisions, strict=True)
    ]
    return {"result": results}
