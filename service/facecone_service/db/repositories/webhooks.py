"""Webhooks, each with the id of the last event that was delivered to it."""

from collections.abc import Sequence

from sqlalchemy import exists, select, update

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.tables import events, galleries, webhooks
from facecone_service.db.unit_of_work import Record, UnitOfWork

_HAS_EVENTS = exists().where(
    events.c.gallery_id == webhooks.c.gallery_id, events.c.id > webhooks.c.position
)
_PENDING = select(webhooks, galleries.c.name.label("gallery")).join(galleries).where(_HAS_EVENTS)


class WebhookRepository(EntityRepository):
    table, kind = webhooks, "webhook"


def list_all_ids(uow: UnitOfWork) -> Sequence[int]:
    return uow.scalars(select(webhooks.c.id)).all()


def find_pending_webhook(uow: UnitOfWork, webhook_id: int) -> Record | None:
    """Return the webhook, with its `gallery` name, if it is enabled and has undelivered events."""
    return uow.execute(_PENDING.where(webhooks.c.id == webhook_id, webhooks.c.enabled)).first()


def record_attempt(uow: UnitOfWork, webhook: Record, **values: object) -> None:
    """Update the webhook, unless another process has advanced its position since it was read."""
    uow.execute(update(webhooks).filter_by(id=webhook.id, position=webhook.position), values)
