"""Backs the store up to a file, and restores it from one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, update

from facecone.errors import ConflictError, UnavailableError
from facecone_service.db.backup_file import create_backup_file, open_backup_file
from facecone_service.db.database import Database
from facecone_service.db.erased_rows import (
    delete_erased_history,
    delete_erased_rows,
    find_erased_rows,
    insert_tombstones,
)
from facecone_service.db.gallery_store import GalleryStore
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.galleries import generate_epoch
from facecone_service.db.repositories.scan_events import record_scan_event
from facecone_service.db.repositories.scans import IS_UNFINISHED, LEASE_PREFIX
from facecone_service.db.table_copy import copy_tables, count_rows
from facecone_service.db.tables import (
    audit,
    flags,
    galleries,
    keys,
    leases,
    metadata,
    people,
    scans,
    tracks,
)
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.schemas.tracks import ErasedPolicy


def write_backup(database: Database, path: Path, on_progress: Callable[[int, int], None]) -> int:
    """Write one snapshot of the store to `path`, and return its person count."""
    with create_backup_file(path) as backup:
        with suppress(UnavailableError), database.begin_write() as uow:  # the disk may be full
            record_action(uow, "backup")
        with database.begin_read() as uow:
            copy_tables(uow.connection, backup, on_progress)
        return count_rows(backup, people)


def restore_backup(
    store: GalleryStore,
    uploads_directory: Path,
    path: Path,
    replace: bool,
    erased_policy: ErasedPolicy | None,
    on_progress: Callable[[int, int], None],
) -> int:
    """Replace the store's content in one transaction, and return its new person count.

    Raises:
        ConflictError: `store_not_empty`, if the store has people or scans and `replace` is false.
            `erased_data`, if the backup holds data that was erased and `erased_policy` is None.
    """
    with open_backup_file(path) as backup, store.database.begin_write() as uow:
        if not store.database.is_sqlite:
            # Writers lock their gallery's row first, so any other order could deadlock with them.
            names = ", ".join(f'"{name}"' for name in (galleries.name, *metadata.tables))
            uow.connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
        if not replace and any(count_rows(uow.connection, table) for table in (people, scans)):
            detail = "The store holds people or scans: give --replace to erase them"
            raise ConflictError("store_not_empty", detail)
        erased = find_erased_rows(uow, UnitOfWork(backup, is_write=False))
        if erased.matched and erased_policy is None:
            raise ConflictError(
                "erased_data",
                f"{path} holds data that was erased after it was made ({erased.format_counts()}): "
                "give --erased skip to leave it out, or --erased restore to bring it back",
            )
        old_epochs = uow.scalars(select(galleries.c.epoch)).all()
        with _preserve_security_state(uow, backup):
            copy_tables(backup, uow.connection, on_progress)
        for gallery_id in uow.scalars(select(galleries.c.id)).all():
            uow.execute(update(galleries).filter_by(id=gallery_id).values(epoch=generate_epoch()))
        if erased_policy == "skip":
            delete_erased_rows(store, uow, erased)
        if erased_policy != "restore":
            delete_erased_history(store, uow, erased)
        insert_tombstones(
            uow, erased.tombstones - (set() if erased_policy == "skip" else erased.matched)
        )
        _requeue_scans(uow, uploads_directory)
        _clear_missing_originals(uow, uploads_directory)
        record_action(uow, "restore")
        person_count = count_rows(uow.connection, people)
    store.database.purge_deleted()
    for epoch in old_epochs:
        store.evict_epoch(epoch)
    return person_count


@contextmanager
def _preserve_security_state(uow: UnitOfWork, backup: Connection) -> Iterator[None]:
    """Keep the store's flags, key revocations and newer audit records across the block."""
    flag_names = set(uow.scalars(select(flags.c.name)))
    revoked_keys = uow.execute(select(keys.c.hash, keys.c.revoked).where(keys.c.revoked > 0)).all()
    is_newer = audit.c.time > (backup.scalar(select(func.max(audit.c.time))) or 0)
    query = select(*(column for column in audit.c if not column.primary_key)).where(is_newer)
    newer_records = [row._asdict() for row in uow.execute(query.order_by(audit.c.id))]
    yield
    for name in flag_names - set(uow.scalars(select(flags.c.name))):
        uow.execute(insert(flags), {"name": name})
    for key in revoked_keys:
        uow.execute(update(keys).filter_by(hash=key.hash).values(revoked=key.revoked))
    if newer_records:
        uow.execute(insert(audit), newer_records)


def _clear_missing_originals(uow: UnitOfWork, uploads_directory: Path) -> None:
    query = select(scans.c.id, scans.c.kept_upload).where(scans.c.kept_upload.is_not(None))
    for scan_id, name in uow.execute(query).all():
        if not (uploads_directory / name).is_file():
            uow.update_rows(scans, scans.c.id == scan_id, kept_upload=None)


def _requeue_scans(uow: UnitOfWork, uploads_directory: Path) -> None:
    """Queue each unfinished scan whose upload still exists, and fail the others."""
    uow.delete_rows(leases, leases.c.name.startswith(LEASE_PREFIX))
    for scan in uow.execute(select(scans).where(IS_UNFINISHED)).all():
        statement = update(scans).filter_by(id=scan.id)
        if scan.upload and (uploads_directory / scan.upload).is_file():
            uow.execute(statement.values(state="queued"))
        else:
            error = f"The backup was made before {scan.source} was finished: scan it again"
            uow.execute(statement.values(state="failed", error=error, upload=None))
            uow.execute(delete(tracks).filter_by(scan_id=scan.id, ended=False))
            record_scan_event(uow, scan, "scan_failed")
