"""The backup format: a SQLite database with the store's schema, whatever the store's dialect.

The header identifies the file as a backup and gives its format version. The file records its
schema revision as any store does, so the store's migrations upgrade an old backup.
"""

import shutil
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DatabaseError

from facecone.atomic_write import replace_atomically
from facecone.errors import ConflictError, InvalidInputError, UnavailableError
from facecone_service.db.database import SCHEMA_REVISION, Database, read_schema_revision

FORMAT_VERSION = 1
_APPLICATION_ID = b"fcbk"
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_HEADER = struct.Struct(">16s H 10x I 28x I 4x 4s")
"""SQLite's signature, page size, page count, user_version and application_id."""


@contextmanager
def create_backup_file(path: Path) -> Iterator[Connection]:
    """Yield an empty backup, which replaces `path` atomically when the block ends."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _read_header(path))):
        raise ConflictError("file_exists", f"{path} exists and is not a backup: rename it")
    application_id = f"application_id={int.from_bytes(_APPLICATION_ID)}"
    with replace_atomically(path) as temporary_path:
        temporary_path.touch(mode=0o600)
        _migrate_file(temporary_path)
        try:
            with _connect_file(temporary_path, mode="rw") as connection:
                for pragma in (
                    "journal_mode=OFF",
                    application_id,
                    f"user_version={FORMAT_VERSION}",
                ):
                    connection.exec_driver_sql(f"PRAGMA {pragma}")
                yield connection
                connection.commit()
        except DatabaseError as error:
            cause = str(error.orig).splitlines()[0]
            raise UnavailableError("backup_failed", f"{path} was not written: {cause}") from error


@contextmanager
def open_backup_file(path: Path) -> Iterator[Connection]:
    """Validate a backup and yield it in the current schema. The file itself is never changed."""
    _validate_header(path)
    with ExitStack() as stack:
        if _check_integrity(path) != SCHEMA_REVISION:
            migrated_path = Path(stack.enter_context(TemporaryDirectory()), "migrated")
            shutil.copyfile(path, migrated_path)
            try:
                _migrate_file(migrated_path)
            except UnavailableError as error:
                if error.code == "store_too_new":
                    raise _make_too_new_error(path) from error
                raise
            path = migrated_path
        yield stack.enter_context(_connect_file(path, immutable="1"))


def _read_header(path: Path) -> tuple[int, int] | None:
    """Return the format version and the expected size in bytes, or None if it is not a backup."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size)
    signature, page_size, page_count, version, application_id = _HEADER.unpack(header)
    is_backup = (signature, application_id) == (_SQLITE_SIGNATURE, _APPLICATION_ID)
    return (version, page_size * page_count) if is_backup else None


def _validate_header(path: Path) -> None:
    if not path.is_file():
        raise InvalidInputError("no_such_file", f"There is no file {path}")
    if (header := _read_header(path)) is None:
        raise InvalidInputError("bad_backup", f"{path} is not a facecone backup")
    (version, expected_size), size = header, path.stat().st_size
    if version > FORMAT_VERSION:
        raise _make_too_new_error(path)
    if size < expected_size:
        detail = f"{path} is truncated: it has {size} of its {expected_size} bytes"
        raise InvalidInputError("bad_backup", detail)


def _check_integrity(path: Path) -> str:
    """Raise if the file is corrupt; otherwise return its schema revision."""
    try:
        with _connect_file(path, immutable="1") as connection:
            result = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
            revision = read_schema_revision(connection)
    except DatabaseError as error:
        raise InvalidInputError("bad_backup", f"{path} is damaged: {error.orig}") from error
    if result != "ok" or revision is None:
        cause = "it has no schema revision" if result == "ok" else result.splitlines()[-1]
        raise InvalidInputError("bad_backup", f"{path} is damaged: {cause}")
    return revision


def _make_too_new_error(path: Path) -> InvalidInputError:
    detail = f"{path} was written by a newer facecone: upgrade this one"
    return InvalidInputError("backup_too_new", detail)


def _connect_file(path: Path, **options: str) -> Connection:
    url = URL.create("sqlite", database=path.absolute().as_uri(), query=options | {"uri": "true"})
    return create_engine(url, poolclass=NullPool, hide_parameters=True).connect()


def _migrate_file(path: Path) -> None:
    with closing(Database(URL.create("sqlite", database=str(path)))) as database:
        database.migrate_schema()
