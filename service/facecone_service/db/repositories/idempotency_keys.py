"""The scan that each caller's `Idempotency-Key` resulted in. A key is deleted with its scan."""

from sqlalchemy import insert, select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.tables import idempotency_keys, scans
from facecone_service.db.unit_of_work import Record

_NO_KEY_ID = 0
"""Stands for the caller that has no stored API key, as a primary key cannot be null."""


class IdempotencyKeyRepository(Repository):
    def find_row(self, key_id: int | None, value: str) -> Record | None:
        """Return the key's `scan_id` and `is_reused`, with its scan's `source_hash`."""
        query = select(idempotency_keys).filter_by(**self._build_primary_key(key_id, value))
        return self._uow.execute(query.join(scans).add_columns(scans.c.source_hash)).first()

    def insert_row(self, key_id: int | None, value: str, scan_id: int, is_reused: bool) -> None:
        values = self._build_primary_key(key_id, value)
        self._uow.execute(
            insert(idempotency_keys).values(**values, scan_id=scan_id, is_reused=is_reused)
        )

    def _build_primary_key(self, key_id: int | None, value: str) -> dict[str, object]:
        return {"gallery_id": self._gallery_id, "key_id": key_id or _NO_KEY_ID, "value": value}
