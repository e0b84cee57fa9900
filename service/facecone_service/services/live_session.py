"""Identifies the frames that a WebSocket client sends. Nothing is stored."""

import io
import math
import time

from facecone.media import Frame, read_image
from facecone.tracking import TrackerConfig
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.schemas.events import LiveReply
from facecone_service.schemas.matches import LiveTrack
from facecone_service.services.live_identification import LiveIdentifier, TrackDecision
from facecone_service.services.models import ModelLoader
from facecone_service.services.results import build_matches

MAX_OCCLUSION_SECONDS = 0.45
"""A track whose face has not been seen for longer is omitted from the result."""
_MIN_FRAME_INTERVAL = 1.01 * TrackerConfig().keyframe_interval
"""Frame times are at least this far apart, so that the tracker analyzes every frame."""


class LiveSession:
    def __init__(self, store: GalleryStore, models: ModelLoader, gallery: GalleryRecord) -> None:
        self._store = store
        self._identifier = LiveIdentifier(store, models, gallery)
        self._frame_time, self._arrival_time = -math.inf, time.monotonic()
        self._frame_size = 0, 0

    def process_frame(self, frame_index: int, encoded_image: bytes) -> LiveReply:
        image = read_image(io.BytesIO(encoded_image), f"Frame {frame_index}")
        frame = Frame.from_array(image, self._advance_time())
        self._frame_size = frame.size
        return self._build_reply(frame_index, self._identifier.process_frame(frame))

    def finish_tracks(self, frame_index: int) -> LiveReply:
        """End the open tracks, and return their final decisions."""
        return self._build_reply(frame_index, self._identifier.finish_tracks())

    def _build_reply(self, frame_index: int, results: list[TrackDecision]) -> LiveReply:
        with self._store.begin_read(self._identifier.gallery) as uow:
            matches = build_matches(uow, [result.decision for result in results])
        visible_tracks, ended_tracks = [], []
        for track, match in zip((result.track for result in results), matches, strict=True):
            box = track.boxes[-1, 1:].round(1).tolist()
            live_track = LiveTrack(**dict(match), id=str(track.id), box=box)
            if track.ended:
                ended_tracks.append(live_track)
            elif self._frame_time - track.end < MAX_OCCLUSION_SECONDS:
                visible_tracks.append(live_track)
        return LiveReply(
            frame=frame_index,
            width=self._frame_size[0],
            height=self._frame_size[1],
            tracks=visible_tracks,
            ended=[track.id for track in ended_tracks],
            ended_tracks=ended_tracks,
        )

    def _advance_time(self) -> float:
        previous_arrival, self._arrival_time = self._arrival_time, time.monotonic()
        interval = max(self._arrival_time - previous_arrival, _MIN_FRAME_INTERVAL)
        self._frame_time = max(self._frame_time + interval, 0.0)
        return self._frame_time
