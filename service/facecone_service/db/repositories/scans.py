"""Scans, which are also the job queue."""

import time
from collections.abc import Container, Mapping, Sequence
from itertools import batched, chain

from sqlalchemy import Text, bindparam, cast, exists, func, select, update

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.repositories.groups import GroupRepository
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.source_paths import SourcePathRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.tables import faces, leases, matches, scans, tracks
from facecone_service.db.unit_of_work import BATCH_SIZE, Record, UnitOfWork
from facecone_service.schemas.scans import UNFINISHED_STATES, ScanQuery

LEASE_PREFIX = "scan:"
IS_UNFINISHED = scans.c.state.in_(UNFINISHED_STATES)
_IS_PENDING_UPLOAD = IS_UNFINISHED & scans.c.upload.is_not(None)
_IS_LEASED = exists().where(
    leases.c.name == LEASE_PREFIX + cast(scans.c.id, Text),
    leases.c.expires > bindparam("now", callable_=time.time),
)
_IS_RUNNING = (scans.c.state == "running") & _IS_LEASED
_STATE_CONDITIONS = {
    "queued": IS_UNFINISHED & ~_IS_RUNNING,  # including a scan whose process has died
    "running": _IS_RUNNING,
    "done": scans.c.state == "done",
    "failed": scans.c.state == "failed",
}


class ScanRepository(EntityRepository):
    table, kind = scans, "scan"
    query = select(scans, _IS_LEASED.label("is_leased"))

    def find_preferred_row(
        self, source_hash: str, excluded_ids: Container[int] = ()
    ) -> Record | None:
        """Return the scan that represents this content: archived, else done, else the oldest."""
        rows = [row for row in self.find_rows(source_hash=source_hash) if row.state != "failed"]
        rows = [row for row in rows if row.id not in excluded_ids]
        return min(rows, key=lambda row: (not row.archived, row.state != "done"), default=None)

    def list_rows(
        self, filters: ScanQuery, **values: object
    ) -> tuple[Sequence[Record], str | None]:
        """Return a page of the scans with these column values, newest first, and its cursor."""
        query = self._select_rows(**values)
        if filters.state:
            query = query.where(_STATE_CONDITIONS[filters.state])
        return self._uow.read_page(query, scans.c.id, filters, descending=True)

    def find_first_ids(self, source_hashes: Sequence[str], **values: object) -> dict[str, int]:
        """Return each content's oldest scan that has these column values, and has not failed."""
        query = select(scans.c.source_hash, func.min(scans.c.id)).where(
            *self._match_values(values),
            self._uow.match_any(scans.c.source_hash, source_hashes),
            scans.c.state != "failed",
        )
        return dict(self._uow.execute(query.group_by(scans.c.source_hash)).all())

    def find_kept_hashes(self, source_hashes: Sequence[str], **values: object) -> set[str]:
        """Return the contents whose upload is kept by a scan that has these column values."""
        query = select(scans.c.source_hash).where(
            *self._match_values(values),
            self._uow.match_any(scans.c.source_hash, source_hashes),
            scans.c.kept_upload.is_not(None),
        )
        return set(self._uow.scalars(query))

    def archive_content(self, source_hash: str) -> None:
        """Archive the content's preferred scan, unless it is archived already."""
        if (preferred := self.find_preferred_row(source_hash)) and not preferred.archived:
            self.archive_scan(preferred.id)

    def find_kept_upload_ids(self, person_id: int) -> Sequence[int]:
        """Return the scans whose kept upload has a face, or a named or unclear track, of theirs."""
        is_unclear = (matches.c.favourite == person_id) & (matches.c.status == "unclear")
        track_hashes = select(tracks.c.source_hash).select_from(tracks.join(matches))
        source_hashes = track_hashes.where((matches.c.person_id == person_id) | is_unclear).union(
            select(faces.c.source_hash).where(faces.c.person_id == person_id)
        )
        query = select(scans.c.id).filter_by(gallery_id=self._gallery_id).order_by(scans.c.id)
        return self._uow.scalars(
            query.where(scans.c.kept_upload.is_not(None), scans.c.source_hash.in_(source_hashes))
        ).all()

    def transfer_kept_upload(self, deleted_scan: Record) -> None:
        """Give a deleted scan's kept upload to the scan that replaces it, if that one has none."""
        successor = self.find_preferred_row(deleted_scan.source_hash)
        if successor and deleted_scan.kept_upload and not successor.kept_upload:
            self.update_row(successor.id, kept_upload=deleted_scan.kept_upload)

    def fill_properties(self, source_hash: str, properties: Mapping[str, object]) -> None:
        """Set these columns in the content's scans whose file properties were never read."""
        conditions = self._match_values({"source_hash": source_hash, "timestamp_origin": None})
        self._uow.update_rows(scans, *conditions, **properties)

    def delete_scans(self, rows: Sequence[Record]) -> None:
        """Delete scans with their tracks.

        Another scan of the content replaces each in the archive, unless its file has changed.
        """
        scan_ids, source_hashes = {row.id for row in rows}, {row.source_hash for row in rows}
        surviving_hashes = {
            row.source_hash
            for row in self.find_by_values("source_hash", list(source_hashes))
            if row.id not in scan_ids and row.state != "failed"
        }
        successors = [
            successor
            for row in rows
            if row.archived and row.source_hash in surviving_hashes
            if (successor := self.find_preferred_row(row.source_hash, scan_ids))
        ]
        for successor in successors:
            self._inherit_decisions(successor.id)
        self._uow.delete_rows(scans, self._uow.match_any(scans.c.id, list(scan_ids)))
        paths = SourcePathRepository(self._uow)
        paths.delete_paths([*chain(*paths.get_paths(source_hashes - surviving_hashes).values())])
        for successor in successors:
            if paths.find_hash(successor.source) in (None, successor.source_hash):
                self.archive_scan(successor.id)

    def archive_scan(self, scan_id: int) -> None:
        """Make the scan's tracks part of the archive."""
        self._inherit_decisions(scan_id)
        self.update_row(scan_id, archived=True)
        statement = update(tracks).filter_by(scan_id=scan_id).values(archived=True)
        for batch in batched(self._uow.scalars(statement.returning(tracks.c.id)).all(), BATCH_SIZE):
            MatchRepository(self._uow).queue_for_clustering(batch)

    def unarchive_scan(self, scan_id: int) -> None:
        """Remove the scan's tracks from the archive and from their groups."""
        self.update_row(scan_id, archived=False)
        self._uow.execute(update(tracks).filter_by(scan_id=scan_id), {"archived": False})
        track_ids = select(tracks.c.id).filter_by(scan_id=scan_id)
        self._uow.update_rows(matches, matches.c.track_id.in_(track_ids), to_group=False)
        GroupRepository(self._uow).suspend_members(track_ids)

    def _inherit_decisions(self, scan_id: int) -> None:
        """Give the scan's tracks the groups and the history of their copies in other scans."""
        scan, repository = self.get_row(scan_id), TrackRepository(self._uow)
        if scan.archived or len(self.find_ids(source_hash=scan.source_hash)) == 1:
            return
        new_rows = repository.find_rows(scan_id=scan_id, ended=True)
        new_id_by_old_id = {
            old.id: new.id
            for new, copies in zip(new_rows, repository.find_on_trajectories(new_rows), strict=True)
            for old in copies
            if old.scan_id != scan_id
        }
        GroupRepository(self._uow).inherit_memberships(new_id_by_old_id)
        HistoryRepository(self._uow).replace_tracks(new_id_by_old_id)


