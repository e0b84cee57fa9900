"""Records the end of a scan among its gallery's events, so that webhooks get both in one order."""

import time

from sqlalchemy import insert, select

from facecone_service.db.tables import events, galleries, webhooks
from facecone_service.db.unit_of_work import Record, UnitOfWork
from facecone_service.schemas.events import ScanEventKind


def lock_gallery(uow: UnitOfWork, gallery_id: int) -> None:
    """Take the lock of a gallery's writers, whatever its epoch. It precedes any scan's lock."""
    uow.execute(select(galleries.c.id).filter_by(id=gallery_id).with_for_update(key_share=True))


def record_scan_event(uow: UnitOfWork, scan: Record, kind: ScanEventKind) -> None:
    """Insert an event if a webhook takes `kind`. The gallery must be locked, to order the ids."""
    kind_lists = uow.scalars(select(webhooks.c.kinds).filter_by(gallery_id=scan.gallery_id)).all()
    if any(kind in kinds for kinds in kind_lists):
        values = {"gallery_id": scan.gallery_id, "scan_id": scan.id, "kind": kind}
        uow.execute(insert(events).values(**values, time=time.time()))
