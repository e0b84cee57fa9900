"""One camera's thread: it connects, passes the frames to an `EventRecorder`, and reconnects."""

import logging
import time
from contextlib import closing
from datetime import UTC, datetime

import cv2
import numpy as np

from facecone.errors import FaceconeError
from facecone.media import Frame
from facecone.media.snapshot import encode_snapshot
from facecone.media.stream import CameraStream, StreamStalledError
from facecone.media.tls import TlsConfig
from facecone.tracking import Track
from facecone_service.db.gallery_store import GalleryStore
from facecone_service.db.repositories.cameras import update_camera
from facecone_service.db.repositories.galleries import get_gallery
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.cameras import CameraOptions, Health
from facecone_service.services.event_recording import EventRecorder
from facecone_service.services.live_identification import LiveIdentifier
from facecone_service.services.models import ModelLoader
from facecone_service.workers.periodic_worker import INITIAL_BACKOFF_SECONDS, PeriodicWorker

log = logging.getLogger(__name__)
REPORT_INTERVAL_SECONDS = 0.5


class CameraWorker(PeriodicWorker):
    def __init__(
        self, store: GalleryStore, models: ModelLoader, camera: Record, retention_seconds: float
    ) -> None:
        super().__init__(f"The camera {camera.id}", daemon=True)
        self.camera, self.health = camera, Health(**camera.health or {}).reset_state()
        self.lease_deadline = 0.0
        """On the monotonic clock. After it, another process may own the camera."""
        self.is_picture_requested = False
        self._store, self._models, self._retention_seconds = store, models, retention_seconds
        self._options = CameraOptions(**camera.options)
        self._stream: CameraStream | None = None
        self._frame_size = 0, 0
        self._frame_count, self._max_lag, self._window_start = 0, 0.0, time.monotonic()

    def collect_health(self) -> Health:
        """Return the health, with the frame rate and the maximum lag since the last call."""
        now = time.monotonic()
        fps, lag = round(self._frame_count / (now - self._window_start), 1), round(self._max_lag, 3)
        self._frame_count, self._max_lag, self._window_start = 0, 0.0, now
        is_live = self.health.state == "live"
        return self.health.model_copy(update={"fps": fps, "lag": lag} if is_live else {})

    def request_stop(self) -> None:
        super().request_stop()
        if self._stream:
            self._stream.close()

    def run_iteration(self) -> float:
        start_time = time.monotonic()
        try:
            self._record_stream()
        except Exception as error:
            was_live = self.health.state == "live"
            self.health = self.health.mark_failed(
                "stalled" if isinstance(error, StreamStalledError) else "offline",
                str(error) if isinstance(error, FaceconeError) else "Internal error: see the log",
                datetime.now(UTC),
            )
            if not was_live or time.monotonic() - start_time < self.max_backoff_seconds:
                raise
            # A connection that lasted resets the backoff.
            log.warning("%s: %s", self.name, error, exc_info=not isinstance(error, FaceconeError))
        return INITIAL_BACKOFF_SECONDS

    def _record_stream(self) -> None:
        store, options = self._store, self._options
        with store.database.begin_read() as uow:
            gallery = get_gallery(uow, self.camera.gallery)
        identifier = LiveIdentifier(
            store, self._models, gallery, REPORT_INTERVAL_SECONDS, self._accept_track
        )
        recorder = EventRecorder(
            store, identifier, self.camera.id, options.cooldown, self._retention_seconds
        )
        tls = TlsConfig(options.verify_tls, options.tls_certificate, options.tls_hostname)
        self._stream = CameraStream(self.camera.url, options.rotation, tls)
        if self.stop_event.is_set():
            return
        try:
            with closing(self._stream):
                for frame in self._stream.read_frames():
                    if time.monotonic() < self.lease_deadline:
                        self._process_frame(recorder, frame)
        finally:
            recorder.finish_tracks()

    def _process_frame(self, recorder: EventRecorder, frame: Frame) -> None:
        self._frame_size = width, height = frame.size
        recorder.process_frame(frame)
        if self.health.state != "live":
            log.info("%s is live", self.name)
            self._window_start = time.monotonic() - 1
        last_frame = datetime.fromtimestamp(frame.time, UTC)
        self.health = Health(state="live", width=width, height=height, last_frame=last_frame)
        self._frame_count += 1
        self._max_lag = max(self._max_lag, time.time() - frame.time)
        if self.is_picture_requested and not self.stop_event.is_set():
            values = {"picture": encode_snapshot(frame.image), "picture_time": time.time()}
            with self._store.database.begin_write() as uow:
                update_camera(uow, self.camera.id, **values, picture_wanted=None)
            self.is_picture_requested = False

    def _accept_track(self, track: Track) -> bool:
        """Return whether any of the track's boxes is large enough, with its center in a zone."""
        boxes = track.boxes[:, 1:]
        boxes = boxes[boxes[:, 3] - boxes[:, 1] >= self._options.least_face]
        if not self._options.zones:
            return len(boxes) > 0
        centers = ((boxes[:, :2] + boxes[:, 2:]) / 2 / self._frame_size).tolist()
        zones = [np.array(zone, np.float32) for zone in self._options.zones]
        return any(cv2.pointPolygonTest(zone, xy, False) >= 0 for zone in zones for xy in centers)
