"""Webhooks."""

from fastapi import APIRouter

from facecone_service.api.dependencies import GalleryDep, ServicesDep, require_scope
from facecone_service.schemas.events import IssuedWebhook, NewWebhook, Webhook, WebhookChange
from facecone_service.schemas.paging import Page
from facecone_service.text import parse_id

router = APIRouter(prefix="/webhooks", tags=["events"], dependencies=require_scope("admin"))


@router.get("")
def list_webhooks(services: ServicesDep, gallery: GalleryDep) -> Page[Webhook]:
    return Page(items=services.webhooks.list_webhooks(gallery), next=None)


@router.post("", status_code=201)
def create_webhook(services: ServicesDep, gallery: GalleryDep, body: NewWebhook) -> IssuedWebhook:
    """Post each later event to a URL, signed as Standard Webhooks specifies."""
    return services.webhooks.create_webhook(gallery, body)


@router.patch("/{webhook_id}")
def update_webhook(
    services: ServicesDep, gallery: GalleryDep, webhook_id: str, body: WebhookChange
) -> Webhook:
    """Disable a webhook, or enable it. Delivery resumes with the first undelivered event."""
    return services.webhooks.set_enabled(gallery, parse_id(webhook_id, "webhook"), body.enabled)


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(services: ServicesDep, gallery: GalleryDep, webhook_id: str) -> None:
    services.webhooks.delete_webhook(gallery, parse_id(webhook_id, "webhook"))
