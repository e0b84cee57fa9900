"""Creates, lists, enables and deletes webhooks."""

import base64
import secrets
from dataclasses import dataclass
from typing import get_args

from facecone.errors import ConflictError
from facecone_service import limits
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.events import EventRepository
from facecone_service.db.repositories.tombstones import TombstoneRepository
from facecone_service.db.repositories.webhooks import WebhookRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.events import (
    EventKind,
    IssuedWebhook,
    NewWebhook,
    Webhook,
    WebhookKind,
)
from facecone_service.urls import mask_url


@dataclass(frozen=True)
class WebhookService:
    store: GalleryStore

    def create_webhook(self, gallery: GalleryRecord, new_webhook: NewWebhook) -> IssuedWebhook:
        """Create a webhook that receives the events from now on."""
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        requested_kinds = new_webhook.kinds or get_args(EventKind)
        kinds = [kind for kind in get_args(WebhookKind) if kind in requested_kinds]
        with self.store.begin_write(gallery) as uow:
            webhooks = WebhookRepository(uow)
            if webhooks.count_rows() >= limits.MAX_WEBHOOKS:
                detail = f"The gallery has {limits.MAX_WEBHOOKS} webhooks already"
                raise ConflictError("too_many_webhooks", detail)
            url, position = str(new_webhook.url), EventRepository(uow).get_latest_id()
            webhook_id = webhooks.insert_row(url=url, secret=secret, kinds=kinds, position=position)
            record_action(uow, "create_webhook", webhook_id)
            row = webhooks.get_row(webhook_id)
        return IssuedWebhook(**row._asdict() | {"url": mask_url(url)})

    def list_webhooks(self, gallery: GalleryRecord) -> list[Webhook]:
        with self.store.begin_read(gallery) as uow:
            rows = WebhookRepository(uow).find_rows()
        return list(map(_make_webhook, rows))

    def set_enabled(self, gallery: GalleryRecord, webhook_id: int, enabled: bool) -> Webhook:
        """Pause or resume delivery. Either keeps the webhook's position, and clears `retry_at`."""
        with self.store.begin_write(gallery) as uow:
            webhooks = WebhookRepository(uow)
            webhooks.update_row(webhook_id, enabled=enabled, retry_at=None)
            record_action(uow, "enable_webhook" if enabled else "disable_webhook", webhook_id)
            return _make_webhook(webhooks.get_row(webhook_id))

    def delete_webhook(self, gallery: GalleryRecord, webhook_id: int) -> None:
        with self.store.begin_write(gallery) as uow:
            WebhookRepository(uow).delete_row(webhook_id)
            TombstoneRepository(uow).record_ids("webhooks", [webhook_id])
            record_action(uow, "delete_webhook", webhook_id)


def _make_webhook(row: Record) -> Webhook:
    return Webhook(**row._asdict() | {"url": mask_url(row.url)})
