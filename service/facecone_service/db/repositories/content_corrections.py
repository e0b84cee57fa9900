"""Reads users' corrections by content, whether or not a scan of it still exists."""

from collections.abc import Sequence

from sqlalchemy import select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.tables import corrections, people
from facecone_service.db.unit_of_work import Record


class ContentCorrectionRepository(Repository):
    def find_by_content(self, source_hash: str) -> Sequence[Record]:
        query = select(corrections).join(people).where(corrections.c.source_hash == source_hash)
        return self._uow.execute(query.where(people.c.gallery_id == self._gallery_id)).all()
