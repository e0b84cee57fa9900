"""The audit log. Its records hold ids, and never a person's name or face."""

import time
from contextvars import ContextVar

from sqlalchemy import insert, select

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.tables import audit
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.schemas.access import AuditRecord
from facecone_service.schemas.paging import Page, Paging

current_actor: ContextVar[str] = ContextVar("current_actor", default="command line")


def record_action(
    uow: UnitOfWork, action: str, subject: object = None, gallery_name: str | None = None
) -> None:
    """Add a record in the action's own transaction, under that transaction's gallery if any."""
    row = {
        "time": time.time(),
        "actor": current_actor.get(),
        "action": action,
        "gallery": uow.gallery.name if isinstance(uow, GalleryUnitOfWork) else gallery_name,
        "subject": None if subject is None else str(subject),
    }
    uow.execute(insert(audit), row)


def list_records(uow: UnitOfWork, paging: Paging, gallery_name: str | None) -> Page[AuditRecord]:
    query = select(audit).filter_by(gallery=gallery_name) if gallery_name else select(audit)
    rows, cursor = uow.read_page(query, audit.c.id, paging, descending=True)
    return Page(items=[AuditRecord.model_validate(row) for row in rows], next=cursor)
