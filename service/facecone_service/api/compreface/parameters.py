"""The parameters that CompreFace's clients send."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from io import BytesIO
from typing import Annotated, cast

from fastapi import Depends, Query, Request, UploadFile
from pydantic import Base64Bytes, BaseModel, BeforeValidator, Field, FiniteFloat, ValidationError

from facecone.errors import InvalidInputError
from facecone_service import limits
from facecone_service.api.dependencies import CallerDep, ServicesDep, wrap_upload
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.schemas.galleries import DEFAULT_GALLERY
from facecone_service.source_file import SourceFile

_BLANK_AS_ZERO = BeforeValidator(lambda value: value or 0)


class RecognitionOptions(BaseModel):
    limit: Annotated[int, Field(ge=0), _BLANK_AS_ZERO] = 0
    """How many faces to report; 0 for all."""
    det_prob_threshold: Annotated[float, Field(ge=0, le=1), _BLANK_AS_ZERO] = 0
    detect_faces: Annotated[bool, BeforeValidator(lambda value: value == "" or value)] = True
    """False means that the whole photo is one face."""
    face_plugins: str = ""
    """Comma-separated names."""

    def has_plugin(self, name: str) -> bool:
        return name in self.face_plugins.replace(" ", "").split(",")


class SubjectQuery(RecognitionOptions, extra="forbid"):
    """Unknown keys are rejected: the Python SDK sends `subject=Tom & Jerry` unescaped."""

    subject: str = ""
    prediction_count: str = ""
    status: str = ""


class ExampleQuery(BaseModel):
    page: int = Field(0, ge=0, lt=2**31)
    size: int = Field(20, ge=1, le=limits.MAX_PAGE_SIZE)
    subject: str = ""


Embedding = list[FiniteFloat]
Embeddings = Annotated[
    list[Embedding], Field(min_length=1, max_length=limits.MAX_COMPREFACE_FACES, fail_fast=True)
]


class EmbeddingsBody(BaseModel):
    embeddings: Embeddings


class EmbeddingComparisonBody(BaseModel):
    source: Embedding
    targets: Embeddings


class _PhotoBody(BaseModel):
    file: Base64Bytes


class _PhotoPairBody(BaseModel):
    source_image: Base64Bytes
    target_image: Base64Bytes


def _get_key_gallery(services: ServicesDep, caller: CallerDep) -> GalleryRecord:
    return services.galleries.get_gallery(caller.gallery or DEFAULT_GALLERY)


@asynccontextmanager
async def _open_photos(
    request: Request, schema: type[BaseModel]
) -> AsyncIterator[list[SourceFile]]:
    """Yield a photo for each field of `schema`, from a form or from Base64 in JSON."""
    names = list(schema.model_fields)
    detail = f"Send {' and '.join(names)} as a file in a form, or as Base64 in JSON"
    if request.headers.get("content-type", "").startswith("multipart/"):
        async with request.form() as form:
            uploads = [form.get(name, "") for name in names]
            if any(isinstance(upload, str) for upload in uploads):
                raise InvalidInputError("no_file", detail)
            yield [wrap_upload(cast(UploadFile, upload)) for upload in uploads]
        return
    try:
        body = schema.model_validate_json(await request.body())
    except ValidationError as error:
        raise InvalidInputError("no_file", detail) from error
    yield [SourceFile(BytesIO(content), f"the {name}") for name, content in body]


async def _read_photo(request: Request) -> AsyncIterator[SourceFile]:
    async with _open_photos(request, _PhotoBody) as [photo]:
        yield photo


async def _read_photo_pair(request: Request) -> AsyncIterator[list[SourceFile]]:
    async with _open_photos(request, _PhotoPairBody) as photos:
        yield photos


KeyGalleryDep = Annotated[GalleryRecord, Depends(_get_key_gallery)]
OptionsQuery = Annotated[RecognitionOptions, Query()]
PhotoDep = Annotated[SourceFile, Depends(_read_photo)]
PhotoPairDep = Annotated[list[SourceFile], Depends(_read_photo_pair)]
