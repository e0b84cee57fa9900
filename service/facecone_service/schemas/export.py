"""The options of exports and highlight reels."""

from typing import Literal, Self

from pydantic import Field, model_validator

from facecone_service import limits
from facecone_service.schemas.appearances import AppearanceFilter
from facecone_service.schemas.tracks import TrackFilter

TextFormat = Literal["json", "csv", "vtt", "edl", "fcpxml", "otio", "srt"]
ClipLayout = Literal["subclips", "markers"]

MEDIA_TYPES: dict[TextFormat, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "vtt": "text/vtt",
    "edl": "text/plain",
    "fcpxml": "application/xml",
    "otio": "application/vnd.pixar.opentimelineio+json",
    "srt": "application/x-subrip",
}


class ExportQuery(TrackFilter, AppearanceFilter):
    format: TextFormat = "json"
    layout: ClipLayout = Field(
        "subclips", description="A clip for each appearance, or whole files with markers."
    )
    frame_rate: float | None = Field(
        None, gt=0, le=1_000, description="Only the files with this rate, such as 29.97."
    )

    @property
    def selected_person_ids(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.person_id, *self.any])))


class ReelOptions(AppearanceFilter, extra="forbid"):
    """Selects appearances as `GET /appearances` does. `any` or `all` must name somebody."""

    padding: float = Field(
        limits.DEFAULT_REEL_PADDING_SECONDS,
        ge=0,
        le=60,
        description="Seconds before and after each appearance.",
    )
    max_duration: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="The reel ends after this many seconds."
    )
    width: int | None = Field(None, ge=16, le=limits.MAX_REEL_SIDE, multiple_of=2)
    height: int | None = Field(None, ge=16, le=limits.MAX_REEL_SIDE, multiple_of=2)

    @model_validator(mode="after")
    def _check_people_and_size(self) -> Self:
        if not (self.any or self.all):
            raise ValueError("a reel needs at least one person, in any or all")
        if (self.width is None) != (self.height is None):
            raise ValueError("width and height must be given together")
        return self
