"""Detection, embedding and comparison, which store nothing."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from facecone_service.api.dependencies import ServicesDep, require_scope, wrap_upload
from facecone_service.schemas.analysis import (
    ComparisonOptions,
    ComparisonResult,
    DetectionOptions,
    DetectionResult,
    EmbeddingOptions,
    EmbeddingResult,
)

router = APIRouter(prefix="/v1", tags=["analysis"], dependencies=require_scope("identify"))


@router.post("/detect")
def detect_faces(
    services: ServicesDep, file: UploadFile, options: Annotated[DetectionOptions, Query()]
) -> DetectionResult:
    """List the faces in a photo, largest first."""
    return services.analysis.detect_faces(wrap_upload(file), options)


@router.post("/embed")
def embed_files(
    services: ServicesDep, files: list[UploadFile], options: Annotated[EmbeddingOptions, Query()]
) -> EmbeddingResult:
    """Embed the one person in frames, face crops or a short clip."""
    return services.analysis.embed_files(list(map(wrap_upload, files)), options)


@router.post("/compare")
def compare_files(
    services: ServicesDep,
    files: list[UploadFile],
    reference_files: list[UploadFile],
    options: Annotated[ComparisonOptions, Query()],
) -> ComparisonResult:
    """Decide whether two sets of photos or clips show the same person."""
    return services.analysis.compare_files(
        list(map(wrap_upload, files)), list(map(wrap_upload, reference_files)), options
    )
