"""Cameras."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator

from facecone.media.stream import Rotation
from facecone.media.tls import validate_certificate
from facecone_service import limits
from facecone_service.schemas.patterns import describe_pattern

Coordinate = Annotated[float, Field(ge=0, le=1)]
Zone = Annotated[
    list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=limits.MAX_ZONE_VERTICES)
]
CameraUrl = Annotated[
    str, Field(max_length=limits.MAX_URL_LENGTH, description="rtsp, rtsps, http or https.")
]
Certificate = Annotated[str, Field(max_length=16_384), AfterValidator(validate_certificate)]
Hostname = Annotated[
    str, Field(max_length=253, pattern=r"^[ -~]+$"), describe_pattern("a host name in ASCII")
]
_READ_ONLY_FIELDS = "id", "health", "duplicate_of"


class CameraOptions(BaseModel):
    rotation: Rotation = Field(0, description="Degrees clockwise that make the image upright.")
    zones: list[Zone] = Field(
        [], max_length=limits.MAX_ZONES, description="Polygons in 0..1; none means everywhere."
    )
    least_face: int = Field(0, ge=0, le=10_000, description="The minimum face height, in pixels.")
    cooldown: float = Field(60, ge=0, le=86_400, description="Seconds between a person's events.")
    verify_tls: bool = Field(True, description="Whether to verify the camera's certificate.")
    tls_certificate: Certificate | None = Field(
        None, description="PEM to trust instead of the system's CAs: the camera's own, or its CA's."
    )
    tls_hostname: Hostname | None = Field(
        None, description="The name in the camera's certificate, if it is not the URL's host."
    )
    enabled: bool = True


class CameraRequest(CameraOptions, extra="forbid"):
    username: str | None = Field(
        None, max_length=limits.MAX_URL_LENGTH, description="Unescaped; replaces the one in `url`."
    )
    password: SecretStr | None = Field(
        None, max_length=limits.MAX_URL_LENGTH, description="Unescaped; replaces the one in `url`."
    )
    allow_duplicate: bool | None = Field(
        None,
        description="Whether another camera may have the same address. By default it may, unless "
        "a new camera also repeats its name, credentials and options.",
    )


class NewCamera(CameraRequest):
    name: str
    url: CameraUrl


class CameraChange(CameraRequest):
    """Only the fields that are sent change."""

    name: str = ""
    url: CameraUrl = ""

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only_fields(cls, body: object) -> object:
        if not isinstance(body, dict):
            return body
        return {key: value for key, value in body.items() if key not in _READ_ONLY_FIELDS}


class Health(BaseModel):
    state: Literal["connecting", "live", "stalled", "offline", "disabled"] = "connecting"
    error: str | None = None
    fps: float = Field(0, description="Frames per second that reach the tracker.")
    width: int | None = None
    height: int | None = None
    last_frame: datetime | None = None
    lag: float | None = Field(None, description="Seconds from a frame's arrival to its result.")
    offline_since: datetime | None = Field(
        None, description="The time of the last frame or, if there was none, of the first failure."
    )

    def reset_state(self) -> Health:
        """Return the health of a new connection, which keeps the times of the previous ones."""
        return Health(last_frame=self.last_frame, offline_since=self.offline_since)

    def mark_failed(
        self, state: Literal["stalled", "offline"], error: str, failure_time: datetime
    ) -> Health:
        """Return the health after a failure."""
        since = self.offline_since or self.last_frame or failure_time
        return Health(state=state, error=error, last_frame=self.last_frame, offline_since=since)


class Camera(CameraOptions):
    id: str
    name: str
    url: str = Field(description="With its secrets masked.")
    health: Health
    duplicate_of: str | None = Field(
        None, description="The id of the first camera with the same address, if it is another."
    )
