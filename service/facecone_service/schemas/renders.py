"""Renders and playback."""

from datetime import datetime
from typing import Literal, Self, cast, get_args

from pydantic import BaseModel, Field, model_validator

from facecone_service.schemas.export import ReelOptions
from facecone_service.schemas.redaction import RedactionOptions
from facecone_service.schemas.scans import ScanState

RenderKind = Literal["reel", "redaction", "annotation"]
RENDER_KINDS: tuple[RenderKind, ...] = get_args(RenderKind)
PROXY_KINDS = ("video_proxy", "photo_proxy")


class AnnotationRequest(BaseModel, extra="forbid"):
    scan_id: str
    person_id: str | None = Field(None, description="Draw only this person's tracks.")


class RedactionRequest(RedactionOptions):
    scan_id: str


type RenderOptions = ReelOptions | RedactionRequest | AnnotationRequest


class NewRender(BaseModel, extra="forbid"):
    """Give exactly one of the fields."""

    reel: ReelOptions | None = Field(None, description="Appearances across files, as one video.")
    redaction: RedactionRequest | None = Field(
        None, description="A copy of a scan's original, with faces hidden."
    )
    annotation: AnnotationRequest | None = Field(
        None, description="A copy of a scan's original, with its tracks drawn on it."
    )

    @property
    def kind(self) -> RenderKind:
        return next(kind for kind in RENDER_KINDS if getattr(self, kind))

    @property
    def options(self) -> RenderOptions:
        return cast(RenderOptions, getattr(self, self.kind))

    @model_validator(mode="after")
    def _check_one_kind(self) -> Self:
        if sum(options is not None for _, options in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(RENDER_KINDS)}")
        return self


class RenderError(BaseModel):
    code: str
    detail: str


class RenderStatus(BaseModel):
    state: ScanState
    progress: float = Field(description="From 0 to 1.")
    warnings: list[str]
    error: RenderError | None
    media_type: str = Field(description="`image/*` or `video/*`.")


class Render(RenderStatus, coerce_numbers_to_str=True):
    id: str
    kind: RenderKind
    request: NewRender
    size: int | None = Field(description="The size of the output file, in bytes.")
    created: datetime
    expires: datetime | None = Field(description="When it is deleted, once it has ended.")


class Playback(RenderStatus):
    is_proxy: bool
    url: str | None = Field(
        None, description="For `<video>` or `<img>`, once `state` is `done`. It has no host."
    )
