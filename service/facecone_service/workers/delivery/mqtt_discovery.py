"""Each camera's MQTT topics, and their Home Assistant discovery messages."""

import json
from collections.abc import Mapping
from typing import get_args

from paho.mqtt.client import MQTTMessage

from facecone_service.schemas.events import EventKind
from facecone_service.workers.delivery.mqtt_client import STATUS_TOPIC, MqttClient


def make_camera_topic(camera_id: int | str, suffix: str) -> str:
    return f"facecone/cameras/{camera_id}/{suffix}"


class DiscoveryPublisher:
    """Keeps the broker's retained discovery messages in sync with the cameras that exist."""

    def __init__(self, client: MqttClient) -> None:
        self._client = client
        self._camera_names: Mapping[int, str] | None = None
        self._retained_configs: dict[str, str | None] = {}
        client.subscribe("homeassistant/status", self._handle_status)
        client.subscribe(_make_config_topic("+", "+"), self._handle_config)

    def publish_cameras(self, camera_names: Mapping[int, str]) -> None:
        """Publish the configs that changed, and clear those of cameras not in `camera_names`."""
        if camera_names == self._camera_names:
            return
        configs = {**_build_configs(camera_id, name) for camera_id, name in camera_names.items()}
        self._camera_names = camera_names
        previous_configs, self._retained_configs = self._retained_configs, dict(configs)
        for topic, config in (dict.fromkeys(previous_configs, "") | configs).items():
            if config != previous_configs.get(topic):
                self._client.publish(topic, config, retain=True)

    def _handle_status(self, message: MQTTMessage) -> None:
        if message.payload == b"online":
            self._camera_names, self._retained_configs = None, dict.fromkeys(self._retained_configs)

    def _handle_config(self, message: MQTTMessage) -> None:
        """Notice the configs of cameras that were deleted while there was no connection."""
        if message.retain and message.topic not in self._retained_configs:
            self._camera_names, self._retained_configs[message.topic] = None, None


def _build_configs(camera_id: int, name: str) -> dict[str, str]:
    """Build the discovery message of each entity, keyed by topic.

    No entity has an `availability_topic`: when one becomes available again, Home Assistant
    restores its last state, which triggers automations as a new event would.
    """
    device_id = f"facecone_camera_{camera_id}"
    shared_fields = {
        "origin": {"name": "facecone"},
        "device": {"identifiers": [device_id], "name": name, "manufacturer": "facecone"},
    }
    entities: dict[str, dict[str, object]] = {
        "event": {
            "name": "Face",
            "state_topic": make_camera_topic(camera_id, "event"),
            "event_types": get_args(EventKind),
        },
        "sensor": {
            "name": "Last person",
            "state_topic": make_camera_topic(camera_id, "person"),
            "force_update": True,  # otherwise a repeated name is not a state change
        },
        "image": {"name": "Snapshot", "image_topic": make_camera_topic(camera_id, "snapshot")},
        "binary_sensor": {
            "name": "Server",
            "state_topic": STATUS_TOPIC,
            "payload_on": "online",
            "payload_off": "offline",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
        },
    }
    return {
        _make_config_topic(component, f"camera_{camera_id}"): json.dumps(
            shared_fields | entity | {"unique_id": f"{device_id}_{component}"}
        )
        for component, entity in entities.items()
    }


def _make_config_topic(component: str, object_id: str) -> str:
    return f"homeassistant/{component}/facecone/{object_id}/config"
