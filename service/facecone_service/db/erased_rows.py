"""Finds the rows of a backup that were erased from the store, and removes them from a restore."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import batched
from typing import get_args

from sqlalchemy import insert, select, tuple_

from facecone_service.db.gallery_store import GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.galleries import list_galleries, update_gallery
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.tombstones import TombstoneKind
from facecone_service.db.serialization import group_rows
from facecone_service.db.tables import (
    audit,
    events,
    faces,
    metadata,
    people,
    scans,
    tombstones,
    tracks,
)
from facecone_service.db.trajectories import join_trajectories
from facecone_service.db.unit_of_work import BATCH_SIZE, Record, UnitOfWork

_TOMBSTONES = select(*(column for column in tombstones.c if not column.primary_key))


@dataclass
class ErasedRows:
    """The comparison of the store's tombstones with a backup."""

    ids_by_table: dict[str, set[int]]
    """The backup's rows that were erased."""
    matched: set[Record]
    """The tombstones of those rows."""
    tombstones: set[Record]
    """The tombstones that the store has, and the backup lacks."""

    def format_counts(self) -> str:
        return ", ".join(f"{name}: {len(ids)}" for name, ids in self.ids_by_table.items() if ids)


def find_erased_rows(uow: UnitOfWork, backup: UnitOfWork) -> ErasedRows:
    """Compare ids and trajectories. A backup of an unrelated store has no erased rows."""
    erased = ErasedRows(defaultdict(set), set(), set())
    if not _has_same_origin(uow, backup):
        return erased
    erased.tombstones = set(uow.execute(_TOMBSTONES)) - set(backup.execute(_TOMBSTONES))
    by_kind = group_rows(erased.tombstones, "kind")
    for kind in get_args(TombstoneKind):
        table, by_id = (
            metadata.tables[kind.removeprefix("person_")],
            group_rows(by_kind[kind], "entity_id"),
        )
        for row in backup.read_rows(table.c.id, by_id, *table.c):
            erased.matched.update(by_id[row.id])
            if kind == "person_faces" and not any(
                uow.read_rows(people.c.id, [row.person_id], people.c.id)
            ):  # a person who was merged and then erased, but not one who only lost the face
                erased.ids_by_table["people"].add(row.person_id)
            else:
                erased.ids_by_table[table.name].add(row.id)
    located = [row for row in by_kind["tracks"] if row.source_hash]  # a rescan gives a new id
    copies = list(
        backup.read_rows(tracks.c.source_hash, {row.source_hash for row in located}, *tracks.c)
    )
    for track, rows in zip(copies, join_trajectories(copies, located), strict=True):
        if matches := [row for row in rows if row.gallery_id == track.gallery_id]:
            erased.ids_by_table["tracks"].add(track.id)
            erased.matched.update(matches)
    by_content = group_rows((row for row in by_kind["scans"] if row.source_hash), "source_hash")
    for scan in backup.read_rows(scans.c.source_hash, by_content, *scans.c):
        if matches := [
            row for row in by_content[scan.source_hash] if row.gallery_id == scan.gallery_id
        ]:
            erased.ids_by_table["scans"].add(scan.id)
            erased.matched.update(matches)
    face_ids = erased.ids_by_table["faces"]
    owner_ids = {row.person_id for row in backup.read_rows(faces.c.id, face_ids, faces.c.person_id)}
    owned = backup.read_rows(faces.c.person_id, owner_ids, faces.c.id, faces.c.person_id)
    erased.ids_by_table["people"] |= owner_ids - {
        row.person_id for row in owned if row.id not in face_ids
    }
    return erased


def delete_erased_rows(store: GalleryStore, uow: UnitOfWork, erased: ErasedRows) -> None:
    """Delete the erased rows from a store that was just restored, and repair its derived data."""
    ids = erased.ids_by_table
    owner_ids = {
        row.person_id for row in uow.read_rows(faces.c.id, ids["faces"], faces.c.person_id)
    }
    changed = uow.read_rows(people.c.id, owner_ids | ids["people"], *people.c["id", "gallery_id"])
    people_by_gallery = group_rows(changed, "gallery_id")
    scans_by_gallery = group_rows(uow.read_rows(scans.c.id, ids["scans"], *scans.c), "gallery_id")
    for batch in batched(ids["people"], BATCH_SIZE):
        is_named = events.c.person_id.in_(batch)
        uow.update_rows(events, is_named, person_id=None, score=None, snapshot=None)
    for name in ids.keys() - {"scans"}:
        for batch in batched(ids[name], BATCH_SIZE):
            uow.delete_rows(metadata.tables[name], metadata.tables[name].c.id.in_(batch))
    for gallery in list_galleries(uow):
        gallery_uow = GalleryUnitOfWork(uow, gallery, store)
        for scan_rows in batched(scans_by_gallery[gallery.id], BATCH_SIZE):
            ScanRepository(gallery_uow).delete_scans(scan_rows)
        if person_ids := [person.id for person in people_by_gallery[gallery.id]]:
            HistoryRepository(gallery_uow).delete_person_entries(ids["people"])
            HistoryRepository(gallery_uow).delete_face_entries(person_ids)
            store.get_index(gallery).write_templates(uow, person_ids, revision=0)
            update_gallery(gallery_uow, matched_revision=-1)


def delete_erased_history(store: GalleryStore, uow: UnitOfWork, erased: ErasedRows) -> None:
    """Delete the entries that could restore erased rows which the backup's tables did not hold."""
    ids_by_kind = defaultdict(list)
    for tombstone in erased.tombstones:
        ids_by_kind[tombstone.kind.removeprefix("person_")].append(tombstone.entity_id)
    for gallery in list_galleries(uow):
        history = HistoryRepository(GalleryUnitOfWork(uow, gallery, store))
        history.delete_person_entries(ids_by_kind["people"])
        history.delete_face_entries((), ids_by_kind["faces"])


def insert_tombstones(uow: UnitOfWork, rows: Collection[Record]) -> None:
    if rows:
        uow.execute(insert(tombstones), [row._asdict() for row in rows])


def _has_same_origin(uow: UnitOfWork, backup: UnitOfWork) -> bool:
    """Return whether the store's audit log has one of the backup's last records. Ids then agree."""
    query = select(audit.c.time, audit.c.action).order_by(audit.c.id.desc())
    records = [tuple(row) for row in backup.execute(query.limit(20))]
    return (
        uow.execute(query.where(tuple_(audit.c.time, audit.c.action).in_(records))).first()
        is not None
    )
