"""Libraries."""

from collections.abc import Sequence

from sqlalchemy import select

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.tables import libraries
from facecone_service.db.unit_of_work import Record, UnitOfWork


class LibraryRepository(EntityRepository):
    table, kind = libraries, "library"


def list_all_libraries(uow: UnitOfWork) -> Sequence[Record]:
    """Return the libraries of every gallery."""
    return uow.execute(select(libraries).order_by(libraries.c.id)).all()
