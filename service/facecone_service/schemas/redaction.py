"""The options of a redacted copy."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from facecone_service import limits


class RedactionOptions(BaseModel, extra="forbid"):
    """Give `keep` or `hide`. With neither, every face is hidden."""

    keep: list[str] = Field(
        [],
        max_length=limits.MAX_FILTER_PEOPLE,
        description="Ids of the only people who stay visible, where they are surely recognized.",
    )
    hide: list[str] = Field(
        [],
        max_length=limits.MAX_FILTER_PEOPLE,
        description="Ids of the people to hide. Any face that may be one of them is hidden too.",
    )

    @model_validator(mode="after")
    def _check_one_list(self) -> Self:
        if self.keep and self.hide:
            raise ValueError("keep and hide cannot be combined")
        return self
