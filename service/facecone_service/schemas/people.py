"""People, their faces and their enrollment."""

import operator
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue

from facecone.enrollment.views import View
from facecone_service import limits
from facecone_service.schemas.analysis import ComparisonStatus
from facecone_service.schemas.paging import Paging

NAMESAKE_DESCRIPTION = "Accept a name that another person has, instead of 409 `person_exists`."
AllowNamesake = Annotated[bool, Field(description=NAMESAKE_DESCRIPTION)]


class PersonName(BaseModel, coerce_numbers_to_str=True):
    id: str
    name: str
    external_id: str | None
    has_namesake: bool = Field(
        False,
        exclude_if=operator.not_,
        description="Present if another person has this name, ignoring case and accents.",
    )


class Person(PersonName):
    metadata: dict[str, JsonValue]
    face_count: int
    face_id: str | None = Field(description="Their best face, at /faces/{id}; null if imported.")
    missing_views: list[View] = Field(description="Head poses that would improve recognition.")


class PersonChange(BaseModel, extra="forbid"):
    """Only the fields that are given change."""

    name: str = ""
    external_id: str | None = None
    metadata: dict[str, JsonValue] = {}
    allow_namesake: AllowNamesake = False


class PersonSplit(BaseModel, extra="forbid"):
    """A new person, and what moves to them."""

    name: str
    external_id: str | None = None
    allow_namesake: AllowNamesake = False
    face_ids: list[str] = Field([], max_length=limits.MAX_SPLIT_IDS)
    track_ids: list[str] = Field(
        [], max_length=limits.MAX_SPLIT_IDS, description="Tracks that are confirmed as the person."
    )


class PeopleQuery(Paging):
    name: str | None = Field(
        None, description="Any part of the name; case and accents are ignored."
    )
    full_name: str | None = Field(None, description="The whole name; case and accents are ignored.")
    external_id: str | None = None


class PersonComparison(BaseModel):
    """Whether two enrolled people's faces show the same person."""

    status: ComparisonStatus
    score: float | None = Field(description="0..1; null if one of them has no usable face.")


class FaceInfo(BaseModel, coerce_numbers_to_str=True):
    id: str
    quality: float | None = Field(description="Null for an imported vector, which has no crop.")


class RejectedFile(BaseModel):
    file: str
    code: str
    detail: str


class PhotoFace(BaseModel):
    file: str
    index: int = Field(description="The `face_index` that selects this face.")
    box: tuple[float, float, float, float]
    is_chosen: bool


class Enrolment(Person):
    rejected: list[RejectedFile] = Field(description="The files that were not used, and why.")
    warnings: list[str]
    face_choices: list[PhotoFace] = Field([], description="The faces of photos that have several.")
    same_face_as: PersonName | None = Field(None, description="Who has this face already.")


class ErasureScope(BaseModel, coerce_numbers_to_str=True):
    """What else may show a person who is to be erased, or who has just been."""

    track_count: int = Field(description="Stored tracks that carry the person's name.")
    unclear_track_ids: list[str] = Field(
        description="`unclear` tracks with them as first candidate."
    )
    unfinished_scan_ids: list[str] = Field(description="Scans that may still store their face.")
    kept_upload_scan_ids: list[str] = Field(
        description="Scans whose kept upload shows them. Erasing the person does not delete it."
    )
