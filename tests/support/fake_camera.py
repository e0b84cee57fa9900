"""Writes camera events to the store, without a stream."""

import time

from sqlalchemy import insert

from facecone_service.db.tables import cameras, events, scans, tracks
from facecone_service.schemas.events import CameraEvent


class FakeCamera:
    """A disabled camera with one open track, whose events the test inserts."""

    def __init__(self, api, gallery="default", name="Door"):
        self._store, self.gallery = api.services.store, api.services.galleries.get_gallery(gallery)
        self.id = self._insert_row(cameras, name=name, url="", options={"enabled": False})
        times = {"recorded": 0, "start": 0, "end": 1}
        state = {"archived": False, "ended": False, "source_hash": "", "boxes": b""}
        self._track_id = self._insert_row(tracks, camera_id=self.id, **times, **state)

    def add_event(self, kind="stranger", age=0, **values):
        """Insert an event that is `age` seconds old, and return its id as the API shows it."""
        values |= {"camera_id": self.id, "track_id": self._track_id, "box": [1, 2, 3, 4]}
        return str(self._insert_row(events, kind=kind, time=time.time() - age, **values))

    def add_scan_event(self):
        """Insert a scan's event between the camera's, which their readers must skip."""
        values = {"source": "a.mp4", "source_hash": "", "created": 0, "width": 1, "height": 1}
        scan_id = self._insert_row(scans, state="done", **values)
        self._insert_row(events, kind="scan_done", time=time.time(), scan_id=scan_id)

    def _insert_row(self, table, **values):
        statement = insert(table).values(gallery_id=self.gallery.id, **values)
        with self._store.begin_write(self.gallery) as uow:
            return uow.scalar(statement.returning(table.c.id))


def get_latest_announcement(api):
    """Return the latest stored event, with only the fields that streams and webhooks send."""
    [event] = api.list_items("events/recent", limit=1)
    return {name: event[name] for name in CameraEvent.model_fields}
