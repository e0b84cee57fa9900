"""Identification requests and results."""

from typing import Annotated

from pydantic import BaseModel, Field

from facecone.search import Rerank, Status
from facecone_service import limits
from facecone_service.schemas.people import PersonName


class SearchOptions(BaseModel):
    rerank: Rerank = "epcc"
    top: int = Field(5, ge=1, le=limits.MAX_CANDIDATES, description="How many candidates to list.")
    source: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="A name for the camera that recorded the track. The server keeps a source's "
        "recent embeddings in memory, and removes what they have in common from its later tracks.",
    )


class Vectors(BaseModel):
    vectors: list[list[float]] = Field(max_length=limits.MAX_VECTORS, fail_fast=True)
    model: str | None = Field(None, description="If given, it must be the gallery's.")
    quality: list[Annotated[float, Field(ge=0, le=1)]] | None = Field(
        None,
        max_length=limits.MAX_VECTORS,
        description="Of each vector's face, as /v1/embed returns it. Poor faces get less weight.",
    )


class Candidate(BaseModel):
    person: PersonName
    score: float


class Match(BaseModel):
    status: Status
    person: PersonName | None
    score: float | None = Field(description="The first candidate's: 0..1, not a probability.")
    threshold: float
    reason: str
    candidates: list[Candidate]
    faces_used: int
    model: str
    rerank: Rerank = Field(description="The reranker that was applied.")


class LiveTrack(Match):
    id: str
    box: list[float]


class LiveFrame(BaseModel):
    frame: int = Field(description="The index of the client's frame, from 0.")
    width: int
    height: int
    tracks: list[LiveTrack]
    ended: list[str] = Field(description="The ids of the tracks that ended at this frame.")
