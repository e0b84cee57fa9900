import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from facecone.errors import UnavailableError
from facecone_service.db import tables
from facecone_service.db.database import SCHEMA_REVISION, open_database
from facecone_service.settings import Settings
from tests.released.snapshots import read_compressed


def test_migrations_produce_declared_tables(api):
    with api.services.database.begin_read() as uow:
        context = MigrationContext.configure(uow.connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == SCHEMA_REVISION


def test_migration_never_reissues_ids_of_expired_events(tmp_path):
    path = tmp_path / "facecone.db"
    path.write_bytes(read_compressed("store.sqlite"))
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute("DELETE FROM sqlite_sequence WHERE name = 'events'")
        connection.execute("INSERT INTO sqlite_sequence VALUES ('events', 5000)")
    with (
        closing(open_database(Settings(data_dir=tmp_path))) as database,
        database.begin_read() as uow,
    ):
        run_query = uow.connection.exec_driver_sql
        sequences = run_query("SELECT name, seq FROM sqlite_sequence WHERE name LIKE '%events'")
        assert sequences.all() == [("events", 5000)]
        definitions = run_query("SELECT name, sql FROM sqlite_schema WHERE tbl_name = 'events'")
        sql_by_name = dict(definitions.all())
    assert "AUTOINCREMENT" in sql_by_name["events"]
    assert sql_by_name["events"].count("ON DELETE CASCADE") == 4
    assert "WHERE person_id IS NOT NULL" in sql_by_name["ix_events_person_id"]


def test_open_database_rejects_newer_schema(api, start_api):
    with api.services.database.begin_write() as uow:
        uow.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UnavailableError, match="newer facecone"):
        start_api()
