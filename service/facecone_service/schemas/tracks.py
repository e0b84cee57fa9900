"""Stored tracks, and queries over them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, model_validator

from facecone.search import Status
from facecone_service.schemas.dates import PeriodEnd, PeriodStart, to_timestamp
from facecone_service.schemas.matches import Match
from facecone_service.schemas.paging import Paging
from facecone_service.schemas.people import PersonName

TrackPolicy = Literal["erase", "keep"]
"""What happens to a person's tracks when the person is erased."""
ErasedPolicy = Literal["skip", "restore"]
"""Whether an operation skips data that a user erased, or brings it back."""


class Track(Match):
    id: str
    start: float
    end: float
    box: list[float] = Field(description="The track's first box: x0, y0, x1, y1.")
    face_id: str = Field(description="Its best face, at /faces/{id}.")
    source: str | None = Field(description="The name of its file or camera.")
    recorded: datetime = Field(description="When its camera saw it, or its file was scanned.")
    scan_id: str | None
    camera_id: str | None
    group_id: str | None


class TrackDetail(Track):
    boxes: list[list[float]] = Field(description="time, x0, y0, x1, y1; interpolate between them.")
    face_ids: list[str]


class SourceFilter(BaseModel):
    scan_id: str | None = None
    camera_id: str | None = None
    source_kind: Literal["file", "camera"] | None = None
    source: str | None = Field(None, description="Any part of the file's or the camera's name.")
    captured_since: PeriodStart | None = Field(
        None,
        description="A time, or a date such as 2019, 2019-06 or 2019-06-30. Without a UTC offset, "
        "it is compared with each file's local time. Excludes files without a capture date.",
    )
    captured_until: PeriodEnd | None = Field(
        None, description="As `captured_since`. Includes all of that year, month or day."
    )

    @model_validator(mode="after")
    def _check_capture_period(self) -> Self:
        since, until = self.captured_since, self.captured_until
        if since and until and to_timestamp(since) > to_timestamp(until):
            raise ValueError("captured_since is after captured_until")
        return self


class TrackFilter(SourceFilter):
    person_id: str | None = None
    group_id: str | None = None
    status: Status | None = None
    confirmed: bool | None = Field(None, description="Whether a user has confirmed the name.")
    start: FiniteFloat | None = Field(None, description="Seen at or after this second.")
    end: FiniteFloat | None = Field(None, description="Seen at or before this second.")
    since: AwareDatetime | None = Field(None, description="Recorded at or after this time.")
    until: AwareDatetime | None = None


class TrackQuery(TrackFilter, Paging):
    order: Literal["newest", "evidence"] = Field(
        "newest", description="`evidence` lists the likeliest real faces first."
    )
    needs_review: bool = Field(
        False,
        description="Only the unclear tracks whose score is at least half of their threshold, "
        "and that are not in an ignored group.",
    )


class Likeness(BaseModel):
    track: Track
    score: float
    status: Status = Field(description="Whether the track is the person in the photo.")


class ScreenTime(BaseModel):
    person: PersonName
    seconds: float
    tracks: int
    sources: int = Field(description="The number of files and cameras.")


class Correction(BaseModel, extra="forbid"):
    person_id: str
    is_person: bool = Field(True, description='False means "this is not that person".')
