"""Camera and scan events, the webhooks that receive them, and the WebSocket's replies."""

from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, HttpUrl, model_validator

from facecone_service.schemas.matches import LiveFrame, LiveTrack
from facecone_service.schemas.paging import Paging
from facecone_service.schemas.people import PersonName

EventKind = Literal["known", "stranger", "changed", "ended"]
ScanEventKind = Literal["scan_done", "scan_failed"]
WebhookKind = Literal[EventKind, ScanEventKind]


class CameraEvent(BaseModel, coerce_numbers_to_str=True):
    """What was announced to streams, webhooks and MQTT."""

    id: str
    kind: EventKind
    time: datetime
    gallery: str
    camera_id: str
    camera: str = Field(description="The camera's name.")
    track_id: str
    person: PersonName | None
    score: float | None
    box: list[float]
    snapshot: str | None = Field(description="The path of a JPEG of the event.")


class Event(CameraEvent):
    """A stored camera event, with the current state of its track."""

    current_person: PersonName | None = Field(
        description="Who the track is now, after later enrollments and corrections."
    )
    track_ended: bool = Field(description="A track can be named or corrected once it has ended.")
    face_id: str | None = Field(description="The track's best face, at /faces/{id}.")
    frame_size: list[int] | None = Field(
        description="The width and height of the frame that `box` is in, if `snapshot` shows it."
    )


class EventQuery(Paging):
    person_id: str | None = Field(None, description="The id of `current_person`.")
    camera_id: str | None = None
    track_id: str | None = None
    kind: list[EventKind] = Field([], description="Repeat it for any of several kinds.")
    since: AwareDatetime | None = Field(None, description="At or after this time.")
    until: AwareDatetime | None = Field(None, description="At or before this time.")
    visits: bool = Field(
        False,
        description="Only each track's first event, if it is `stranger`, or has a snapshot or a "
        "`current_person`.",
    )
    oldest_first: bool = False

    @model_validator(mode="after")
    def _check_period(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")
        return self


class ScanEvent(BaseModel, coerce_numbers_to_str=True):
    """Sent only to the webhooks that list its kind."""

    id: str
    kind: ScanEventKind
    time: datetime
    gallery: str
    scan_id: str
    scan: str = Field(description="The path of the scan, which has its tracks.")
    source: str
    sha256: str
    error: str | None
    warnings: list[str]


class LiveReply(LiveFrame):
    ended_tracks: list[LiveTrack] = Field(description="The final decision on each ended track.")


class NewWebhook(BaseModel, extra="forbid"):
    url: HttpUrl
    kinds: list[WebhookKind] | None = Field(
        None, min_length=1, description="By default, all camera events, and no scan events."
    )


class WebhookChange(BaseModel, extra="forbid"):
    enabled: bool


class Webhook(BaseModel, coerce_numbers_to_str=True):
    id: str
    url: str = Field(description="With its password and query values masked.")
    kinds: list[WebhookKind]
    error: str | None = Field(description="Why the last attempt failed, if it did.")
    enabled: bool = Field(description="Becomes false when the receiver answers 410.")
    retry_at: datetime | None = Field(
        description="No attempt is made before this time, which the receiver's Retry-After sets."
    )


class IssuedWebhook(Webhook):
    secret: str = Field(description="Signs each delivery. Shown only once.")
