"""Removes the remains of deleted rows from SQLite's files.

`secure_delete` overwrites a row in place, and a checkpoint truncates the write-ahead log (WAL).
A page that was once rebalanced can still hold a copy of a row in its free space, which only
VACUUM removes.
"""

import logging
import time

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import OperationalError

log = logging.getLogger(__name__)

MAX_IMMEDIATE_VACUUM_BYTES = 64_000_000
"""A larger store is vacuumed later, because VACUUM blocks writers."""
MIN_VACUUM_INTERVAL_SECONDS = 600
MAX_VACUUM_TIME_FRACTION = 0.01
WAL_TIMEOUT_MS, WAL_RETRY_TIMEOUT_MS = 1000, 50
"""How long to wait for the WAL's readers. This blocks writers, and a backup reads for minutes."""


class SecureDeleter:
    """Counts the deletions since the last VACUUM in the file's `user_version`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._next_vacuum_time = time.monotonic() + MIN_VACUUM_INTERVAL_SECONDS
        self._is_truncation_pending = False

    def record_deletion(self) -> None:
        """Truncate the WAL, and vacuum the store now if it is small."""
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            _run_pragma(connection, f"user_version = {_run_pragma(connection, 'user_version') + 1}")
            size = _run_pragma(connection, "page_count") * _run_pragma(connection, "page_size")
        if size <= MAX_IMMEDIATE_VACUUM_BYTES:
            self._vacuum_store()
        self.truncate_wal()

    def run_deferred_work(self) -> None:
        """Retry a blocked WAL truncation, and run VACUUM if it is due."""
        if self._is_truncation_pending:
            self.truncate_wal(WAL_RETRY_TIMEOUT_MS)
        start_time = time.monotonic()
        if start_time >= self._next_vacuum_time and self._vacuum_store():
            self.truncate_wal()
            interval = (time.monotonic() - start_time) / MAX_VACUUM_TIME_FRACTION
            self._next_vacuum_time = time.monotonic() + max(interval, MIN_VACUUM_INTERVAL_SECONDS)

    def truncate_wal(self, timeout_ms: int = WAL_TIMEOUT_MS) -> None:
        """Checkpoint and truncate the WAL. If a reader blocks that, it is deferred."""
        self._is_truncation_pending = False
        with self._engine.connect() as connection:
            default_timeout_ms = _run_pragma(connection, "busy_timeout")
            _run_pragma(connection, f"busy_timeout = {timeout_ms}")
            try:
                if _run_pragma(connection, "wal_checkpoint(TRUNCATE)"):
                    self._is_truncation_pending = True
            finally:
                _run_pragma(connection, f"busy_timeout = {default_timeout_ms}")

    def _vacuum_store(self) -> bool:
        """Run VACUUM if there were deletions since the last one, and return whether there were."""
        with self._engine.begin() as connection:
            deletion_count = _run_pragma(connection, "user_version")
            if not deletion_count:
                return False
            try:
                connection.exec_driver_sql("VACUUM")
            except OperationalError as error:  # deletion must still succeed on a full disk
                log.warning("VACUUM failed and will be retried: %s", error.orig)
                return True
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            if _run_pragma(connection, "user_version") == deletion_count:
                _run_pragma(connection, "user_version = 0")
        return True


def _run_pragma(connection: Connection, statement: str) -> int:
    result = connection.exec_driver_sql(f"PRAGMA {statement}")
    return (result.scalar() or 0) if result.returns_rows else 0
