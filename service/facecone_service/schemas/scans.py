"""Scans."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from facecone_service.schemas.paging import Paging
from facecone_service.schemas.tracks import ErasedPolicy, Track

ScanState = Literal["queued", "running", "done", "failed"]
UNFINISHED_STATES = ("queued", "running")


class ScanInfo(BaseModel, coerce_numbers_to_str=True):
    id: str
    source: str
    paths: list[str] = Field(description="Every local path that is known to hold this content.")
    offline: bool = Field(False, description="Whether its files in libraries are all missing.")
    state: ScanState
    progress: float
    error: str | None
    warnings: list[str]
    duration: float | None
    width: int
    height: int
    created: datetime
    sha256: str = Field(description="The hexadecimal digest of the file's content.")
    frame_rate: str | None = Field(description="The nominal rate, such as `30000/1001` or `25/1`.")
    start_timecode: str | None = Field(
        description="Of the first frame: `HH:MM:SS:FF`, or `HH:MM:SS;FF` if it is drop-frame."
    )
    captured: datetime | None = Field(
        description="The capture time, with the file's UTC offset. Without one, it is taken as UTC."
    )
    timestamp_origin: float | None = Field(
        description="The container's timestamp, in seconds, at the track time 0."
    )
    first_frame_time: float | None = Field(
        description="The track time of the first frame, which is positive if audio precedes it."
    )
    kept_upload: bool = Field(description="Whether the uploaded file is kept for playback.")
    has_original: bool = Field(
        description="Whether an upload of its content is kept, or a local path of it is known. "
        "Playback can still be unavailable."
    )
    duplicate_of: str | None = Field(
        description="An earlier scan of the same content that the caller may read. It equals `id` "
        "in the response to an upload for which `reuse` returned that scan."
    )


class Scan(ScanInfo):
    tracks: list[Track]


class ScanQuery(Paging):
    state: ScanState | None = None


class ScanUploadOptions(BaseModel):
    erased: ErasedPolicy = "skip"
    keep: bool = Field(False, description="Keep the uploaded file for playback.")
    reuse: bool = Field(False, description="Return an earlier scan of this content, if any.")


class ScanUploadQuery(ScanUploadOptions):
    wait: bool = False
