"""Copies the tables from one database to another, of either dialect."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, delete, func, insert, select, text

from facecone_service.db.tables import UNCOPIED_TABLES, metadata

COPY_BATCH_SIZE = 1_000
_SEQUENCE = "pg_get_serial_sequence(:name, 'id')::regclass"
_GET_LAST_ID = {
    "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :name",
    "postgresql": f"SELECT pg_sequence_last_value({_SEQUENCE})",
}
_SET_LAST_ID = {
    "sqlite": [
        "DELETE FROM sqlite_sequence WHERE name = :name",
        "INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :last_id)",
    ],
    "postgresql": [f"SELECT setval({_SEQUENCE}, :last_id)"],
}


def copy_tables(
    source: Connection, target: Connection, on_progress: Callable[[int, int], None]
) -> None:
    """Replace the target's rows with the source's. No id that either has issued is reissued.

    `on_progress` receives the number of copied rows and the total.
    """
    for table in reversed(metadata.sorted_tables):
        target.execute(delete(table))
    tables = [table for table in metadata.sorted_tables if table not in UNCOPIED_TABLES]
    copied_count, total = 0, sum(count_rows(source, table) for table in tables)
    for table in tables:
        query = select(table).order_by(*table.primary_key)
        with source.execute(query.execution_options(yield_per=COPY_BATCH_SIZE)) as result:
            names = list(result.keys())
            for rows in result.partitions():
                target.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])
                on_progress(copied_count := copied_count + len(rows), total)
        if table.dialect_options["sqlite"]["autoincrement"]:
            _advance_sequence(table, source, target)


def count_rows(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _advance_sequence(table: Table, source: Connection, target: Connection) -> None:
    last_id = max(
        connection.scalar(text(_GET_LAST_ID[connection.dialect.name]), {"name": table.name}) or 0
        for connection in (source, target)
    )
    if last_id:
        for statement in _SET_LAST_ID[target.dialect.name]:
            target.execute(text(statement), {"name": table.name, "last_id": last_id})
