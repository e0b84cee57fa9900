"""Groups of unnamed tracks."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from facecone_service.schemas.paging import Paging
from facecone_service.schemas.people import AllowNamesake


class Group(BaseModel, coerce_numbers_to_str=True):
    id: str
    size: int = Field(description="The number of tracks.")
    seconds: float
    sources: int = Field(description="The number of files and cameras.")
    ignored: bool
    face_ids: list[str] = Field(description="The best faces of its best tracks.")


class GroupQuery(Paging):
    ignored: bool = Field(False, description="List the ignored groups instead of the others.")
    min_size: int = Field(1, ge=1, le=10**9)
    order: Literal["size", "evidence"] = Field(
        "size", description="`evidence` lists the likeliest real faces first."
    )


class GroupChange(BaseModel, extra="forbid"):
    ignored: bool


class Naming(BaseModel, extra="forbid"):
    """A new person's `name`, or the `person_id` of an enrolled person."""

    name: str | None = None
    external_id: str | None = None
    person_id: str | None = None
    allow_namesake: AllowNamesake = False

    @model_validator(mode="after")
    def _check_one_person(self) -> Self:
        if (self.name is None) == (self.person_id is None) or (self.person_id and self.external_id):
            raise ValueError("give either name, with or without external_id, or person_id")
        return self
