"""Runs a delivery worker for each receiver whose lease this process holds."""

from collections.abc import Callable
from functools import partial

from pydantic import SecretStr

from facecone_service.db.gallery_store import GalleryStore
from facecone_service.db.repositories.webhooks import list_all_ids
from facecone_service.extras import require_extra
from facecone_service.workers.lease_holder import LeaseHolder
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers
lazy from facecone_service.workers.delivery.mqtt_client import parse_broker_url
lazy from facecone_service.workers.delivery.mqtt_publisher import MqttPublisher
lazy from facecone_service.workers.delivery.webhook_sender import WebhookSender

INTERVAL_SECONDS = 1.0
STOP_TIMEOUT_SECONDS = 0.5
"""A delivery that takes longer at shutdown is repeated by the lease's next holder."""


class DeliverySupervisor(PeriodicWorker):
    """Workers, and the factories that create them, are keyed by lease name."""

    max_backoff_seconds = 2.0

    def __init__(self, store: GalleryStore, mqtt_url: SecretStr | None) -> None:
        super().__init__("Delivery supervision")
        self._store, self._holder = store, LeaseHolder(store.database)
        self._workers: dict[str, PeriodicWorker] = {}
        self._mqtt_factories: dict[str, Callable[[], PeriodicWorker]] = {}
        if mqtt_url:
            require_extra("paho", extra="mqtt")
            address = parse_broker_url(mqtt_url.get_secret_value())
            self._mqtt_factories["MQTT"] = partial(MqttPublisher, store, address)

    def run_iteration(self) -> float:
        held_names: set[str] = set()
        try:
            with self._store.database.begin_read() as uow:
                factories = self._mqtt_factories | {
                    f"webhook {webhook_id}": partial(WebhookSender, self._store, webhook_id)
                    for webhook_id in list_all_ids(uow)
                }
            held_names = self._holder.hold_leases(list(factories))
        finally:  # if the leases could not be renewed, every worker stops
            for name in self._workers.keys() - held_names:
                self._workers.pop(name).request_stop()
        for name in held_names - self._workers.keys():
            self._workers[name] = factories[name]()
            self._workers[name].start()
        return INTERVAL_SECONDS

    def release_resources(self) -> None:
        stop_workers(self._workers.values(), STOP_TIMEOUT_SECONDS)
        self._holder.release_others()
