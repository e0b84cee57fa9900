"""Publishes every gallery's events over MQTT. None is retained, so none outlives an erasure."""

import json
import logging
import time
from contextlib import suppress

from facecone.errors import NotFoundError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.cameras import list_all_cameras
from facecone_service.db.repositories.events import EventRepository, list_unread_galleries
from facecone_service.db.repositories.galleries import get_gallery
from facecone_service.schemas.events import CameraEvent
from facecone_service.services.events import EventCursor
from facecone_service.workers.delivery.mqtt_client import BrokerAddress, MqttClient
from facecone_service.workers.delivery.mqtt_discovery import DiscoveryPublisher, make_camera_topic
from facecone_service.workers.periodic_worker import PeriodicWorker

log = logging.getLogger(__name__)
MAX_EVENT_AGE_SECONDS = 300
"""Subscribers treat a message as current, so older events are skipped."""
_CURSOR_NAME = "mqtt"


class MqttPublisher(PeriodicWorker):
    def __init__(self, store: GalleryStore, address: BrokerAddress) -> None:
        super().__init__("Delivery to MQTT", daemon=True)
        self._store, self._address = store, address
        self._client = MqttClient()
        self._discovery: DiscoveryPublisher | None = None
        """None while there is no connection."""

    def run_iteration(self) -> float:
        try:
            if self._discovery is None:
                self._client.connect(self._address)
                log.info("Connected to the MQTT broker")
                self._discovery = DiscoveryPublisher(self._client)
            self._publish_pending(self._discovery)
        except Exception:
            self._client.close()
            self._client, self._discovery = MqttClient(), None
            raise
        return 0

    def release_resources(self) -> None:
        self._client.close()

    def _publish_pending(self, discovery: DiscoveryPublisher) -> None:
        with self._store.database.begin_read() as uow:
            camera_names = {row.id: row.name for row in list_all_cameras(uow)}
            cursors = [
                EventCursor(self._store, get_gallery(uow, name), position)
                for name, position in list_unread_galleries(uow, _CURSOR_NAME)
            ]
        discovery.publish_cameras(camera_names)
        for cursor in cursors:
            for event in cursor.read_camera_events():
                if event.time.timestamp() > time.time() - MAX_EVENT_AGE_SECONDS:
                    self._publish_event(cursor.gallery, event)
            with self._store.begin_write(cursor.gallery) as uow:
                EventRepository(uow).save_position(_CURSOR_NAME, cursor.position)
        if not cursors:
            self._client.poll_network()

    def _publish_event(self, gallery: GalleryRecord, event: CameraEvent) -> None:
        """Publish the event last, so that an automation it triggers sees the snapshot and name."""
        if event.kind != "ended":
            with suppress(NotFoundError):
                with self._store.begin_read(gallery) as uow:
                    snapshot = EventRepository(uow).get_snapshot(int(event.id))
                self._client.publish(make_camera_topic(event.camera_id, "snapshot"), snapshot)
            placeholder = "stranger" if event.kind == "stranger" else "unknown"
            name = event.person.name if event.person else placeholder
            self._client.publish(make_camera_topic(event.camera_id, "person"), name)
        fields = event.model_dump(mode="json") | {"event_type": event.kind}
        self._client.publish(make_camera_topic(event.camera_id, "event"), json.dumps(fields))
