"""Detection, embedding and comparison, which use no gallery."""

from typing import Literal

from pydantic import BaseModel, Field

from facecone.enrollment.subject import Rejection
from facecone.search import DEFAULT_FALSE_NAME_RATE, Status
from facecone_service import limits
from facecone_service.schemas.galleries import FalseNameRate

type ComparisonStatus = Literal["same", "different", "unclear"]
COMPARISON_STATUSES: dict[Status, ComparisonStatus] = {
    "known": "same",
    "unknown": "different",
    "unclear": "unclear",
}


class ModelOption(BaseModel):
    model: str | None = Field(None, max_length=100, description="By default, FACECONE_MODEL.")


class DetectionOptions(ModelOption):
    limit: int = Field(
        100, ge=1, le=limits.MAX_DETECTED_FACES, description="How many faces to list."
    )
    min_confidence: float = Field(0, ge=0, le=1, description="Ignores less confident detections.")
    exhaustive: bool = Field(
        False, description="Search a large photo at full size, even if it shows only large faces."
    )
    embed: bool = Field(False, description="Add each face's `vector`.")
    crop: bool = Field(False, description="Add each face's `crop`.")


class EmbeddingOptions(ModelOption):
    purpose: Literal["identify", "enroll"] = Field(
        "identify", description="`enroll` gives the vectors that an enrollment would store."
    )


class ComparisonOptions(ModelOption):
    false_name_rate: FalseNameRate = DEFAULT_FALSE_NAME_RATE


class DetectedFace(BaseModel):
    box: list[float] = Field(description="x0, y0, x1, y1, in pixels of the upright photo.")
    landmarks: list[list[float]] = Field(
        description="x and y of the eyes, the tip of the nose and the corners of the mouth."
    )
    confidence: float
    vector: list[float] | None = Field(description="Null without `embed`.")
    crop: str | None = Field(description="A JPEG of the face, in Base64. Null without `crop`.")


class DetectionResult(BaseModel):
    model: str
    width: int
    height: int
    faces: list[DetectedFace] = Field(description="Largest first.")


class FaceLocation(BaseModel):
    file: str
    time: float = Field(description="Seconds from the start of a clip; 0 in a photo.")
    box: list[float]


class EmbeddingResult(BaseModel):
    """A valid body for `/identify/vectors`."""

    model: str
    vectors: list[list[float]]
    quality: list[float] = Field(description="Of each vector's face, in 0..1.")
    faces: list[FaceLocation] = Field(description="The source of each vector.")
    rejected: list[Rejection]
    warnings: list[str]


class ComparisonResult(BaseModel):
    status: ComparisonStatus
    score: float = Field(description="0..1, not a probability.")
    threshold: float
    reason: str
    model: str
    rejected: list[Rejection] = Field(description="The files of either set that were not used.")
    warnings: list[str]
