"""Time ranges in which people are visible, alone or together."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from facecone_service import limits
from facecone_service.schemas.paging import CURSOR_VALIDATOR, Paging
from facecone_service.schemas.people import PersonName
from facecone_service.schemas.tracks import SourceFilter


class Appearance(BaseModel, coerce_numbers_to_str=True):
    source: str = Field(description="The name of its file or camera.")
    scan_id: str | None
    camera_id: str | None
    captured: datetime | None = Field(description="Its file's capture date, or its camera time.")
    start: float
    end: float = Field(description="Equal to `start` in a photo.")
    people: list[PersonName] = Field(description="Those of `all` and `any` who are in the range.")
    track_id: str = Field(description="The track of one of them that covers most of the range.")
    face_id: str | None = Field(description="That track's best face, at /faces/{id}.")


class AppearanceFilter(SourceFilter):
    """Without `all` and `any`, each named person's appearances are listed separately."""

    all: list[str] = Field(
        [], max_length=limits.MAX_FILTER_PEOPLE, description="Ids of people who are all visible."
    )
    any: list[str] = Field(
        [], max_length=limits.MAX_FILTER_PEOPLE, description="At least one of these is visible."
    )
    none: list[str] = Field(
        [], max_length=limits.MAX_FILTER_PEOPLE, description="None of these is visible."
    )
    max_gap: float = Field(
        limits.DEFAULT_MAX_GAP_SECONDS,
        ge=0,
        le=limits.MAX_GAP_SECONDS,
        description="A person counts as visible in a gap of up to this many seconds between "
        "two of their tracks.",
    )

    @model_validator(mode="after")
    def _check_satisfiable(self) -> Self:
        if conflicts := {*self.all, *self.any} & set(self.none):
            raise ValueError(f"person {min(conflicts)[:80]!r} is in none, and in all or any")
        return self


class AppearanceQuery(AppearanceFilter, Paging):
    after: Annotated[
        str | None, Field(pattern="^(-?[0-9]{1,18}_){2}[0-9]{1,18}$"), CURSOR_VALIDATOR
    ] = Field(None, description="A page's `next`.")
