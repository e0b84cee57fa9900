"""The operations that repositories share."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sqlalchemy import Table, select

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.unit_of_work import Condition, Record, SelectQuery
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.paging import Paging


class Repository:
    """Queries within the gallery of one unit of work."""

    def __init__(self, uow: GalleryUnitOfWork) -> None:
        self._uow, self._gallery_id = uow, uow.gallery.id


class EntityRepository(Repository):
    """Adds the basic operations on a table that has the columns `id` and `gallery_id`.

    An id that is not in the gallery raises `UnknownIdError` with the repository's `kind`.
    """

    table: ClassVar[Table]
    kind: ClassVar[str]
    query: ClassVar[SelectQuery | None] = None
    """Selects the rows that are returned; by default, all of the table's columns."""

    def get_row(self, row_id: int) -> Record:
        if rows := self.find_rows(id=row_id):
            return rows[0]
        raise UnknownIdError(self.kind, row_id)

    def find_rows(self, **values: object) -> list[Record]:
        """Return the rows that have these column values, in id order."""
        return sorted(self._uow.execute(self._select_rows(**values)), key=lambda row: row.id)

    def find_ids(self, **values: object) -> Sequence[int]:
        return self._uow.scalars(select(self.table.c.id).where(*self._match_values(values))).all()

    def find_by_values(self, column: str, values: Sequence[str | int]) -> Sequence[Record]:
        query = select(self.table).where(self._uow.match_any(self.table.c[column], values))
        return self._uow.execute(query.where(*self._match_values({}))).all()

    def has_rows(self) -> bool:
        return (
            self._uow.scalar(select(self.table.c.id).where(*self._match_values({})).limit(1))
            is not None
        )

    def count_rows(self) -> int:
        return self._uow.count_rows(select(self.table.c.id).where(*self._match_values({})))

    def read_page(
        self, paging: Paging, descending: bool = False, **values: object
    ) -> tuple[Sequence[Record], str | None]:
        return self._uow.read_page(self._select_rows(**values), self.table.c.id, paging, descending)

    def insert_row(self, **values: Any) -> int:
        return self._uow.insert_row(self.table, gallery_id=self._gallery_id, **values)

    def update_row(self, row_id: int, **values: Any) -> None:
        self._uow.update_rows(self.table, *self._match_values({"id": row_id}), **values)

    def delete_row(self, row_id: int) -> None:
        if not self._uow.delete_rows(self.table, *self._match_values({"id": row_id})):
            raise UnknownIdError(self.kind, row_id)

    def _select_rows(self, **values: object) -> SelectQuery:
        query = select(self.table) if self.query is None else self.query
        return query.where(*self._match_values(values))

    def _match_values(self, values: dict[str, object]) -> list[Condition]:
        values = {"gallery_id": self._gallery_id, **values}
        return [self.table.c[name] == value for name, value in values.items()]