def list_unclaimed_ids(uow: UnitOfWork) -> Sequence[int]:
    """Return the unfinished scans of uploads that have no valid lease, oldest first."""
    query = select(scans.c.id).where(_IS_PENDING_UPLOAD, ~_IS_LEASED)
    return uow.scalars(query.order_by(scans.c.id)).all()


def lock_unfinished_scan(uow: UnitOfWork, scan_id: int) -> Record | None:
    query = select(scans).where(scans.c.id == scan_id, IS_UNFINISHED)
    return uow.execute(query.with_for_update(key_share=True)).first()


def update_scan(uow: UnitOfWork, scan_id: int, **values: object) -> None:
    uow.execute(update(scans).filter_by(id=scan_id), values)


def count_pending_uploads(uow: UnitOfWork) -> int:
    return uow.count_rows(select(scans.c.id).where(_IS_PENDING_UPLOAD))


def list_referenced_uploads(uow: UnitOfWork) -> set[str]:
    """Return the names of the uploads that are kept, or whose scans are unfinished."""
    pending_names = select(scans.c.upload).where(_IS_PENDING_UPLOAD)
    kept_names = select(scans.c.kept_upload).where(scans.c.kept_upload.is_not(None))
    return set(uow.scalars(pending_names.union_all(kept_names)))


def count_by_state(uow: UnitOfWork) -> dict[str, int]:
    return dict(uow.execute(select(scans.c.state, func.count()).group_by(scans.c.state)).all())


def is_content_scanned(uow: UnitOfWork, source_hash: str) -> bool:
    return uow.scalar(select(scans.c.id).filter_by(source_hash=source_hash).limit(1)) is not None
