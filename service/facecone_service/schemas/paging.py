"""Keyset pagination."""

from typing import Annotated

from pydantic import BaseModel, Field

from facecone_service import limits
from facecone_service.schemas.patterns import describe_pattern

CURSOR_VALIDATOR = describe_pattern("the value of next in the previous page")


class Paging(BaseModel):
    after: Annotated[str | None, Field(pattern="^[0-9]{1,18}$"), CURSOR_VALIDATOR] = Field(
        None, description="A page's `next`."
    )
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE_SIZE)


class Page[Item](BaseModel):
    items: list[Item]
    next: str | None = Field(description="Pass this as `after` for the next page.")
