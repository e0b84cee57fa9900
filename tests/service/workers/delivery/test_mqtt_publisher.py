import getpass
import json
import logging
import subprocess
import threading
from contextlib import contextmanager

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client
from sqlalchemy import delete, update

from facecone.errors import InvalidInputError
from facecone_service.db.tables import cameras, cursors, leases
from facecone_service.settings import Settings
from facecone_service.workers.delivery.mqtt_client import MqttClient
from facecone_service.workers.delivery.mqtt_publisher import MqttPublisher
from tests.support.api_client import find_free_port, start_client, wait_until
from tests.support.fake_camera import FakeCamera, get_latest_announcement
from tests.support.servers import Daemon, find_program
from tests.support.store_access import execute_statement, read_column

STATUS_TOPIC = "facecone/status"
COMPONENTS = ("event", "sensor", "image", "binary_sensor")


class Subscriber(Client):
    def __init__(self):
        super().__init__(CallbackAPIVersion.VERSION2)
        self.messages = []
        self.on_message = lambda _client, _data, message: self.messages.append(message)

    def wait_for_payloads(self, topic, min_count=1):
        """Return all the payloads of `topic`, once there are at least `min_count`."""

        def list_payloads():
            return [message.payload for message in self.messages if message.topic == topic]

        wait_until(lambda: len(list_payloads()) >= min_count)
        return list_payloads()

    def wait_for_event_ids(self, camera, min_count):
        payloads = self.wait_for_payloads(f"facecone/cameras/{camera.id}/event", min_count)
        return [json.loads(payload)["id"] for payload in payloads]


@contextmanager
def connect_subscriber(broker):
    """Yield a subscriber to every topic, once it has received the retained messages."""
    subscriber = Subscriber()
    subscriber.username_pw_set("me", "hunter2@/")
    subscriber.connect("127.0.0.1", broker.port)
    subscriber.loop_start()
    try:
        subscriber.subscribe("#")
        subscriber.publish("ready", "yes")
        subscriber.wait_for_payloads("ready")
        yield subscriber
    finally:
        subscriber.disconnect()
        subscriber.loop_stop()


def read_retained_payloads(broker):
    with connect_subscriber(broker) as subscriber:
        return {message.topic: message.payload for message in subscriber.messages if message.retain}


def make_config_topic(camera, component="event"):
    return f"homeassistant/{component}/facecone/camera_{camera.id}/config"


@pytest.fixture
def broker(tmp_path):
    port, tls_port = find_free_port(), find_free_port()
    setup_commands = [
        [find_program("mosquitto_passwd"), "-b", "-c", "passwords", "me", "hunter2@/"],
        [
            find_program("openssl"),
            *("req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key", "-out", "cert"),
            *("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"),
        ],
    ]
    for command in setup_commands:
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "config").write_text(
        f"user {getpass.getuser()}\npassword_file passwords\n"
        f"listener {tls_port} 127.0.0.1\ncertfile cert\nkeyfile key\n"
        f"listener {port} 127.0.0.1\n"
    )
    with Daemon(port, find_program("mosquitto"), "-c", "config", cwd=tmp_path) as server:
        server.url = f"mqtt://me:hunter2%40%2F@127.0.0.1:{port}"
        server.tls_url = f"mqtts://me:hunter2%40%2F@127.0.0.1:{tls_port}"
        yield server


def test_event_reaches_discovered_topics_and_is_not_retained(broker, start_api):
    api = start_api(mqtt_url=broker.url)
    ada = api.enroll("Ada", 1, external_id="crm-7")
    with connect_subscriber(broker) as subscriber:
        camera = FakeCamera(api, name="Door/#+")
        camera.add_scan_event()
        camera.add_event("known", person_id=int(ada["id"]), snapshot=b"jpeg")
        config_topics = [make_config_topic(camera, component) for component in COMPONENTS]
        event_config, sensor_config, image_config, status_config = (
            json.loads(subscriber.wait_for_payloads(topic)[0]) for topic in config_topics
        )
        event = json.loads(subscriber.wait_for_payloads(event_config["state_topic"])[0])
        assert event.pop("event_type") == "known" in event_config["event_types"]
        assert event == get_latest_announcement(api)
        assert event["person"]["external_id"] == "crm-7"
        assert subscriber.wait_for_payloads(sensor_config["state_topic"]) == [b"Ada"]
        assert subscriber.wait_for_payloads(image_config["image_topic"]) == [b"jpeg"]
        assert event_config["device"]["name"] == "Door/#+"
        assert not any("Door" in message.topic for message in subscriber.messages)
    retained_payloads = read_retained_payloads(broker)
    assert (
        retained_payloads.pop(status_config["state_topic"]).decode() == status_config["payload_on"]
    )
    assert set(retained_payloads) == set(config_topics)


