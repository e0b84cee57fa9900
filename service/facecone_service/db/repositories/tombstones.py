"""Tombstones: what users erased, so that a restore, an enrollment or a scan does not bring it back.

A tombstone holds a row's id, a file's hash and, for a face or a track, boxes in that file.
It holds no name, image or embedding.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike
from sqlalchemy import insert, literal, select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.serialization import decode_floats, encode_boxes
from facecone_service.db.tables import faces, scans, tombstones, tracks
from facecone_service.db.trajectories import join_trajectories
from facecone_service.db.unit_of_work import BATCH_SIZE, Record

TombstoneKind = Literal[
    "galleries",
    "people",
    "person_faces",
    "faces",
    "tracks",
    "scans",
    "cameras",
    "webhooks",
    "libraries",
]
"""The erased row's table. `person_faces` are the faces of an erased person."""


class ContentLocation(NamedTuple):
    source_hash: str
    boxes: bytes


def make_trajectory(source_hash: str, boxes: ArrayLike) -> ContentLocation:
    """`boxes` has rows of time, x0, y0, x1, y1."""
    return ContentLocation(source_hash, encode_boxes(boxes))


def make_vector_trajectory(embedding: bytes) -> ContentLocation:
    """An imported vector has no file, so it stands for a file of its own with one face."""
    return make_trajectory(hashlib.sha256(embedding).hexdigest(), [0, 0, 0, 1, 1])


class TombstoneRepository(Repository):
    """Call a `record_` method before the rows are deleted."""

    def record_ids(self, kind: TombstoneKind, entity_ids: Iterable[int]) -> None:
        self._insert_rows(kind, [{"entity_id": entity_id} for entity_id in entity_ids])

    def record_person(self, person_id: int) -> None:
        self.record_ids("people", [person_id])
        rows = []
        for face in self._uow.execute(select(faces).filter_by(person_id=person_id)):
            trajectory = (
                make_trajectory(face.source_hash, [face.time, *decode_floats(face.box)])
                if face.source_hash
                else make_vector_trajectory(face.embedding)
            )
            rows.append({"entity_id": face.id, **trajectory._asdict()})
        self._insert_rows("person_faces", rows)

    def record_tracks(self, track_ids: Collection[int]) -> None:
        names = ["kind", "entity_id", "gallery_id", "source_hash", "boxes"]
        query = select(literal("tracks"), tracks.c.id, *(tracks.c[name] for name in names[2:]))
        for batch in batched(track_ids, BATCH_SIZE):
            self._uow.execute(
                insert(tombstones).from_select(names, query.where(tracks.c.id.in_(batch)))
            )

    def record_scans(self, rows: Sequence[Record]) -> None:
        """A content's last scans also stand for the earlier ones, which a rescan replaced."""
        query = select(scans.c.source_hash).where(
            scans.c.gallery_id == self._gallery_id,
            scans.c.source_hash.in_({row.source_hash for row in rows}),
            scans.c.id.not_in([row.id for row in rows]),
        )
        surviving_hashes = set(self._uow.scalars(query))
        hash_by_id = {
            row.id: row.source_hash for row in rows if row.source_hash not in surviving_hashes
        }
        self._insert_rows(
            "scans", [{"entity_id": row.id, "source_hash": hash_by_id.get(row.id)} for row in rows]
        )

    def has_kind(self, kind: TombstoneKind) -> bool:
        query = select(tombstones.c.id).filter_by(gallery_id=self._gallery_id, kind=kind)
        return self._uow.scalar(query.limit(1)) is not None

    def find_matches(
        self, kind: TombstoneKind, trajectories: Sequence[ContentLocation]
    ) -> list[list[Record]]:
        """Return the tombstones that cover each trajectory."""
        query = select(tombstones).filter_by(gallery_id=self._gallery_id, kind=kind)
        batches = batched({trajectory.source_hash for trajectory in trajectories}, BATCH_SIZE)
        conditions = (tombstones.c.source_hash.in_(batch) for batch in batches)
        rows = (*self._uow.execute(query.where(condition)) for condition in conditions)
        return join_trajectories(trajectories, rows)

    def allow_faces(self, trajectories: Sequence[ContentLocation]) -> None:
        """Let these faces be enrolled again. A restore still treats the old ones as erased."""
        for row in (*rows for rows in self.find_matches("person_faces", trajectories)):
            self._uow.update_rows(
                tombstones, tombstones.c.id == row.id, source_hash=None, boxes=None
            )

    def allow_tracks(self, source_hash: str) -> None:
        """Let a scan store this content's erased tracks again."""
        in_gallery = tombstones.c.gallery_id == self._gallery_id
        is_track = tombstones.c.kind == "tracks"
        self._uow.delete_rows(
            tombstones, in_gallery, is_track, tombstones.c.source_hash == source_hash
        )

    def _insert_rows(self, kind: TombstoneKind, rows: Sequence[dict[str, object]]) -> None:
        if rows:
            self._uow.execute(
                insert(tombstones).values(gallery_id=self._gallery_id, kind=kind), rows
            )
