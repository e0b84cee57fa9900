"""One connection to an MQTT broker, whose network loop runs in the calling thread."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from facecone.errors import InvalidInputError
from facecone_service.workers.delivery import POLL_INTERVAL_SECONDS, DeliveryError

STATUS_TOPIC = "facecone/status"
TIMEOUT_SECONDS = 15
_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    use_tls: bool
    user: str
    password: str = field(repr=False)


def parse_broker_url(url: str) -> BrokerAddress:
    with suppress(ValueError):
        parts = urlsplit(url)
        has_suffix = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme in _DEFAULT_PORTS and parts.hostname and not has_suffix:
            port = parts.port or _DEFAULT_PORTS[parts.scheme]
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            return BrokerAddress(parts.hostname, port, parts.scheme == "mqtts", user, password)
    detail = "FACECONE_MQTT_URL is not mqtt://[USER:PASSWORD@]HOST[:PORT], or the same with mqtts"
    raise InvalidInputError("bad_option", detail)


class MqttClient:
    """Never reconnects, because paho would then resend queued messages that were since erased."""

    def __init__(self) -> None:
        # All replicas share one client id, so the broker closes the previous connection first,
        # and that connection's will cannot overwrite the new "online".
        self._client = Client(CallbackAPIVersion.VERSION2, "facecone", reconnect_on_failure=False)
        self._client.on_connect = _check_connack
        self._client.will_set(STATUS_TOPIC, "offline", qos=1, retain=True)

    def connect(self, address: BrokerAddress) -> None:
        if address.user:
            self._client.username_pw_set(address.user, address.password or None)
        if address.use_tls:
            self._client.tls_set()
        try:
            self._client.connect(address.host, address.port, keepalive=TIMEOUT_SECONDS)
        except OSError as error:
            raise DeliveryError(f"The broker could not be reached: {error}") from None
        self._wait_until(self._client.is_connected)
        self.publish(STATUS_TOPIC, "online", retain=True)

    def close(self) -> None:
        """Close the socket without DISCONNECT, so that the broker publishes the will."""
        if socket := self._client.socket():
            socket.close()

    def subscribe(self, topic_filter: str, on_message: Callable[[MQTTMessage], None]) -> None:
        self._client.message_callback_add(topic_filter, lambda _, __, message: on_message(message))
        self._client.subscribe(topic_filter)

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> None:
        """Publish at QoS 1, and return once the broker has acknowledged the message."""
        message = self._client.publish(topic, payload, qos=1, retain=retain)
        _check_return_code(message.rc)
        self._wait_until(message.is_published)

    def poll_network(self) -> None:
        _check_return_code(self._client.loop(POLL_INTERVAL_SECONDS))

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise DeliveryError(f"The broker did not answer within {TIMEOUT_SECONDS} s")
            self.poll_network()


def _check_connack(
    _client: Client, _data: object, _flags: object, reason: ReasonCode, _: object
) -> None:
    if reason.is_failure:
        raise DeliveryError(f"The broker refused the connection: {reason}")


def _check_return_code(code: int) -> None:
    if code:
        raise DeliveryError(f"The connection to the broker failed: {error_string(code)}")
