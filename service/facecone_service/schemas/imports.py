"""Bulk import of people from vectors."""

from pydantic import BaseModel, Field, JsonValue

from facecone_service import limits
from facecone_service.schemas.tracks import ErasedPolicy


class ImportedPerson(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str
    vectors: list[list[float]] = Field(max_length=limits.MAX_VECTORS, fail_fast=True)
    external_id: str | None = None
    metadata: dict[str, JsonValue] | None = None


class Import(BaseModel, extra="forbid"):
    people: list[ImportedPerson] = Field(fail_fast=True)
    erased: ErasedPolicy = Field("skip", description="For people who were erased.")
    model: str | None = Field(None, description="If given, it must be the gallery's.")


class RejectedItem(BaseModel):
    position: int
    code: str
    detail: str


class ImportReport(BaseModel):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    rejected: list[RejectedItem] = Field(default_factory=list)

    def reject_item(self, position: int, code: str, detail: str) -> None:
        self.rejected.append(RejectedItem(position=position, code=code, detail=detail))
