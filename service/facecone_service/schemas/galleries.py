"""Galleries."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from facecone.errors import InvalidInputError
from facecone.search import DEFAULT_FALSE_NAME_RATE
from facecone.search.foreign_threshold import MAX_EMBEDDING_DIM, MIN_EMBEDDING_DIM
from facecone_service.schemas.patterns import describe_pattern

DEFAULT_GALLERY = "default"
FalseNameRate = Annotated[
    float,
    Field(ge=1e-6, le=0.1, description="The fraction of impostors' tracks that may get a name."),
]


def parse_vector_width(model: str) -> int | None:
    """Return N if `model` is `vectors:N`, which marks a gallery of vectors alone, or else None."""
    if not model.startswith("vectors:"):
        return None
    match = re.fullmatch("vectors:([1-9][0-9]{0,8})", model)
    if not (match and MIN_EMBEDDING_DIM <= int(match[1]) <= MAX_EMBEDDING_DIM):
        limits = f"from {MIN_EMBEDDING_DIM} to {MAX_EMBEDDING_DIM}"
        raise InvalidInputError("bad_width", f"The width in {model[:40]!r} must be {limits}")
    return int(match[1])


class NewGallery(BaseModel, extra="forbid"):
    name: Annotated[
        str,
        Field(pattern="^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"),
        describe_pattern(
            "1 to 64 letters (A to Z), digits, dashes, underscores or dots, "
            "starting with a letter or a digit"
        ),
    ]
    model: str | None = Field(None, description="By default, FACECONE_MODEL.")
    width: int | None = Field(
        None,
        ge=MIN_EMBEDDING_DIM,
        le=MAX_EMBEDDING_DIM,
        description="Instead of `model`: the dimension of vectors that are computed elsewhere.",
    )
    false_name_rate: FalseNameRate = DEFAULT_FALSE_NAME_RATE

    @model_validator(mode="after")
    def _resolve_width(self) -> Self:
        if self.width is not None:
            if self.model not in (None, model := f"vectors:{self.width}"):
                raise ValueError("give either model or width, not both")
            self.model = model
        return self


class GalleryChange(BaseModel, extra="forbid"):
    false_name_rate: FalseNameRate


class GalleryInfo(BaseModel):
    name: str
    model: str = Field(description="`vectors:WIDTH` in a gallery of vectors alone.")
    width: int = Field(description="The dimension of the model's embeddings.")
    false_name_rate: float
    estimated_false_name_rate: float | None = Field(
        description="The rate that the similarities among the enrolled people predict. It is null "
        "until an outdated gallery has been rebuilt, and in a gallery of vectors alone."
    )
    people: int
    notice: str | None = Field(description="Why the fallback model is in use, and the remedy.")
