"""One open transaction, which is passed to every repository that takes part in it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection, Row, Select, Table

from facecone_service.schemas.paging import Paging

type Record = Row[*tuple[Any, ...]]
type SelectQuery = Select[*tuple[Any, ...]]
type Condition = ColumnElement[bool]

BATCH_SIZE = 10_000
"""Rows or ids per statement: below every database's limit on parameters."""


class UnitOfWork:
    """A transaction. It commits when its `with` block ends, and rolls back on an error."""

    def __init__(self, connection: Connection, is_write: bool) -> None:
        self.connection, self.is_write = connection, is_write
        self.execute = connection.execute
        self.scalar, self.scalars = connection.scalar, connection.scalars

    def read_rows(
        self, key: ColumnElement[Any], values: Collection[object], *columns: ColumnElement[Any]
    ) -> Iterator[Record]:
        """Yield `columns` of the rows whose `key` is one of `values`, which may be many."""
        for batch in batched(values, BATCH_SIZE):
            yield from self.execute(sql.select(*columns).where(key.in_(batch))).all()

    def insert_row(self, table: Table, **values: object) -> int:
        """Insert one row, and return its id."""
        return int(
            self.execute(sql.insert(table).values(values).returning(table.c.id)).scalar_one()
        )

    def insert_rows(self, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            self.execute(sql.insert(table), rows)

    def update_rows(self, table: Table, *conditions: Condition, **values: object) -> None:
        self.execute(sql.update(table).where(*conditions).values(values))

    def delete_rows(self, table: Table, *conditions: Condition) -> int:
        """Delete the rows that satisfy `conditions`, and return their count."""
        return self.execute(sql.delete(table).where(*conditions)).rowcount

    def count_rows(self, query: SelectQuery) -> int:
        return self.execute(sql.select(sql.func.count()).select_from(query.subquery())).scalar_one()

    def read_page(
        self, query: SelectQuery, key: ColumnElement[int], paging: Paging, descending: bool = False
    ) -> tuple[Sequence[Record], str | None]:
        """Return one page of `query`, ordered by the unique column `key`, and the next cursor."""
        if paging.after:
            query = query.where(key < int(paging.after) if descending else key > int(paging.after))
        query = query.order_by(key.desc() if descending else key).limit(paging.limit + 1)
        rows = self.execute(query).all()
        has_next = len(rows) > paging.limit
        return rows[: paging.limit], str(getattr(rows[-2], key.name)) if has_next else None

    def insert_columns(self, table: Table, **columns: Sequence[object]) -> None:
        """Insert rows in bulk. Values bypass SQLAlchemy's type conversion and Python defaults."""
        prefix = f"INSERT INTO {table.name} ({', '.join(columns)})"
        dialect = self.connection.dialect
        if dialect.name == "sqlite":
            statement = f"{prefix} VALUES ({', '.join('?' * len(columns))})"
            self.connection.exec_driver_sql(statement, list(zip(*columns.values(), strict=True)))
        else:
            arrays = (f"%b::{table.c[name].type.compile(dialect)}[]" for name in columns)
            statement = f"{prefix} SELECT * FROM unnest({', '.join(arrays)})"
            self.connection.exec_driver_sql(statement, tuple(map(list, columns.values())))

    def match_any(self, column: ColumnElement[Any], values: Sequence[object]) -> Condition:
        """Return `column IN values`, with one array parameter on psycopg, for speed."""
        if self.connection.dialect.name == "sqlite":
            return column.in_(values)
        return column == sql.any_(sql.literal(list(values), sql.ARRAY(column.type)))
