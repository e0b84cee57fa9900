"""Requested changes of a gallery's model. A completed one leaves no record."""

from collections.abc import Sequence

from sqlalchemy import select

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.tables import galleries
from facecone_service.db.unit_of_work import UnitOfWork


def get_model_change(uow: GalleryUnitOfWork) -> tuple[str | None, dict[str, str] | None]:
    """Return the target model, and the error if the change has failed."""
    query = select(galleries.c.target_model, galleries.c.target_model_error)
    target_model, error = uow.execute(query.filter_by(id=uow.gallery.id)).first() or (None, None)
    return target_model, error


def list_pending_changes(uow: UnitOfWork) -> Sequence[tuple[str, str]]:
    """Return the gallery name and the target model of each change that has not failed."""
    query = select(galleries.c.name, galleries.c.target_model).order_by(galleries.c.id)
    is_pending = galleries.c.target_model.is_not(None) & galleries.c.target_model_error.is_(None)
    return [(name, target_model) for name, target_model in uow.execute(query.where(is_pending))]
