"""Camera and scan events. Within a gallery, their ids increase in commit order."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, exists, func, insert, select, update

from facecone.search import Decision
from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.repositories.matches import decode_resolved_decision
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.tables import cameras, cursors, events, galleries, matches, scans, tracks
from facecone_service.db.unit_of_work import Record, UnitOfWork
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.events import CameraEvent, ScanEvent
from facecone_service.schemas.paging import Paging
from facecone_service.schemas.people import PersonName

EVENT_COLUMNS = (
    *(column for column in events.c if column is not events.c.snapshot),
    events.c.snapshot.is_not(None).label("has_snapshot"),
    cameras.c.name.label("camera"),
)


class EventRepository(EntityRepository):
    table, kind = events, "event"
    query = (
        select(
            *EVENT_COLUMNS,
            *scans.c["source", "error", "warnings"],
            scans.c.source_hash.label("sha256"),
        )
        .outerjoin_from(events, cameras, cameras.c.id == events.c.camera_id)
        .outerjoin(scans, scans.c.id == events.c.scan_id)
    )

    def list_later_events(self, position: int, limit: int) -> list[CameraEvent | ScanEvent]:
        """Return the events after the id `position`, oldest first."""
        rows, _ = self.read_page(Paging.model_construct(after=str(position), limit=limit))
        return self._build_events(rows)

    def get_latest_id(self) -> int:
        query = select(func.max(events.c.id)).where(events.c.gallery_id == self._gallery_id)
        return self._uow.scalar(query) or 0

    def get_snapshot(self, event_id: int) -> bytes:
        query = select(events.c.snapshot).where(*self._match_values({"id": event_id}))
        if snapshot := self._uow.scalar(query):
            return bytes(snapshot)
        raise UnknownIdError("event", event_id)

    def is_announced_since(self, camera_id: int, person_id: int, min_time: float) -> bool:
        is_announced = exists().where(
            events.c.person_id == person_id,
            events.c.camera_id + 0 == camera_id,
            events.c.kind != "ended",
            events.c.time > min_time,
        )
        return bool(self._uow.scalar(select(is_announced)))

    def list_announcements(self, track_id: int) -> Sequence[Record]:
        """Return the kind and the person id of each of the track's events, oldest first."""
        query = select(events.c.kind, events.c.person_id).filter_by(track_id=track_id)
        return self._uow.execute(query.order_by(events.c.id)).all()

    def get_final_decision(self, track_id: int) -> Decision:
        """Return the archive's decision on an ended track."""
        query = select(matches).filter_by(track_id=track_id)
        return decode_resolved_decision(self._uow.execute(query).one())

    def find_misreported_tracks(self, camera_id: int, min_end: float) -> Sequence[Record]:
        """Return the matched tracks whose latest event differs in its person from the archive."""
        track_events = events.alias()
        latest_id = select(func.max(track_events.c.id)).filter_by(track_id=tracks.c.id)
        query = select(tracks).join(matches, matches.c.track_id == tracks.c.id)
        query = query.join(events, events.c.id == latest_id.correlate(tracks).scalar_subquery())
        query = query.where(
            tracks.c.camera_id == camera_id,
            tracks.c.end >= min_end,
            matches.c.claim.is_not(None),
            matches.c.person_id.is_distinct_from(events.c.person_id),
        )
        return self._uow.execute(query).all()

    def anonymize_events(self, person_id: int) -> None:
        values = {"person_id": None, "score": None, "snapshot": None}
        self._uow.execute(update(events).filter_by(person_id=person_id), values)

    def save_position(self, reader: str, position: int) -> None:
        key = {"gallery_id": self._gallery_id, "reader": reader}
        self._uow.execute(delete(cursors).filter_by(**key))
        self._uow.execute(insert(cursors), key | {"position": position})

    def _build_events(self, rows: Sequence[Record]) -> list[CameraEvent | ScanEvent]:
        names = PersonRepository(self._uow).get_names(filter(None, (row.person_id for row in rows)))
        gallery_name = self._uow.gallery.name
        path = f"/v1/galleries/{gallery_name}"
        return [
            ScanEvent(**row._asdict(), gallery=gallery_name, scan=f"{path}/scans/{row.scan_id}")
            if row.scan_id
            else CameraEvent(**build_event_fields(row, gallery_name, names))
            for row in rows
        ]


def build_event_fields(
    row: Record, gallery_name: str, names: Mapping[int, PersonName]
) -> dict[str, Any]:
    """Return the fields of a camera event, from a row that has `EVENT_COLUMNS`."""
    snapshot_path = f"/v1/galleries/{gallery_name}/events/{row.id}/snapshot"
    return row._asdict() | {
        "gallery": gallery_name,
        "person": names.get(row.person_id),
        "snapshot": snapshot_path if row.has_snapshot else None,
    }


def list_unread_galleries(uow: UnitOfWork, reader: str) -> Sequence[Record]:
    """Return the name and the reader's position for each gallery that has later events."""
    position = func.coalesce(cursors.c.position, 0)
    is_cursor = (cursors.c.gallery_id == galleries.c.id) & (cursors.c.reader == reader)
    has_events = exists().where(events.c.gallery_id == galleries.c.id, events.c.id > position)
    query = select(galleries.c.name, position).outerjoin(cursors, is_cursor)
    return uow.execute(query.where(has_events)).all()