def test_discovered_entities_ignore_server_status_and_report_repeated_name(broker, start_api):
    camera = FakeCamera(start_api(mqtt_url=broker.url))
    with connect_subscriber(broker) as subscriber:
        configs = {
            name: json.loads(subscriber.wait_for_payloads(make_config_topic(camera, name))[0])
            for name in ("event", "sensor", "image")
        }
    assert STATUS_TOPIC not in str(configs)
    assert configs["sensor"]["force_update"] is True


def test_discovery_is_republished_for_home_assistant_and_cleared_with_camera(broker, start_api):
    api = start_api()
    first_camera, second_camera = FakeCamera(api), FakeCamera(api)
    door_topic = make_config_topic(first_camera)
    with connect_subscriber(broker) as subscriber:
        with start_client(Settings(mqtt_url=broker.url)):
            subscriber.wait_for_payloads(door_topic)
            subscriber.publish("homeassistant/status", "online")
            first_config, second_config = subscriber.wait_for_payloads(door_topic, 2)
            assert first_config == second_config != b""
            execute_statement(api, delete(cameras).filter_by(id=first_camera.id))
            assert subscriber.wait_for_payloads(door_topic, 3)[-1] == b""
        assert subscriber.wait_for_payloads(STATUS_TOPIC, 2) == [b"online", b"offline"]
        assert make_config_topic(second_camera) in read_retained_payloads(broker)
        execute_statement(api, delete(cameras).filter_by(id=second_camera.id))
        start_api(mqtt_url=broker.url)
        wait_until(lambda: read_retained_payloads(broker) == {STATUS_TOPIC: b"online"})


def test_only_recent_events_are_published_after_broker_outage(broker, start_api, caplog):
    api = start_api(mqtt_url=broker.url)
    camera = FakeCamera(api)
    camera.add_event()
    wait_until(lambda: read_column(api, cursors.c.position))
    broker.stop()
    wait_until(lambda: "could not be reached" in caplog.text)
    camera.add_event(age=3600)
    missed_ids = [camera.add_event(), camera.add_event("ended")]
    assert len(api.list_items("events/recent")) == 4
    # While the test holds the lease, nothing is published before it has subscribed.
    execute_statement(api, update(leases).values(holder="test", expires=2**40))
    wait_until(lambda: MqttPublisher not in map(type, threading.enumerate()))
    with connect_subscriber(broker.start()) as subscriber:
        execute_statement(api, delete(leases))
        assert subscriber.wait_for_event_ids(camera, 2) == missed_ids
        broker.stop()
    broker.start()
    wait_until(lambda: make_config_topic(camera) in read_retained_payloads(broker))


def test_one_replica_publishes_and_is_marked_offline_when_killed(broker, start_api, start_server):
    with connect_subscriber(broker) as subscriber:
        owner = start_server(FACECONE_MQTT_URL=broker.url)
        subscriber.wait_for_payloads(STATUS_TOPIC)
        api = start_api(mqtt_url=broker.url)
        camera = FakeCamera(api)
        event_ids = [camera.add_event(), camera.add_event()]
        wait_until(lambda: read_column(api, cursors.c.position) == [int(event_ids[-1])])
        owner.kill()
        event_ids.append(camera.add_event())
        assert subscriber.wait_for_payloads(STATUS_TOPIC, 2) == [b"online", b"offline"]
        execute_statement(api, update(leases).values(expires=0))
        assert subscriber.wait_for_event_ids(camera, 3) == event_ids
        assert subscriber.wait_for_payloads(STATUS_TOPIC, 3)[-1] == b"online"


def test_tls_requires_trusted_certificate(broker, start_api, tmp_path, monkeypatch, caplog):
    start_api(mqtt_url=broker.tls_url)
    wait_until(lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    wait_until(lambda: read_retained_payloads(broker) == {STATUS_TOPIC: b"online"})


def test_wrong_password_is_reported_without_being_logged(broker, start_api, caplog):
    caplog.set_level(logging.DEBUG)
    start_api(mqtt_url=broker.url.replace("%40", ""))
    wait_until(lambda: "Not authorized" in caplog.text)
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "url", ["hunter2", "http://a:hunter2@127.0.0.1", "mqtt://127.0.0.1:hunter2"]
)
def test_invalid_url_fails_startup_without_being_echoed(start_api, url, monkeypatch):
    monkeypatch.delattr(MqttClient, "connect")  # even an accepted URL must open no connection
    with pytest.raises(InvalidInputError, match="FACECONE_MQTT_URL") as error_info:
        start_api(mqtt_url=url)
    assert "hunter2" not in str(error_info.value)
