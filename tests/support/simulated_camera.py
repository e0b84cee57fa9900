"""Records real tracks and events from synthetic frames, without a stream."""

import time

from facecone.media import Frame
from facecone_service.services.event_recording import EventRecorder
from facecone_service.services.live_identification import LiveIdentifier
from facecone_service.workers.camera_worker import REPORT_INTERVAL_SECONDS
from tests.support.api_client import (
    assert_success,
    find_free_port,
)
from tests.support.samples import compose_scene, load_orl_face

FRAME_RATE = 5
RETENTION_SECONDS = 86_400


class SimulatedCamera:
    """A disabled camera, whose recorder the test feeds with frames on a simulated clock."""

    def __init__(self, api, cooldown=0, name="Door"):
        fields = {"name": name, "url": f"rtsp://127.0.0.1:{find_free_port()}", "enabled": False}
        self.id = int(assert_success(api.post("cameras", json=fields))["id"])
        self._services, self._cooldown, self.time = api.services, cooldown, time.time()
        self.restart_recorder()

    def restart_recorder(self):
        store, gallery = self._services.store, self._services.galleries.get_gallery("default")
        identifier = LiveIdentifier(store, self._services.models, gallery, REPORT_INTERVAL_SECONDS)
        self._recorder = EventRecorder(
            store, identifier, self.id, self._cooldown, RETENTION_SECONDS
        )

    def record_scene(self, *people, seconds=2):
        """Record a scene with these ORL people, which is empty if there are none."""
        image = compose_scene(*(load_orl_face(person, 7) for person in people))
        return self.record_image(image, seconds)

    def record_image(self, image, seconds):
        for _ in range(round(FRAME_RATE * seconds)):
            self.time += 1 / FRAME_RATE
            self._recorder.process_frame(Frame.from_array(image, self.time))
        return self

    def record_visit(self, person):
        return self.record_scene(person).record_scene()
