"""Delivers events to webhooks and MQTT, with a thread per receiver so that none blocks another."""

from facecone.errors import UnavailableError

POLL_INTERVAL_SECONDS = 0.1


class DeliveryError(UnavailableError):
    """The receiver did not accept an event. `detail` is logged, so it must hold no credentials."""

    def __init__(self, detail: str) -> None:
        super().__init__("undelivered", detail)
