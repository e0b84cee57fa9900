"""CompreFace's detection service, and its verification of two photos."""

from typing import Any

from fastapi import APIRouter

from facecone.errors import InvalidInputError
from facecone.faces import make_face_set
from facecone_service import limits
from facecone_service.api.compreface import DETECTION_PATH_PREFIX, VERIFICATION_PATH_PREFIX
from facecone_service.api.compreface.parameters import (
    KeyGalleryDep,
    OptionsQuery,
    PhotoDep,
    PhotoPairDep,
    RecognitionOptions,
)
from facecone_service.api.compreface.recognition import (
    compute_similarity,
    convert_to_confidence,
    format_box,
)
from facecone_service.api.dependencies import ServicesDep, require_scope
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.schemas.analysis import DetectionOptions
from facecone_service.services.container import Services
from facecone_service.services.extraction import LocatedFace
from facecone_service.source_file import SourceFile

router = APIRouter(dependencies=require_scope("identify"))


@router.post(f"{DETECTION_PATH_PREFIX}/detect")
def compreface_detect(
    services: ServicesDep, gallery: KeyGalleryDep, photo: PhotoDep, options: OptionsQuery
) -> dict[str, Any]:
    faces = _locate_faces(services, gallery, photo, options, options.has_plugin("calculator"))
    return {"result": [_format_face(face, options) for face in faces]}


@router.post(f"{VERIFICATION_PATH_PREFIX}/verify")
def compreface_compare_photos(
    services: ServicesDep, gallery: KeyGalleryDep, photos: PhotoPairDep, options: OptionsQuery
) -> dict[str, Any]:
    """As in CompreFace, `limit` applies to both photos, so 1 selects the largest source face."""
    sources, targets = (_locate_faces(services, gallery, photo, options, True) for photo in photos)
    if len(sources) > 1:
        detail = f"source_image has {len(sources)} faces: crop it, or set limit=1 for the largest"
        raise InvalidInputError("ambiguous_subject", detail)
    reference, *probes = (make_face_set([face]) for _, face in sources + targets if face)
    decisions = services.subjects.compare_faces(gallery, reference, probes)
    matches = [
        _format_face(face, options) | {"similarity": compute_similarity(decision)}
        for face, decision in zip(targets, decisions, strict=True)
    ]
    source_fields = _format_face(sources[0], options)
    return {"result": [{"source_image_face": source_fields, "face_matches": matches}]}


def _locate_faces(
    services: Services,
    gallery: GalleryRecord,
    photo: SourceFile,
    options: RecognitionOptions,
    embed: bool,
) -> list[LocatedFace]:
    detection_options = DetectionOptions(
        limit=min(options.limit, limits.MAX_COMPREFACE_FACES) or limits.MAX_COMPREFACE_FACES,
        min_confidence=convert_to_confidence(options.det_prob_threshold),
        embed=embed,
    )
    model = services.models.load_gallery_model(gallery)
    faces, _ = services.extractor.locate_faces(model, photo, detection_options)
    if not faces:
        raise InvalidInputError("no_face", f"No face is found in {photo.name}")
    return faces


def _format_face(located_face: LocatedFace, options: RecognitionOptions) -> dict[str, Any]:
    detection, face = located_face
    fields: dict[str, Any] = {"box": format_box(detection.box.tolist(), detection.confidence)}
    if options.has_plugin("landmarks"):
        fields["landmarks"] = detection.landmarks.round().astype(int).tolist()
    if face and options.has_plugin("calculator"):
        fields["embedding"] = face.embedding.tolist()
    return fields
