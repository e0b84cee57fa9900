"""The files of libraries, which are also the queue of their scans."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Text, case, cast, exists, func, insert, select

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.tables import leases, libraries, library_files, scans, tombstones
from facecone_service.db.unit_of_work import Condition, Record, SelectQuery, UnitOfWork
from facecone_service.schemas.libraries import LibraryFileQuery

LEASE_PREFIX = "library-file:"
_file = library_files.c
_IS_SCAN_OF_FILE = (scans.c.gallery_id == _file.gallery_id) & (
    scans.c.source_hash == _file.source_hash
)
_STATE = case(
    (_file.offline, "offline"),
    ((_file.state == "done") & ~exists().where(_IS_SCAN_OF_FILE), "deleted"),
    else_=_file.state,
)


class LibraryFileRepository(EntityRepository):
    table, kind = library_files, "file"

    def list_versions(self, library_id: int) -> Sequence[Record]:
        """Return the columns that a sync compares, for every file."""
        columns = _file["path", "size", "mtime", "offline"]
        return self._uow.execute(select(*columns).filter_by(library_id=library_id)).all()

    def find_by_paths(self, library_id: int, paths: Collection[bytes]) -> Sequence[Record]:
        query = select(library_files).filter_by(library_id=library_id)
        return self._uow.execute(query.where(_file.path.in_(paths))).all()

    def insert_rows(self, library_id: int, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            owners = {"gallery_id": self._gallery_id, "library_id": library_id}
            self._uow.execute(insert(library_files).values(owners), rows)

    def update_rows(self, file_ids: Collection[int], **values: object) -> None:
        self._uow.update_rows(library_files, _file.id.in_(file_ids), **values)

    def delete_rows(self, file_ids: Collection[int]) -> None:
        self._uow.delete_rows(library_files, _file.id.in_(file_ids))

    def delete_moved_rows(self, source_hashes: Collection[str]) -> None:
        """Delete the offline files with these contents, unless their whole library is offline."""
        online_ids = select(libraries.c.id).filter_by(gallery_id=self._gallery_id, error=None)
        is_moved = _file.offline & _file.source_hash.in_(source_hashes)
        self._uow.delete_rows(library_files, is_moved, (_file.library_id + 0).in_(online_ids))

    def queue_failed_rows(self, library_id: int) -> None:
        is_failed = (_file.library_id == library_id) & (_file.state == "failed")
        self._uow.update_rows(library_files, is_failed, state="pending", error=None)

    def cancel_pending_rows(self, library_id: int) -> None:
        """Keep workers from starting further scans. A sync with `retry_failed` reverses this."""
        is_pending = (_file.library_id == library_id) & (_file.state == "pending")
        error = "The scan was canceled, as the library was being erased"
        self._uow.update_rows(library_files, is_pending, state="failed", error=error)

    def queue_deleted_rows(self, library_id: int) -> None:
        """Queue the files whose scans were deleted. A restore still treats those as erased."""
        is_deleted = (_file.library_id == library_id) & (_STATE == "deleted")
        is_listed = tombstones.c.source_hash.in_(select(_file.source_hash).where(is_deleted))
        self._uow.update_rows(tombstones, self._is_scan_tombstone, is_listed, source_hash=None)
        self._uow.update_rows(library_files, is_deleted, state="pending")

    def has_scan_tombstone(self, source_hash: str) -> bool:
        query = select(tombstones.c.id).filter_by(source_hash=source_hash)
        return self._uow.scalar(query.where(self._is_scan_tombstone).limit(1)) is not None

    def count_by_state(self, library_id: int) -> Sequence[Record]:
        """Return `state`, `file_count`, `total_bytes` and `scanned_bytes` for each state."""
        progress = select(func.max(scans.c.progress)).where(_IS_SCAN_OF_FILE).scalar_subquery()
        fraction = case((_file.state == "pending", func.coalesce(progress, 0.0)), else_=1.0)
        columns = _STATE.label("state"), _file.size, fraction.label("fraction")
        files = select(*columns).where(_file.library_id == library_id).subquery().c
        query = select(
            files.state,
            func.count().label("file_count"),
            func.sum(files.size).label("total_bytes"),
            func.sum(files.size * files.fraction).label("scanned_bytes"),
        )
        return self._uow.execute(query.group_by(files.state)).all()

    def read_file_page(
        self, library_id: int, query: LibraryFileQuery
    ) -> tuple[Sequence[Record], str | None]:
        scan_id = select(scans.c.id).where(_IS_SCAN_OF_FILE)
        scan_id = scan_id.order_by(scans.c.archived.desc(), scans.c.id).limit(1)
        rows = select(
            *_file["id", "path", "size", "error"],
            _STATE.label("state"),
            scan_id.scalar_subquery().label("scan_id"),
        ).where(_file.library_id == library_id)
        if query.state:
            rows = rows.where(rows.selected_columns.state == query.state)
        return self._uow.read_page(rows, _file.id, query)

    def find_offline_hashes(self, source_hashes: Collection[str]) -> set[str]:
        """Return the contents that have files in libraries, all of which are offline."""
        query = select(_file.source_hash, _file.offline).where(
            _file.source_hash.in_(source_hashes), _file.gallery_id == self._gallery_id
        )
        rows = self._uow.execute(query.distinct()).all()
        return {row.source_hash for row in rows} - {
            row.source_hash for row in rows if not row.offline
        }

    def list_exclusive_scan_ids(self, library_id: int, source_prefix: str) -> Sequence[int]:
        """Return the scans of the library's present and former files that no other library has."""
        has_file = exists().where(_IS_SCAN_OF_FILE)
        has_prefix = func.substr(scans.c.source, 1, len(source_prefix)) == source_prefix
        query = select(scans.c.id).where(
            scans.c.gallery_id == self._gallery_id,
            has_prefix | has_file.where(_file.library_id + 0 == library_id),
            ~has_file.where(_file.library_id != library_id),
        )
        return self._uow.scalars(query).all()

    @property
    def _is_scan_tombstone(self) -> Condition:
        return (tombstones.c.gallery_id == self._gallery_id) & (tombstones.c.kind == "scans")


def has_due_files(uow: UnitOfWork, library_id: int, max_due: float) -> bool:
    return uow.execute(_select_due_files(library_id, max_due).limit(1)).first() is not None


def list_unclaimed_files(
    uow: UnitOfWork, library_id: int, max_due: float, limit: int
) -> Sequence[Record]:
    """Return the pending files that are due by `max_due` and have no valid lease, oldest first."""
    is_leased = exists().where(
        leases.c.name == LEASE_PREFIX + cast(_file.id, Text), leases.c.expires > time.time()
    )
    query = _select_due_files(library_id, max_due).where(~is_leased)
    return uow.execute(query.order_by(_file.id).limit(limit)).all()


def _select_due_files(library_id: int, max_due: float) -> SelectQuery:
    query = select(library_files).filter_by(library_id=library_id, state="pending", offline=False)
    return query.where(_file.due <= max_due)
