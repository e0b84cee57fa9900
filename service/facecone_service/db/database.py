"""The connection pool, its transactions and the schema's migration."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import batched
from pathlib import Path

from filelock import FileLock
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    exc,
    func,
    inspect,
    make_url,
    select,
)
lazy from alembic import command, config, util

from facecone.errors import InvalidInputError, OverloadedError, UnavailableError
from facecone_service.db.disk_reserve import DiskReserve
from facecone_service.db.secure_delete import SecureDeleter
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.errors import DiskFullError
from facecone_service.extras import require_extra
from facecone_service.settings import Settings

SCHEMA_REVISION = "0003"
"""The newest migration."""
MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")
_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_POSTGRESQL_OPTIONS = {"connect_timeout": 5, "prepare_threshold": None}
_ADVISORY_LOCK_ID = 0xFACEC0
_MAX_WRITE_BURST_SECONDS, _WRITE_PAUSE_SECONDS = 0.4, 0.11
"""SQLite's waiting writers do not queue: they poll, at intervals of up to 0.1 s."""


class Database:
    """A SQLite or PostgreSQL store. Transactions do not nest: pass the unit of work instead."""

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = self._snapshot_engine = create_engine(
            url,
            hide_parameters=True,
            pool_size=8,
            max_overflow=-1 if self.is_sqlite else 12,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": 120} if self.is_sqlite else _POSTGRESQL_OPTIONS,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self._snapshot_engine = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self.disk_reserve: DiskReserve | None = None
        self.secure_deleter = SecureDeleter(self.engine) if self.is_sqlite else None
        self.on_purge: Callable[[], None] = lambda: None
        """Removes the files that belonged to deleted rows."""

    def begin_read(self) -> AbstractContextManager[UnitOfWork]:
        """Begin a transaction that reads one snapshot."""
        return self._begin(self._snapshot_engine, is_write=False)

    def begin_write(self) -> AbstractContextManager[UnitOfWork]:
        return self._begin(self.engine, is_write=True)

    @contextmanager
    def begin_exclusive(self) -> Iterator[UnitOfWork]:
        """Begin a write that waits for every other exclusive write, in any process."""
        with self.begin_write() as uow:
            if not self.is_sqlite:
                uow.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK_ID)))
            yield uow

    def migrate_schema(self) -> None:
        """Apply the pending migrations. Raises `store_too_new` for an unknown revision."""
        with self.begin_read() as uow:
            if read_schema_revision(uow.connection) == SCHEMA_REVISION:
                return
        with self.begin_exclusive() as uow:
            alembic = config.Config(attributes={"connection": uow.connection})
            alembic.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
            try:
                command.upgrade(alembic, "head")
            except util.CommandError as error:
                detail = "The store was written by a newer facecone: upgrade this one"
                raise UnavailableError("store_too_new", detail) from error

    def check_disk_space(self) -> None:
        """Raise `DiskFullError` if the store must not grow."""
        if self.disk_reserve:
            self.disk_reserve.check_space()

    def purge_deleted(self) -> None:
        """Remove the remains of committed deletions from the data directory and SQLite's files."""
        self.on_purge()
        if self.secure_deleter:
            with _translate_errors():
                self.secure_deleter.record_deletion()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _begin(self, engine: Engine, is_write: bool) -> Iterator[UnitOfWork]:
        if is_write and self.disk_reserve:
            self.disk_reserve.release_if_full()
        with _translate_errors(), engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if is_write else "BEGIN")
            yield UnitOfWork(connection, is_write)


def open_database(settings: Settings) -> Database:
    """Connect to the store that `settings` names, and create or migrate its schema."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(settings.data_dir / "start.lock"):
        database = Database(url := _resolve_url(settings))
        if database.is_sqlite:
            database.disk_reserve = DiskReserve(Path(url.database or ""))
            database.disk_reserve.release_if_full()
            database.disk_reserve.replenish_file()
        database.migrate_schema()
    return database


def split_write_batches[Item](items: Iterable[Item], size: int) -> Iterator[tuple[Item, ...]]:
    """Yield a batch for each transaction of a long job, and pause to let other writers in."""
    resume_time = time.monotonic()
    for batch in batched(items, size):
        if time.monotonic() - resume_time > _MAX_WRITE_BURST_SECONDS:
            time.sleep(_WRITE_PAUSE_SECONDS)
            resume_time = time.monotonic()
        yield batch


def read_schema_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _resolve_url(settings: Settings) -> URL:
    if not settings.database_url:
        path = settings.data_dir / "facecone.db"
        path.touch(mode=0o600)
        return URL.create("sqlite", database=str(path))
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            require_extra("psycopg", extra="postgres")
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database:
            return url
    detail = "FACECONE_DATABASE_URL is not postgresql://... or sqlite:///..."
    raise InvalidInputError("bad_option", detail)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except exc.OperationalError as error:
        cause = str(error.orig).splitlines()[0]
        if getattr(error.orig, "sqlite_errorname", None) == "SQLITE_FULL":
            raise DiskFullError(cause) from error
        raise UnavailableError("store_unavailable", f"The store failed: {cause}") from error
    except exc.TimeoutError as error:
        raise OverloadedError("overloaded", "Every connection to the store is in use") from error


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's implicit BEGIN excludes reads and DDL
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
